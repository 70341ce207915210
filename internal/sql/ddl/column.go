package ddl

import (
	"math"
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
	c.Default, c.DefaultNow = nil, d.now != ""
	invalid := func(format string, args ...any) error {
		return fault.New(fault.ErrInvalid, "invalid default: "+format, args...).InColumn(def.Name, c.Name).
			Numbered(fault.BadDefault)
	}
	switch {
	case d.now == "date" && c.Type.Base != value.TypeDate:
		return invalid("CURRENT_DATE needs DATE, not %s", c.Type)
	case d.literal == nil:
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
	generated := false
	for _, option := range n.Options {
		generated = generated || option.Tp == ast.ColumnOptionGenerated
		if !t.columnKey(p, c.Name, option) {
			t.columnOption(c, option)
		}
	}
	if c.Auto && t.lenient && c.Type.Kind() == value.KindFloat {
		c.Auto = false
		t.omit("AUTO_INCREMENT on the %s column %s", c.Type, c.Name)
	}
	// A dump may leave out the values of a generated column.
	c.NotNull = c.NotNull && !generated
	if text, isList := strings.CutSuffix(c.Comment, sqltext.ListOption); isList && c.Type.Base == value.TypeJSON {
		c.Type, c.Comment = value.Type{Base: value.TypeList}, strings.TrimSpace(text)
	}
	return c
}

func (t *translator) columnOption(c *column, option *ast.ColumnOption) {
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
			c.Comment = text.GetString()
		}
	case ast.ColumnOptionCollate:
		if sqltext.HasCollation(c.Type) {
			c.Type.Collation, c.ownCollation = value.CollationByName(option.StrValue), true
		}
	case ast.ColumnOptionCheck:
		if c.Type.IsText() && strings.EqualFold(checksJSON(option.Expr), c.Name) {
			c.Type = jsonType
		} else {
			t.omit("the CHECK constraint on column %s", c.Name)
		}
	case ast.ColumnOptionGenerated:
		t.omit("the expression of generated column %s", c.Name)
		t.generated = append(t.generated, c.Name)
	case ast.ColumnOptionColumnFormat, ast.ColumnOptionStorage, ast.ColumnOptionSecondaryEngineAttribute:
	default:
		t.Refuse("an attribute of column %s", c.Name)
	}
}

// jsonType compares as in MariaDB, where JSON is LONGTEXT with utf8mb4_bin.
var jsonType = value.Type{Base: value.TypeJSON, Collation: value.PadBinary}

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
	timeFunctions = syntax.Words("CURRENT_TIMESTAMP NOW LOCALTIME LOCALTIMESTAMP UTC_TIMESTAMP SYSDATE")
	dateFunctions = syntax.Words("CURRENT_DATE CURDATE UTC_DATE")
)

func (t *translator) initial(column string, node ast.ExprNode) initial {
	if call, ok := node.(*ast.FuncCallExpr); ok && call.FnName.L == syntax.DefaultCall {
		node = call.Args[0]
	}
	before := t.Err
	e := t.Expr(node)
	if t.lenient && before == nil && t.Err != nil {
		t.Err = nil
		t.omit("the default expression of column %s", column)
		return initial{}
	}
	if call, ok := e.(*expr.Call); ok && timeFunctions[call.Name] {
		return initial{now: "time"}
	} else if ok && dateFunctions[call.Name] {
		return initial{now: "date"}
	}
	// A call may give another value for each row.
	if !expr.Constant(e) || expr.Contains(e, isCallOrParam) {
		t.omit("the default expression of column %s", column)
		return initial{}
	}
	literal, err := lower.Constant(e, nil)
	t.Fail(err)
	return initial{literal: &literal, zone: t.tree.Mode.Zone}
}

func isCallOrParam(e expr.Expr) bool {
	switch e.(type) {
	case *expr.Call, *expr.Param:
		return true
	}
	return false
}

