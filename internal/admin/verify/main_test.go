package verify_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// everywhere runs a test on Redis, the embedded engine and a Cluster.
func everywhere(t *testing.T, test func(t *testing.T, url string)) {
	servertest.Each(t, test)
	t.Run("cluster", func(t *testing.T) { test(t, servertest.Cluster(t)) })
}

var layouts = []string{"hash", "json", "columns"}

// layoutsFor gives Redis every layout. The embedded engine and the Cluster get one
// each, but for the long form.
func layoutsFor(t *testing.T, url string) []string {
	switch {
	case servertest.Long() || url == servertest.Redis(t):
		return layouts
	case url == "mem:":
		return []string{"json"}
	default:
		return []string{"columns"}
	}
}

// shop has every kind of index and table, with its items in the given layout.
func shop(layout string) string {
	return `
	CREATE TABLE item (
	  id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) NOT NULL UNIQUE, colour VARCHAR(9), price DECIMAL(7,2),
	  sold DATETIME(3), place POINT, tags JSON COMMENT 'relkey: type=list', code VARBINARY(9), weight FLOAT,
	  KEY colour (colour) USING HASH, KEY cheap (price, name), KEY recent (sold) COMMENT 'relkey: kind=score',
	  SPATIAL KEY place (place), KEY tags (tags) USING HASH, KEY code (code), KEY weight (weight),
	  KEY hue (colour) COMMENT 'relkey: kind=bitmap', KEY marks (tags) COMMENT 'relkey: kind=bitmap'
	) COMMENT='relkey: layout=` + layout + `';
	CREATE TABLE label (name VARCHAR(9) NOT NULL, item INT NOT NULL, PRIMARY KEY (name, item),
	  FOREIGN KEY (item) REFERENCES item (id) ON DELETE CASCADE);
	CREATE TABLE visit (who INT NOT NULL, item INT NOT NULL, KEY (who) COMMENT 'relkey: kind=bitmap', KEY (item));
	CREATE TABLE note (item VARCHAR(20), body TEXT, FOREIGN KEY (item) REFERENCES item (name) ON DELETE CASCADE ON UPDATE CASCADE);
	CREATE TABLE session (token VARCHAR(9), n INT, owner INT UNIQUE, PRIMARY KEY (token, n)) COMMENT='relkey: ttl=1h';`
}

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func itemValues(r *rand.Rand) string {
	return fmt.Sprintf("%s, %s, %s, %s, %s, %s, %s",
		pick(r, "'Red'", "'a:b,c'", "''", "NULL", "'É'"), pick(r, "1.5", "-20.25", "0", "NULL"),
		pick(r, "'2020-01-02 03:04:05.250'", "'1960-01-01'", "NULL"), pick(r, "POINT(116.4, 39.9)", "POINT(180, -3.25)", "NULL"),
		pick(r, `'["a", "B:"]'`, "'[]'", "NULL"), pick(r, "x'00ff09'", "''", "NULL"), pick(r, "0.1", "1e20", "NULL"))
}

func openShop(t *testing.T, url, layout string, r *rand.Rand, items int) *core.DB {
	t.Helper()
	db := tabletest.Connect(t, url, servertest.Namespace(t))
	rows := map[string][]string{}
	for i := 1; i <= items; i++ {
		rows["item"] = append(rows["item"], fmt.Sprintf("(%d, 'Item #%d', %s)", i, i, itemValues(r)))
		rows["label"] = append(rows["label"], fmt.Sprintf("('%s', %d)", pick(r, "new", "a:b", "old"), i))
		rows["visit"] = append(rows["visit"], fmt.Sprintf("(%d, %d)", r.IntN(3), r.IntN(3)))
		rows["note"] = append(rows["note"], fmt.Sprintf("('item #%d', 'text')", 1+r.IntN(items)))
		rows["session"] = append(rows["session"], fmt.Sprintf("('T,%d', %d, %d)", i%3, i, i))
	}
	sql := shop(layout)
	for _, table := range []string{"item", "label", "visit", "note", "session"} {
		sql += "INSERT INTO " + table + " VALUES " + strings.Join(rows[table], ",") + ";"
	}
	sqlrun.Must(t, db, sql)
	return db
}

func check(t *testing.T, db *core.DB, repair bool, tables ...string) (problems []verify.Problem) {
	t.Helper()
	_, err := verify.Tables(t.Context(), db.Catalog(), tables, verify.Options{Repair: repair, Report: func(p verify.Problem) error {
		problems = append(problems, p)
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	return problems
}

func wantClean(t *testing.T, db *core.DB) {
	t.Helper()
	if problems := check(t, db, false); len(problems) > 0 {
		t.Fatalf("%d problems, the first: %v", len(problems), problems[0])
	}
}

// kinds lists the problems' kinds in order, with + after each that was repaired.
func kinds(problems []verify.Problem) string {
	var out []string
	for _, p := range problems {
		out = append(out, p.Kind+map[bool]string{true: "+"}[p.Repaired])
	}
	slices.Sort(out)
	return strings.Join(out, ", ")
}

// send runs commands that are parted by semicolons, with the namespace in front of each key.
func send(t *testing.T, db *core.DB, commands string) {
	t.Helper()
	for command := range strings.SplitSeq(commands, ";") {
		words := strings.Fields(command)
		words[1] = db.Space().Prefix() + words[1]
		tabletest.Do(t, db, words...)
	}
}
