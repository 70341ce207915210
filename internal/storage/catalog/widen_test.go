package catalog_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// watchedJobs returns a client, and a function that tells which unfinished jobs the
// catalog has shown before any of that client's calls.
func watchedJobs(t *testing.T, url string, db *core.DB) (*core.DB, func() string) {
	proxy := servertest.StartProxy(t, url)
	client := tabletest.Connect(t, proxy.URL, db.Space().Namespace())
	var mu sync.Mutex
	var seen string
	proxy.Watch(func() {
		jobs, _ := db.Catalog().Jobs(t.Context())
		mu.Lock()
		defer mu.Unlock()
		seen += fmt.Sprint(jobs)
	})
	return client, func() string {
		mu.Lock()
		defer mu.Unlock()
		return seen
	}
}

func TestWidening(t *testing.T) {
	const score = "COMMENT 'relkey: kind=score'"
	for _, c := range []struct {
		from, to, index, value, stored string
		copies                         bool
	}{
		{"INT", "BIGINT", score, "-12", "-12", false},
		{"INT", "DECIMAL(12,2)", "", "-12", "-12.00", false},
		{"BIGINT UNSIGNED", "DECIMAL(30,10)", score, "9007199254740992", "9007199254740992.0000000000", false},
		{"DECIMAL(5,1) UNSIGNED", "DECIMAL(8,4)", score, "10.5", "10.5000", false},
		{"DECIMAL(5,1)", "DECIMAL(30,20)", "USING HASH", "0.1", "0.10000000000000000000", false},
		{"DATETIME", "DATETIME(6)", score, "'9999-01-02 03:04:50'", "9999-01-02 03:04:50.000000", false},
		{"TIME(1)", "TIME(3)", "", "'-100:00:00.5'", "-100:00:00.500", false},
		{"CHAR(3)", "VARCHAR(3)", "", "'a '", "a", false},
		{"VARCHAR(30)", "TEXT", "USING HASH", "'A b'", "A b", false},
		{"VARBINARY(3)", "BLOB", "USING HASH", "'ab'", "ab", false},
		{"ENUM('a','b')", "ENUM('z','b','a')", "", "'b'", "b", false},
		{"SET('a','b')", "SET('a','z','b')", "", "'b,a'", "a,b", false},
		{"SET('a','b')", "SET('b','a')", "", "'a,b'", "b,a", true},
		{"INT", "DECIMAL(11,2)", "", "7", "7.00", true},
		{"DECIMAL(5,1)", "DECIMAL(5,2)", "", "1.5", "1.50", true},
		{"DATETIME(1)", "DATETIME(6)", score, "'2020-01-02 03:04:05.5'", "2020-01-02 03:04:05.500000", true},
	} {
		t.Run(c.from+" to "+c.to, func(t *testing.T) {
			t.Parallel()
			url := servertest.Redis(t)
			db := tabletest.Open(t, url)
			sqlrun.Must(t, db, fmt.Sprintf("CREATE TABLE t (id INT PRIMARY KEY, v %s, KEY (v) %s); INSERT t VALUES (1, %s), (2, NULL)", c.from, c.index, c.value))
			client, jobs := watchedJobs(t, url, db)
			sqlrun.Must(t, client, "ALTER TABLE t MODIFY v "+c.to)
			if copied := strings.Contains(jobs(), "writers wait"); copied != c.copies {
				t.Errorf("copied: %t", copied)
			}
			if got := tabletest.Do(t, db, "HGET", db.Space().Prefix()+"t:1", "v")[0]; got != c.stored {
				t.Errorf("stored %q, want %q", got, c.stored)
			}
			if got := sqlrun.Must(t, db, "SELECT id FROM t WHERE v = '"+c.stored+"'"); got != "1" {
				t.Errorf("the index finds %q", got)
			}
		})
	}
}

func TestWideningLosesNoAddition(t *testing.T) {
	eachLayout(t, func(t *testing.T, url string, db *core.DB) {
		layout := must(must(db.Catalog().Refresh(t.Context())).Table("user")).Layout
		sqlrun.Must(t, db, fmt.Sprintf(`CREATE TABLE t (at DATETIME PRIMARY KEY, n INT, KEY (n), KEY (n) USING HASH) COMMENT='relkey: layout=%s';
			INSERT t VALUES ('2020-01-01', 0), ('2020-01-02', -5)`, layout))
		var done atomic.Bool
		var writer sync.WaitGroup
		added, engine := 0, frontend.NewEngine(other(t, url, db))
		writer.Go(func() {
			for ; !done.Load(); added++ {
				if _, err := sqlrun.Try(context.Background(), engine, "UPDATE t SET n = n + 1 WHERE at = '2020-01-01'"); err != nil {
					t.Error(err)
				}
			}
		})
		_, err := sqlrun.Try(t.Context(), frontend.NewEngine(db), "ALTER TABLE t MODIFY n DECIMAL(12,2), MODIFY at DATETIME(3)")
		done.Store(true)
		writer.Wait()
		ok(t, err)
		if got, want := sqlrun.Must(t, db, "SELECT n FROM t ORDER BY n"), fmt.Sprintf("-5.00 %d.00", added); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if dump := fmt.Sprint(tabletest.Dump(t, db)); !strings.Contains(dump, "-5.00") || !strings.Contains(dump, "2020-01-02 00:00:00.000") {
			t.Errorf("the values lack their zeros: %s", dump)
		}
	})
}

func TestWideningThatIsCutShort(t *testing.T) {
	url := servertest.Redis(t)
	unfinished := 0
	for calls, stopped := 1, true; stopped; calls++ {
		db := tabletest.Open(t, url)
		sqlrun.Must(t, db, "CREATE TABLE t (id INT PRIMARY KEY, n DECIMAL(3,1) UNIQUE); INSERT t VALUES (1, 1.5), (2, 2.5), (3, 3.5)")
		stopped = db.Catalog().Alter(cutAfter{t.Context(), new(calls)}, "t", none, widenN) != nil
		jobs := must(db.Catalog().Jobs(t.Context()))
		if len(jobs) == 0 {
			continue
		}
		unfinished++
		got := sqlrun.Must(t, db, "UPDATE t SET n = n * 3 WHERE n = 2.5; DELETE FROM t WHERE n = 3.5; SELECT n FROM t")
		sqlrun.Must(t, db, strings.TrimPrefix(jobs[0].Remedy, "run "))
		if got += " " + tabletest.Do(t, db, "HGET", db.Space().Prefix()+"t:1", "n")[0]; got != "1.500 7.500 1.500" {
			t.Errorf("after call %d: %s", calls, got)
		}
		if jobs := must(db.Catalog().Jobs(t.Context())); len(jobs) > 0 {
			t.Errorf("after call %d: %v", calls, jobs)
		}
	}
	if unfinished == 0 {
		t.Error("no cut came between the switch and the zeros")
	}
}

func widenN(def *schema.Definition) error {
	def.Columns[1].Type.Length, def.Columns[1].Type.Scale = 5, 3
	return nil
}
