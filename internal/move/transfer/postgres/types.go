package postgres

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// Type is a PostgreSQL type, with domains resolved. It maps the type and its
// values to relkey's, for dumps and live servers alike.
type Type struct {
	// Name is the name in pg_type, such as int4 or timestamptz.
	Name string
	// Modifiers are the numbers in brackets. Money has its decimals there, if the server has told them.
	Modifiers []int
	// Array says that the values are arrays of the type.
	Array bool
	// Labels are the members of an enum.
	Labels []string
}

var plainText = value.Type{Base: value.TypeText}

var baseTypes = map[string]value.Type{
	"int2": {Base: value.TypeSmallInt}, "int4": {Base: value.TypeInt}, "int8": {Base: value.TypeBigInt},
	"oid": {Base: value.TypeInt, Unsigned: true}, "bool": {Base: value.TypeTinyInt, Length: 1},
	"float4": {Base: value.TypeFloat}, "float8": {Base: value.TypeDouble},
	"numeric": {Base: value.TypeDecimal, Length: value.MaxPrecision}, "money": {Base: value.TypeDecimal, Length: 19, Scale: 2},
	"bpchar": {Base: value.TypeChar, Length: 1}, "varchar": {Base: value.TypeVarChar}, "text": plainText, "name": plainText,
	"citext": {Base: value.TypeText, Collation: value.GeneralCI}, "bytea": {Base: value.TypeBlob},
	"date": {Base: value.TypeDate}, "time": {Base: value.TypeTime, Scale: value.MaxDigits},
	"timestamp": {Base: value.TypeDateTime, Scale: value.MaxDigits}, "timestamptz": {Base: value.TypeDateTime, Scale: value.MaxDigits},
	"json": {Base: value.TypeJSON}, "jsonb": {Base: value.TypeJSON}, "uuid": {Base: value.TypeUUID},
	"bit": {Base: value.TypeBit, Length: 1}, "point": {Base: value.TypePoint},
}

// Mapped returns relkey's type, and false if that is only the text which
// PostgreSQL prints, for want of a counterpart.
func (t Type) Mapped() (value.Type, bool) {
	typ, known := baseTypes[t.Name]
	switch {
	case t.Array:
		return value.Type{Base: value.TypeJSON}, true
	case t.Labels != nil:
		// An ENUM drops trailing spaces.
		typ = value.Type{Base: value.TypeEnum, Members: t.Labels}
		known = !slices.ContainsFunc(t.Labels, func(label string) bool { return strings.HasSuffix(label, " ") })
	case len(t.Modifiers) == 0 && typ.Base == value.TypeVarChar:
		typ = plainText
	case len(t.Modifiers) == 0:
	case t.Name == "money":
		typ.Scale = t.Modifiers[0]
	case typ.Base == value.TypeDecimal:
		typ = decimalType(t.Modifiers)
	case typ.Kind().IsTemporal():
		typ.Scale = min(t.Modifiers[0], value.MaxDigits)
	case typ.Base == value.TypeChar && t.Modifiers[0] > 255:
		typ = value.Type{Base: value.TypeVarChar, Length: t.Modifiers[0]}
	default:
		typ.Length = t.Modifiers[0]
	}
	if !known || typ.Validate() != nil {
		return plainText, false
	}
	return typ, true
}

// maxScale is the most digits after the point that MySQL also takes.
const maxScale = 30

// decimalType returns an open DECIMAL, which Widen gives its scale, for a
// NUMERIC that is larger than any DECIMAL.
func decimalType(modifiers []int) value.Type {
	precision, scale := modifiers[0], 0
	if len(modifiers) > 1 {
		scale = modifiers[1]
	}
	precision, scale = max(precision-min(scale, 0), scale), max(scale, 0)
	if precision > value.MaxPrecision || scale > maxScale {
		return baseTypes["numeric"]
	}
	return value.Type{Base: value.TypeDecimal, Length: precision, Scale: scale}
}

var dollars = regexp.MustCompile(`^-?\$?[\d,]+(\.\d\d?)?$`)

