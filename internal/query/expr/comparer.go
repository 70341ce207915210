package expr

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/value"
)

// class is the form in which values are compared.
type class uint8

const (
	classNull class = iota
	classString
	classUUID
	// classExact is for integers and decimals.
	classExact
	classDouble
	classDateTime
	classTime
	// classJSON is for documents that compare by their content.
	classJSON
)

// Comparer compares the values of two expressions as SQL's operators do.
type Comparer struct {
	class     class
	collation value.Collation
	// scale is the number of digits at which doubles are compared, or floating.
	scale int
	left  Info
	// special is the side, if any, that is an ENUM, a SET, a YEAR or hexadecimal.
	special Info
	// shortYears makes the constant 99 mean 1999.
	shortYears bool
	// unquote takes the quotes off JSON strings.
	unquote bool
	// prepared says that MariaDB converts the constants before a write turns strict, so that they only warn.
	// With preparedFor, it converts those that a column of that type holds exactly.
	prepared    bool
	preparedFor *value.Type
}

// NewComparer returns the comparer for left = right and its kin.
func NewComparer(left, right Info) (Comparer, error) {
	c, err := newComparer(left, right)
	c.unquote = left.extracted != right.extracted
	c.prepareFor(left, right)
	return c, err
}

// Comparer returns the comparer for two values of this type.
func (i Info) Comparer() Comparer {
	c, _ := newComparer(i, i) // a collation does not conflict with itself
	c.scale = floating
	return c
}

func newComparer(sides ...Info) (Comparer, error) {
	c := Comparer{left: sides[0]}
	hasYear, others, hasDecimal, variableText := false, true, false, false
	for _, side := range sides {
		c.class = mergeClasses(c.class, classOf(side))
		c.scale = max(c.scale, side.scale())
		year := side.Type.Base == value.TypeYear
		if year || side.hex || side.extracted || side.hasMembers() {
			c.special = side
		}
		hasDecimal = hasDecimal || side.kind() == value.KindDecimal
		variableText = variableText || side.kind().IsString() && !side.constant
		hasYear, others = hasYear || year, others && (year || side.constant)
	}
	if c.class == classExact && hasDecimal && variableText {
		c.class = classDouble
	}
	c.shortYears = hasYear && others && (c.class == classExact || c.class == classDouble)
	if comparedByContent(sides) {
		c.class, c.collation = classJSON, value.Binary
	}
	if c.class != classString {
		return c, nil
	}
	text, err := comparedStrings(sides...)
	c.collation = text.Type.Collation
	return c, err
}

func classOf(i Info) class {
	switch kind := i.kind(); {
	case kind == value.KindNull:
		return classNull
	case i.Type.Base == value.TypeUUID:
		return classUUID
	case kind.IsString():
		return classString
	case kind == value.KindFloat:
		return classDouble
	case kind == value.KindTime:
		return classTime
	case kind.IsTemporal():
		return classDateTime
	}
	return classExact
}

func mergeClasses(a, b class) class {
	if a == classDateTime || b == classDateTime {
		return classDateTime
	}
	return max(a, b)
}

// normalize converts a value of either side to the form in which it is compared.
func (c *Comparer) normalize(v value.Value) value.Value {
	if v.IsNull() {
		return v
	}
	switch c.class {
	case classString:
		if c.unquote {
			v = jsonUnquote(args{v: []value.Value{v}})
		}
		if v.Kind() != value.KindText {
			return value.Text(v.String())
		}
	case classJSON:
		return jsonKey(v)
	case classUUID:
		v, _ = value.Type{Base: value.TypeUUID}.Coerce(v)
	case classExact, classDouble:
		return c.normalizeNumber(v)
	case classDateTime:
		return c.normalizeDateTime(v)
	case classTime:
		if v, _ = v.ToTime(); v.IsNull() {
			return value.TimeOf(0, 0)
		}
	}
	return v
}

func (c *Comparer) normalizeNumber(v value.Value) value.Value {
	if c.shortYears {
		if year, err := (value.Type{Base: value.TypeYear}).Coerce(v); err == nil {
			v = year
		}
	}
	if v.Kind().IsString() {
		if v = c.special.number(v); c.class == classExact {
			return v.Decimal()
		}
	}
	if c.class == classExact {
		return v
	}
	f := v.Float64()
	if c.scale < floating {
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'f', c.scale, 64), 64)
	}
	return value.Float(f)
}

func (c *Comparer) normalizeDateTime(v value.Value) value.Value {
	switch {
	case v.Kind() == value.KindTime:
		return onDay(time.Now(), v)
	case v.Kind().IsInteger() && c.special.Type.Base == value.TypeYear:
		return value.Civil{Year: int(v.Int64())}.Date()
	}
	if v, _ = v.ToDateBound(); v.IsNull() {
		return dateType.Zero()
	}
	return v
}

// Compare orders a value of the left side and one of the right, NULL first.
func (c Comparer) Compare(a, b value.Value) int {
	return value.Compare(c.normalize(a), c.normalize(b), c.collation)
}

