package sqlite

import (
	"encoding/hex"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// column finds a type for values that SQLite does not hold to the declared one.
type column struct {
	// candidates hold every value so far, best first. The last holds anything.
	candidates []value.Type
	// declared says that the first candidate is the declared type, and misfit is
	// the value that ruled that out.
	declared bool
	misfit   string
}

var (
	bigInt = value.Type{Base: value.TypeBigInt}
	double = value.Type{Base: value.TypeDouble}
	text   = value.Type{Base: value.TypeText}
	blob   = value.Type{Base: value.TypeBlob}

	sizes = regexp.MustCompile(`\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)`)
)

func newColumn(declared string) column {
	name := strings.ToUpper(declared)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	var sized value.Type
	if size := sizes.FindStringSubmatch(name); size != nil {
		sized.Length, _ = strconv.Atoi(size[1])
		sized.Scale, _ = strconv.Atoi(size[2])
	}
	var first []value.Type
	switch {
	case has("BOOL"):
		first = []value.Type{{Base: value.TypeTinyInt, Length: 1}}
	case has("INT"):
		first = []value.Type{bigInt}
	case has("CHAR") && sized.Length > 0:
		first = []value.Type{{Base: value.TypeVarChar, Length: sized.Length}, text}
	case has("CHAR", "CLOB", "TEXT", "UUID"):
		first = []value.Type{text}
	case has("BLOB"):
		first = []value.Type{blob}
	case has("REAL", "FLOAT", "DOUBLE"):
		first = []value.Type{double}
	case has("DATETIME", "TIMESTAMP"):
		first = []value.Type{{Base: value.TypeDateTime}, {Base: value.TypeDateTime, Scale: value.MaxDigits}}
	case has("DATE"):
		first = []value.Type{{Base: value.TypeDate}}
	case has("JSON"):
		first = []value.Type{{Base: value.TypeJSON}}
	case has("DEC", "NUMERIC"):
		if sized.Base = value.TypeDecimal; sized.Validate() == nil {
			first = []value.Type{sized}
		}
	}
	return column{candidates: append(first, bigInt, double, text, blob), declared: first != nil}
}

// observe returns the cell for a value from the driver, and rules out the types that cannot hold it.
func (c *column) observe(field any) stage.Cell {
	var cell stage.Cell
	switch field := field.(type) {
	case int64:
		cell = stage.Cell{Kind: stage.Number, Text: strconv.FormatInt(field, 10)}
	case float64:
		if cell = (stage.Cell{Kind: stage.Number, Text: strconv.FormatFloat(field, 'g', -1, 64)}); math.IsInf(field, 0) {
			cell.Kind = stage.Text
		}
	case string:
		cell = stage.Cell{Kind: stage.Text, Text: field}
	case []byte:
		cell = stage.Cell{Kind: stage.Binary, Text: string(field)}
	default:
		return stage.Cell{Kind: stage.Null}
	}
	best := c.candidates[0].Base
	c.candidates = slices.DeleteFunc(c.candidates, func(typ value.Type) bool { return !holds(typ, cell) })
	if c.declared && c.candidates[0].Base != best {
		c.declared, c.misfit = false, value.Text(cell.Text).Brief()
	}
	return cell
}

var plainMoment = regexp.MustCompile(`^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$`)

func holds(typ value.Type, cell stage.Cell) bool {
	switch kind := typ.Kind(); {
	case typ.Base == value.TypeBlob:
		return true
	case cell.Kind == stage.Binary, kind.IsNumber() && cell.Kind != stage.Number:
		return false
	case typ.IsText():
		return utf8.ValidString(cell.Text) && (typ.Length == 0 || utf8.RuneCountInString(cell.Text) <= typ.Length)
	case typ.Base == value.TypeDouble:
		// A double holds what was one, and integers of up to fifteen digits.
		return len(cell.Text) <= 15 || strings.ContainsAny(cell.Text, ".e")
	case kind.IsInteger():
		n, err := strconv.ParseInt(cell.Text, 10, 64)
		return err == nil && (typ.Length == 0 || n == 0 || n == 1)
	case kind.IsTemporal() && !plainMoment.MatchString(cell.Text):
		return false
	}
	_, err := decode(0, cell, &schema.Column{Type: typ})
	return err == nil
}

func decode(_ int, cell stage.Cell, column *schema.Column) (value.Value, error) {
	v := value.Text(cell.Text)
	switch kind := column.Type.Kind(); {
	case kind == value.KindBytes:
		v = value.Bytes(cell.Text)
	case kind == value.KindDecimal:
		if exact, err := value.ParseDecimal(cell.Text); err == nil {
			v = exact
		}
	case kind.IsNumber():
		if parsed, err := column.Type.Parse(cell.Text); err == nil {
			v = parsed
		}
	}
	return stage.Lossless(column.Type, v)
}

var (
	nowDefault    = regexp.MustCompile(`(?i)^(CURRENT_TIMESTAMP|CURRENT_DATE|date(time)?\(\s*'now'\s*\))$`)
	dateDefault   = regexp.MustCompile(`(?i)^(CURRENT_DATE|date\()`)
	stringDefault = regexp.MustCompile(`^([xX]?)'((?:[^']|'')*)'$`)
)

// setDefault reports whether the column can have the default that SQLite gives as this SQL.
func setDefault(c *schema.Column, sql string) bool {
	cell := stage.Cell{Kind: stage.Number, Text: sql}
	switch quoted := stringDefault.FindStringSubmatch(sql); {
	case sql == "" || strings.EqualFold(sql, "NULL"):
		return true
	case nowDefault.MatchString(sql):
		dateOnly := dateDefault.MatchString(sql)
		c.DefaultNow = c.Type.Base == value.TypeDate || c.Type.Base == value.TypeDateTime && !dateOnly
		return c.DefaultNow
	case strings.EqualFold(sql, "TRUE"):
		cell.Text = "1"
	case strings.EqualFold(sql, "FALSE"):
		cell.Text = "0"
	case quoted != nil && quoted[1] != "":
		raw, _ := hex.DecodeString(quoted[2])
		cell.Text = string(raw)
	case quoted != nil:
		cell.Text = strings.ReplaceAll(quoted[2], "''", "'")
	case !value.Text(sql).IsNumeric():
		return false
	}
	v, err := decode(0, cell, c)
	if err == nil {
		c.Default = new(c.Type.Format(v))
	}
	return err == nil
}
