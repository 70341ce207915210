package value

import (
	"encoding/json"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
)

// Coerce converts v for assignment to a column of type t, as MariaDB does in
// strict mode. NULL passes through. An error is a *fault.Error of kind
// ErrInvalid that has no place yet.
func (t Type) Coerce(v Value) (Value, error) {
	switch {
	case v.IsNull():
		return v, nil
	case len(v.s) > MaxSize:
		return Value{}, invalid("%s has %d bytes, and the limit for a value is %d", v.Brief(), len(v.s), MaxSize)
	case v.kind == KindFloat && (math.IsNaN(v.Float64()) || math.IsInf(v.Float64(), 0)):
		return Value{}, invalid("%v is not a valid %s", v.Float64(), t.Base)
	}
	switch t.Base {
	case TypeBit:
		return t.coerceBit(v)
	case TypeYear:
		return t.coerceYear(v)
	case TypeEnum, TypeSet:
		return t.coerceMembers(v)
	case TypePoint:
		p, err := v.Point()
		if err != nil {
			return Value{}, err
		}
		return p.Value(), nil
	case TypeGeometry:
		return t.coerceGeometry(v)
	case TypeUUID:
		return t.coerceUUID(v)
	case TypeList:
		elements, err := v.Elements()
		if err != nil {
			return Value{}, err
		}
		return List(elements)
	}
	switch kind := t.Kind(); {
	case kind.IsNumber():
		return t.coerceNumber(v)
	case kind.IsTemporal():
		return t.coerceTemporal(v)
	}
	return t.coerceString(v)
}

func (t Type) malformed(v Value) error {
	number := uint16(fault.IncorrectValue)
	switch {
	case t.Kind().IsTemporal() || t.Base == TypeUUID:
		number = fault.TruncatedValue
	case t.Kind().IsNumber() && v.startsWithNumber():
		number = fault.DataTruncated
	}
	return invalid("%s is not a valid %s", v.Brief(), t.Base).Numbered(number)
}

func (t Type) outOfRange(v Value) error {
	number := uint16(fault.OutOfRange)
	switch t.Base {
	case TypeTimestamp:
		number = fault.TruncatedValue
	case TypeBit:
		number = fault.DataTooLong
	}
	return invalid("%s is out of range for %s", v.Brief(), t).Numbered(number)
}

// notNumeric refuses text that is not wholly a number. For an integer, being out of range counts for more.
func (t Type) notNumeric(v Value) error {
	if _, err := t.Coerce(v.numberPart()); err != nil && t.Kind().IsInteger() {
		return t.outOfRange(v)
	}
	return t.malformed(v)
}

func (t Type) coerceNumber(v Value) (Value, error) {
	switch {
	case !v.IsNumeric():
		return Value{}, t.notNumeric(v)
	case t.Kind().IsInteger():
		return t.coerceInteger(v)
	case t.Unsigned && v.Sign() < 0:
		return Value{}, t.outOfRange(v)
	case t.Base != TypeDecimal:
		return t.coerceFloat(v)
	}
	d := v.Round(t.Scale)
	if d.IntegerDigits() > t.Length-t.Scale {
		return Value{}, t.outOfRange(v)
	}
	return d, nil
}

func (t Type) coerceInteger(v Value) (Value, error) {
	n := v
	switch {
	case v.kind.IsInteger():
	case v.kind == KindFloat && math.Abs(v.Float64()) < 1<<63:
		n = Int(v.Int64())
	case v.kind == KindFloat && v.Float64() > 0 && v.Float64() < 1<<64:
		n = Uint(v.Uint64())
	case v.kind.IsTemporal():
		n = Int(v.Int64())
	case v.kind == KindDecimal && t.Kind() == KindUint && v.Sign() < 0:
		return Value{}, t.outOfRange(v)
	default:
		var ok bool
		if n, ok = v.Round(0).Integer(); !ok {
			return Value{}, t.outOfRange(v)
		}
	}
	least, greatest := t.Range()
	if negative := n.Sign() < 0; negative && int64(n.n) < least || !negative && n.n > greatest {
		return Value{}, t.outOfRange(v)
	}
	return Value{kind: t.Kind(), n: n.n}, nil
}

// Integer returns the 64-bit integer that equals v taken as a decimal, if there
// is one. It is unsigned only if it is too large to be signed.
func (v Value) Integer() (Value, bool) {
	whole := v.Truncate(0)
	n := Int(int64(whole.n))
	if whole.s != "" {
		n = Uint(whole.Uint64())
	}
	return n, Compare(n, v.Decimal(), Binary) == 0
}

func (t Type) coerceFloat(v Value) (Value, error) {
	f, limit := v.Float64(), math.MaxFloat64
	if t.Base == TypeFloat {
		limit = math.MaxFloat32
	}
	if t.Length > 0 {
		unit := math.Pow10(t.Scale)
		f = math.Floor(f) + math.RoundToEven((f-math.Floor(f))*unit)/unit
		limit = min(limit, math.Pow10(t.Length-t.Scale)-1/unit)
	}
	// The shortest text of the largest single is a little above it.
	if t.Base == TypeFloat && math.Abs(f) > limit && math.Abs(f) <= 3.4028235e38 && t.Length == 0 {
		f = math.Copysign(limit, f)
	}
	if math.Abs(f) > limit || v.kind.IsString() && overflowsDouble(v.s) {
		return Value{}, t.outOfRange(v)
	}
	if result := t.Float(f); result.Sign() != 0 {
		return result, nil
	}
	return t.Zero(), nil
}

