package exec_test

import (
	"fmt"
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
