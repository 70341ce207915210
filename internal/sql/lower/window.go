package lower

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// nameWindows makes the WINDOW clause of a SELECT the current one. Each window may build on an earlier one.
func (l *Lowering) nameWindows(specs []ast.WindowSpec) {
	l.windows = nil
	for _, spec := range specs {
		if slices.ContainsFunc(l.windows, func(other ast.WindowSpec) bool { return other.Name.L == spec.Name.L }) {
			l.Fail(fault.New(fault.ErrInvalid, "there are two windows called %q", spec.Name.O).Numbered(4010))
		}
		l.windows = append(l.windows, l.completed(spec))
	}
}

func (l *Lowering) namedWindow(name ast.CIStr) ast.WindowSpec {
	at := slices.IndexFunc(l.windows, func(spec ast.WindowSpec) bool { return spec.Name.L == name.L })
	if at < 0 {
		l.Fail(fault.New(fault.ErrInvalid, "unknown window %q", name.O).Numbered(4009))
		return ast.WindowSpec{}
	}
	return l.windows[at]
}

// completed returns a window with the parts of the one that it names.
func (l *Lowering) completed(spec ast.WindowSpec) ast.WindowSpec {
	if spec.OnlyAlias {
		return l.namedWindow(spec.Name)
	}
	if spec.Ref.L == "" {
		return spec
	}
	base := l.namedWindow(spec.Ref)
	switch {
	case spec.PartitionBy != nil:
		l.Fail(fault.New(fault.ErrInvalid, "a window that builds on %q cannot have PARTITION BY", spec.Ref.O).Numbered(4011))
	case spec.OrderBy != nil && base.OrderBy != nil:
		l.Fail(fault.New(fault.ErrInvalid, "the window %q has ORDER BY already", spec.Ref.O).Numbered(4012))
	case base.Frame != nil:
		l.Fail(fault.New(fault.ErrInvalid, "no window can build on %q, which has a frame", spec.Ref.O).Numbered(4013))
	}
	spec.PartitionBy, spec.OrderBy = base.PartitionBy, cmp.Or(spec.OrderBy, base.OrderBy)
	return spec
}

func (l *Lowering) window(n *ast.WindowFuncExpr) expr.Expr {
	name, args := n.Name, n.Args
	if len(args) == 1 {
		if call, ok := args[0].(*ast.FuncCallExpr); ok && strings.HasPrefix(call.FnName.L, syntax.WindowCall) {
			name, args = call.FnName.L[len(syntax.WindowCall):], call.Args
		}
	}
	e := &expr.Window{Name: strings.ToUpper(name), Args: l.exprs(args)}
	if n.Distinct && e.Name != "MIN" && e.Name != "MAX" {
		l.Refuse("%s(DISTINCT) as a window function", e.Name)
	}
	spec := l.completed(n.Spec)
	if spec.PartitionBy != nil {
		for _, item := range spec.PartitionBy.Items {
			e.PartitionBy = append(e.PartitionBy, l.Expr(item.Expr))
		}
	}
	for _, term := range l.orderBy(spec.OrderBy) {
		e.OrderBy = append(e.OrderBy, expr.Order(term))
	}
	if f := spec.Frame; f != nil {
		e.Frame = &expr.Frame{Range: f.Type == ast.Ranges, Start: l.edge(f.Extent.Start), End: l.edge(f.Extent.End)}
	}
	if e.Name == "MEDIAN" && len(e.Args) == 1 {
		e.Name, e.Args = "PERCENTILE_CONT", []expr.Expr{&expr.Literal{Value: value.Float(0.5)}, e.Args[0]}
	}
	if e.Percentile() {
		l.withinGroup(e)
	}
	return e
}

// withinGroup moves the values of a percentile from its arguments to its order.
func (l *Lowering) withinGroup(e *expr.Window) {
	if len(e.Args) < 2 || len(e.OrderBy) > 0 {
		l.Fail(fault.New(fault.ErrInvalid, "a percentile takes its order from WITHIN GROUP, and none from its window"))
		return
	}
	e.OrderBy = []expr.Order{{Expr: e.Args[1], Desc: len(e.Args) > 2}}
	e.Args = e.Args[:1]
}

var sides = map[ast.BoundType]expr.Side{ast.Preceding: expr.Preceding, ast.Following: expr.Following}

func (l *Lowering) edge(bound ast.FrameBound) expr.Edge {
	edge := expr.Edge{Side: sides[bound.Type], Distance: l.Expr(bound.Expr)}
	if bound.Unit != ast.TimeUnitInvalid {
		edge.Distance = &expr.Interval{X: edge.Distance, Unit: bound.Unit.String()}
	}
	if p, ok := edge.Distance.(*expr.Param); ok {
		// The grammar gives this placeholder the offset of the word after it.
		p.Index--
	}
	return edge
}
