package expr

import (
	"time"

	"github.com/relkey/relkey/internal/base/value"
)

// Derivation is how firmly text holds its collation when it meets other text.
// The greater one wins.
type Derivation int8

// The derivations.
const (
	// DerivationNull is that of a bare NULL.
	DerivationNull Derivation = iota - 3
	// DerivationNumber is that of a number or time turned into text.
	DerivationNumber
	// DerivationLiteral is that of a literal or a placeholder.
	DerivationLiteral
	// DerivationColumn, the zero one, is that of a column.
	DerivationColumn
	// DerivationNone is that of text made of columns whose collations clash. It cannot be compared.
	DerivationNone
	// DerivationExplicit comes from COLLATE.
	DerivationExplicit
)

// Info is what is known of an expression's values before it runs.
type Info struct {
	Type value.Type
	// NotNull is true only if the expression is never NULL.
	NotNull    bool
	Derivation Derivation
	// constant marks a value that is the same for a whole statement.
	constant bool
	// column marks a bare column.
	column bool
	// hex marks bytes that are a number where one is needed.
	hex bool
	// boolean marks a truth value, which JSON writes as true or false.
	boolean bool
	// extracted marks the result of JSON_EXTRACT, whose strings compare without their quotes.
	extracted bool
	// typedJSON marks the result of -> or of a CAST to JSON; see jsonorder.go.
	typedJSON bool
	// dated marks text that holds a date with Type.Scale digits after the seconds.
	dated bool
}

// LikeColumn reports whether the values compare with others as they would in a column of their type.
func (i Info) LikeColumn(others ...Info) bool {
	if i.hex || i.extracted || i.typedJSON || i.dated {
		return false
	}
	if i.kind() != value.KindText || i.Derivation == DerivationColumn {
		return true
	}
	merged, err := comparedStrings(append(others, i)...)
	if err != nil {
		return false
	}
	i.Derivation = DerivationColumn
	asColumn, err := comparedStrings(append(others, i)...)
	return err == nil && merged.Type.Collation == asColumn.Type.Collation
}

// IsBool reports whether the values are truth values.
func (i Info) IsBool() bool { return i.boolean }

// Same reports whether two expressions have one type, and the same traits.
func (i Info) Same(other Info) bool {
	type traits struct {
		derivation                                                   Derivation
		notNull, constant, hex, boolean, extracted, typedJSON, dated bool
	}
	of := func(x Info) traits {
		return traits{x.Derivation, x.NotNull, x.constant, x.hex, x.boolean, x.extracted, x.typedJSON, x.dated}
	}
	return of(i) == of(other) && i.Type.Equal(other.Type)
}

var (
	intType      = value.Type{Base: value.TypeInt}
	bigintType   = value.Type{Base: value.TypeBigInt}
	unsignedType = value.Type{Base: value.TypeBigInt, Unsigned: true}
	doubleType   = value.Type{Base: value.TypeDouble}
	textType     = value.Type{Base: value.TypeVarChar, Collation: value.GeneralCI}
	bytesType    = value.Type{Base: value.TypeVarBinary}
	dateType     = value.Type{Base: value.TypeDate}
)

// floating is the scale of a value whose digits after the point are not fixed.
const floating = value.MaxScale + 1

// decimalType returns the DECIMAL with so many digits before and after the point, within its limits.
func decimalType(whole, scale int) value.Type {
	scale = max(0, min(scale, value.MaxScale))
	return value.Type{Base: value.TypeDecimal, Length: max(1, min(whole+scale, value.MaxPrecision)), Scale: scale}
}

// wholeDigits returns how many digits a number of type t can have before the point.
func wholeDigits(t value.Type) int {
	switch {
	case t.Base == value.TypeDecimal && t.Length < value.MaxPrecision:
		return t.Length - t.Scale
	case t.IsInteger(), t.Base == value.TypeYear:
		_, greatest := t.Range()
		return value.Uint(greatest).IntegerDigits()
	}
	return value.MaxPrecision
}

// doubleOf returns the DOUBLE that prints with the given scale.
func doubleOf(scale int) value.Type {
	const width = 17
	if scale > 30 {
		return doubleType
	}
	return value.Type{Base: value.TypeDouble, Length: width + max(scale, 0), Scale: max(scale, 0)}
}

func timeType(digits int) value.Type {
	return value.Type{Base: value.TypeTime, Scale: min(digits, value.MaxDigits)}
}

