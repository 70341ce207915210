package catalog_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/adopt"
	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestAnAdoptedRowOutlivesItsLastValue(t *testing.T) {
	for _, sql := range []string{"ALTER TABLE user DROP name", "UPDATE user SET name = NULL"} {
		servertest.Each(t, func(t *testing.T, url string) {
			db := tabletest.Connect(t, url, servertest.Namespace(t))
			tabletest.Do(t, db, "HSET", db.Space().Prefix()+"user:1", "name", "a", "undescribed", "x")
			tabletest.Do(t, db, "HSET", db.Space().Prefix()+"user:2", "name", "b", "age", "3")
			const table = "CREATE TABLE user (id INT PRIMARY KEY, name VARCHAR(9), age INT)"
			defs := must(frontend.NewEngine(db).ReadSchema(t.Context(), strings.NewReader(table), charset.Charset{}, func(string) {}))
			must(adopt.Run(t.Context(), db.Catalog(), defs, adopt.Options{}))
			if got := sqlrun.Must(t, db, sql+"; SELECT id, age FROM user"); got != "1,NULL 2,3" {
				t.Errorf("after %s the table has %s", sql, got)
			}
		})
	}
}

func repair(t *testing.T, db *core.DB) {
	t.Helper()
	must(verify.Tables(t.Context(), db.Catalog(), nil, verify.Options{Repair: true}))
}

func TestALoadThatHasLostItsListOfRowsIsNotPublished(t *testing.T) {
	db := tabletest.Open(t, servertest.Redis(t))
	ok(t, errors.Join(db.Catalog().Create(t.Context(), users(schema.Hash), none), insert(db, "user", "name=old")))
	l := load(t, db, users(schema.Hash), "id=1 name=a")
	rows := l.View().Keys(l.Table()).Index(l.Table().Primary, nil)
	member := tabletest.Do(t, db, "ZPOPMIN", rows)[0]
	ok(t, l.Insert(t.Context(), []schema.Row{rowOf(l.Table(), "id=2 name=b")}))
	fails(t, db.Catalog().Publish(t.Context(), l), fault.ErrDamaged, "1 of the 2 rows")
	has(t, db, "[[1 old NULL]]")
	tabletest.Do(t, db, "ZADD", rows, "0", member)
	ok(t, l.Abort(t.Context()))
}

func TestARowLostOnItsWayInBlocksNoOther(t *testing.T) {
	db := tabletest.Connect(t, servertest.Redis(t), servertest.Namespace(t))
	ok(t, errors.Join(db.Catalog().Create(t.Context(), users(schema.Hash), none), insert(db, "user", "name=old")))
	l := load(t, db, users(schema.Hash), "id=1 name=a", "id=2 name=b")
	switched := cutWhen{t.Context(), func() bool {
		return strings.Contains(tabletest.Do(t, db, "HGET", db.Space().Catalog(), "table:user")[0], `"source"`)
	}}
	if err := db.Catalog().Publish(switched, l); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	tabletest.Do(t, db, "DEL", l.View().Keys(l.Table()).Row().Key(rowOf(l.Table(), "id=1")))

	_, err := sqlrun.Try(t.Context(), frontend.NewEngine(db), "SELECT * FROM user")
	fails(t, err, fault.ErrDamaged, "verify --repair")
	repair(t, db)
	has(t, db, "[[2 b NULL]]")
}

func TestATableThatHasLostItsListOfRowsIsNotEmptiedByHalves(t *testing.T) {
	db := tabletest.Open(t, servertest.Redis(t))
	sqlrun.Must(t, db, "CREATE TABLE t (id INT PRIMARY KEY, n INT, KEY (n)); INSERT INTO t VALUES (1, 1)")
	tabletest.Do(t, db, "DEL", db.Space().Prefix()+"t:##rows")
	fails(t, db.Catalog().Truncate(t.Context(), "t", none), fault.ErrDamaged, "verify --repair")
	fails(t, db.Catalog().Drop(t.Context(), []string{"t"}, none), fault.ErrDamaged, "verify --repair")
	repair(t, db)
	ok(t, db.Catalog().Drop(t.Context(), []string{"t"}, none))
}
