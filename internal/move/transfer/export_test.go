package transfer_test

import (
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/export"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// meddler is an output that has something happen before each piece is written.
type meddler struct {
	io.Writer
	meddle func()
}

func (m meddler) Write(p []byte) (int, error) {
	m.meddle()
	return m.Writer.Write(p)
}

func TestAnExportIsOneMoment(t *testing.T) {
	f := newFixture(t)
	sqlrun.Must(t, f.db, `CREATE TABLE a (id INT PRIMARY KEY, n INT);
		CREATE TABLE b (id INT PRIMARY KEY, n INT) COMMENT 'relkey: ttl=1h' PARTITION BY KEY (id) PARTITIONS 2;
		CREATE TABLE link (x INT NOT NULL, y INT NOT NULL, KEY (x), KEY (y));
		INSERT INTO link VALUES (1, 1), (1, 1), (2, 5)`)
	var rows []string
	for id := range 1200 {
		rows = append(rows, fmt.Sprintf("(%d, 0)", id))
	}
	sqlrun.Must(t, f.db, "INSERT INTO a VALUES "+strings.Join(rows, ","))
	for _, row := range rows[:30] {
		sqlrun.Must(t, f.db, "INSERT INTO b VALUES "+row)
	}
	want := f.export()
	source := must(export.Open(t.Context(), f.db.Catalog(), nil))
	defer source.Close()
	var got strings.Builder
	step := 0
	check(t, source.SQL(t.Context(), meddler{&got, func() {
		step++
		sqlrun.Must(t, f.db, strings.ReplaceAll(`UPDATE a SET n = n + 1 WHERE id IN (#, 1150);
			DELETE FROM a WHERE id = 1100 + #; INSERT INTO a VALUES (2000 + #, 0);
			REPLACE INTO b VALUES (#, 1); DELETE FROM b WHERE id = 15 + #; INSERT INTO b VALUES (100 + #, 0);
			DELETE FROM link WHERE x = # LIMIT 1; INSERT INTO link VALUES (9, #)`, "#", fmt.Sprint(step)))
	}}))
	if got.String() != want || f.export() == want {
		t.Errorf("after %d changes the export has %d bytes, and before them it had %d", step, got.Len(), len(want))
	}
}

// deadlines returns the members of the keys ##expiry with their scores.
func (f *fixture) deadlines() map[string]string {
	all := map[string]string{}
	for name, key := range tabletest.Dump(f, f.db) {
		if strings.HasSuffix(name, "##expiry") {
			maps.Copy(all, key.Content)
		}
	}
	return all
}

func TestAnExportKeepsDeadlines(t *testing.T) {
	f := newFixture(t)
	sqlrun.Must(t, f.db, `CREATE TABLE s (id INT PRIMARY KEY) COMMENT 'relkey: ttl=1h'; INSERT INTO s VALUES (1), (2), (3), (4);
		CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (5)`)
	expiry := f.db.Space().Prefix() + "s:##expiry"
	tabletest.Do(t, f.db, "ZADD", expiry, "4102444800123", "1", "1000", "4")
	tabletest.Do(t, f.db, "ZREM", expiry, "2")
	dump := f.export()
	want := f.deadlines()
	delete(want, "4")
	path := f.file("dump.sql", dump)
	for name, restore := range map[string]func(*fixture){
		"import": func(g *fixture) { g.load(transfer.Options{}, path) },
		"replace": func(g *fixture) {
			sqlrun.Must(g, g.db, "CREATE TABLE s (n INT)")
			g.load(transfer.Options{Existing: transfer.Replace}, path)
		},
		"sql": func(g *fixture) { sqlrun.Must(g, g.db, dump) },
		"transaction": func(g *fixture) {
			sqlrun.Must(g, g.db, "SET autocommit = 0;\n"+dump+"COMMIT")
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newFixture(t)
			restore(g)
			// Rows that move in behind others get the time that they have left, a round trip later.
			same := func(got, want string) bool {
				return got == want || name == "replace" && must(strconv.Atoi(got))-must(strconv.Atoi(want)) < 60000 && got > want
			}
			if got := g.deadlines(); len(got) != 2 || !maps.EqualFunc(got, want, same) {
				t.Errorf("the deadlines are %v, want %v", got, want)
			}
			equal(g, g.rows("s")+" and "+g.rows("t"), "1 2 3 and 5")
		})
	}

	t.Run("passed meanwhile", func(t *testing.T) {
		g := newFixture(t)
		g.load(transfer.Options{}, g.file("old.sql", strings.Replace(dump, "4102444800123", "1000", 1)))
		equal(g, g.rows("s"), "2 3")
	})
	t.Run("damaged", func(t *testing.T) {
		g := newFixture(t)
		g.refuses(transfer.Options{}, g.file("bad.sql", strings.Replace(dump, "4102444800123", "soon", 1)), "soon", "milliseconds")
	})
	t.Run("MariaDB", func(t *testing.T) {
		d := servertest.MariaDB(t)
		d.DSN += "?multiStatements=true"
		must(d.Open(t).ExecContext(t.Context(), dump))
	})
}
