package lower

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver"
	"github.com/pingcap/tidb/pkg/parser/types"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// sessionFunctions take no argument, and give a value that the session holds.
var sessionFunctions = map[string]string{
	"database": "database()", "schema": "database()", "row_count": "row_count()", "version": "version",
	"found_rows":    "found_rows()",
	"connection_id": "connection_id()", "current_user": "current_user()",
	"user": "user()", "session_user": "user()", "system_user": "user()",
}

func (l *Lowering) call(n *ast.FuncCallExpr) expr.Expr {
	l.RefuseIf(n.Schema.O != "", "a stored function")
	name, args := n.FnName.L, l.exprs(n.Args)
	if variable, ok := sessionFunctions[name]; ok && len(args) == 0 {
		return l.variable(Variable{Name: variable, System: true})
	}
	if e := l.listing(name, args); e != nil {
		return e
	}
	switch name {
	case ast.DateLiteral, ast.TimeLiteral, ast.TimestampLiteral:
		return l.temporal(name, args[0])
	case ast.Convert:
		if len(args) == 2 {
			return &expr.Cast{X: args[0], Type: l.stringType(constantText(args[1]))}
		}
	case ast.CharFunc:
		if last := len(args) - 1; last > 0 {
			return l.char(args[:last], constantText(args[last]))
		}
	case ast.InsertFunc, ast.PasswordFunc:
		name = strings.TrimSuffix(name, "_func")
	}
	if len(args) == 3 {
		if unit, ok := n.Args[2].(*ast.TimeUnitExpr); ok {
			args = []expr.Expr{args[0], &expr.Interval{X: args[1], Unit: unit.Unit.String()}}
		}
	}
	// The grammar spells -> in lower case, and package syntax the function in upper case.
	return &expr.Call{Name: strings.ToUpper(name), Args: args, Arrow: n.FnName.O == ast.JSONExtract}
}

func (l *Lowering) char(codes []expr.Expr, charset string) expr.Expr {
	call := &expr.Call{Name: "CHAR", Args: codes}
	if charset == "" {
		return call
	}
	return &expr.Cast{X: call, Type: l.stringType(charset)}
}

// constantText returns the text of a string literal, and "" for anything else.
func constantText(e expr.Expr) string {
	if literal, ok := e.(*expr.Literal); ok && literal.Value.Kind().IsString() {
		return literal.Value.String()
	}
	return ""
}

// temporal reads DATE '...', TIME '...' or TIMESTAMP '...'.
func (l *Lowering) temporal(name string, arg expr.Expr) expr.Expr {
	written := value.Text(constantText(arg))
	v, clean := written.ToDateTime()
	what, kind := "TIMESTAMP", value.KindDateTime
	switch name {
	case ast.DateLiteral:
		what, kind = "DATE", value.KindDate
	case ast.TimeLiteral:
		what, kind = "TIME", value.KindTime
		v, clean = written.ToTime()
	}
	if !clean || v.Kind() != kind {
		l.Fail(fault.New(fault.ErrInvalid, "%s is not a valid %s", written.Brief(), what).Numbered(1525))
	}
	return &expr.Literal{Value: v}
}

func (l *Lowering) aggregate(n *ast.AggregateFuncExpr) expr.Expr {
	e := &expr.Aggregate{Name: strings.ToUpper(n.F), Args: l.exprs(n.Args), Distinct: n.Distinct}
	if e.Name == "COUNT" && !e.Distinct {
		// The grammar writes COUNT(*) as COUNT(1).
		if literal, ok := e.Args[0].(*expr.Literal); ok && !literal.Value.IsNull() {
			e.Args = nil
		}
	}
	if e.Name != "GROUP_CONCAT" {
		return e
	}
	last := len(e.Args) - 1
	e.Args, e.Separator = e.Args[:last], constantText(e.Args[last])
	for i, term := range l.orderBy(n.Order) {
		if position, ok := n.Order.Items[i].Expr.(*ast.PositionExpr); ok {
			if position.N < 1 || position.N > last {
				l.Fail(fault.New(fault.ErrInvalid, "GROUP_CONCAT has no argument %d to order by", position.N))
				break
			}
			term.Expr = e.Args[position.N-1]
		}
		e.OrderBy = append(e.OrderBy, expr.Order(term))
	}
	return e
}

