package plan

import (
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// Returning is the result of a write: a row for each that it stores or deletes.
type Returning struct {
	Columns []Column
	// Picks is set if the result has only the table's columns, as they are stored, and lists them.
	Picks []int
	// Prepare fills the slots of the subqueries, given a frame with an inserted row.
	Prepare Node
}

const inReturning clause = "RETURNING"

// bindReturning fills w.Returning, and returns its expressions.
func (p *planner) bindReturning(w *Write, items []query.Item, s *scope) ([]expr.Expr, error) {
	if len(items) == 0 {
		return nil, nil
	}
	for _, item := range items {
		if err := p.bindItem(item, s.in(inReturning)); err != nil {
			return nil, err
		}
	}
	var picks []int
	for _, out := range s.block.outputs {
		shown := p.shown(out.value)
		p.plan.Columns = append(p.plan.Columns, Column{Name: out.name, Value: shown, Origin: p.originOf(out.value.Source)})
		if r, column := p.columnOf(out.value.Source); r != nil && shown == out.value {
			picks = append(picks, column)
		}
	}
	w.Returning = &Returning{Columns: p.plan.Columns}
	if len(picks) == len(p.plan.Columns) {
		w.Returning.Picks = picks
	}
	bound := s.block.outputExprs()
	// Their names mean nothing to the statement's ORDER BY.
	s.block.outputs = nil
	return bound, nil
}
