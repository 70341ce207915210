package exec

// How a statement locks is decided before it is planned, and only the planner meets its views. So a
// statement that meets a view with FOR UPDATE stops, and starts again as if it had that clause itself.

import (
	"cmp"

	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/plan"
)

// viewLocksError stops a statement that locks less than one of its views.
type viewLocksError struct{ needs query.Locking }

func (*viewLocksError) Error() string { return "a view locks what it reads" }

// checkLocking returns that error if the run is one of a statement that locks too little for a view.
func (r *run) checkLocking(v *query.View) error {
	if r.locking == nil {
		return nil
	}
	own, asked := *r.locking, plan.LockingOf(v)
	if own.Exclusive || !asked.Exclusive && (own.Shared || !asked.Shared) {
		return nil
	}
	asked.SkipLocked, asked.Patience = own.SkipLocked || asked.SkipLocked, cmp.Or(own.Patience, asked.Patience)
	return &viewLocksError{asked}
}

// with returns the statement with another locking clause.
func (p *Prepared) with(locking query.Locking) *Prepared {
	return &Prepared{
		statement: p.statement, selects: p.selects, shared: p.shared,
		locking: locking, access: accessOf(p.statement, locking),
	}
}
