package schema

import (
	"math"

	"github.com/relkey/relkey/internal/base/value"
)

// The script that adds to a number keeps the sum within its column's range. A CHECK that
// compares the column with constants only narrows that range, so it costs no reading.

// Range is what CHECK constraints allow in a number column.
type Range struct {
	Least, Greatest Limit
	// Holes are the single values that they forbid.
	Holes []Limit
}

// Limit is one end of a Range, and the constraint that sets it. Its Value is NULL if there is none.
type Limit struct {
	Value value.Value
	Check string
}

// bound says that a column lies above a constant if side is 1, below it if side is -1, and differs if it is 0.
type bound struct {
	constant Node
	side     int
	strict   bool
}

// boundsOf reads a comparison as the bounds of its other operand.
func boundsOf(n Node) (Node, []bound) {
	if n.Op == OpBetween && !n.Not {
		return n.Args[0], []bound{{n.Args[1], 1, false}, {n.Args[2], -1, false}}
	}
	sides := map[string][]int{">": {1}, ">=": {1}, "<": {-1}, "<=": {-1}, "=": {1, -1}, "<>": {0}}[n.Op]
	if sides == nil {
		return Node{}, nil
	}
	column, constant, direction := n.Args[0], n.Args[1], 1
	if column.Op != OpColumn {
		column, constant, direction = n.Args[1], n.Args[0], -1
	}
	var bounds []bound
	for _, side := range sides {
		bounds = append(bounds, bound{constant, side * direction, n.Op == "<" || n.Op == ">"})
	}
	return column, bounds
}

// narrowRange reports whether a condition is no more than a range of one column, and adds that to ranges.
func (t *Table) narrowRange(ranges map[int]Range, condition Node, check string) bool {
	operand, bounds := boundsOf(condition)
	if operand.Op != OpColumn {
		return false
	}
	column, _ := t.Column(operand.Text)
	typ, r := t.Columns[column].Type, ranges[column]
	for _, b := range bounds {
		end := t.endOf(b, typ)
		if end.IsNull() {
			return false
		}
		if b.side == 0 {
			r.Holes = append(r.Holes, Limit{end, check})
			continue
		}
		limit := &r.Least
		if b.side < 0 {
			limit = &r.Greatest
		}
		// An unsigned column refuses a negative sum by itself.
		idle := typ.Unsigned && b.side > 0 && end.Sign() == 0
		if !idle && (limit.Value.IsNull() || value.Compare(end, limit.Value, value.Binary) == b.side) {
			*limit = Limit{end, check}
		}
	}
	ranges[column] = r
	return true
}

// endOf returns the last value of a type that meets a bound, or the one that breaks it,
// or NULL if that is not plain to see.
func (t *Table) endOf(b bound, typ value.Type) value.Value {
	f, err := t.Compile(b.constant, "CHECK", true)
	if err != nil || len(f.Inputs) > 0 || len(b.constant.Args) > 1 {
		return value.Value{}
	}
	constant, err := f.Eval(nil, Writing{})
	if err != nil || !constant.Kind().IsNumber() {
		return value.Value{}
	}
	var end value.Value
	switch exact := typ.IsInteger() || typ.Base == value.TypeDecimal; {
	case b.side == 0 && (!exact || constant.Kind() == value.KindFloat || constant.Scale() > typ.Scale):
		return value.Value{}
	case b.side == 0:
		end = constant
	case typ.Base == value.TypeDouble && typ.Length == 0 && b.strict:
		end = value.Float(math.Nextafter(constant.Float64(), math.Inf(b.side)))
	case typ.Base == value.TypeDouble && typ.Length == 0:
		end = value.Float(constant.Float64())
	case exact && constant.Kind() != value.KindFloat:
		end = constant.Decimal().Truncate(typ.Scale)
		order := value.Compare(end, constant, value.Binary)
		if order == -b.side || order == 0 && b.strict {
			end = end.Add(value.NewDecimal(int64(b.side), typ.Scale))
		}
	default:
		return value.Value{}
	}
	end, err = typ.Coerce(end)
	if err != nil {
		return value.Value{}
	}
	return end
}
