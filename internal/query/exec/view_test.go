package exec_test

import (
	"context"
	"errors"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/sql/views"
)

// onlyViews lets a statement that runs without a session read views.
type onlyViews struct{ exec.Objects }

func (onlyViews) View(saved *schema.View) (*query.View, error) { return views.Scope{}.Query(saved) }

func TestViewsCountTheirMemoryAndStop(t *testing.T) {
	c := numbers(t, 300)
	c.run("CREATE VIEW merged AS SELECT a, REPEAT('a', 9000 + a) x FROM n")
	c.run("CREATE VIEW copied AS SELECT DISTINCT x FROM merged")
	c.run("CREATE VIEW ranked AS SELECT LAG(x) OVER (ORDER BY a) x FROM merged")
	env := c.env()
	env.Objects, env.MemoryLimit = onlyViews{}, megabyte
	if rows, err := c.query(t.Context(), c.compiled("SELECT COUNT(x) FROM merged"), env); err != nil || rows[0] != "300" {
		t.Errorf("a view that holds no rows gave %v and %v", rows, err)
	}
	for _, sql := range []string{"SELECT x FROM merged ORDER BY x", "SELECT COUNT(x) FROM copied", "SELECT COUNT(x) FROM ranked"} {
		if _, err := c.query(t.Context(), c.compiled(sql), env); !errors.Is(err, fault.ErrLimit) {
			t.Errorf("%s: got %v, want no memory", sql, err)
		}
	}
	for _, algorithm := range []string{"MERGE", "TEMPTABLE"} {
		c.run("CREATE OR REPLACE ALGORITHM = " + algorithm + " VIEW huge AS SELECT p.b + q.b + r.b + s.b x FROM n p, n q, n r, n s")
		ctx := &endingContext{Context: t.Context(), questions: 500}
		if _, err := c.try(ctx, "SELECT SUM(x) FROM huge"); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", algorithm, err)
		}
	}
}
