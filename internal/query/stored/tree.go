// Package stored gives meaning to the expressions that definitions hold: CHECK constraints,
// generated columns, defaults and the parts of keys. It turns an expression into the tree
// that the catalog keeps, and back.
//
// The trees are part of the storage format. An operator's name and operands never change,
// and a release that meets an unknown operator or function refuses that table.
package stored

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// The operators that package schema does not name, besides those of expr.Op.
const (
	opBool     = "bool"
	opHex      = "hex"
	opBytes    = "bytes"
	opText     = "text"
	opTyped    = "literal" // any other literal, with its type
	opIn       = "IN"
	opLike     = "LIKE" // its text is the escape character
	opRegexp   = "REGEXP"
	opCase     = "CASE"    // conditions and results in turn, then the ELSE
	opCaseOf   = "CASE OF" // the same after an operand
	opCast     = "CAST"
	opCollate  = "COLLATE"
	opInterval = "INTERVAL"
	opRow      = "ROW"
)

// MySQL's numbers for what a definition cannot hold.
const (
	forbiddenInRule = 1901
	subqueryInRule  = 1970
)

// New returns an expression as a definition holds it.
func New(e expr.Expr) (*schema.Expression, error) {
	var enc encoder
	tree := enc.encode(e)
	if enc.err != nil {
		return nil, enc.err
	}
	return fromTree(tree), nil
}

func fromTree(tree schema.Node) *schema.Expression {
	return &schema.Expression{Text: format(tree), Tree: tree}
}

// RenameColumn returns an expression that reads a column by its new name.
func RenameColumn(e *schema.Expression, from, to string) *schema.Expression {
	renamed := fromTree(e.Tree.MapColumns(func(name string) schema.Node {
		if strings.EqualFold(name, from) {
			name = to
		}
		return schema.Node{Op: schema.OpColumn, Text: name}
	}))
	renamed.Zone = e.Zone
	return renamed
}

// encoder keeps its first error, and goes on.
type encoder struct{ err error }

func (enc *encoder) refuse(what string) schema.Node {
	if enc.err == nil {
		enc.err = fault.New(fault.ErrInvalid, "a table's definition cannot hold %s", what).Numbered(forbiddenInRule)
	}
	return schema.Node{}
}

func (enc *encoder) with(n schema.Node, operands ...expr.Expr) schema.Node {
	for _, operand := range operands {
		n.Args = append(n.Args, enc.encode(operand))
	}
	return n
}

func (enc *encoder) encode(e expr.Expr) schema.Node {
	switch e := e.(type) {
	case nil:
		return schema.Node{Op: schema.OpNull}
	case *expr.Column:
		return schema.Node{Op: schema.OpColumn, Text: e.Name}
	case *expr.Literal:
		return enc.literal(e)
	case *expr.Unary:
		return enc.with(schema.Node{Op: string(e.Op)}, e.X)
	case *expr.Binary:
		return enc.with(schema.Node{Op: string(e.Op)}, keepingJSONOrder(e.Op, e.Left, e.Right)...)
	case *expr.Logic:
		return enc.with(schema.Node{Op: string(e.Op)}, e.Args...)
	case *expr.Is:
		return enc.with(schema.Node{Op: schema.OpIs, Text: string(e.Test), Not: e.Not}, e.X)
	case *expr.In:
		return enc.with(enc.with(schema.Node{Op: opIn, Not: e.Not}, e.X), e.List...)
	case *expr.Between:
		return enc.with(schema.Node{Op: schema.OpBetween, Not: e.Not}, keepingJSONOrder(expr.Le, e.X, e.Low, e.High)...)
	case *expr.Like:
		n := schema.Node{Op: opLike, Not: e.Not}
		if e.Escape > 0 {
			n.Text = string(e.Escape)
		}
		return enc.with(n, e.X, e.Pattern)
	case *expr.Regexp:
		return enc.with(schema.Node{Op: opRegexp, Not: e.Not}, e.X, e.Pattern)
	case *expr.Call:
		return enc.with(schema.Node{Op: schema.OpCall, Text: strings.ToUpper(e.Name)}, e.Args...)
	case *expr.Case:
		return enc.caseOf(e)
	case *expr.Cast:
		return enc.with(schema.Node{Op: opCast, Type: new(e.Type)}, e.X)
	case *expr.Collate:
		return enc.with(schema.Node{Op: opCollate, Type: &value.Type{Base: value.TypeText, Collation: e.Collation}}, e.X)
	case *expr.Interval:
		return enc.with(schema.Node{Op: opInterval, Text: e.Unit}, e.X)
	case *expr.Row:
		return enc.with(schema.Node{Op: opRow}, e.Items...)
	case *expr.Param:
		return enc.refuse("a variable or a placeholder")
	case *expr.Subquery:
		enc.err = fault.New(fault.ErrInvalid, "a table's definition cannot hold a subquery").Numbered(subqueryInRule)
		return schema.Node{}
	}
	return enc.refuse(e.String())
}

// keepingJSONOrder returns the operands of op with a CAST around each ->, which is stored as JSON_EXTRACT,
// if that alone would compare in another way.
func keepingJSONOrder(op expr.Op, operands ...expr.Expr) []expr.Expr {
	equality := op == expr.Eq || op == expr.Ne || op == expr.NullSafeEq
	comparesAlike := func(e expr.Expr) bool {
		literal, ok := e.(*expr.Literal)
		return ok && (equality || literal.Value.Kind().IsNumber())
	}
	if !op.IsComparison() || slices.ContainsFunc(operands, comparesAlike) {
		return operands
	}
	for i, e := range operands {
		if call, ok := e.(*expr.Call); ok && call.Arrow {
			operands[i] = &expr.Cast{X: e, Type: value.Type{Base: value.TypeJSON, Collation: value.PadBinary}}
		}
	}
	return operands
}