// Widen returns a type that holds the value s and all that typ holds. That is
// typ itself, but for the scale of an open NUMERIC, and for values such as NaN,
// infinity and years BC, which only text can hold. whole is the caller's record
// of the most digits before the point.
func (t Type) Widen(typ value.Type, s string, whole *int) value.Type {
	switch kind := typ.Kind(); {
	case kind == value.KindDecimal && t.Name == "money":
		if len(t.Modifiers) == 0 && !dollars.MatchString(s) {
			return plainText
		}
	case kind == value.KindDecimal || kind == value.KindFloat:
		if s == "NaN" || strings.HasSuffix(s, "Infinity") {
			return plainText
		}
		if kind == value.KindDecimal && typ.Length == value.MaxPrecision {
			before, after, _ := strings.Cut(strings.TrimPrefix(s, "-"), ".")
			*whole, typ.Scale = max(*whole, len(before)), max(typ.Scale, len(after))
			if typ.Scale > maxScale || *whole+typ.Scale > value.MaxPrecision {
				return plainText
			}
		}
	case typ.Base == value.TypePoint:
		if strings.Contains(s, "NaN") || strings.Contains(s, "Infinity") {
			return plainText
		}
	case kind == value.KindDate || kind == value.KindDateTime:
		if strings.HasSuffix(s, "infinity") || strings.HasSuffix(s, " BC") || strings.IndexByte(s, '-') > 4 && strings.Count(s, "-") > 1 {
			return plainText
		}
	}
	return typ
}

var truths = map[string]bool{
	"t": true, "true": true, "y": true, "yes": true, "on": true, "1": true,
	"f": false, "false": false, "n": false, "no": false, "off": false, "0": false,
}

// Value converts PostgreSQL's text for a value to one of typ, which is the
// mapped type or a widened one. Times with a zone become UTC.
func (t Type) Value(s string, typ value.Type) (value.Value, error) {
	v, err := value.Text(s), error(nil)
	switch {
	case typ.IsText():
	case t.Array:
		v, err = t.arrayJSON(s)
	case t.Name == "bool":
		truth, ok := truths[strings.ToLower(s)]
		if v = value.Bool(truth); !ok {
			err = malformed(s, "boolean")
		}
	case typ.Base == value.TypeBit:
		bits, failure := strconv.ParseUint(s, 2, 64)
		if v = value.Uint(bits); failure != nil {
			err = malformed(s, "bit string")
		}
	case typ.Kind() == value.KindBytes:
		v, err = decodeBytes(s)
	case t.Name == "money":
		v = value.Text(t.amount(s))
	case typ.Base == value.TypePoint:
		v = value.Text("POINT(" + strings.Replace(strings.Trim(s, "()"), ",", " ", 1) + ")")
	case typ.Kind() == value.KindDateTime:
		v, err = t.timestamp(s, typ)
	case typ.Kind().IsNumber() && typ.Kind() != value.KindDecimal:
		if parsed, failure := typ.Parse(s); failure == nil {
			v = parsed
		}
	}
	if err != nil {
		return v, err
	}
	if t.Name == "numeric" && len(t.Modifiers) == 0 {
		return stage.Lossless(typ, v)
	}
	return typ.Coerce(v)
}

// amount reads money. A server prints all of its decimals, so the digits and the sign
// say everything, whatever the marks of its locale are.
func (t Type) amount(s string) string {
	if len(t.Modifiers) == 0 {
		return strings.NewReplacer("$", "", ",", "").Replace(s)
	}
	digits := notDigits.ReplaceAllString(s, "")
	point := max(len(digits)-t.Modifiers[0], 0)
	number := digits[:point] + "." + digits[point:]
	if strings.ContainsAny(s, "-−(") {
		return "-" + number
	}
	return number
}

var notDigits = regexp.MustCompile(`\D`)

func (t Type) timestamp(s string, typ value.Type) (value.Value, error) {
	clock, offset, found := cutOffset(s)
	if !found {
		return value.Text(s), nil
	}
	local, err := typ.Coerce(value.Text(clock))
	at, ok := local.Time()
	if err != nil || !ok || t.Name != "timestamptz" && t.Name != unknownTime {
		return local, err
	}
	return value.DateTime(at.Add(-offset), typ.Scale), nil
}
