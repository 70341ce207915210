package mysqlserver

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/frontend"
)

const (
	binaryCollation = 63
	// The decimals of a floating-point number, and of a computed string, that has no fixed scale.
	floatingDecimals = 31
	stringDecimals   = 39
	// unboundedVarChar is the length of a computed string whose bound is not known.
	unboundedVarChar = 16383

	// Flags that go-mysql has no name for.
	multipleKeyFlag = 8
	noDefaultFlag   = 4096
	onUpdateNowFlag = 8192

	blobFlags = mysql.BLOB_FLAG | mysql.BINARY_FLAG
)

// wireTypes has what each type's definition starts from. A length of 0 is the type's own.
var wireTypes = [...]struct {
	code   byte
	length int
	flags  uint16
}{
	value.TypeNull:      {mysql.MYSQL_TYPE_NULL, 0, 0},
	value.TypeTinyInt:   {mysql.MYSQL_TYPE_TINY, 4, 0},
	value.TypeSmallInt:  {mysql.MYSQL_TYPE_SHORT, 6, 0},
	value.TypeMediumInt: {mysql.MYSQL_TYPE_INT24, 9, 0},
	value.TypeInt:       {mysql.MYSQL_TYPE_LONG, 11, 0},
	value.TypeBigInt:    {mysql.MYSQL_TYPE_LONGLONG, 20, 0},
	value.TypeBit:       {mysql.MYSQL_TYPE_BIT, 1, mysql.UNSIGNED_FLAG},
	value.TypeDecimal:   {mysql.MYSQL_TYPE_NEWDECIMAL, 0, 0},
	value.TypeFloat:     {mysql.MYSQL_TYPE_FLOAT, 12, 0},
	value.TypeDouble:    {mysql.MYSQL_TYPE_DOUBLE, 22, 0},
	value.TypeChar:      {mysql.MYSQL_TYPE_STRING, 0, 0},
	value.TypeVarChar:   {mysql.MYSQL_TYPE_VAR_STRING, unboundedVarChar, 0},
	value.TypeText:      {mysql.MYSQL_TYPE_BLOB, math.MaxInt32, mysql.BLOB_FLAG},
	value.TypeBinary:    {mysql.MYSQL_TYPE_STRING, 0, mysql.BINARY_FLAG},
	value.TypeVarBinary: {mysql.MYSQL_TYPE_VAR_STRING, math.MaxUint16, mysql.BINARY_FLAG},
	value.TypeBlob:      {mysql.MYSQL_TYPE_BLOB, math.MaxInt32, blobFlags},
	value.TypeDate:      {mysql.MYSQL_TYPE_DATE, 10, mysql.BINARY_FLAG},
	value.TypeTime:      {mysql.MYSQL_TYPE_TIME, 10, mysql.BINARY_FLAG},
	value.TypeDateTime:  {mysql.MYSQL_TYPE_DATETIME, 19, mysql.BINARY_FLAG},
	value.TypeTimestamp: {mysql.MYSQL_TYPE_TIMESTAMP, 19, mysql.BINARY_FLAG | mysql.UNSIGNED_FLAG},
	value.TypeYear:      {mysql.MYSQL_TYPE_YEAR, 4, mysql.UNSIGNED_FLAG | mysql.ZEROFILL_FLAG},
	value.TypeEnum:      {mysql.MYSQL_TYPE_STRING, 0, mysql.ENUM_FLAG},
	value.TypeSet:       {mysql.MYSQL_TYPE_STRING, 0, mysql.SET_FLAG},
	value.TypeJSON:      {mysql.MYSQL_TYPE_BLOB, math.MaxInt32, blobFlags},
	value.TypePoint:     {mysql.MYSQL_TYPE_GEOMETRY, math.MaxInt32, blobFlags},
	value.TypeGeometry:  {mysql.MYSQL_TYPE_GEOMETRY, math.MaxInt32, blobFlags},
	value.TypeUUID:      {mysql.MYSQL_TYPE_STRING, 36, mysql.BINARY_FLAG | mysql.UNSIGNED_FLAG},
	value.TypeList:      {mysql.MYSQL_TYPE_BLOB, math.MaxInt32, blobFlags},
}