func (enc *encoder) caseOf(e *expr.Case) schema.Node {
	n := schema.Node{Op: opCase}
	if e.Operand != nil {
		n = enc.with(schema.Node{Op: opCaseOf}, e.Operand)
	}
	for _, when := range e.Whens {
		n = enc.with(n, when.Cond, when.Then)
	}
	return enc.with(n, e.Else)
}

func (enc *encoder) literal(e *expr.Literal) schema.Node {
	v := e.Value
	switch kind := v.Kind(); {
	case v.IsNull():
		return schema.Node{Op: schema.OpNull}
	case e.Bool:
		return schema.Node{Op: opBool, Text: v.String()}
	case e.Hex:
		return schema.Node{Op: opHex, Text: hex.EncodeToString([]byte(v.String()))}
	case kind == value.KindBytes:
		return schema.Node{Op: opBytes, Text: hex.EncodeToString([]byte(v.String()))}
	case kind == value.KindInt:
		return schema.Node{Op: schema.OpInteger, Text: v.String()}
	case kind == value.KindText && !utf8.ValidString(v.String()):
		return enc.refuse("text that is not UTF-8")
	case kind == value.KindText:
		return schema.Node{Op: opText, Text: v.String()}
	}
	typ := expr.TypeOf(v)
	return schema.Node{Op: opTyped, Text: typ.Format(v), Type: &typ}
}

// literalOf returns the literal that a node stands for, or nil.
func literalOf(n schema.Node) *expr.Literal {
	e := &expr.Literal{Bool: n.Op == opBool, Hex: n.Op == opHex}
	var err error
	switch {
	case n.Op == schema.OpNull:
	case n.Op == schema.OpInteger, n.Op == opBool:
		var number int64
		number, err = strconv.ParseInt(n.Text, 10, 64)
		e.Value = value.Int(number)
	case n.Op == opHex, n.Op == opBytes:
		var raw []byte
		raw, err = hex.DecodeString(n.Text)
		e.Value = value.Bytes(string(raw))
	case n.Op == opText:
		e.Value = value.Text(n.Text)
	case n.Op == opTyped && n.Type != nil:
		e.Value, err = n.Type.Parse(n.Text)
	default:
		return nil
	}
	if err != nil {
		return nil
	}
	return e
}

// Expr returns a tree as an expression, with what column gives for each name.
func Expr(n schema.Node, column func(name string) expr.Expr) (expr.Expr, error) {
	if n.Op == schema.OpColumn {
		return column(n.Text), nil
	}
	if literal := literalOf(n); literal != nil {
		return literal, nil
	}
	args := make([]expr.Expr, len(n.Args))
	for i := range args {
		var err error
		args[i], err = Expr(n.Args[i], column)
		if err != nil {
			return nil, err
		}
	}
	e := operation(n, args)
	if e == nil {
		return nil, fault.New(fault.ErrUnsupported, "unknown operator %q with %d operands", n.Op, len(args))
	}
	return e, nil
}

// operation returns nil for an operator that it does not know.
func operation(n schema.Node, args []expr.Expr) expr.Expr {
	switch op, count := expr.Op(n.Op), len(args); {
	case n.Op == schema.OpCall:
		return &expr.Call{Name: n.Text, Args: args}
	case count == 0:
		return nil
	case op == expr.And, op == expr.Or:
		return &expr.Logic{Op: op, Args: args}
	case n.Op == opRow:
		return &expr.Row{Items: args}
	case n.Op == opIn:
		return &expr.In{X: args[0], List: args[1:], Not: n.Not}
	case n.Op == opCase && count%2 == 1:
		return caseOf(nil, args)
	case n.Op == opCaseOf && count%2 == 0:
		return caseOf(args[0], args[1:])
	case count == 1:
		return unary(n, args[0])
	case count == 2 && n.Op == opLike:
		like := &expr.Like{X: args[0], Pattern: args[1], Not: n.Not}
		if n.Text != "" {
			like.Escape, _ = utf8.DecodeRuneInString(n.Text)
		}
		return like
	case count == 2 && n.Op == opRegexp:
		return &expr.Regexp{X: args[0], Pattern: args[1], Not: n.Not}
	case count == 2 && precedences[op] > 0:
		return &expr.Binary{Op: op, Left: args[0], Right: args[1]}
	case count == 3 && n.Op == schema.OpBetween:
		return &expr.Between{X: args[0], Low: args[1], High: args[2], Not: n.Not}
	}
	return nil
}

func unary(n schema.Node, x expr.Expr) expr.Expr {
	switch op := expr.Op(n.Op); {
	case op == expr.Not, op == expr.Neg, op == expr.BitNot:
		return &expr.Unary{Op: op, X: x}
	case n.Op == schema.OpIs:
		return &expr.Is{X: x, Test: expr.Test(n.Text), Not: n.Not}
	case n.Op == opInterval:
		return &expr.Interval{X: x, Unit: n.Text}
	case n.Op == opCast && n.Type != nil:
		return &expr.Cast{X: x, Type: *n.Type}
	case n.Op == opCollate && n.Type != nil:
		return &expr.Collate{X: x, Collation: n.Type.Collation}
	}
	return nil
}

func caseOf(operand expr.Expr, args []expr.Expr) expr.Expr {
	last := len(args) - 1
	e := &expr.Case{Operand: operand, Else: args[last]}
	for pair := range slices.Chunk(args[:last], 2) {
		e.Whens = append(e.Whens, expr.When{Cond: pair[0], Then: pair[1]})
	}
	return e
}
