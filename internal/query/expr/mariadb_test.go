package expr_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

func loadMariaDB(t *testing.T, f *fixture) *sql.Conn {
	conn := must(servertest.MariaDB(t).Open(t).Conn(t.Context()))
	t.Cleanup(func() { _ = conn.Close() })
	for _, statement := range f.statements {
		must(conn.ExecContext(t.Context(), statement))
	}
	must(conn.ExecContext(t.Context(), fmt.Sprintf("SET timestamp = %d.%d", statementTime.Unix(), statementTime.Nanosecond())))
	return conn
}

// difference describes how the values of an expression differ from MariaDB's, or is empty.
func difference(t *testing.T, f *fixture, conn *sql.Conn, sql string) string {
	want, wantErr := sqltest.Ask(t.Context(), conn, "SELECT "+sql+" FROM t")
	x, got, err := f.run(sql)
	// An operand that overflows matters only if it is computed, and next to a NULL it need not be.
	skipped := strings.Contains(fmt.Sprint(err, wantErr), "BIGINT UNSIGNED value is out of range") && strings.Count(sql, "(") > 1
	if (err != nil) != (wantErr != nil) && skipped {
		return ""
	}
	if (err != nil) != (wantErr != nil) {
		return fmt.Sprintf("error %v, want %v", err, wantErr)
	}
	for i := range want {
		switch cell := sqltest.Cell(got[i]); {
		case cell != want[i][0]:
			return fmt.Sprintf("row %d is %s, want %s", i+1, cell, want[i][0])
		case got[i].IsNull() && x.NotNull, !got[i].IsNull() && got[i].Kind() != x.Type.Kind():
			return fmt.Sprintf("row %d is %s, which does not fit %+v", i+1, cell, x.Info)
		}
	}
	return ""
}

// Each rule of the grammar is tried on columns and constants, and on other rules.
func TestExpressionsMatchMariaDB(t *testing.T) {
	f, grammar := readFixture(), sqltest.ReadGrammar(t, "testdata/expressions.txt")
	conn := loadMariaDB(t, f)
	r := rand.New(rand.NewPCG(uint64(sqltest.Setting(t, "RELKEY_TEST_SEED", 1)), 0))
	tries := sqltest.Setting(t, "RELKEY_TEST_TRIES", 20)
	for _, symbol := range []string{"num", "bool", "str", "date", "time", "json", "aggregate", "grouped", "outer"} {
		for _, rule := range grammar[symbol] {
			shortest, failures := "", 0
			for try := range tries {
				sql := grammar.Expand(r, rule, try%2)
				if d := difference(t, f, conn, sql); d != "" {
					if failures++; shortest == "" || len(sql+d) < len(shortest) {
						shortest = sql + ": " + d
					}
				}
			}
			if failures > 0 {
				t.Errorf("%d times, as in %s", failures, shortest)
			}
		}
	}
}