func (l *Lowering) literal(n *driver.ValueExpr) expr.Expr {
	var v value.Value
	switch x := n.GetValue().(type) {
	case int64:
		return &expr.Literal{Value: value.Int(x), Bool: n.Type.GetFlag()&mysql.IsBooleanFlag != 0}
	case uint64:
		v = value.Uint(x)
	case float64:
		v = value.Float(x)
	case *driver.MyDecimal:
		var err error
		v, err = value.ParseDecimal(x.String())
		l.Fail(err)
	case string:
		if n.Type.GetFlag()&mysql.UnderScoreCharsetFlag == 0 {
			return quoted(x, l.tree.Mode)
		}
		v = l.introduced(x, n.Type.GetCharset())
	case driver.BinaryLiteral:
		if n.Type.GetFlag()&mysql.UnderScoreCharsetFlag == 0 {
			return &expr.Literal{Value: value.Bytes(string(x)), Hex: true}
		}
		v = l.introduced(string(x), n.Type.GetCharset())
	}
	return &expr.Literal{Value: v}
}

// quoted returns a string in the character set and the collation of the connection.
func quoted(s string, mode syntax.Mode) *expr.Literal {
	if mode.Binary {
		return &expr.Literal{Value: value.Bytes(s)}
	}
	return &expr.Literal{Value: value.Text(s), Collation: mode.Collation}
}

// introduced returns a string in the character set that its introducer names.
func (l *Lowering) introduced(s, charset string) value.Value {
	if charset == "binary" {
		return value.Bytes(s)
	}
	if !isUTF8(charset) && strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		l.Refuse("text in the character set %s", charset)
	}
	return value.Text(s)
}

func isUTF8(charset string) bool { return charset == "" || strings.HasPrefix(charset, "utf8") }

func (l *Lowering) stringType(charset string) value.Type {
	if charset == "binary" {
		return value.Type{Base: value.TypeVarBinary}
	}
	collation := value.DefaultCollation(charset)
	switch {
	case isUTF8(charset):
		collation = cmp.Or(l.tree.Mode.Collation, collation)
	case collation == value.GeneralCI:
		l.Refuse("conversion to the character set %s", charset)
	}
	return value.Type{Base: value.TypeVarChar, Collation: collation}
}

var castBases = map[byte]value.Base{
	mysql.TypeLonglong: value.TypeBigInt, mysql.TypeNewDecimal: value.TypeDecimal,
	mysql.TypeFloat: value.TypeFloat, mysql.TypeDouble: value.TypeDouble,
	mysql.TypeDate: value.TypeDate, mysql.TypeDuration: value.TypeTime, mysql.TypeDatetime: value.TypeDateTime,
}

func (l *Lowering) castType(tp *types.FieldType) value.Type {
	l.RefuseIf(tp.IsArray(), "CAST to an ARRAY")
	t := value.Type{Base: castBases[tp.GetType()], Unsigned: mysql.HasUnsignedFlag(tp.GetFlag())}
	switch {
	case tp.GetType() == mysql.TypeString, tp.GetType() == mysql.TypeVarString:
		l.RefuseIf(tp.GetFlen() == 0, "CAST to a length of 0")
		if t = l.stringType(tp.GetCharset()); tp.GetFlen() > 0 {
			t.Length = tp.GetFlen()
			if t.Base == value.TypeVarBinary {
				t.Base = value.TypeBinary
			}
		}
		return t
	case tp.GetType() == mysql.TypeJSON:
		return JSONType
	case t.Base == value.TypeNull:
		l.Refuse("CAST to %s", strings.ToUpper(types.TypeStr(tp.GetType())))
	case t.Base == value.TypeDecimal:
		t.Length, t.Scale = tp.GetFlen(), max(0, tp.GetDecimal())
		if t.Length <= 0 {
			t.Length = DefaultPrecision
		}
	case t.Kind().IsTemporal():
		t.Scale = max(0, tp.GetDecimal())
	}
	l.Fail(t.Validate())
	return t
}

// DefaultPrecision is the number of digits of a DECIMAL that names none.
const DefaultPrecision = 10
