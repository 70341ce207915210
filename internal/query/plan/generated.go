package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/stored"
)

// bindStored returns an expression of a table's definition over the slots of one of its relations.
func (p *planner) bindStored(r *relation, e *schema.Expression) (expr.Expr, error) {
	return stored.Expr(e.Tree, func(name string) expr.Expr {
		column, _ := r.table.Column(name)
		return p.slotOf(r, column)
	})
}

// bindDefaults gives an insert the default expressions of its table.
func (p *planner) bindDefaults(w *Write) error {
	for column, c := range w.Table.Columns {
		if c.DefaultExpression == nil {
			continue
		}
		e, err := p.bindStored(w.relation, c.DefaultExpression)
		if err != nil {
			return err
		}
		w.Defaults = append(w.Defaults, p.assignment(w.relation, column, e))
	}
	return nil
}

// defaultCell returns what DEFAULT stands for in VALUES.
func (w *Write) defaultCell(column int) Cell {
	for _, a := range w.Defaults {
		if a.Column == column {
			return Cell{Expr: a.Value}
		}
	}
	return Cell{Default: true}
}

// inUse returns a tree over the slots that the statement has. It makes none, so a tree
// that reads another column equals nothing in the statement.
func inUse(r *relation, tree schema.Node) expr.Expr {
	e, _ := stored.Expr(tree, func(name string) expr.Expr {
		column, _ := r.table.Column(name)
		if r.columns[column].slot == nil {
			return &expr.Column{Name: name}
		}
		return r.columns[column].slot
	})
	return e
}

// spells reports whether an expression of the statement is a stored one. The collation that
// the session gives its literals yields to that of a column, and so does not count.
func (p *planner) spells(e, kept expr.Expr) bool {
	if expr.Contains(e, standsForLiteral) && expr.Equal(withoutValues(e), withoutValues(kept)) {
		// It may be, for some literals.
		p.plan.Narrow = true
	}
	plain, _ := expr.Rewrite(e, func(node expr.Expr) (expr.Expr, error) {
		if literal, ok := node.(*expr.Literal); ok {
			return &expr.Literal{Value: literal.Value, Hex: literal.Hex, Bool: literal.Bool}, nil
		}
		return nil, nil
	})
	return expr.Equal(plain, kept)
}

func standsForLiteral(e expr.Expr) bool {
	param, ok := e.(*expr.Param)
	return ok && param.Model != nil
}

// withoutValues returns e with NULL for each literal, and with no signs.
func withoutValues(e expr.Expr) expr.Expr {
	blank, _ := expr.Rewrite(e, func(node expr.Expr) (expr.Expr, error) {
		switch n := node.(type) {
		case *expr.Literal, *expr.Param:
			return &expr.Literal{}, nil
		case *expr.Unary:
			if n.Op == expr.Neg {
				return withoutValues(n.X), nil
			}
		}
		return nil, nil
	})
	return blank
}

// throughGenerated rewrites the condition of a WHERE or an ON so that the indexes on
// generated columns can serve it. It is true for the same rows.
func (p *planner) throughGenerated(b *block, e expr.Expr) expr.Expr {
	if e == nil || !slices.ContainsFunc(b.relations, hasGenerated) {
		return e
	}
	var parts []expr.Expr
	for _, part := range expr.Split(expr.And, e) {
		branches := expr.Split(expr.Or, part)
		if len(branches) > 1 {
			for i := range branches {
				branches[i] = p.throughGenerated(b, branches[i])
			}
			parts = append(parts, expr.AnyOf(branches...))
		} else if search := p.throughWords(part); search != nil {
			parts = append(parts, search)
		} else {
			part = p.compareColumns(b, part)
			parts = append(parts, p.clippedCondition(b, part), part)
		}
	}
	return expr.AllOf(append(parts, p.partialKeyConditions(b, e)...)...)
}

func hasGenerated(r *relation) bool {
	return r.table != nil && r.table.Rules() != nil && len(r.table.Rules().Generated) > 0
}

