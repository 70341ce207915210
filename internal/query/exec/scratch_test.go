package exec_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// Results share pooled memory, one after the other. Several are open here at once,
// others come and go between their rows, and each is closed early and twice.
func TestRowsOutliveTheirResultAndOtherQueries(t *testing.T) {
	c := open(t, servertest.Redis(t))
	c.run("CREATE TABLE t (id INT PRIMARY KEY, name TEXT NOT NULL, n INT NOT NULL, KEY (n))")
	c.fill("t", 60, func(i int) string { return fmt.Sprintf("%d, 'row %d', %d", i, i, i) })
	queries := []string{
		"SELECT id, name FROM t WHERE id >= ? ORDER BY id",
		"SELECT id, name FROM t WHERE n >= ? ORDER BY n LIMIT 10",
		"SELECT b.id, b.name FROM t a JOIN t b ON b.id = a.n WHERE a.id >= ? ORDER BY a.id LIMIT 10",
	}
	const read = 5
	kept := map[int][][]value.Value{}
	for round := range 4 {
		results := map[int]*frontend.Result{}
		for i, sql := range queries {
			first := 1 + 10*round + i
			res, err := c.twin().session.Run(t.Context(), script.Text(sql), value.Int(int64(first)))
			if results[first] = res; err != nil {
				t.Fatal(err)
			}
		}
		for range read {
			for first, res := range results {
				row, err := res.Next()
				if kept[first] = append(kept[first], row); err != nil {
					t.Fatal(err)
				}
				c.run("SELECT name, id FROM t WHERE id = 60")
			}
		}
		for _, res := range results {
			res.Close()
			res.Close()
		}
	}
	for first, rows := range kept {
		for i, row := range rows {
			if got, want := fmt.Sprint(row), fmt.Sprintf("[%d row %d]", first+i, first+i); got != want {
				t.Errorf("row %d from %d on is %s, want %s", i, first, got, want)
			}
		}
	}
}

// A scan uses its frames again if the steps above only borrow them. Those that keep some must have copied them.
func TestStepsKeepTheirFramesWhileAScanGoesOn(t *testing.T) {
	const rows = 2500
	c := open(t, servertest.Redis(t))
	c.run("CREATE TABLE t (id INT PRIMARY KEY, g INT NOT NULL, n INT NOT NULL)")
	c.fill("t", rows, func(i int) string { return fmt.Sprintf("%d, %d, %d", i, i%2, i*7%rows) })
	for _, each := range [][2]string{
		{"SELECT g, id, COUNT(*) FROM t GROUP BY g ORDER BY g", "[[0 2 1250] [1 1 1250]]"},
		{"SELECT id, n FROM t ORDER BY n DESC LIMIT 2", "[[357 2499] [714 2498]]"},
		{"SELECT id FROM t ORDER BY g, id + 0 DESC LIMIT 1, 2", "[[2498] [2496]]"},
		{"SELECT id FROM t ORDER BY g LIMIT 3", "[[2] [4] [6]]"},
		{"SELECT SUM(id * place) FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY -id) AS place FROM t) w", "[[2607292500]]"},
		{"SELECT SUM(a.id - b.n), COUNT(DISTINCT b.id) FROM t a JOIN t b ON b.id = a.id", "[[2500 2500]]"},
	} {
		if got := fmt.Sprint(allRows(t, c.session, each[0])); got != each[1] {
			t.Errorf("%s: got %s, want %s", each[0], got, each[1])
		}
	}
}

// A plan whose results have been short is read at once, until one is not.
func TestALongResultAfterShortOnes(t *testing.T) {
	c := open(t, servertest.Redis(t))
	c.run("CREATE TABLE t (id INT PRIMARY KEY)")
	c.fill("t", 1500, func(i int) string { return fmt.Sprint(i) })
	for _, last := range []int64{3, 5, 1500, 4, 1500} {
		got := allRows(t, c.session, "SELECT id, REPEAT('x', 10000) FROM t WHERE id <= ?", value.Int(last))
		if len(got) != int(last) || got[0][0] != value.Int(1) || got[last-1][0] != value.Int(last) {
			t.Errorf("got %d rows, want those from 1 to %d", len(got), last)
		}
	}
}

func allRows(t *testing.T, session *frontend.Session, sql string, args ...value.Value) (rows [][]value.Value) {
	t.Helper()
	res, err := session.Run(t.Context(), script.Text(sql), args...)
	for err == nil {
		var row []value.Value
		if row, err = res.Next(); err == nil {
			rows = append(rows, row)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	res.Close()
	return rows
}
