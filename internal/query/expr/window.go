package expr

import (
	"strings"
)

// Window is a call of a window function, or of an aggregate function with OVER. The
// planner replaces it with a Slot. MEDIAN(x) is PERCENTILE_CONT(0.5) with x in OrderBy.
type Window struct {
	Name        string
	Args        []Expr
	PartitionBy []Expr
	OrderBy     []Order
	// Frame is nil for the default: all rows up to the last that ties with the current one.
	Frame *Frame
}

// Frame selects the rows of a partition that a function sees for one row.
type Frame struct {
	// Range measures distances in the value of ORDER BY, and not in rows.
	Range      bool
	Start, End Edge
}

// Edge is one end of a Frame.
type Edge struct {
	Side Side
	// Distance is a literal, a placeholder or an Interval, or nil for UNBOUNDED and CURRENT ROW.
	Distance Expr
}

// Side says where an Edge lies. As a number it is the direction from the current row.
type Side int8

// The sides.
const (
	Preceding Side = iota - 1
	CurrentRow
	Following
)

func (e Edge) unbounded() bool { return e.Side != CurrentRow && e.Distance == nil }

func (e Edge) String() string {
	if e.Side == CurrentRow {
		return "CURRENT ROW"
	}
	side := keyword(e.Side == Preceding, " PRECEDING") + keyword(e.Side == Following, " FOLLOWING")
	if e.Distance == nil {
		return "UNBOUNDED" + side
	}
	return e.Distance.String() + side
}

func (e *Window) String() string {
	var parts []string
	if len(e.PartitionBy) > 0 {
		parts = append(parts, "PARTITION BY "+joinSQL(e.PartitionBy, ", ", Expr.String))
	}
	if len(e.OrderBy) > 0 {
		parts = append(parts, orderSQL(e.OrderBy))
	}
	if f := e.Frame; f != nil {
		unit := keyword(f.Range, "RANGE") + keyword(!f.Range, "ROWS")
		parts = append(parts, unit, "BETWEEN", f.Start.String(), "AND", f.End.String())
	}
	return strings.ToUpper(e.Name) + listSQL(e.Args) + " OVER (" + strings.Join(parts, " ") + ")"
}

func orderSQL(order []Order) string {
	terms := make([]string, len(order))
	for i, term := range order {
		terms[i] = term.Expr.String() + keyword(term.Desc, " DESC")
	}
	return "ORDER BY " + strings.Join(terms, ", ")
}

func (e *Window) mapOperands(f func(Expr) Expr) Expr {
	return &Window{e.Name, mapAll(e.Args, f), mapAll(e.PartitionBy, f), mapOrder(e.OrderBy, f), e.Frame}
}

func mapOrder(order []Order, f func(Expr) Expr) (mapped []Order) {
	for _, term := range order {
		mapped = append(mapped, Order{f(term.Expr), term.Desc})
	}
	return mapped
}

// Percentile reports whether OrderBy is that of WITHIN GROUP, whose values the function picks from.
func (e *Window) Percentile() bool { return strings.HasPrefix(strings.ToUpper(e.Name), "PERCENTILE_") }