func dateTimeType(digits int) value.Type {
	return value.Type{Base: value.TypeDateTime, Scale: min(digits, value.MaxDigits)}
}

// TypeOf returns the type that v has as an argument of a statement.
func TypeOf(v value.Value) value.Type {
	switch v.Kind() {
	case value.KindInt:
		return bigintType
	case value.KindUint:
		return unsignedType
	case value.KindDecimal:
		return decimalType(value.MaxPrecision, v.Scale())
	case value.KindFloat:
		return doubleType
	case value.KindText:
		return textType
	case value.KindBytes:
		return bytesType
	case value.KindDate:
		return dateType
	case value.KindTime:
		return timeType(v.Scale())
	case value.KindDateTime:
		return dateTimeType(v.Scale())
	}
	return value.Type{}
}

// Slot returns a node that reads a value of this kind from row[index].
func (i Info) Slot(index int, name string) *Slot {
	return &Slot{Index: index, Type: i.Type, NotNull: i.NotNull, Derivation: i.Derivation, Name: name, typedJSON: i.byContent()}
}

func (i Info) kind() value.Kind { return i.Type.Kind() }

func (i Info) hasMembers() bool { return i.Type.Base == value.TypeEnum || i.Type.Base == value.TypeSet }

// scale returns the digits after the point, or floating.
func (i Info) scale() int {
	if kind := i.kind(); !i.hex && !i.hasMembers() && (kind.IsString() || kind == value.KindFloat && i.Type.Length == 0) {
		return floating
	}
	return i.Type.Scale
}

// numberKind returns the kind that the values have in arithmetic.
func (i Info) numberKind() value.Kind {
	switch kind := i.kind(); {
	case i.hex || i.Type.Base == value.TypeYear:
		return value.KindUint
	case kind.IsNumber():
		return kind
	case kind.IsTemporal() && i.Type.Scale == 0, i.hasMembers():
		return value.KindInt
	case kind.IsTemporal():
		return value.KindDecimal
	}
	return value.KindFloat
}

// number replaces a value whose number does not follow from its content.
func (i Info) number(v value.Value) value.Value {
	switch {
	case !v.Kind().IsString():
	case i.hex:
		n, _ := v.BigEndian()
		return value.Uint(n)
	case i.hasMembers():
		return value.Uint(i.Type.Ordinal(v))
	case i.extracted:
		return jsonScalar(v)
	}
	return v
}

// SortKey returns what stands for v in ORDER BY, to be ordered by value.Compare
// under the type's collation. ENUM and SET values sort by their numbers.
func (i Info) SortKey(v value.Value) value.Value {
	switch {
	case i.hasMembers():
		return i.number(v)
	case i.byContent():
		return jsonKey(v)
	}
	return v
}

// Convert returns v as a value of this type, without checking range or length.
// It serves the types that Merge gives.
func (i Info) Convert(v value.Value) value.Value {
	switch kind := i.kind(); {
	case v.IsNull():
		return v
	case kind == value.KindDecimal:
		return v.Round(i.Type.Scale)
	case kind == value.KindFloat:
		return i.Type.Float(v.Float64())
	case kind.IsTemporal():
		if kind != value.KindTime && v.Kind() == value.KindTime {
			v = onDay(time.Now(), v)
		}
		v, _ = i.Type.Temporal(v)
	case kind == v.Kind():
	case kind == value.KindInt:
		return value.Int(v.Int64())
	case kind == value.KindUint:
		return value.Uint(v.Uint64())
	case kind == value.KindText:
		return value.Text(v.String())
	case kind == value.KindBytes:
		return value.Bytes(v.String())
	}
	return v
}

// onDay returns the DATETIME that a TIME means on the day of now.
func onDay(now time.Time, clock value.Value) value.Value {
	midnight, _ := value.ZoneOf(now).Clock(now, 0).Date().Time()
	return value.DateTime(midnight.Add(time.Duration(clock.Micros())*time.Microsecond), clock.Scale())
}

// stringInfo returns the string type that the values have when turned into text.
func (i Info) stringInfo() Info {
	switch i.kind() {
	case value.KindText:
		return Info{Type: value.Type{Base: value.TypeVarChar, Collation: i.Type.Collation}, Derivation: i.Derivation}
	case value.KindBytes:
		return Info{Type: bytesType, Derivation: i.Derivation}
	case value.KindNull:
		return Info{Type: textType, Derivation: DerivationNull}
	}
	return Info{Type: textType, Derivation: DerivationNumber}
}
