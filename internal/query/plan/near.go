package plan

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// nearAccess searches a geo index around the point that the goal orders by, or that
// a condition bounds the distance from.
func (j *joiner) nearAccess(r *relation, g *goal) *access {
	for _, ix := range r.table.Indexes {
		if ix.Traits().Order != schema.ByLocation || !ix.Ready() {
			continue
		}
		point := r.columns[ix.Columns[0]].slot
		distance, radius, by := j.radiusOn(point)
		if by == nil && len(g.order) > 0 && !g.order[0].Desc {
			distance = g.order[0].Expr
		}
		centre := centreOf(distance, point)
		// A row with no point is not in the index, and would sort first.
		if centre == nil || by == nil && !r.table.Columns[ix.Columns[0]].NotNull && !j.excludesNull(point) {
			continue
		}
		near := &Near{Distance: j.compile(distance), Centre: j.compile(centre), Radius: j.compile(radius)}
		a := &access{paths: []*Path{{Index: ix, Near: near}}, entries: j.size(r.table), full: by == nil}
		if confine(a.paths[0], r.table, termsOn(r, j.conds, 0)); by != nil {
			a.used, a.entries = []*term{{cond: by}}, a.entries/100
		}
		a.cost = a.entries * walkCost
		return a
	}
	return nil
}

func (j *joiner) excludesNull(column *expr.Slot) bool {
	return slices.ContainsFunc(j.conds, func(c *cond) bool { return notNullOperand(c.Expr) == column })
}

// notNullOperand returns the x of x IS NOT NULL, and nil for any other expression.
func notNullOperand(e expr.Expr) expr.Expr {
	if is, ok := e.(*expr.Is); ok && is.Test == expr.IsNull && is.Not {
		return is.X
	}
	return nil
}

// radiusOn finds a condition that keeps a point column within a distance.
func (j *joiner) radiusOn(point *expr.Slot) (distance, radius expr.Expr, by *cond) {
	for _, c := range j.conds {
		b, ok := c.Expr.(*expr.Binary)
		if ok && (b.Op == expr.Gt || b.Op == expr.Ge) {
			b = &expr.Binary{Op: b.Op.Flip(), Left: b.Right, Right: b.Left}
		}
		if ok && (b.Op == expr.Lt || b.Op == expr.Le) && centreOf(b.Left, point) != nil && expr.Constant(b.Right) {
			if kind := j.compile(b.Right).Type.Kind(); kind.IsNumber() || kind == value.KindText {
				return b.Left, b.Right, c
			}
		}
	}
	return nil, nil, nil
}

// centreOf returns the constant that e measures a point column's distance from.
func centreOf(e expr.Expr, point *expr.Slot) expr.Expr {
	call, ok := e.(*expr.Call)
	if !ok || point == nil || !strings.EqualFold(call.Name, "ST_Distance_Sphere") || len(call.Args) != 2 {
		return nil
	}
	for i, arg := range call.Args {
		if arg == point && expr.Constant(call.Args[1-i]) {
			return call.Args[1-i]
		}
	}
	return nil
}
