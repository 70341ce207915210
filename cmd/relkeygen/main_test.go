package main

import (
	"database/sql"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/cmd/relkeygen/internal/sample"
	"github.com/relkey/relkey/sqldriver"
)

var update = flag.Bool("update", false, "rewrite the files in internal/sample")

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// generates checks that a command writes a file of the current directory as it is.
func generates(t *testing.T, name string, args ...string) {
	t.Helper()
	var out, errs strings.Builder
	if !*update {
		args = append([]string{"-o", "-"}, args...)
	}
	if status := run(t.Context(), args, &out, &errs); status != exitDone {
		t.Fatalf("status %d: %s", status, &errs)
	}
	if !*update && out.String() != string(must(os.ReadFile(name))) {
		t.Errorf("%s would now be:\n%s", name, &out)
	}
}

func TestColumnsOfStructs(t *testing.T) {
	t.Chdir("internal/sample")
	generates(t, "relkey_columns.go", "-type", "Member")

	ctx := t.Context()
	db := must(relkey.Open(ctx, "mem:"))
	defer db.Close()
	members, c := must(relkey.Define[sample.Member](ctx, db, "member")), sample.MemberColumns
	ada := sample.Member{Level: 2, Teams: []int32{7}, Address: sample.Address{City: "Oslo", Floor: new(3), Phones: []string{"1"}}}
	if err := members.InsertMany(ctx, []sample.Member{ada, {}}); err != nil {
		t.Fatal(err)
	}
	must(members.Patch(ctx, 1, c.Nickname.Set("ada"), c.Age.Set(36), c.Level.Add(1), c.Tags.AddTags("a")))
	for i, condition := range []relkey.Condition{
		c.ID.In(1, 5), c.Level.Eq(3), c.Nickname.HasPrefix("a"), c.Age.Between(30, 40), c.Tags.HasAll("a"), c.Teams.HasAny(7),
		c.AddressCity.Contains("sl"), c.AddressFloor.Gt(2), c.AddressPhones.HasAll("1"),
	} {
		if n := must(members.Where(condition, c.Joined.Gt(time.Time{}), c.AddressGateSince.Eq(time.Time{})).Count(ctx)); n != 1 {
			t.Errorf("condition %d finds %d rows", i, n)
		}
	}
}

const tables = "CREATE TABLE order_line (order_id BIGINT UNSIGNED, line SMALLINT, price DECIMAL(20,2) NOT NULL COMMENT 'in\neuros'," +
	" paid BOOL, flags BIT(9), made YEAR, weight FLOAT, took TIME, due DATE, note JSON, photo BLOB, place POINT," +
	" size ENUM('s', 'm'), `unique` INT, `a,b` INT, `2nd try` INT, `q\"``` INT, 名字 TEXT, ORDERID INT, `order id` INT," +
	" PRIMARY KEY (line, order_id));" +
	"CREATE TABLE 客户 (id INT AUTO_INCREMENT PRIMARY KEY, seen TIMESTAMP NOT NULL DEFAULT NOW() ON UPDATE NOW());" +
	"INSERT INTO order_line VALUES (18446744073709551615, 1, 123456789012345678.91, 1, 300, 2020, 1.5, '01:02:03', '2020-01-02'," +
	" '[1]', 'x', POINT(1, 2), 'm', 1, 2, 3, 4, '名', 5, 6);" +
	"INSERT INTO order_line (order_id, line, price) VALUES (1, 2, 0)"

func TestStructsOfTables(t *testing.T) {
	ctx, url := t.Context(), "file:"+filepath.Join(t.TempDir(), "data.resp")+"?namespace=shop"
	db := must(relkey.Open(ctx, url))
	must(sql.OpenDB(sqldriver.NewConnector(db)).Exec(tables))
	lines := must(relkey.Bind[sample.OrderLine](ctx, db, "order_line"))
	must(relkey.Bind[sample.X客户](ctx, db, "客户"))
	rows := must(lines.OrderBy(sample.OrderLineColumns.Line.Name()).All(ctx))
	if rows[0].Price != "123456789012345678.91" || *rows[0].X名字 != "名" || rows[1].Due != nil {
		t.Errorf("the rows are %+v", rows)
	}
	for _, row := range rows {
		err := lines.Update(ctx, new(row))
		if again := must(lines.Get(ctx, relkey.Key{row.Line, row.OrderID})); err != nil || !reflect.DeepEqual(again, row) {
			t.Errorf("%+v comes back as %+v, %v", row, again, err)
		}
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	t.Chdir("internal/sample")
	generates(t, "relkey_tables.go", "-url", url, "-package", "sample")
}

func TestAPackageNeedNotCompile(t *testing.T) {
	t.Chdir(t.TempDir())
	const source = "package shop\ntype Book struct{ Title string }\ntype Bad struct{ N int `relkey:\"n,uniqe\"` }\nvar _ = BookColumns.Title\n"
	for name, text := range map[string]string{"go.mod": "module shop\n", "shop.go": source} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ args, says string }{
		{"-type Book -o -", `Title: "title"`},
		{"-type Book -o shop.go", "shop.go was not written by relkeygen"},
		{"-type Bad", `Bad.N: unknown option "uniqe"`},
		{"-type Nothing", "no struct type Nothing"},
		{"-url mem:", "there are no tables"},
		{"-url mem: -type Book", "usage"},
	} {
		var out strings.Builder
		status := run(t.Context(), strings.Fields(c.args), &out, &out)
		if !strings.Contains(out.String(), c.says) || (status == exitDone) != strings.HasSuffix(c.args, "-") {
			t.Errorf("%s: status %d, and %s", c.args, status, &out)
		}
	}
}