// describe returns the definition that MariaDB sends for a column, by which drivers convert its values.
func describe(c frontend.Column, database string, to *charset.Client) mysql.Field {
	t := c.Type
	f := mysql.Field{
		Name: to.Append(nil, c.Name), Type: wireTypes[t.Base].code, Charset: binaryCollation, Decimal: uint8(t.Scale),
		Flag: wireTypes[t.Base].flags | flagIf(!c.Nullable, mysql.NOT_NULL_FLAG) | flagIf(t.Unsigned, mysql.UNSIGNED_FLAG),
	}
	f.Flag |= flagIf(t.Zerofill, mysql.ZEROFILL_FLAG)
	length := uint64(displayLength(t))
	isText := t.Kind() == value.KindText && t.Base != value.TypePoint
	if isText {
		f.Charset, length = to.ID, length*uint64(to.Width)
		f.Flag |= flagIf(strings.HasSuffix(t.Collation.String(), "_bin"), mysql.BINARY_FLAG)
	}
	f.ColumnLength = uint32(min(length, math.MaxUint32))
	if displayLength(t) == math.MaxInt32 {
		f.ColumnLength = math.MaxUint32
	}
	if t.Kind() == value.KindFloat && t.Length == 0 {
		f.Decimal = floatingDecimals
	}
	switch origin := c.Origin; {
	case origin.Table != nil:
		f.Schema, f.Table = to.Append(nil, database), to.Append(nil, origin.Alias)
		f.OrgTable, f.OrgName = to.Append(nil, origin.Table.Name()), to.Append(nil, origin.Name)
		f.Flag |= columnFlags(origin.Table, origin.Column)
	case origin.Name != "":
		f.Table, f.OrgName = to.Append(nil, origin.Alias), to.Append(nil, origin.Name)
	default:
		describeComputed(&f, t, isText)
	}
	return f
}

// describeComputed adjusts the definition of a value that comes from no table.
func describeComputed(f *mysql.Field, t value.Type, isText bool) {
	f.Flag &^= mysql.ENUM_FLAG | mysql.SET_FLAG | mysql.BLOB_FLAG
	f.Flag |= flagIf(!isText, mysql.BINARY_FLAG)
	if t.Kind().IsString() {
		f.Decimal = stringDecimals
	}
	if f.Type == mysql.MYSQL_TYPE_STRING && t.Base != value.TypeUUID {
		f.Type = mysql.MYSQL_TYPE_VAR_STRING
	}
}

// displayLength returns the most characters that a value of type t prints as.
func displayLength(t value.Type) int {
	usual := wireTypes[t.Base].length
	switch {
	case t.Width > 0:
		return int(t.Width)
	case t.Base == value.TypeDecimal:
		const sign, point = 1, 1
		return t.Length + int(flagIf(!t.Unsigned, sign)+flagIf(t.Scale > 0, point))
	case t.Base == value.TypeEnum:
		longest := 0
		for _, member := range t.Members {
			longest = max(longest, utf8.RuneCountInString(member))
		}
		return longest
	case t.Base == value.TypeSet:
		return utf8.RuneCountInString(strings.Join(t.Members, ","))
	case t.Kind().IsTemporal() && t.Scale > 0:
		return usual + len(".") + t.Scale
	case t.Unsigned && t.Base >= value.TypeTinyInt && t.Base < value.TypeBigInt:
		usual -= len("-")
	}
	return cmp.Or(min(t.Length, math.MaxInt32), usual)
}

// columnFlags says how a stored column is keyed and filled.
func columnFlags(t *schema.Table, position int) uint16 {
	c := &t.Columns[position]
	stamped := c.Type.Base == value.TypeTimestamp && (c.DefaultNow || c.OnUpdateNow)
	flags := flagIf(c.Auto, mysql.AUTO_INCREMENT_FLAG) |
		flagIf(c.NotNull && !c.Auto && c.Default == nil && !c.DefaultNow && c.DefaultExpression == nil, noDefaultFlag) |
		flagIf(stamped, mysql.TIMESTAMP_FLAG) | flagIf(stamped && c.OnUpdateNow, onUpdateNowFlag) |
		flagIf(slices.Contains(t.Def.PrimaryKey, c.Name), mysql.PRI_KEY_FLAG|mysql.PART_KEY_FLAG)
	key := func(columns []string, unique bool) {
		switch at := slices.Index(columns, c.Name); {
		case at == 0 && unique && len(columns) == 1:
			flags |= mysql.PART_KEY_FLAG | mysql.UNIQUE_KEY_FLAG
		case at == 0:
			flags |= mysql.PART_KEY_FLAG | multipleKeyFlag
		case at > 0:
			flags |= mysql.PART_KEY_FLAG
		}
	}
	for _, ix := range t.Def.Indexes {
		key(ix.Columns, ix.Kind.Traits().Unique)
	}
	for _, fk := range t.Def.ForeignKeys {
		if flags&mysql.PART_KEY_FLAG == 0 {
			key(fk.Columns, false)
		}
	}
	return flags
}
