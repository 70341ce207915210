package frontend_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// shapes returns a session with a table in which a is 0, and b is 0, in all but a few rows.
func shapes(t *testing.T) *frontend.Session {
	s := openEngine(t, servertest.Redis(t), servertest.Namespace(t)).Session()
	expect(t, s, `CREATE TABLE t (id INT PRIMARY KEY, a INT NOT NULL, b INT NOT NULL, name VARCHAR(9),
		flag INT AS (IF(name = 'x', 1, 0)) STORED, KEY (a), KEY (b), KEY (flag))`, "")
	rows := []string{"(1, 1, 0, 'x')", "(2, 0, 2, 'y')", "(3, 3, 0, 'y')"}
	for id := 4; id <= 200; id++ {
		rows = append(rows, fmt.Sprintf("(%d, 0, 0, 'z')", id))
	}
	expect(t, s, "INSERT t (id, a, b, name) VALUES "+strings.Join(rows, ","), "affected: 200\n")
	return s
}

func TestASharedPlanServesOnlyLiteralsThatItSuits(t *testing.T) {
	s := shapes(t)
	const byBoth, byFlag = "SELECT id FROM t WHERE a = %d AND b = %d", "SELECT id FROM t WHERE IF(name = '%s', 1, 0) = 1"
	output(t, s, fmt.Sprintf(byFlag, "y"))
	for _, each := range [][2]string{
		{fmt.Sprintf(byBoth, 1, 0), "1"},
		{fmt.Sprintf(byBoth, 0, 2), "2"},
		{fmt.Sprintf(byBoth, 3, 0), "3"},
		{fmt.Sprintf(byFlag, "x"), "1"},
	} {
		ctx, trace := conn.WithTrace(t.Context())
		r := must(s.Run(ctx, script.Text(each[0])))
		got := must(r.Next())[0].String()
		r.Close()
		if got != each[1] || trace.Commands() > 40 {
			t.Errorf("%s gave %s with %d commands", each[0], got, trace.Commands())
		}
	}
}

func TestLiteralsOfOneShapeKeepTheirOwnMeaning(t *testing.T) {
	s := shapes(t)
	for _, each := range [][2]string{
		{"SELECT id = 1 FROM t WHERE id = 1", "id = 1\n1\n"},
		{"SELECT id = 1 FROM t WHERE id = 2", "id = 1\n0\n"},
		{"SELECT id = 1 FROM t WHERE id = '1'", "id = 1\n1\n"},
		{"SELECT id = 1 FROM t WHERE id = 1.0", "id = 1\n1\n"},
		{"SELECT id = 1 FROM t WHERE id = 1.04", "id = 1\n"},
		{"UPDATE t SET a = a - 5 WHERE id = 3", "affected: 1\n"},
		{"UPDATE t SET a = a - -1 WHERE id = 3", "affected: 1\n"},
		{"SELECT a FROM t WHERE id = 3", "a\n-1\n"},
		// A constant condition only warns, also after one that has not.
		{"UPDATE t SET a = 7 WHERE id = 3 AND 5 = '5'", "affected: 1\n"},
		{"UPDATE t SET a = 8 WHERE id = 3 AND 5 = '5x'", "affected: 1\n"},
		{"SELECT a FROM t WHERE id = 3", "a\n8\n"},
		// The attempt to share it must not count as a statement.
		{"SELECT ROW_COUNT() AS n FROM t WHERE IF(name = 'x', 1, 0) = 1", "n\n-1\n"},
		{"DELETE FROM t WHERE id = 200", "affected: 1\n"},
		{"SELECT ROW_COUNT() AS m FROM t WHERE IF(name = 'x', 1, 0) = 1", "m\n1\n"},
	} {
		expect(t, s, each[0], each[1])
	}
}

func TestAShapeIsParsedAndPlannedOnce(t *testing.T) {
	s := shapes(t)
	allocations := func(format string) float64 {
		id := 0
		return testing.AllocsPerRun(50, func() {
			id++
			must(s.Run(t.Context(), script.Text(fmt.Sprintf(format, id)))).Close()
		})
	}
	shared, apart := allocations("SELECT name FROM t WHERE id = %d"), allocations("SELECT name AS n%d FROM t WHERE id = 1")
	if shared > apart/2 {
		t.Errorf("%v allocations with a shared plan, and %v without", shared, apart)
	}
}
