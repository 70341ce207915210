package sqldriver_test

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/sqldriver"
)

func TestTheHookSeesStatementsWithoutTheirValues(t *testing.T) {
	var events []relkey.Event
	store := must(relkey.Open(t.Context(), "mem:", relkey.WithHook(func(_ context.Context, e relkey.Event) {
		events = append(events, e)
	})))
	defer store.Close()
	db := sql.OpenDB(sqldriver.NewConnector(store))
	defer db.Close()

	must(db.Exec("CREATE TABLE t (id INT PRIMARY KEY, v TEXT); insert into t VALUES (1, 'secret'), (2, ?)", "secret"))
	tx := must(db.Begin())
	must(tx.Exec(`UPDATE t /* secret */ SET v = "it\"s secret" WHERE id IN (0x01, 1.5e3, x'02') -- secret`))
	_ = tx.Commit()
	_ = must(db.Begin()).Rollback()
	_ = db.QueryRow("(SELECT `v` FROM t WHERE id = ?)", 1).Scan(new(string))
	_, _ = db.Exec("INSERT INTO t VALUES (1, 'secret')")
	_, _ = db.Exec("INSERT INTO t VALUES (1, secret secret)")
	_ = db.QueryRow("SELECT (SELECT id FROM t)").Scan(new(int))
	must(db.Exec("SELECT 1" + strings.Repeat(", 'secret'", 1000)))

	var got []string
	for _, e := range events {
		got = append(got, fmt.Sprintf("%s: %.60s, failed %t", e.Operation, e.SQL, e.Err != nil))
	}
	want := []string{
		"CREATE: CREATE TABLE t (id INT PRIMARY KEY, v TEXT), failed false",
		"INSERT: insert into t VALUES (?, ?), (?, ?), failed false",
		"BEGIN: BEGIN, failed false",
		"UPDATE: UPDATE t SET v = ? WHERE id IN (?, ?, x?), failed false",
		"COMMIT: COMMIT, failed false",
		"BEGIN: BEGIN, failed false",
		"ROLLBACK: ROLLBACK, failed false",
		"SELECT: (SELECT `v` FROM t WHERE id = ?), failed false",
		"INSERT: INSERT INTO t VALUES (?, ?), failed true",
		"PREPARE: ?, failed true",
		"SELECT: SELECT (SELECT id FROM t), failed true",
		"SELECT: SELECT ?" + strings.Repeat(", ?", 17) + ",, failed false",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the hook saw:\n%s", strings.Join(got, "\n"))
	}
	if events[4].RoundTrips == 0 || events[7].RoundTrips == 0 || !strings.HasSuffix(events[11].SQL, "...") {
		t.Errorf("the commit, the query and the long statement are %+v, %+v and %+v", events[4], events[7], events[11])
	}
}
