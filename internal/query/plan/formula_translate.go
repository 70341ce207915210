package plan

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/storage/store"
)

// maxSteps bounds a formula, and so the time for which it keeps the server.
const maxSteps = 200

// translator makes a Formula of an expression. Each method adds the steps that leave one
// value, and reports false if the script would not be sure to get what SQL gets.
type translator struct {
	*planner
	relation *relation
	formula  Formula
}

// operand is a method of a translator.
type operand func(expr.Expr) bool

var accepted = map[expr.Op]store.Orders{
	expr.Eq: store.Equal, expr.Ne: store.Less | store.Greater,
	expr.Lt: store.Less, expr.Le: store.Less | store.Equal,
	expr.Gt: store.Greater, expr.Ge: store.Greater | store.Equal,
}

var arithmetic = map[expr.Op]store.Operator{expr.Add: store.Add, expr.Sub: store.Subtract, expr.Mul: store.Multiply}

func isExact(t value.Type) bool { return t.IsInteger() || t.Kind() == value.KindDecimal }

func (x *translator) translate(e expr.Expr, as operand) *Formula {
	nodes := 0
	tooMany := func(expr.Expr) bool {
		nodes++
		return nodes > maxSteps
	}
	if expr.Contains(e, tooMany) || expr.HasEffects(e) || !as(e) {
		return nil
	}
	return &x.formula
}

func (x *translator) add(s store.Step) bool {
	x.formula.steps = append(x.formula.steps, s)
	return len(x.formula.steps) <= maxSteps
}

func (x *translator) do(operator store.Operator) bool { return x.add(store.Step{Operator: operator}) }

func (x *translator) literal(v value.Value) bool {
	return x.add(store.Step{Operator: store.Constant, Column: store.Number, Value: v})
}

// constant leaves a hole for a value that is like those of a column.
func (x *translator) constant(column int, h hole) bool {
	h.step = len(x.formula.steps)
	x.formula.holes = append(x.formula.holes, h)
	return x.add(store.Step{Operator: store.Constant, Column: column})
}

func (x *translator) compared(column int, op expr.Op) bool {
	return x.add(store.Step{Operator: store.Compare, Column: column, Accepts: accepted[op]})
}

// negate turns the truth value before it into its opposite, if asked.
func (x *translator) negate(asked bool) bool {
	return !asked || x.literal(value.Int(0)) && x.compared(store.Number, expr.Eq)
}

// typeOf returns the type of e, or for a wrong expression one that no method takes.
func (x *translator) typeOf(e expr.Expr) value.Type {
	compiled, err := x.tryCompile(e)
	if err != nil {
		return value.Type{Base: value.TypeGeometry}
	}
	return compiled.Type
}

func (x *translator) isNumber(e expr.Expr) bool {
	t := x.typeOf(e)
	return isExact(t) || t.Base == value.TypeNull
}

// column returns the column of the row that e is a bare reference to.
func (x *translator) column(e expr.Expr) (int, bool) {
	r, column := x.columnOf(e)
	return column, r == x.relation && x.lazyOf(e) == nil
}

func (x *translator) read(e expr.Expr) bool {
	column, ok := x.column(e)
	return ok && x.add(store.Step{Operator: store.Read, Column: column})
}

// isTest reports whether e is one of the truth values that test takes apart.
func isTest(e expr.Expr) bool {
	switch n := e.(type) {
	case *expr.Logic, *expr.Is, *expr.In, *expr.Between:
		return true
	case *expr.Unary:
		return n.Op == expr.Not
	case *expr.Binary:
		return n.Op.IsComparison()
	}
	return false
}

// test translates a condition.
func (x *translator) test(e expr.Expr) bool {
	if !isTest(e) || expr.Constant(e) {
		return x.number(e) && x.literal(value.Int(0)) && x.compared(store.Number, expr.Ne)
	}
	switch n := e.(type) {
	case *expr.Logic:
		if n.Op == expr.And {
			return x.chain(store.And, n.Args, x.test)
		}
		return x.chain(store.Or, n.Args, x.test)
	case *expr.Unary:
		return x.test(n.X) && x.negate(true)
	case *expr.Is:
		return x.is(n) && x.negate(n.Not)
	case *expr.In:
		equals := func(item expr.Expr) bool { return x.compare(n.X, expr.Eq, item) }
		return x.comparedAlike(n.List...) && x.chain(store.Or, n.List, equals) && x.negate(n.Not)
	case *expr.Between:
		return x.comparedAlike(n.Low, n.High) && x.compare(n.X, expr.Ge, n.Low) && x.compare(n.X, expr.Le, n.High) &&
			x.do(store.And) && x.negate(n.Not)
	case *expr.Binary:
		return x.compare(n.Left, n.Op, n.Right)
	}
	return false
}

// chain joins some operands with an operator.
func (x *translator) chain(operator store.Operator, list []expr.Expr, each operand) bool {
	for i, e := range list {
		if !each(e) || i > 0 && !x.do(operator) {
			return false
		}
	}
	return len(list) > 0
}

// comparedAlike reports whether comparing with each of some values alone is the same as SQL's one way for all.
func (x *translator) comparedAlike(list ...expr.Expr) bool {
	var kinds []value.Kind
	for _, e := range list {
		switch t := x.typeOf(e); {
		case isExact(t):
			kinds = append(kinds, value.KindDecimal)
		case t.Base != value.TypeNull:
			kinds = append(kinds, t.Kind())
		}
	}
	return len(slices.Compact(kinds)) <= 1
}

func (x *translator) is(n *expr.Is) bool {
	if n.Test == expr.IsNull {
		return x.isNull(n.X)
	}
	return x.test(n.X) && x.negate(n.Test == expr.IsFalse) &&
		x.literal(value.Int(1)) && x.literal(value.Int(0)) && x.do(store.Choose)
}

