package format_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/admin/adopt"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func formatOf(t *testing.T, db *core.DB) string {
	return tabletest.Do(t, db, "HGET", db.Space().Catalog(), "format")[0]
}

// revisionsOf returns what a running client of format 1 expects in each slot, as "key field revision".
func revisionsOf(t *testing.T, db *core.DB) map[string]bool {
	revisions := map[string]bool{}
	for name, key := range tabletest.Dump(t, db) {
		for field, revision := range key.Content {
			if strings.HasSuffix(name, "##version") {
				revisions[name+" "+field+" "+revision] = true
			}
		}
	}
	if len(revisions) == 0 {
		t.Fatal("there is no revision")
	}
	return revisions
}

func checkUpgraded(t *testing.T, db *core.DB, before map[string]bool) {
	t.Helper()
	if format := formatOf(t, db); format != "2" {
		t.Errorf("the format is %s", format)
	}
	for revision := range revisionsOf(t, db) {
		if before[revision] {
			t.Errorf("an old client can still write under %s", revision)
		}
	}
}

func TestANewNamespaceHasFormat2(t *testing.T) {
	db := tabletest.Open(t, "mem:")
	sqlrun.Must(t, db, "CREATE TABLE t (id INT PRIMARY KEY)")
	if format := formatOf(t, db); format != "2" {
		t.Errorf("the format is %s", format)
	}
}

type apartRow struct {
	ID int32 `relkey:"id,pk"`
}

const reads = `SELECT * FROM item JOIN label ON label.item = item.id; SELECT COUNT(*) FROM session;
	CREATE TABLE IF NOT EXISTS log (n INT); SHOW CREATE TABLE doc;
	START TRANSACTION READ ONLY; SELECT * FROM doc; SELECT * FROM cell; COMMIT; SELECT SUM(n) FROM event`

func TestReadingLeavesFormat1AsItIs(t *testing.T) {
	db := open(t, "redis:", plainFixture, "")
	before := tabletest.Dump(t, db)
	if got := sqlrun.Must(t, db, reads); got != "26" {
		t.Errorf("got %s", got)
	}
	public := (*relkey.DB)(db)
	must(public.Verify(t.Context()))
	must(0, db.Catalog().Sweep(t.Context()))
	apart := must(relkey.Bind[apartRow](t.Context(), public, "apart"))
	must(0, public.Transact(t.Context(), func(ctx context.Context) error { return errOf(apart.Get(ctx, 1)) }))
	if diff := before.Diff(tabletest.Dump(t, db)); diff != "" {
		t.Error(diff)
	}
}

func TestFormat1CanBeReadWhereItCannotBeWritten(t *testing.T) {
	primary, replica := servertest.StartPair(t)
	db := restoreFixture(t, primary.URL, plainFixture, "")
	primary.Do(t, "ACL", "SETUSER", "reader", "on", ">secret", "~*", "+@all", "-@write")
	primary.Do(t, "SET", "restored", "yes")
	replica.Await(t, "1", "EXISTS", "restored")
	for _, url := range []string{replica.URL, strings.Replace(primary.URL, "//", "//reader:secret@", 1)} {
		reader := tabletest.Connect(t, url, "")
		if got := sqlrun.Must(t, reader, "BEGIN; SELECT * FROM doc; COMMIT; SELECT SUM(n) FROM event"); got != "26" {
			t.Errorf("%s: got %s", url, got)
		}
		if _, err := sqlrun.Try(t.Context(), frontend.NewEngine(reader), "DELETE FROM log"); err == nil {
			t.Errorf("%s: the write has passed", url)
		}
	}
	if format := formatOf(t, db); format != "1" {
		t.Errorf("the format is %s", format)
	}
}

// firstWrite is a way to write, with a query and the answer that shows its effect.
type firstWrite struct {
	write       func(context.Context, *testing.T, *core.DB)
	query, want string
}

func running(sql, query, want string) firstWrite {
	return firstWrite{func(_ context.Context, t *testing.T, db *core.DB) { sqlrun.Must(t, db, sql) }, query, want}
}

const (
	readApart = "SELECT * FROM apart"
	readLog   = "SELECT * FROM log"
)

