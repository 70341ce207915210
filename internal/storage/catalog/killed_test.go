package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

const (
	itemsTable = `CREATE TABLE kind (id INT PRIMARY KEY); INSERT INTO kind VALUES (7);
		CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(9), old INT, UNIQUE (old), KEY (old, name) USING HASH) COMMENT='relkey: layout=%s';
		INSERT INTO item VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', NULL)`
	manyClauses = `ALTER TABLE item ADD kind INT NOT NULL DEFAULT 7, ADD code INT, ADD UNIQUE (code), ADD UNIQUE (kind, name),
		ADD KEY (kind) USING HASH, ADD FOREIGN KEY (kind) REFERENCES kind (id), DROP KEY old, DROP KEY old_2, DROP old, MODIFY name VARCHAR(20)`
)

// The change is stopped at each of its calls in turn, and others write before anyone tidies up.
func TestAKilledAlterLeavesAllItsClausesOrNone(t *testing.T) {
	url := servertest.Redis(t)
	for _, layout := range []schema.Layout{schema.Hash, schema.JSON, schema.Columns} {
		t.Run(string(layout), func(t *testing.T) {
			t.Parallel()
			const show = "SHOW CREATE TABLE item"
			model := tabletest.Open(t, url)
			before := sqlrun.Must(t, model, fmt.Sprintf(itemsTable, layout)+";"+show)
			after := sqlrun.Must(t, model, manyClauses+";"+show)

			for calls, stopped := 1, true; stopped; calls += 1 + calls/8 {
				db := tabletest.Open(t, url)
				sqlrun.Must(t, db, fmt.Sprintf(itemsTable, layout))
				_, err := sqlrun.Try(cutAfter{t.Context(), new(calls)}, frontend.NewEngine(db), manyClauses)
				if stopped = err != nil; stopped && !errors.Is(err, context.Canceled) {
					t.Fatal(err)
				}
				found := sqlrun.Must(t, db, show)
				if found != before && found != after {
					t.Fatalf("stopped at call %d, the table is %s", calls, found)
				}
				sqlrun.Must(t, db, "INSERT INTO item (id, name) VALUES (4, 'd'); UPDATE item SET name = 'x' WHERE id = 1; DELETE FROM item WHERE id = 2")
				remedy := map[string]string{before: manyClauses, after: "ALTER TABLE item FORCE"}[found]
				got := sqlrun.Must(t, db, remedy+"; SELECT * FROM item WHERE kind = 7 ORDER BY id")
				if got != "1,x,7,NULL 3,c,7,NULL 4,d,7,NULL" {
					t.Fatalf("stopped at call %d, the rows are %s", calls, got)
				}
			}
		})
	}
}

func TestUsersNeverSeeTheColumnsOfARefusedAlter(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		db := tabletest.Open(t, url)
		sqlrun.Must(t, db, fmt.Sprintf(itemsTable, schema.Hash))
		watching := cutWhen{t.Context(), func() bool {
			if strings.Contains(tabletest.Do(t, db, "HGET", db.Space().Catalog(), "table:item")[0], `"name":"c","stored":"c","type":{"base":"int"},"not_null"`) {
				t.Error("the column has been declared")
			}
			return false
		}}
		_, err := sqlrun.Try(watching, frontend.NewEngine(db), "ALTER TABLE item ADD c INT NOT NULL DEFAULT 1, ADD UNIQUE (c)")
		fails(t, err, fault.ErrDuplicate, "index c: duplicate entry 1")
	})
}

func TestADropFreesWhatAKilledOneLeft(t *testing.T) {
	url := servertest.Redis(t)
	for _, again := range []string{"DROP TABLE IF EXISTS user", "DROP TABLE user"} {
		db := tabletest.Open(t, url)
		ok(t, errors.Join(db.Catalog().Create(t.Context(), users(schema.Hash), none), insert(db, "user", manyUsers(300)...)))
		begun := cutWhen{t.Context(), func() bool { return tabletest.Do(t, db, "EXISTS", db.Space().Prefix()+"user:1")[0] == "0" }}
		if err := db.Catalog().Drop(begun, []string{"user"}, none); !errors.Is(err, context.Canceled) || len(tabletest.Dump(t, db)) < 100 {
			t.Fatalf("the drop ended with %v", err)
		}
		_, err := sqlrun.Try(t.Context(), frontend.NewEngine(db), again)
		if left := tabletest.Dump(t, db); len(left) > 0 || (err == nil) != strings.Contains(again, "IF EXISTS") {
			t.Errorf("%s gave %v, and left %d keys", again, err, len(left))
		}
	}
}

// Another program makes a row's key, or a unique one, just before each request of the load in turn.
func TestALoadOverwritesNoKeyThatAppears(t *testing.T) {
	url := servertest.StartRedis(t).URL
	for _, command := range [][]string{{"HSETNX", "user:2", "name", "theirs"}, {"SETNX", "user:name:u2:id", "theirs"}} {
		for request := int64(1); ; request++ {
			proxy := servertest.StartProxy(t, url)
			direct := tabletest.Connect(t, url, servertest.Namespace(t))
			key := direct.Space().Prefix() + command[1]
			l := must(tabletest.Connect(t, proxy.URL, direct.Space().Namespace()).Catalog().Load(t.Context(), users(schema.Hash)))
			var requests atomic.Int64
			var made atomic.Bool
			proxy.Watch(func() {
				if requests.Add(1) == request {
					made.Store(tabletest.Do(t, direct, append([]string{command[0], key}, command[2:]...)...)[0] == "1")
				}
			})
			err := l.Insert(t.Context(), []schema.Row{rowOf(l.Table(), "id=1 name=u1"), rowOf(l.Table(), "id=2 name=u2")})
			proxy.Watch(func() {})
			if !made.Load() {
				break
			}
			ok(t, l.Abort(t.Context()))
			read := map[string][]string{"HSETNX": {"HVALS", key}, "SETNX": {"MGET", key}}[command[0]]
			if got := fmt.Sprint(tabletest.Do(t, direct, read...)); err == nil || got != "[theirs]" {
				t.Fatalf("made before request %d, %s holds %s, and the load gave %v", request, key, got, err)
			}
		}
	}
}

func TestTheUniqueKeyOfAKilledAlterRefusesNothing(t *testing.T) {
	db := tabletest.Open(t, servertest.Redis(t))
	sqlrun.Must(t, db, "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1)")
	built := cutWhen{t.Context(), func() bool { return tabletest.Do(t, db, "EXISTS", db.Space().Prefix()+"t:c,n:5,1:id")[0] == "1" }}
	if _, err := sqlrun.Try(built, frontend.NewEngine(db), "ALTER TABLE t ADD c INT DEFAULT 5, ADD UNIQUE (c, n)"); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if got := sqlrun.Must(t, db, "INSERT INTO t VALUES (2, 1); ALTER TABLE t FORCE; SELECT * FROM t"); got != "1,1 2,1" {
		t.Errorf("the table has %s", got)
	}
}