func (x *translator) isNull(e expr.Expr) bool {
	if column, ok := x.column(e); ok {
		// In a NOT NULL column, the zero date passes for NULL.
		c := &x.relation.table.Columns[column]
		zeroIsNull := c.NotNull && c.Type.Kind().IsTemporal()
		return !zeroIsNull && x.read(e) && x.do(store.IsNull)
	}
	if expr.Constant(e) {
		return x.number(&expr.Is{X: e, Test: expr.IsNull})
	}
	return x.number(e) && x.do(store.IsNull)
}

func (x *translator) compare(left expr.Expr, op expr.Op, right expr.Expr) bool {
	column, isColumn := x.column(left)
	switch {
	case op == expr.NullSafeEq:
		return x.compare(left, expr.Eq, right) && x.literal(value.Int(1)) &&
			x.isNull(left) && x.isNull(right) && x.do(store.And) && x.do(store.Choose)
	case x.isNumber(left) && x.isNumber(right):
		return x.number(left) && x.number(right) && x.compared(store.Number, op)
	case expr.Constant(left) && !expr.Constant(right):
		return x.compare(right, op.Flip(), left)
	case !isColumn || !store.CanCompare(x.relation.table, column):
		return false
	case expr.Constant(right):
		key := x.newKey(x.relation.columns[column].slot, right)
		return key != nil && !x.inexact(key.Expr) && (op == expr.Eq || op == expr.Ne || inIndexOrder(key.Column)) &&
			x.read(left) && x.constant(column, hole{key: key}) && x.compared(column, op)
	}
	own, other := x.typeOf(left), x.typeOf(right)
	return alike(own, other) && inIndexOrder(own) && x.read(left) && x.read(right) && x.compared(column, op)
}

// inIndexOrder reports whether < and > put a type's values in the order of an index.
func inIndexOrder(t value.Type) bool { return sortable(t) && t.Base != value.TypeUUID }

// number translates an integer or a decimal.
func (x *translator) number(e expr.Expr) bool {
	compiled, err := x.tryCompile(e)
	switch {
	case err != nil || !isExact(compiled.Type) && compiled.Type.Base != value.TypeNull:
		return false
	case expr.Constant(e):
		return !x.inexact(compiled) && x.constant(store.Number, hole{value: compiled})
	case isTest(e):
		return x.test(e)
	}
	switch n := e.(type) {
	case *expr.Slot:
		return x.read(e)
	case *expr.Unary:
		return n.Op == expr.Neg && x.literal(value.Int(0)) && x.number(n.X) && x.calculated(store.Subtract, compiled)
	case *expr.Binary:
		operator, known := arithmetic[n.Op]
		return known && x.number(n.Left) && x.number(n.Right) && x.calculated(operator, compiled)
	case *expr.Call:
		if op, found := extremes[strings.ToLower(n.Name)]; found {
			return x.extreme(op, n.Args)
		}
	}
	return x.choice(e, x.number)
}

func (x *translator) calculated(operator store.Operator, result *Expr) bool {
	return isExact(result.Type) && x.add(store.Step{Operator: operator, Type: &result.Type})
}

var extremes = map[string]expr.Op{"greatest": expr.Gt, "least": expr.Lt}

// extreme translates GREATEST or LEAST of two numbers, which is NULL if either is.
func (x *translator) extreme(op expr.Op, args []expr.Expr) bool {
	return len(args) == 2 &&
		x.number(args[0]) && x.number(args[1]) && x.compared(store.Number, op) && x.number(args[0]) &&
		x.isNull(args[0]) && x.literal(value.Value{}) && x.number(args[1]) && x.do(store.Choose) &&
		x.do(store.Choose)
}

// cell translates a value that a column, which is no exact number, takes as it is.
func (x *translator) cell(target int, e expr.Expr) bool {
	want := x.relation.table.Columns[target].Type
	compiled, err := x.tryCompile(e)
	if err != nil || compiled.Type.Kind() != want.Kind() && compiled.Type.Base != value.TypeNull {
		return false
	}
	if expr.Constant(e) {
		return x.constant(target, hole{value: x.storedAs(compiled, want), stored: true})
	}
	if _, ok := x.column(e); ok {
		return compiled.Type.Equal(want) && x.read(e)
	}
	return x.choice(e, func(branch expr.Expr) bool { return x.cell(target, branch) })
}

// choice translates CASE, IF, COALESCE and IFNULL, whose results are translated by branch.
func (x *translator) choice(e expr.Expr, branch operand) bool {
	switch n := e.(type) {
	case *expr.Case:
		return n.Operand == nil && x.cases(n.Whens, n.Else, branch)
	case *expr.Call:
		switch strings.ToLower(n.Name) {
		case "if":
			return x.cases([]expr.When{{Cond: n.Args[0], Then: n.Args[1]}}, n.Args[2], branch)
		case "coalesce", "ifnull":
			return x.coalesce(n.Args, branch)
		}
	}
	return false
}

func (x *translator) cases(whens []expr.When, otherwise expr.Expr, branch operand) bool {
	switch {
	case len(whens) > 0:
		return x.test(whens[0].Cond) && branch(whens[0].Then) && x.cases(whens[1:], otherwise, branch) && x.do(store.Choose)
	case otherwise == nil:
		return x.literal(value.Value{})
	}
	return branch(otherwise)
}

func (x *translator) coalesce(args []expr.Expr, branch operand) bool {
	if len(args) == 1 {
		return branch(args[0])
	}
	// A column may store a constant NULL as something else, so branch cannot say whether it is one.
	return x.isNull(args[0]) && x.coalesce(args[1:], branch) && branch(args[0]) && x.do(store.Choose)
}