var firstWrites = map[string]firstWrite{
	"insert":         running("INSERT INTO apart VALUES (2)", readApart, "1 2"),
	"update by key":  running("UPDATE event SET n = n + 1 WHERE id = 1", "SELECT SUM(n) FROM event", "27"),
	"update of many": running("UPDATE log SET message = UPPER(message)", readLog, "SAME SAME"),
	"delete":         running("DELETE FROM apart WHERE id = 1", readApart, ""),
	"transaction":    running("BEGIN; SELECT * FROM log; INSERT INTO log VALUES ('x'); COMMIT", readLog, "same same x"),
	"truncate":       running("TRUNCATE log", readLog, ""),
	"create":         running("CREATE TABLE t (n INT)", "SELECT COUNT(*) FROM t", "0"),
	"drop":           running("DROP TABLE log", "SHOW TABLES LIKE 'log'", ""),
	"alter in place": running("ALTER TABLE log ADD n INT DEFAULT 7, ADD KEY (n)", "SELECT n FROM log WHERE n = 7", "7 7"),
	"alter by copy":  running("ALTER TABLE apart MODIFY id VARCHAR(9)", readApart, "1"),
	"Transact":       {transact, readApart, "1 2"},
	"many at once":   {insertAtOnce, "SELECT COUNT(*) FROM log", "10"},
	"repair":         {repair, "SELECT id FROM event WHERE n = 5; SELECT id FROM doc WHERE state = 'old'", "A/1"},
	"import":         {importDump, "SELECT * FROM t", "4"},
	"adopt":          {adoptKeys, "SELECT * FROM t", "4"},
}

func transact(ctx context.Context, _ *testing.T, db *core.DB) {
	public := (*relkey.DB)(db)
	apart := must(relkey.Bind[apartRow](ctx, public, "apart"))
	must(0, public.Transact(ctx, func(ctx context.Context) error {
		row, err := apart.Get(ctx, 1)
		if err != nil {
			return err
		}
		return apart.Insert(ctx, &apartRow{row.ID + 1})
	}))
}

func insertAtOnce(ctx context.Context, t *testing.T, db *core.DB) {
	var writers sync.WaitGroup
	for i := range 8 {
		sql := []string{"INSERT INTO log VALUES ('x')", "BEGIN; INSERT INTO log VALUES ('x'); COMMIT"}[i%2]
		writers.Go(func() {
			if _, err := sqlrun.Try(ctx, frontend.NewEngine(db), sql); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
}

func repair(ctx context.Context, t *testing.T, db *core.DB) {
	if removed := tabletest.Do(t, db, "UNLINK", "doc:#by:state"); removed[0] != "1" {
		t.Fatal("the fixture has no such index")
	}
	must((*relkey.DB)(db).Repair(ctx))
}

func importDump(ctx context.Context, _ *testing.T, db *core.DB) {
	dump := strings.NewReader("CREATE TABLE t (id INT PRIMARY KEY);\nINSERT INTO t VALUES (4);\n")
	must(transfer.Import(ctx, db, []string{"-"}, transfer.Options{Stdin: dump, Format: "mysql"}))
}

func adoptKeys(ctx context.Context, t *testing.T, db *core.DB) {
	model := tabletest.Open(t, "mem:")
	sqlrun.Must(t, model, "CREATE TABLE t (id INT PRIMARY KEY)")
	def := must(must(model.Catalog().Refresh(ctx)).Table("t")).Def
	tabletest.Do(t, db, "HSET", "t:4", "id", "4")
	must(adopt.Run(ctx, db.Catalog(), []schema.Definition{def}, adopt.Options{}))
}

func TestTheFirstWriteUpgradesFormat1(t *testing.T) {
	server := servertest.StartRedis(t)
	for name, c := range firstWrites {
		t.Run(name, func(t *testing.T) {
			server.Do(t, "FLUSHALL")
			db := restoreFixture(t, server.URL, plainFixture, "")
			before := revisionsOf(t, db)
			c.write(t.Context(), t, db)
			checkUpgraded(t, db, before)
			if got := sqlrun.Must(t, db, c.query); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			tabletest.Audit(t, db)
		})
	}
}

func TestAFullServerIsUpgraded(t *testing.T) {
	server := servertest.StartRedis(t)
	db := restoreFixture(t, server.URL, plainFixture, "")
	before := revisionsOf(t, db)
	server.Do(t, "CONFIG", "SET", "maxmemory", "1", "maxmemory-policy", "noeviction")
	if got := sqlrun.Must(t, db, "DELETE FROM apart WHERE id = 1; "+readApart); got != "" {
		t.Errorf("got %s", got)
	}
	server.Do(t, "CONFIG", "SET", "maxmemory", "0")
	checkUpgraded(t, db, before)
}

func TestFormat1IsUpgradedOnCluster(t *testing.T) {
	db := restoreFixture(t, servertest.Cluster(t), shopFixture, "shop")
	before := revisionsOf(t, db)
	sqlrun.Must(t, db, "DELETE FROM renamed")
	checkUpgraded(t, db, before)
	const query = "INSERT INTO orders (who) VALUES ('Ann'); SELECT id FROM orders WHERE who = 'ANN' ORDER BY id"
	if got := sqlrun.Must(t, db, query); got != "1 3" {
		t.Errorf("got %s", got)
	}
	tabletest.Audit(t, db)
	for name := range tabletest.Dump(t, db) {
		tabletest.Do(t, db, "UNLINK", name)
	}
}