func (t Type) coerceBit(v Value) (Value, error) {
	if v.kind == KindFloat {
		v = Float(math.Trunc(v.Float64()))
	}
	if !v.kind.IsString() {
		return t.coerceInteger(v)
	}
	n, ok := v.BigEndian()
	if _, greatest := t.Range(); !ok || n > greatest {
		return Value{}, t.outOfRange(v)
	}
	return Uint(n), nil
}

// BigEndian reads the bytes of a string as one number, as MySQL reads x'0102'.
// If they do not fit, it returns the last eight and false.
func (v Value) BigEndian() (n uint64, fits bool) {
	s := strings.TrimLeft(v.s, "\x00")
	for i := range len(s) {
		n = n<<8 | uint64(s[i])
	}
	return n, len(s) <= 8
}

func (t Type) coerceYear(v Value) (Value, error) {
	n := v
	switch {
	case v.Sign() < 0:
		return Value{}, t.outOfRange(v)
	case v.kind == KindFloat:
		n = v.Truncate(0)
	case !v.IsNumeric():
		return Value{}, t.notNumeric(v)
	}
	year := n.Decimal().Int64()
	if year > 0 && year < 100 || year == 0 && v.kind.IsString() && len(v.s) != 4 {
		year = int64(FullYear(int(year)))
	}
	if year != 0 && (year < 1901 || year > 2155) {
		return Value{}, t.outOfRange(v)
	}
	return Int(year), nil
}

// Temporal converts v to the date or time type t as CAST does. Its results are
// those of ToDateTime and ToTime.
func (t Type) Temporal(v Value) (result Value, clean bool) {
	if t.Base == TypeTime {
		result, clean = v.ToTime()
		return result.WithDigits(t.Scale), clean
	}
	result, clean = v.ToDateTime()
	if t.Base == TypeDate || result.IsNull() {
		return result.Date(), clean
	}
	result.kind = KindDateTime
	return result.WithDigits(t.Scale), clean
}

func (t Type) coerceTemporal(v Value) (Value, error) {
	result, clean := t.Temporal(v)
	if !clean {
		return Value{}, t.malformed(v)
	}
	if t.Base == TypeTimestamp && result.n != 0 {
		// The upper bound is that of MariaDB 11.5, so that columns outlive 2038.
		at, ok := result.Time()
		if !ok || at.UnixMicro() <= 0 || at.Unix() > math.MaxUint32 {
			return Value{}, t.outOfRange(v)
		}
	}
	return result, nil
}

// NotUTF8 ends the error for text with invalid bytes.
const NotUTF8 = "is not valid UTF-8"

func (t Type) coerceString(v Value) (Value, error) {
	s := v.String()
	if t.Kind() == KindText && !utf8.ValidString(s) {
		return Value{}, invalid("%s %s", v.Brief(), NotUTF8).Numbered(fault.IncorrectValue)
	}
	if t.Base == TypeJSON {
		if !json.Valid([]byte(s)) {
			return Value{}, invalid("%s is not valid JSON", v.Brief()).Numbered(fault.CheckFailed)
		}
		return Text(s), nil
	}
	if excess := t.excess(s); excess > 0 {
		if t.Kind() == KindBytes || len(s)-len(strings.TrimRight(s, spaces)) < excess {
			return Value{}, invalid("%s is too long for %s", v.Brief(), t).Numbered(fault.DataTooLong)
		}
		s = s[:len(s)-excess]
	}
	switch t.Base {
	case TypeChar:
		s = strings.TrimRight(s, " ")
	case TypeBinary:
		s += strings.Repeat("\x00", max(0, t.Length-len(s)))
	}
	return Value{kind: t.Kind(), s: s}, nil
}

// excess returns by how much s is longer than t allows.
func (t Type) excess(s string) int {
	switch {
	case t.Length == 0 || len(s) <= t.Length:
		return 0
	case t.Base == TypeChar || t.Base == TypeVarChar:
		return utf8.RuneCountInString(s) - t.Length
	}
	return len(s) - t.Length
}

// Exact returns the value of a column of type t that equals v in SQL. It
// returns false if there is none, or several that t's collation tells apart.
func (t Type) Exact(v Value) (Value, bool) {
	kind := t.Kind()
	switch {
	case v.IsNull():
		return v, false
	case t.Base == TypeUUID:
		result, err := t.Coerce(v)
		return result, err == nil
	case kind.IsString():
		return t.exactString(v)
	case kind.IsTemporal():
		result, _ := t.Temporal(v)
		return result, !result.IsNull() && Compare(result, v, Binary) == 0
	case kind == KindFloat:
		v = Float(v.Float64())
	case v.kind == KindFloat:
		// Beyond these limits, neighbouring column values are the same double.
		if math.Abs(v.Float64())*math.Pow10(t.Scale) >= 1<<52 {
			return Value{}, false
		}
	case !v.kind.IsNumber():
		v = v.Decimal()
	}
	result, err := t.Coerce(v)
	return result, err == nil && (Compare(result, v, Binary) == 0 || t.Base == TypeYear && v.Rem(Int(1)).Sign() == 0)
}

func (t Type) exactString(v Value) (Value, bool) {
	if !v.kind.IsString() {
		if t.Base != TypeEnum && t.Base != TypeSet || !v.kind.IsInteger() {
			return Value{}, false
		}
		return t.FromOrdinal(v.n)
	}
	if t.Collation.HasTable() {
		// A longer text may equal one that fits.
		t.Length = 0
	}
	v.kind = t.Kind()
	result, err := t.Coerce(v)
	return result, err == nil && Compare(result, v, t.Collation) == 0
}
