package format_test

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/adopt"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// interruption is work on table t whose process died. Its name is also its namespace.
type interruption struct {
	name, setup string
	work        func(*testing.T, *core.DB)
	// isDue tells the moment of the death.
	isDue func(*testing.T, *core.DB) bool
	// before is the table as it is then found, if there is one, and after as it is once the work is done again.
	before, after string
}

const (
	twoRows   = "CREATE TABLE t (id INT PRIMARY KEY, n INT, KEY (n)); INSERT t VALUES (1, 1), (2, 2)"
	otherOnly = "CREATE TABLE other (n INT)"
	manyRows  = `CREATE TABLE t (id INT PRIMARY KEY, n INT); SET max_recursive_iterations = 9000;
		INSERT t WITH RECURSIVE s AS (SELECT 1 i UNION ALL SELECT i + 1 FROM s WHERE i < 9000) SELECT i, i FROM s`
)

var interruptions = []interruption{
	{"first_import", otherOnly, importing, isLoading, "", "5,5"},
	{"staged_import", twoRows, importing, isLoading, "1,1 2,2", "5,5"},
	{"published_import", twoRows, importing, having("source"), "5,5", "5,5"},
	{"reverted_import", twoRows, importing, markReverted, "1,1 2,2", "5,5"},
	{"dropped", twoRows, executing("DROP TABLE IF EXISTS t; " + twoRows), having("remains"), "", "1,1 2,2"},
	{"adoption", otherOnly, adopting, isAdopting, "", "4,4"},
	{"built", manyRows, executing("CREATE INDEX n ON t (n)"), isPartlyBuilt, "1,1 9000,9000", "1,1 9000,9000"},
	{"large_write", twoRows, writingInSteps, isUndoable, "1,1 2,2", "3,3 1,7"},
	{"large_json", twoRowsWith("layout=json ttl=876000h"), writingInSteps, isUndoable, "1,1 2,2", "3,3 1,7"},
	{"large_columns", twoRowsWith("layout=columns"), writingInSteps, isUndoable, "1,1 2,2", "3,3 1,7"},
}

func twoRowsWith(options string) string {
	return strings.Replace(twoRows, ";", " COMMENT 'relkey: "+options+"';", 1)
}

func executing(sql string) func(*testing.T, *core.DB) {
	return func(t *testing.T, db *core.DB) { sqlrun.Must(t, db, sql) }
}

func having(word string) func(*testing.T, *core.DB) bool {
	return func(t *testing.T, db *core.DB) bool { return entryHas(t, db, word) }
}

// keysWith returns the names of the keys that have some text in them.
func keysWith(t *testing.T, db *core.DB, text string) []string {
	return tabletest.Do(t, db, "KEYS", "*"+text+"*")
}

func importing(t *testing.T, db *core.DB) {
	dump := strings.NewReader("CREATE TABLE t (id INT PRIMARY KEY, n INT, KEY (n)); INSERT INTO t VALUES (5, 5);")
	must(transfer.Import(t.Context(), db, []string{"-"}, transfer.Options{Stdin: dump, Format: "mysql", Existing: transfer.Replace}))
}

func isLoading(t *testing.T, db *core.DB) bool {
	return entryHas(t, db, "load") && len(keysWith(t, db, ":5")) > 0
}

// markReverted adds the note of an import that was taken back, which only a failover on a Cluster brings about.
func markReverted(t *testing.T, db *core.DB) bool {
	entry := tabletest.Do(t, db, "HGET", db.Space().Catalog(), "table:t")[0]
	tabletest.Do(t, db, "HSET", db.Space().Catalog(), "table:t", strings.Replace(entry, "{", `{"reverted":"AAAAAAAAAA",`, 1))
	return true
}

func adopting(t *testing.T, db *core.DB) {
	number := value.Type{Base: value.TypeInt}
	def := schema.Definition{Name: "t", Columns: []schema.Column{{Name: "id", Type: number}, {Name: "n", Type: number}}, PrimaryKey: []string{"id"}}
	tabletest.Do(t, db, "HSET", "{adoption}:t:4", "id", "4", "n", "4")
	must(adopt.Run(t.Context(), db.Catalog(), []schema.Definition{def}, adopt.Options{}))
}

func isAdopting(t *testing.T, db *core.DB) bool {
	return entryHas(t, db, "adoption") && len(keysWith(t, db, "t:##rows")) > 0
}

// isPartlyBuilt leaves one row on each side of the build's place, so that the fixture is small.
func isPartlyBuilt(t *testing.T, db *core.DB) bool {
	if !entryHas(t, db, "built") {
		return false
	}
	sqlrun.Must(t, db, "DELETE FROM t WHERE id BETWEEN 2 AND 8999")
	tabletest.Do(t, db, "DEL", "{built}:t:##log")
	return true
}

// writingInSteps makes a large write of only three rows.
func writingInSteps(t *testing.T, db *core.DB) {
	ctx, owner := t.Context(), lock.NewOwner(db.Conn(), db.Space())
	defer owner.Close(ctx)
	must(0, db.Catalog().WithTable(ctx, "t", func(v *store.View, table *schema.Table) error {
		if err := v.LockTables(ctx, owner, map[*schema.Table]lock.Mode{table: lock.Exclusive}); err != nil {
			return err
		}
		return errOf(v.Writer().As(owner).ApplyLarge(ctx, nil, []store.Op{
			{Kind: store.Update, Table: table, Key: schema.Row{value.Int(1)}, Set: []store.Assignment{{Column: 1, Value: value.Int(7)}}},
			{Kind: store.Delete, Table: table, Key: schema.Row{value.Int(2)}},
			{Kind: store.Insert, Table: table, Row: schema.Row{value.Int(3), value.Int(3)}},
		}))
	}))
}

func isUndoable(t *testing.T, db *core.DB) bool {
	return len(keysWith(t, db, "##undo")) > 0 && len(keysWith(t, db, "t:3")) > 0
}

func TestInterruptedWorkCanBeDoneAgain(t *testing.T) {
	fixture := recorded("-interrupted", func() (keys string) {
		for _, c := range interruptions {
			keys += recordDuring(t, c.name, c.setup, func(db *core.DB) { c.work(t, db) }, func(db *core.DB) bool { return c.isDue(t, db) })
		}
		return keys
	})
	const query = "SELECT * FROM t WHERE n > 0 ORDER BY n"
	for _, c := range interruptions {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			db := open(t, "redis:", fixture, c.name)
			if c.before == "" {
				if tables := sqlrun.Must(t, db, "SHOW TABLES LIKE 't'"); tables != "" {
					t.Errorf("the table %s can be seen", tables)
				}
			} else if got := sqlrun.Must(t, db, query); got != c.before {
				t.Errorf("got %s, want %s", got, c.before)
			}
			c.work(t, db)
			if got, jobs := sqlrun.Must(t, db, query), must(db.Catalog().Jobs(t.Context())); got != c.after || len(jobs) > 0 {
				t.Errorf("got %s with the jobs %v, want %s", got, jobs, c.after)
			}
			tabletest.Audit(t, db)
		})
	}
}