// compareColumns lets a comparison read an indexed column in the place of the expression that generates it.
func (p *planner) compareColumns(b *block, e expr.Expr) expr.Expr {
	switch n := e.(type) {
	case *expr.Binary:
		if n.Op.IsComparison() {
			left := p.columnFor(b, n.Left, n.Right)
			return &expr.Binary{Op: n.Op, Left: left, Right: p.columnFor(b, n.Right, left)}
		}
	case *expr.In:
		return &expr.In{X: p.columnFor(b, n.X, n.List...), List: n.List, Not: n.Not}
	case *expr.Between:
		return &expr.Between{X: p.columnFor(b, n.X, n.Low, n.High), Low: n.Low, High: n.High, Not: n.Not}
	case *expr.Is:
		if column, whole := p.generatedBy(b, n.X, nil); column != nil && (whole || n.Test == expr.IsNull) {
			return &expr.Is{X: column, Test: n.Test, Not: n.Not}
		}
	case *expr.Like:
		return &expr.Like{X: p.columnFor(b, n.X, n.Pattern), Pattern: n.Pattern, Escape: n.Escape, Not: n.Not}
	}
	return e
}

// columnFor returns the indexed column that always holds the value of e, or else e.
// others are what e is compared with.
func (p *planner) columnFor(b *block, e expr.Expr, others ...expr.Expr) expr.Expr {
	if column, whole := p.generatedBy(b, e, others); whole {
		return column
	}
	return e
}

// generatedBy returns an indexed column that e generates, or nil. Unless it is whole, its values may be clipped.
func (p *planner) generatedBy(b *block, e expr.Expr, others []expr.Expr) (column *expr.Slot, whole bool) {
	if _, plain := e.(*expr.Slot); plain {
		return nil, false
	}
	for _, r := range b.relations {
		// An outer join may leave the column NULL where the expression is not.
		if !hasGenerated(r) || r.optional {
			continue
		}
		for _, d := range r.table.Rules().Generated {
			c := &r.table.Columns[d.Column]
			indexed := slices.ContainsFunc(r.table.Indexes, func(ix *schema.Index) bool {
				return slices.Contains(ix.Columns, d.Column)
			})
			if !indexed || !p.spells(e, inUse(r, c.Generated.Tree)) || !p.holdsExactly(c.Type, e, others) {
				continue
			}
			column = p.slotOf(r, d.Column)
			if d.Column >= r.table.Visible() || hasRoom(c.Type, p.compile(e).Type) {
				return column, true
			}
		}
	}
	return column, false
}

// holdsExactly reports whether a column of a type compares as the expression that fills it does.
func (p *planner) holdsExactly(typ value.Type, e expr.Expr, others []expr.Expr) bool {
	var operands []expr.Info
	for _, other := range others {
		compiled, err := p.tryCompile(other)
		if err != nil {
			return false
		}
		operands = append(operands, compiled.Info)
	}
	compiled, err := p.tryCompile(e)
	if err != nil || !compiled.LikeColumn(operands...) || p.inexact(compiled) || dependsOnZone(e) {
		return false
	}
	own := compiled.Type
	switch {
	case own.IsText() && typ.Base == value.TypeChar, typ.Base == value.TypeBinary:
		// These types drop or add padding.
		return false
	case own.Kind() == value.KindDecimal:
		return typ.Kind() == value.KindDecimal && typ.Scale >= own.Scale
	}
	return alike(typ, own)
}

// dependsOnZone reports whether e may give the session another value than the one stored, which is for one zone.
func dependsOnZone(e expr.Expr) bool {
	return expr.Contains(e, func(node expr.Expr) bool {
		if call, ok := node.(*expr.Call); ok {
			return call.Name == "UNIX_TIMESTAMP" || call.Name == "FROM_UNIXTIME"
		}
		slot, ok := node.(*expr.Slot)
		return ok && slot.Type.Base == value.TypeTimestamp
	})
}

// partialKeyConditions says of each partial unique key whose condition is part of e that the row is in it.
func (p *planner) partialKeyConditions(b *block, e expr.Expr) []expr.Expr {
	parts := expr.Split(expr.And, e)
	var conditions []expr.Expr
	for _, r := range b.relations {
		if !hasGenerated(r) || r.optional {
			continue
		}
		lacking := func(tree schema.Node) bool {
			wanted := inUse(r, tree)
			_, nullTest := wanted.(*expr.Is)
			return !slices.ContainsFunc(parts, func(part expr.Expr) bool { return p.spells(part, wanted) }) ||
				!nullTest && dependsOnZone(wanted)
		}
		for column, condition := range r.table.Flags() {
			if !slices.ContainsFunc(condition.Conjuncts(), lacking) {
				one := &expr.Literal{Value: value.Int(1)}
				conditions = append(conditions, &expr.Binary{Op: expr.Eq, Left: p.slotOf(r, column), Right: one})
			}
		}
	}
	return conditions
}
