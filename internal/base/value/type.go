package value

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// Type is a column type. Catalogs store it as JSON.
type Type struct {
	Base     Base `json:"base"`
	Unsigned bool `json:"unsigned,omitempty"`
	// Blank says that an ENUM's member '' was not declared. It is what MySQL stores for a value
	// that is no member, and has the number 0.
	Blank bool `json:"blank,omitempty"`
	// Zerofill pads a number to its display width where it is shown. Width is that of an integer
	// that declares another than the usual one. Neither changes a value, and Equal ignores both.
	Zerofill bool  `json:"zerofill,omitempty"`
	Width    uint8 `json:"width,omitempty"`
	// Length counts characters for CHAR and VARCHAR, bytes for TEXT and the
	// binary types, digits for DECIMAL, FLOAT and DOUBLE, and bits for BIT. For
	// strings 0 means no bound but MaxSize. TINYINT with Length 1 is BOOL.
	Length int `json:"length,omitempty"`
	// Scale counts the digits after the point of a number or a time.
	Scale     int       `json:"scale,omitempty"`
	Collation Collation `json:"collation,omitempty"`
	// Members are the values of an ENUM or SET, in order.
	Members []string `json:"members,omitempty"`
}

// Kind returns the kind of the values that Coerce and Parse give.
func (t Type) Kind() Kind {
	switch t.Base {
	case TypeNull:
		return KindNull
	case TypeTinyInt, TypeSmallInt, TypeMediumInt, TypeInt, TypeBigInt:
		if t.Unsigned {
			return KindUint
		}
		return KindInt
	case TypeBit:
		return KindUint
	case TypeYear:
		return KindInt
	case TypeDecimal:
		return KindDecimal
	case TypeFloat, TypeDouble:
		return KindFloat
	case TypeBinary, TypeVarBinary, TypeBlob, TypeGeometry:
		return KindBytes
	case TypeDate:
		return KindDate
	case TypeTime:
		return KindTime
	case TypeDateTime, TypeTimestamp:
		return KindDateTime
	}
	return KindText
}

// IsInteger reports whether t is one of TINYINT to BIGINT, or BIT.
func (t Type) IsInteger() bool { return t.Base >= TypeTinyInt && t.Base <= TypeBit }

// IsText reports whether t is CHAR, VARCHAR or TEXT.
func (t Type) IsText() bool { return t.Base >= TypeChar && t.Base <= TypeText }

// Equal reports whether t and u are the same type.
func (t Type) Equal(u Type) bool {
	return t.Base == u.Base && t.Unsigned == u.Unsigned && t.Length == u.Length && t.Scale == u.Scale &&
		t.Collation == u.Collation && t.Blank == u.Blank && slices.Equal(t.Members, u.Members)
}

// Range returns the least and the greatest value of an integer type or YEAR.
func (t Type) Range() (least int64, greatest uint64) {
	bits := 64
	switch t.Base {
	case TypeYear:
		return 0, 2155
	case TypeBit:
		return 0, math.MaxUint64 >> (64 - max(1, min(t.Length, 64)))
	case TypeTinyInt, TypeSmallInt, TypeMediumInt, TypeInt:
		bits = 8 * int(t.Base-TypeTinyInt+1)
	}
	if t.Unsigned {
		return 0, math.MaxUint64 >> (64 - bits)
	}
	return math.MinInt64 >> (64 - bits), math.MaxInt64 >> (64 - bits)
}

// Validate reports why no column can have type t.
func (t Type) Validate() error {
	if t.Base == TypeNull || t.Base > TypeList || t.Collation > GBKChineseCI {
		return invalid("unknown type or collation")
	}
	minLength, maxLength, maxScale := 0, math.MaxInt, 0
	switch t.Base {
	case TypeBit:
		maxLength = 64
	case TypeDecimal:
		minLength, maxLength, maxScale = 1, MaxPrecision, min(t.Length, MaxScale)
	case TypeFloat, TypeDouble:
		maxLength, maxScale = 255, min(t.Length, 30)
	case TypeChar, TypeBinary:
		maxLength = 255
	case TypeTime, TypeDateTime, TypeTimestamp:
		maxScale = MaxDigits
	case TypeEnum, TypeSet:
		return t.validateMembers()
	}
	if t.Length < minLength || t.Length > maxLength {
		return invalid("the length of %s must be %d to %d, not %d", t.Base, minLength, maxLength, t.Length).
			Numbered(t.lengthError())
	}
	if t.Scale < 0 || t.Scale > maxScale {
		return invalid("%s can have 0 to %d digits after the point, not %d", t.Base, maxScale, t.Scale).
			Numbered(t.scaleError())
	}
	return nil
}

