package sqldriver

import (
	"database/sql"
	"database/sql/driver"
	"io"
	"math"
	"reflect"
	"time"

	"github.com/relkey/relkey/internal/base/value"
)

type rows struct {
	result outcome
	zone   value.Zone
}

var (
	_ driver.RowsColumnTypeDatabaseTypeName = rows{}
	_ driver.RowsColumnTypeLength           = rows{}
	_ driver.RowsColumnTypeNullable         = rows{}
	_ driver.RowsColumnTypePrecisionScale   = rows{}
	_ driver.RowsColumnTypeScanType         = rows{}
)

func (r rows) Columns() []string {
	names := make([]string, len(r.result.Columns))
	for i, c := range r.result.Columns {
		names[i] = c.Name
	}
	return names
}

func (r rows) Close() error {
	r.result.end(nil)
	return nil
}

func (r rows) Next(dest []driver.Value) error {
	row, err := r.result.Borrow()
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection, not the end.
		r.result.call.End(err)
	}
	for i, v := range row {
		dest[i] = goValue(&r.result.Columns[i].Type, v, r.zone)
	}
	return err
}

// ColumnTypeDatabaseTypeName names types as the MySQL driver does.
func (r rows) ColumnTypeDatabaseTypeName(i int) string {
	switch t := r.result.Columns[i].Type; {
	case t.Base == value.TypeList:
		return value.TypeJSON.String()
	case t.Unsigned && t.IsInteger() && t.Base != value.TypeBit:
		return "UNSIGNED " + t.Base.String()
	default:
		return t.Base.String()
	}
}

func (r rows) ColumnTypeNullable(i int) (nullable, ok bool) {
	return r.result.Columns[i].Nullable, true
}

func (r rows) ColumnTypeLength(i int) (length int64, ok bool) {
	switch t := r.result.Columns[i].Type; {
	case !t.IsText() && t.Kind() != value.KindBytes:
		return 0, false
	case t.Length == 0:
		return math.MaxInt64, true
	default:
		return int64(t.Length), true
	}
}

func (r rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	switch t := r.result.Columns[i].Type; t.Kind() {
	case value.KindDecimal:
		return int64(t.Length), int64(t.Scale), true
	case value.KindTime, value.KindDateTime:
		return int64(t.Scale), int64(t.Scale), true
	default:
		return 0, 0, false
	}
}

func (r rows) ColumnTypeScanType(i int) reflect.Type {
	switch c := r.result.Columns[i]; c.Type.Kind() {
	case value.KindNull:
		return reflect.TypeFor[any]()
	case value.KindInt:
		return scanType[int64, sql.NullInt64](c.Nullable)
	case value.KindUint:
		return scanType[uint64, sql.Null[uint64]](c.Nullable)
	case value.KindFloat:
		return scanType[float64, sql.NullFloat64](c.Nullable)
	case value.KindBytes:
		return reflect.TypeFor[[]byte]()
	case value.KindDate, value.KindDateTime:
		return scanType[time.Time, sql.NullTime](c.Nullable)
	default:
		return scanType[string, sql.NullString](c.Nullable)
	}
}

func scanType[Plain, Nullable any](nullable bool) reflect.Type {
	if nullable {
		return reflect.TypeFor[Nullable]()
	}
	return reflect.TypeFor[Plain]()
}
