package lower

import (
	"math"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/types"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// JSONType compares as in MariaDB, where JSON is LONGTEXT with utf8mb4_bin.
var JSONType = value.Type{Base: value.TypeJSON, Collation: value.PadBinary}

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

// ColumnType converts the type of a column, and reports whether that settles its collation.
func (l *Lowering) ColumnType(column string, tp *types.FieldType) (t value.Type, ownCollation bool) {
	t = value.Type{Base: bases[tp.GetType()], Unsigned: mysql.HasUnsignedFlag(tp.GetFlag())}
	t.Zerofill = mysql.HasZerofillFlag(tp.GetFlag()) && t.Base != value.TypeYear
	length, scale := max(0, tp.GetFlen()), max(0, tp.GetDecimal())
	switch t.Base {
	case value.TypeNull:
		l.Refuse("the type %s of column %s", strings.ToUpper(types.TypeStr(tp.GetType())), column)
	case value.TypeTinyInt, value.TypeSmallInt, value.TypeMediumInt, value.TypeInt, value.TypeBigInt:
		l.displayWidth(column, &t, length)
	case value.TypeBit, value.TypeFloat, value.TypeDouble, value.TypeDecimal:
		t.Length, t.Scale = length, scale
		if length == 0 && t.Base == value.TypeDecimal {
			t.Length = DefaultPrecision
		}
	case value.TypeTime, value.TypeDateTime, value.TypeTimestamp:
		t.Scale = scale
	case value.TypeJSON:
		t = JSONType
	case value.TypeChar, value.TypeVarChar, value.TypeText, value.TypeEnum, value.TypeSet:
		return stringColumnType(t, tp)
	}
	return t, false
}

func (l *Lowering) displayWidth(column string, t *value.Type, width int) {
	const tooWide = 1439
	switch {
	case width > math.MaxUint8:
		l.Fail(fault.New(fault.ErrInvalid, "the display width of column %s is more than %d", column, math.MaxUint8).Numbered(tooWide))
	case width == 1 && t.Base == value.TypeTinyInt:
		t.Length = 1
	case width != t.DisplayWidth():
		t.Width = uint8(width)
	}
}

func stringColumnType(t value.Type, tp *types.FieldType) (_ value.Type, ownCollation bool) {
	binary := tp.GetCharset() == "binary"
	switch t.Base {
	case value.TypeEnum, value.TypeSet:
		t.Members = slices.Clone(tp.GetElems())
	case value.TypeText:
		t.Length = largeLength(tp, binary)
	default:
		t.Length = max(1, tp.GetFlen())
	}
	switch {
	case binary:
		if t.IsText() {
			t.Base += value.TypeBinary - value.TypeChar
		}
	case mysql.HasBinaryFlag(tp.GetFlag()):
		t.Collation = value.PadBinary
	case tp.GetCharset() != "":
		t.Collation = value.DefaultCollation(tp.GetCharset())
	default:
		return t, false
	}
	return t, true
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
