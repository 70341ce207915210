package plan

// MariaDB gives each expression a width: the most characters that its text can have. It shows
// in the columns that are made from a query, and in a recursive one, whose later rows must fit those of the first.

import (
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// unbounded is the width of text that may be of any length, or whose width is not known here.
const unbounded = value.MaxSize

// countWidth is that of COUNT and of the functions that rank rows.
const countWidth = 21

// fixedWidths are those of the functions whose arguments do not matter to it.
var fixedWidths = map[string]int{
	"MD5": 32, "SHA": 40, "SHA1": 40, "MONTHNAME": 9, "DAYNAME": 9,
	"LENGTH": 10, "CHAR_LENGTH": 10, "CHARACTER_LENGTH": 10,
	"COUNT": countWidth, "ROW_NUMBER": countWidth, "RANK": countWidth, "DENSE_RANK": countWidth,
}

// typeWidths are those of the types that have no length, without the digits after a time's seconds.
var typeWidths = map[value.Base]int{
	value.TypeFloat: 12, value.TypeDouble: 22, value.TypeYear: 4, value.TypeUUID: 36,
	value.TypeDate: 10, value.TypeTime: 10, value.TypeDateTime: 19, value.TypeTimestamp: 19,
}

// The widths above which MariaDB makes a TEXT of a computed column: in a table or a view, and in a recursion.
const widestDefined, widestRecursive = 512, 16383

// bounded returns a string type with a width as its length, unless it has one or the width is above most.
func bounded(t value.Type, width, most int) value.Type {
	if isVariable(t) && t.Length == 0 && width <= most {
		t.Length = width
	}
	return t
}

func isVariable(t value.Type) bool {
	return t.Base == value.TypeVarChar || t.Base == value.TypeVarBinary
}

// outputWidth returns the width of a column of some blocks.
func (p *planner) outputWidth(blocks []*block, column int) (width int) {
	hasBytes, onlyBytes := false, true
	for _, b := range blocks {
		out := b.outputs[column].value
		width = max(width, p.widthOf(out.Source))
		_, isSlot := out.Source.(*expr.Slot)
		_, isLiteral := out.Source.(*expr.Literal)
		isBytes := out.Type.Kind() == value.KindBytes
		hasBytes, onlyBytes = hasBytes || isBytes, onlyBytes && isBytes && (isSlot || isLiteral)
	}
	if hasBytes && !onlyBytes {
		// Text may be among them, whose characters are several bytes.
		return unbounded
	}
	return width
}

func (p *planner) widthOf(e expr.Expr) int {
	switch n := e.(type) {
	case nil:
		return 0
	case *expr.Literal:
		return literalWidth(n.Value)
	case *expr.Slot:
		return p.slotWidth(n)
	case *expr.Collate:
		return p.widthOf(n.X)
	case *expr.Cast:
		if n.Type.Kind().IsInteger() || n.Type.IsText() && n.Type.Length == 0 {
			return p.widthOf(n.X)
		}
		return typeWidth(n.Type)
	case *expr.Case:
		results := []expr.Expr{n.Else}
		for _, when := range n.Whens {
			results = append(results, when.Then)
		}
		return p.widest(results)
	case *expr.Call:
		return min(p.callWidth(n.Name, n.Args), unbounded)
	case *expr.Binary:
		return p.operationWidth(n)
	}
	return unbounded
}

func literalWidth(v value.Value) int {
	switch v.Kind() {
	case value.KindNull:
		return 0
	case value.KindBytes:
		return len(v.String())
	case value.KindDecimal:
		// There is room for a sign.
		return len(v.String()) + 1
	case value.KindText, value.KindInt, value.KindUint:
		return utf8.RuneCountInString(v.String())
	}
	return typeWidth(expr.TypeOf(v))
}

func typeWidth(t value.Type) int {
	sign, point := 1, min(t.Scale, 1)
	if t.Unsigned {
		sign = 0
	}
	switch kind := t.Kind(); {
	case t.IsInteger() && t.Base != value.TypeBit:
		_, greatest := t.Range()
		width := value.Uint(greatest).IntegerDigits() + sign
		if t.Base == value.TypeMediumInt {
			width = 8 + sign
		}
		return max(width, int(t.Width))
	case kind == value.KindDecimal:
		return t.Length + point + sign
	case t.Base == value.TypeSet:
		return utf8.RuneCountInString(strings.Join(t.Members, ","))
	case t.Base == value.TypeEnum:
		width := 0
		for _, member := range t.Members {
			width = max(width, utf8.RuneCountInString(member))
		}
		return width
	case typeWidths[t.Base] > 0 && t.Length == 0:
		return typeWidths[t.Base] + point + t.Scale
	case t.Length > 0 && kind.IsString() && t.Base != value.TypeText && t.Base != value.TypeBlob:
		return t.Length
	}
	return unbounded
}

func (p *planner) slotWidth(s *expr.Slot) int {
	from := p.slots[s.Index]
	switch r := from.relation; {
	case from.lazy != nil && from.lazy.query != nil && from.lazy.kind == expr.SubqueryScalar:
		return p.outputWidth([]*block{from.lazy.query}, 0)
	case from.aggregate:
		return p.summaryWidth(from.block, s)
	case r == nil:
		return unbounded
	case r.derived != nil && r.derived.list == nil:
		return p.outputWidth([]*block{r.derived}, from.column)
	case r.compound != nil:
		return p.outputWidth(r.compound.inputs, from.column)
	}
	return typeWidth(s.Type)
}

// summaryWidth is for the slot of an aggregate or a window function.
func (p *planner) summaryWidth(b *block, s *expr.Slot) int {
	for _, a := range b.aggregates {
		if a.Slot == s.Index {
			return p.callWidth(a.call.Name, a.call.Args)
		}
	}
	for _, w := range b.windows {
		if w.slot.Index == s.Index {
			return p.callWidth(w.call.Name, w.call.Args)
		}
	}
	return unbounded
}

func (p *planner) widest(list []expr.Expr) (width int) {
	for _, e := range list {
		width = max(width, p.widthOf(e))
	}
	return width
}

func (p *planner) totalWidth(list []expr.Expr) (width int) {
	for _, e := range list {
		width += p.widthOf(e)
	}
	return width
}

// callWidth is for a call that has been compiled, and so has the right number of arguments.
func (p *planner) callWidth(name string, args []expr.Expr) int {
	switch name = strings.ToUpper(name); name {
	case "CONCAT":
		return p.totalWidth(args)
	case "CONCAT_WS":
		return p.totalWidth(args[1:]) + p.widthOf(args[0])*(len(args)-2)
	case "UPPER", "UCASE", "LOWER", "LCASE":
		return p.widthOf(args[0]) * p.caseGrowth(args[0])
	case "TRIM", "LTRIM", "RTRIM", "REVERSE", "SUBSTRING_INDEX", "NULLIF",
		"MIN", "MAX", "FIRST_VALUE", "LAG", "LEAD":
		return p.widthOf(args[0])
	case "COALESCE", "IFNULL", "GREATEST", "LEAST":
		return p.widest(args)
	case "IF", "ELT":
		return p.widest(args[1:])
	case "LEFT", "RIGHT":
		return min(p.widthOf(args[0]), countOf(args[1]))
	case "SUBSTRING", "SUBSTR", "MID":
		// Without a length, MariaDB mixes up bytes and characters.
		if len(args) == 3 && countOf(args[2]) <= p.widthOf(args[0]) {
			return countOf(args[2])
		}
	case "LPAD", "RPAD":
		return countOf(args[1])
	case "SPACE":
		return countOf(args[0])
	case "REPEAT":
		return int(min(int64(p.widthOf(args[0]))*int64(countOf(args[1])), unbounded))
	case "REPLACE":
		growth := max(0, p.widthOf(args[2])-1)
		return int(min(int64(p.widthOf(args[0]))*int64(1+growth), unbounded))
	case "INSERT":
		return p.widthOf(args[0]) + p.widthOf(args[3])
	case "QUOTE":
		return max(2*p.widthOf(args[0])+2, len("NULL"))
	}
	if width, ok := fixedWidths[name]; ok {
		return width
	}
	return unbounded
}

// caseGrowth is 2 under the collations for which MariaDB lets a change of case lengthen a text.
func (p *planner) caseGrowth(text expr.Expr) int {
	compiled, err := p.tryCompile(text)
	if err == nil && compiled.Type.Collation > value.UnicodeCI && compiled.Type.Collation != value.GBKChineseCI {
		return 2
	}
	return 1
}

// countOf returns the number of characters or repeats that an argument asks for, if it is a literal.
func countOf(e expr.Expr) int {
	literal, ok := e.(*expr.Literal)
	if !ok || !literal.Value.Kind().IsInteger() || literal.Value.Sign() < 0 {
		return unbounded
	}
	return int(min(literal.Value.Uint64(), unbounded))
}

// operationWidth knows the sums and products of signed integers.
func (p *planner) operationWidth(n *expr.Binary) int {
	const sign, carry = 1, 1
	if n.Op.IsComparison() {
		return 1
	}
	left, right := p.digitsOf(n.Left), p.digitsOf(n.Right)
	switch n.Op {
	case expr.Add, expr.Sub:
		return min(max(left, right)+carry+sign, unbounded)
	case expr.Mul:
		return min(left+right+sign, unbounded)
	}
	return unbounded
}

func (p *planner) digitsOf(e expr.Expr) int {
	compiled, err := p.tryCompile(e)
	if err != nil || compiled.Type.Kind() != value.KindInt {
		return unbounded
	}
	if literal, ok := e.(*expr.Literal); ok {
		return literal.Value.IntegerDigits()
	}
	return max(1, p.widthOf(e)-1)
}
