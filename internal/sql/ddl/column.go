package ddl

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/types"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// column is a column as declared, before its table gives it a collation.
type column struct {
	schema.Column
	ownCollation bool
	initial      initial
}

// initial is a DEFAULT clause.
type initial struct {
	literal *expr.Literal
	// expression is set for a default that is no constant.
	expression *schema.Expression
	// now is "time" for CURRENT_TIMESTAMP, "date" for CURRENT_DATE, or empty.
	now string
	// zone is that of the literal.
	zone value.Zone
}

// in returns the column as a member of def.
func (c *column) in(def *schema.Definition) (schema.Column, error) {
	out := c.Column
	if !c.ownCollation && sqltext.HasCollation(c.Type) {
		out.Type.Collation = sqltext.Collation(def)
	}
	if err := out.Type.Validate(); err != nil {
		return out, schema.PlaceError(err, def.Name, c.Name)
	}
	return out, c.initial.apply(def, &out)
}

func (d initial) apply(def *schema.Definition, c *schema.Column) error {
	kind := c.Type.Kind()
	c.Default, c.DefaultExpression = nil, nil
	c.DefaultNow = d.now != "" && kind == value.KindDate || d.now == "time" && kind == value.KindDateTime
	invalid := func(format string, args ...any) error {
		return fault.New(fault.ErrInvalid, "invalid default: "+format, args...).InColumn(def.Name, c.Name).
			Numbered(fault.BadDefault)
	}
	switch {
	case c.DefaultNow:
		return nil
	case d.literal == nil:
		c.DefaultExpression = d.expression
		return nil
	case d.literal.Value.IsNull() && c.NotNull && !c.Auto:
		return invalid("NULL in a NOT NULL column")
	case d.literal.Value.IsNull():
		return nil
	}
	literal := *d.literal
	literal.Value = d.zone.Stored(c.Type, literal.Value)
	v, err := lower.Assign(c.Type, &literal)
	if err != nil {
		return invalid("%v", err)
	}
	c.Default = new(c.Type.Format(v))
	return nil
}

// column reads a column's definition, and adds the keys that it declares to p.
func (t *translator) column(p *plan, n *ast.ColumnDef) *column {
	c := &column{Column: schema.Column{Name: n.Name.Name.O}}
	t.columnType(c, n.Tp)
	for _, option := range n.Options {
		if !t.columnKey(p, c.Name, option) {
			t.columnOption(p, c, option)
		}
	}
	if c.Auto && t.lenient && c.Type.Kind() == value.KindFloat {
		c.Auto = false
		t.omit("AUTO_INCREMENT on the %s column %s", c.Type, c.Name)
	}
	if text, isList := strings.CutSuffix(c.Comment, sqltext.ListOption); isList && c.Type.Base == value.TypeJSON {
		c.Type, c.Comment = value.Type{Base: value.TypeList}, strings.TrimSpace(text)
	}
	return c
}

func (c *column) setComment(text string) {
	if text == sqltext.BlankOption && c.Type.Base == value.TypeEnum && slices.Contains(c.Type.Members, "") {
		c.Type.Blank = true
	} else {
		c.Comment = text
	}
}

func (t *translator) columnOption(p *plan, c *column, option *ast.ColumnOption) {
	switch option.Tp {
	case ast.ColumnOptionNotNull, ast.ColumnOptionNull:
		c.NotNull = option.Tp == ast.ColumnOptionNotNull
	case ast.ColumnOptionAutoIncrement:
		c.Auto = true
	case ast.ColumnOptionDefaultValue:
		c.initial = t.initial(c.Name, option.Expr)
	case ast.ColumnOptionOnUpdate:
		t.RefuseIf(t.initial(c.Name, option.Expr).now != "time", "ON UPDATE with anything but CURRENT_TIMESTAMP")
		c.OnUpdateNow = true
	case ast.ColumnOptionComment:
		if text, ok := option.Expr.(ast.ValueExpr); ok {
			c.setComment(text.GetString())
		}
	case ast.ColumnOptionCollate:
		if sqltext.HasCollation(c.Type) {
			c.Type.Collation, c.ownCollation = value.CollationByName(option.StrValue), true
		}
	case ast.ColumnOptionCheck:
		t.columnCheck(p, c, option)
	case ast.ColumnOptionGenerated:
		t.generate(c, option)
	case ast.ColumnOptionColumnFormat, ast.ColumnOptionStorage, ast.ColumnOptionSecondaryEngineAttribute:
	default:
		t.Refuse("an attribute of column %s", c.Name)
	}
}

// checksJSON returns the column in JSON_VALID(column), or "".
func checksJSON(node ast.ExprNode) string {
	if call, ok := node.(*ast.FuncCallExpr); ok && call.FnName.L == "json_valid" && len(call.Args) == 1 {
		if column, ok := call.Args[0].(*ast.ColumnNameExpr); ok {
			return column.Name.Name.O
		}
	}
	return ""
}

var (
	timeFunctions = syntax.Words("CURRENT_TIMESTAMP NOW LOCALTIME LOCALTIMESTAMP SYSDATE")
	dateFunctions = syntax.Words("CURRENT_DATE CURDATE")
)

func (t *translator) initial(column string, node ast.ExprNode) initial {
	if call, ok := node.(*ast.FuncCallExpr); ok && call.FnName.L == syntax.DefaultCall {
		node = call.Args[0]
	}
	var d initial
	if _, literal := node.(ast.ValueExpr); !literal {
		d.expression = t.expression(node, "the default expression of column "+column, "inserts must give a value")
		if d.expression == nil {
			return d
		}
	}
	e := t.Expr(node)
	if call, ok := e.(*expr.Call); ok && timeFunctions[call.Name] {
		d.now = "time"
	} else if ok && dateFunctions[call.Name] {
		d.now = "date"
	}
	// A call may give another value for each row.
	if !expr.Constant(e) || expr.Contains(e, isCall) {
		return d
	}
	literal, err := lower.Constant(e, nil)
	t.Fail(err)
	return initial{literal: &literal, zone: t.tree.Mode.Zone}
}

func isCall(e expr.Expr) bool {
	_, call := e.(*expr.Call)
	return call
}

func (t *translator) columnType(c *column, tp *types.FieldType) {
	if base, ok := t.tree.Types[strings.ToLower(c.Name)]; ok {
		c.Type = value.Type{Base: base}
		return
	}
	c.Type, c.ownCollation = t.ColumnType(c.Name, tp)
	if tp.GetFlen() == 0 && (tp.GetType() == mysql.TypeString || tp.GetType() == mysql.TypeVarchar) {
		t.omit("the length 0 of column %s", c.Name)
	}
}
