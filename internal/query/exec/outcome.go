package exec

import (
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
)

// Outcome is what a statement leaves in its session.
type Outcome struct {
	expr.Effects
	// Query says that the statement was one, and so has set FoundRows.
	Query bool
	// FoundRows counts the rows given and those skipped before them, or with SQL_CALC_FOUND_ROWS all.
	FoundRows int
}

// Finisher is where statements leave their outcomes.
type Finisher interface {
	// Finished is called once when a write has succeeded, or a query has ended without an error.
	Finished(outcome Outcome)
}

// outcome is that of a query which has given so many rows.
func (r *run) outcome(p *prepared, given int) Outcome {
	found := r.found
	if !p.CountsAll && given > 0 {
		skipped, _ := r.amount(p.Offset, 0) // The query has failed if it is bad.
		found = skipped + given
	}
	return Outcome{Effects: r.env.Effects, Query: true, FoundRows: found}
}

// ended notes the outcome of a query whose rows are all in res, and returns its error.
func (r *run) ended(p *prepared, res *Result, err error) error {
	res.outcome, res.ended = r.outcome(p, len(res.rows)), true
	return err
}

func (r *run) oneByOne(n *plan.OneByOne, s *seeds, emit sink) error {
	return r.each(n.Input, s, func(f frame) error {
		if s.closed(f.seed) {
			return nil
		}
		return emit([]frame{f})
	})
}

// countFound gives its input seeds of its own, which no Limit closes.
func (r *run) countFound(n *plan.Tally, s *seeds, emit sink) error {
	r.found = 0
	return r.exec(n.Input, &seeds{rows: s.rows, inOrder: true}, func(frames []frame) error {
		r.found += len(frames)
		if s.closed(0) {
			return nil
		}
		return emit(frames)
	})
}