// AppendKey appends a key for a value of either side. Keys are equal exactly
// when the values compare equal, NULL with NULL too, and none starts another.
func (c *Comparer) AppendKey(b []byte, v value.Value) []byte {
	const (
		tagNull = iota
		tagWord
		tagText
	)
	v = c.normalize(v)
	switch kind := v.Kind(); {
	case kind == value.KindNull:
		return append(b, tagNull)
	case kind == value.KindFloat:
		// Adding zero turns a negative zero into the plain one.
		return binary.BigEndian.AppendUint64(append(b, tagWord), math.Float64bits(v.Float64()+0))
	case kind.IsTemporal():
		return binary.BigEndian.AppendUint64(append(b, tagWord), uint64(v.Micros()))
	case kind.IsNumber():
		b = v.AppendText(append(b, tagText))
		for scale := v.Scale(); scale > 0 && b[len(b)-1] == '0'; scale-- {
			b = b[:len(b)-1]
		}
		if b[len(b)-1] == '.' {
			b = b[:len(b)-1]
		}
		return append(b, 0)
	}
	// The length goes in front, once it is known.
	b = append(b, tagText, 0, 0, 0, 0)
	start := len(b)
	b = asciiOf(c.collation).appendKey(b, v.String())
	binary.LittleEndian.PutUint32(b[start-4:], uint32(len(b)-start))
	return b
}

// Indexable reports whether an index on the left side, a column, can find the
// rows that equal a value of the right side.
func (c Comparer) Indexable() bool {
	switch own := classOf(c.left); {
	case c.class == classString:
		return !c.unquote && c.collation == c.left.stringInfo().Type.Collation
	case c.class == classDouble && own == classExact:
		return true
	default:
		return c.class == own
	}
}

// Ordered reports whether such an index also serves <, > and BETWEEN. That of
// an ENUM or SET does not: it is in member order, and they compare as text.
func (c Comparer) Ordered() bool { return c.Indexable() && !c.left.hasMembers() }

// Bound turns v, a value of the right side, into a value of the left side's
// type such that no other lies between the two. Order is the sign of bound - v;
// unless it is 0, nothing equals v. A string may be too long for the column. If
// ok is false, as it is for NULL, an index cannot be used.
func (c Comparer) Bound(v value.Value) (bound value.Value, order int, ok bool) {
	if v = c.normalize(v); v.IsNull() || !c.Indexable() {
		return null, 0, false
	}
	column := c.left.Type
	switch kind := column.Kind(); {
	case c.left.hasMembers():
		if bound, ok = column.Exact(v); ok {
			return bound, 0, true
		}
		bound = column.Zero()
	case kind.IsString():
		return c.left.Convert(v), 0, kind == value.KindBytes || utf8.ValidString(v.String())
	case kind.IsTemporal():
		bound, _ = column.Temporal(latestValid(v))
	case v.Kind() == value.KindFloat && kind != value.KindFloat && math.Abs(v.Float64())*math.Pow10(column.Scale) >= 1<<52:
		// Up there, several of the column's values are the same double.
		return null, 0, false
	default:
		bound = nearestNumber(column, v)
	}
	return bound, value.Compare(c.normalize(bound), v, c.collation), true
}

// latestValid moves a day beyond the end of its month back to that end.
func latestValid(v value.Value) value.Value {
	c := v.Civil()
	if v.Kind() == value.KindTime || c.Valid() {
		return v
	}
	c.Day, c.Hour, c.Minute, c.Second, c.Micro = value.DaysIn(c.Year, c.Month), 23, 59, 59, int(microsPerSecond-1)
	return c.DateTime(value.MaxDigits)
}

// nearestNumber rounds v to a numeric type, and clamps it to the type's range.
func nearestNumber(t value.Type, v value.Value) value.Value {
	if t.Base == value.TypeYear {
		year := v.Decimal().Int64()
		if year <= 0 {
			return value.Int(0)
		}
		return value.Int(max(1901, min(year, 2155)))
	}
	return t.Clamp(v)
}

// CompareRows applies a comparison operator to two rows of equal length, with
// one comparer a column. It returns 1, 0 or NULL.
func CompareRows(op Op, comparers []Comparer, left, right []value.Value) value.Value {
	unknown := false
	for i := range comparers {
		c := &comparers[i]
		a, b := c.normalize(left[i]), c.normalize(right[i])
		if op != NullSafeEq && (a.IsNull() || b.IsNull()) {
			if op != Eq && op != Ne {
				return null
			}
			unknown = true
		} else if order := value.Compare(a, b, c.collation); order != 0 {
			return value.Bool(op.accepts(order))
		}
	}
	if unknown {
		return null
	}
	return value.Bool(op.accepts(0))
}

// accepts reports whether a comparison holds for operands in the given order.
func (op Op) accepts(order int) bool {
	switch {
	case order < 0:
		return op == Lt || op == Le || op == Ne
	case order > 0:
		return op == Gt || op == Ge || op == Ne
	}
	return op == Eq || op == Le || op == Ge || op == NullSafeEq
}
