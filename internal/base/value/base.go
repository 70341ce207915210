package value

import (
	"slices"
	"strings"
)

// Base is a column type without its parameters. The zero Base is no column
// type; it is the type of a bare NULL.
type Base uint8

// The base types.
const (
	TypeNull Base = iota
	TypeTinyInt
	TypeSmallInt
	TypeMediumInt
	TypeInt
	TypeBigInt
	// TypeBit is an unsigned integer of Length bits, stored as decimal text.
	TypeBit
	TypeDecimal
	TypeFloat
	TypeDouble
	TypeChar
	TypeVarChar
	TypeText
	TypeBinary
	TypeVarBinary
	TypeBlob
	TypeDate
	TypeTime
	TypeDateTime
	TypeTimestamp
	// TypeYear is a KindInt: 0, or 1901 to 2155.
	TypeYear
	TypeEnum
	TypeSet
	TypeJSON
	// TypePoint is text: POINT(x y), after SRID=n; unless the SRID is 0.
	TypePoint
	// TypeGeometry is any geometry as MySQL's bytes: the SRID, then WKB.
	TypeGeometry
	// TypeUUID is text in lower case, with hyphens.
	TypeUUID
	// TypeList is a set of tags, as a compact JSON array of strings.
	TypeList
)

// baseNames are stored in catalogs, and must never change.
var baseNames = []string{
	TypeNull: "null", TypeTinyInt: "tinyint", TypeSmallInt: "smallint", TypeMediumInt: "mediumint",
	TypeInt: "int", TypeBigInt: "bigint", TypeBit: "bit", TypeDecimal: "decimal", TypeFloat: "float",
	TypeDouble: "double", TypeChar: "char", TypeVarChar: "varchar", TypeText: "text", TypeBinary: "binary",
	TypeVarBinary: "varbinary", TypeBlob: "blob", TypeDate: "date", TypeTime: "time",
	TypeDateTime: "datetime", TypeTimestamp: "timestamp", TypeYear: "year", TypeEnum: "enum", TypeSet: "set",
	TypeJSON: "json", TypePoint: "point", TypeGeometry: "geometry", TypeUUID: "uuid", TypeList: "list",
}

// String returns the name of b in upper case.
func (b Base) String() string {
	if b > TypeList {
		return "UNKNOWN"
	}
	return strings.ToUpper(baseNames[b])
}

// MarshalText returns the name that the catalog stores.
func (b Base) MarshalText() ([]byte, error) {
	if b > TypeList {
		return nil, invalid("unknown type %d", uint8(b))
	}
	return []byte(baseNames[b]), nil
}

// UnmarshalText is the inverse of MarshalText.
func (b *Base) UnmarshalText(text []byte) error {
	i := slices.Index(baseNames, string(text))
	if i < 0 {
		return invalid("unknown type %q", text)
	}
	*b = Base(i)
	return nil
}