// MySQL's numbers for a type that cannot be.
const (
	lengthTooBig      = 1074
	memberListedTwice = 1291
	precisionTooBig   = 1426
	scaleTooBig       = 1427
)

func (t Type) lengthError() uint16 {
	if t.Base == TypeDecimal {
		return precisionTooBig
	}
	return lengthTooBig
}

func (t Type) scaleError() uint16 {
	if t.Kind().IsTemporal() {
		return precisionTooBig
	}
	return scaleTooBig
}

func (t Type) validateMembers() error {
	limit := math.MaxUint16
	if t.Base == TypeSet {
		limit = 64
	}
	if len(t.Members) == 0 || len(t.Members) > limit {
		return invalid("%s needs 1 to %d members, not %d", t.Base, limit, len(t.Members))
	}
	seen := make(map[string]bool, len(t.Members))
	for _, member := range t.Members {
		folded := t.Collation.Fold(member)
		switch {
		case seen[folded]:
			return invalid("%s lists %s twice", t.Base, Text(member).Brief()).Numbered(memberListedTwice)
		case !utf8.ValidString(member):
			return invalid("the %s member %s %s", t.Base, Text(member).Brief(), NotUTF8)
		case t.Base == TypeSet && strings.Contains(member, ","):
			return invalid("%s cannot have the member %s", t.Base, Text(member).Brief())
		}
		seen[folded] = true
	}
	return nil
}

// String returns the SQL text of t, without its collation.
func (t Type) String() string {
	if t.Unsigned && t.Kind().IsNumber() && t.Base != TypeBit && t.Base != TypeYear {
		return t.signedName() + " UNSIGNED"
	}
	return t.signedName()
}

func (t Type) signedName() string {
	switch t.Base {
	case TypeList:
		return "JSON"
	case TypeEnum, TypeSet:
		members := make([]string, len(t.Members))
		for i, member := range t.Members {
			members[i] = Text(member).SQL()
		}
		return fmt.Sprintf("%s(%s)", t.Base, strings.Join(members, ","))
	case TypeChar, TypeVarChar, TypeText, TypeBinary, TypeVarBinary, TypeBlob:
		if t.Length == 0 || t.Base == TypeText || t.Base == TypeBlob {
			return t.largeName()
		}
		return fmt.Sprintf("%s(%d)", t.Base, t.Length)
	case TypeDecimal, TypeFloat, TypeDouble:
		if t.Length > 0 {
			return fmt.Sprintf("%s(%d,%d)", t.Base, t.Length, t.Scale)
		}
	case TypeBit, TypeTinyInt:
		if t.Length == 1 || t.Base == TypeBit {
			return fmt.Sprintf("%s(%d)", t.Base, max(t.Length, 1))
		}
	case TypeTime, TypeDateTime, TypeTimestamp:
		if t.Scale > 0 {
			return fmt.Sprintf("%s(%d)", t.Base, t.Scale)
		}
	}
	return t.Base.String()
}

func (t Type) largeName() string {
	name := "TEXT"
	if t.Kind() == KindBytes {
		name = "BLOB"
	}
	switch {
	case t.Length == 0 || t.Length >= 1<<24:
		return "LONG" + name
	case t.Length >= 1<<16:
		return "MEDIUM" + name
	case t.Length >= 1<<8:
		return name
	}
	return "TINY" + name
}

// Zero returns the value that MySQL gives a NOT NULL column with no default.
func (t Type) Zero() Value {
	switch t.Base {
	case TypeEnum:
		if len(t.Members) > 0 {
			return Text(t.Members[0])
		}
	case TypeBinary:
		return Bytes(strings.Repeat("\x00", t.Length))
	case TypeJSON:
		return Text("null")
	case TypeList:
		return Text("[]")
	case TypePoint:
		return Point{}.Value()
	case TypeUUID:
		return Text("00000000-0000-0000-0000-000000000000")
	case TypeFloat, TypeDouble:
		return t.Float(0)
	case TypeDecimal, TypeTime, TypeDateTime, TypeTimestamp:
		return Value{kind: t.Kind(), scale: uint8(t.Scale)}
	}
	return Value{kind: t.Kind()}
}

// Float returns f as a value of a FLOAT or DOUBLE type, with no range check.
func (t Type) Float(f float64) Value {
	v := Float(f)
	if t.Base == TypeFloat {
		v = SingleFloat(f)
	}
	if t.Length > 0 {
		return FixedFloat(v.Float64(), t.Scale)
	}
	return v
}