var bases = map[byte]value.Base{
	mysql.TypeTiny: value.TypeTinyInt, mysql.TypeShort: value.TypeSmallInt, mysql.TypeInt24: value.TypeMediumInt,
	mysql.TypeLong: value.TypeInt, mysql.TypeLonglong: value.TypeBigInt, mysql.TypeBit: value.TypeBit,
	mysql.TypeNewDecimal: value.TypeDecimal, mysql.TypeFloat: value.TypeFloat, mysql.TypeDouble: value.TypeDouble,
	mysql.TypeDate: value.TypeDate, mysql.TypeDuration: value.TypeTime, mysql.TypeDatetime: value.TypeDateTime,
	mysql.TypeTimestamp: value.TypeTimestamp, mysql.TypeYear: value.TypeYear,
	mysql.TypeString: value.TypeChar, mysql.TypeVarchar: value.TypeVarChar, mysql.TypeTinyBlob: value.TypeText,
	mysql.TypeBlob: value.TypeText, mysql.TypeMediumBlob: value.TypeText, mysql.TypeLongBlob: value.TypeText,
	mysql.TypeEnum: value.TypeEnum, mysql.TypeSet: value.TypeSet, mysql.TypeJSON: value.TypeJSON,
}

func (t *translator) columnType(c *column, tp *types.FieldType) {
	if base, ok := t.tree.Types[strings.ToLower(c.Name)]; ok {
		c.Type = value.Type{Base: base}
		return
	}
	c.Type = value.Type{Base: bases[tp.GetType()], Unsigned: mysql.HasUnsignedFlag(tp.GetFlag())}
	c.Type.Zerofill = mysql.HasZerofillFlag(tp.GetFlag()) && c.Type.Base != value.TypeYear
	length, scale := max(0, tp.GetFlen()), max(0, tp.GetDecimal())
	switch c.Type.Base {
	case value.TypeNull:
		t.Refuse("the type %s of column %s", strings.ToUpper(types.TypeStr(tp.GetType())), c.Name)
	case value.TypeTinyInt, value.TypeSmallInt, value.TypeMediumInt, value.TypeInt, value.TypeBigInt:
		t.displayWidth(c, length)
	case value.TypeBit, value.TypeFloat, value.TypeDouble, value.TypeDecimal:
		if c.Type.Length, c.Type.Scale = length, scale; length == 0 && c.Type.Base == value.TypeDecimal {
			c.Type.Length = lower.DefaultPrecision
		}
	case value.TypeTime, value.TypeDateTime, value.TypeTimestamp:
		c.Type.Scale = scale
	case value.TypeJSON:
		c.Type = jsonType
	case value.TypeChar, value.TypeVarChar, value.TypeText, value.TypeEnum, value.TypeSet:
		t.stringType(c, tp)
	}
}

func (t *translator) displayWidth(c *column, width int) {
	const tooWide = 1439
	switch {
	case width > math.MaxUint8:
		t.Fail(fault.New(fault.ErrInvalid, "the display width of column %s is more than %d", c.Name, math.MaxUint8).Numbered(tooWide))
	case width == 1 && c.Type.Base == value.TypeTinyInt:
		c.Type.Length = 1
	case width != c.Type.DisplayWidth():
		c.Type.Width = uint8(width)
	}
}

func (t *translator) stringType(c *column, tp *types.FieldType) {
	binary := tp.GetCharset() == "binary"
	switch c.Type.Base {
	case value.TypeEnum, value.TypeSet:
		c.Type.Members = slices.Clone(tp.GetElems())
	case value.TypeText:
		c.Type.Length = largeLength(tp, binary)
	default:
		if c.Type.Length = max(1, tp.GetFlen()); tp.GetFlen() == 0 {
			t.omit("the length 0 of column %s", c.Name)
		}
	}
	switch {
	case binary:
		c.ownCollation = true
		if c.Type.IsText() {
			c.Type.Base += value.TypeBinary - value.TypeChar
		}
	case mysql.HasBinaryFlag(tp.GetFlag()):
		c.Type.Collation, c.ownCollation = value.PadBinary, true
	case tp.GetCharset() != "":
		c.Type.Collation, c.ownCollation = value.DefaultCollation(tp.GetCharset()), true
	}
}

// largeLength returns the bytes that a TEXT or BLOB type holds; 0 is no bound.
func largeLength(tp *types.FieldType, binary bool) int {
	const medium = 1<<24 - 1
	need := map[byte]int{
		mysql.TypeTinyBlob: math.MaxUint8, mysql.TypeBlob: math.MaxUint16, mysql.TypeMediumBlob: medium, mysql.TypeLongBlob: medium + 1,
	}[tp.GetType()]
	if n := min(tp.GetFlen(), medium+1); n > 0 && binary {
		need = n
	} else if n > 0 {
		need = 4 * n
	}
	for _, size := range []int{math.MaxUint8, math.MaxUint16, medium} {
		if need <= size {
			return size
		}
	}
	return 0
}
