package plan

import (
	"sync/atomic"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/expr"
)

// Pushdown is what a scan's index leaves of its filter, as the server can test it.
type Pushdown struct {
	*Formula
	// lenient is set while the latest runs of the plan have seen many rows pass.
	lenient atomic.Bool
}

// Pays reports whether the server had better test the rows. p may be nil.
func (p *Pushdown) Pays() bool { return p != nil && !p.lenient.Load() }

// Note records how many of some rows have passed. p may be nil.
func (p *Pushdown) Note(tested, passed int) {
	const telling = 8
	lenient := 3*passed > tested
	// Callers on all cores read it, so it is written only when it changes.
	if p != nil && tested >= telling && lenient != p.lenient.Load() {
		p.lenient.Store(lenient)
	}
}

// pushdown returns that of a scan with some conditions, or nil. It takes all that the index does not
// serve or none, since a condition that was left out might have raised a warning for a row that fails.
func (p *planner) pushdown(r *relation, a *access, conds []*cond) *Pushdown {
	if len(a.paths) > 1 || a.paths[0].Lookup || a.paths[0].Index.Traits().Order != schema.ByMember || p.seeded(r.block, a) {
		return nil
	}
	var rest []expr.Expr
	for _, c := range conds {
		if !a.serves(r, c) {
			rest = append(rest, c.Expr)
		}
	}
	if rest == nil {
		return nil
	}
	// The plan holds for other arguments whether or not these can be translated.
	defer func(narrow bool) { p.plan.Narrow = narrow }(p.plan.Narrow)
	formula := p.condition(r, expr.AllOf(rest...))
	if formula == nil {
		return nil
	}
	return &Pushdown{Formula: formula}
}
