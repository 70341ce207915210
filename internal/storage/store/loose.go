package store

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/script"
)

// Rows that other programs wrote format their values in many ways. This file says
// which of those the scripts can live with.

var (
	plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	plainFloat  = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d+)?$`)
	// fullYear keeps out Unix times and dates such as 01-02-03, which MySQL reads by guessing.
	fullYear     = regexp.MustCompile(`^\s*\d{4}\D`)
	leadingZeros = regexp.MustCompile(`([^.\d])0+(\d)`)
	separator    = regexp.MustCompile(`(\d)[-/T: ]`)
)

// readExactly parses a stored text, and refuses one that the column would change or could not take.
func (t *table) readExactly(column int, text string) (value.Value, error) {
	typ := t.Table.Columns[column].Type
	if keys.ClassOf(typ) == keys.ClassDate && !fullYear.MatchString(text) {
		advice := "declare the column as text"
		if plainNumber.MatchString(text) {
			advice = "declare a Unix time as BIGINT"
		}
		return value.Value{}, fault.New(fault.ErrDamaged, "%s is not a %s; %s", value.Text(text).Brief(), typ, advice)
	}
	v, err := t.parse(column, text)
	if err != nil && keys.ClassOf(typ) == keys.ClassDate {
		if at, failure := time.Parse(time.RFC3339Nano, text); failure == nil {
			text = at.UTC().Format("2006-01-02 15:04:05.999999999")
			v, err = t.parse(column, text)
		}
	}
	if err == nil {
		v, err = convert(t.Table, column, v)
	}
	if err == nil && rounded(typ, v, text) {
		err = fault.New(fault.ErrDamaged, "%s is more exact than %s", value.Text(text).Brief(), typ)
	}
	return v, err
}

// rounded reports whether v has lost some of what text says.
func rounded(t value.Type, v value.Value, text string) bool {
	var full value.Value
	switch keys.ClassOf(t) {
	case keys.ClassDecimal:
		full, _ = value.ParseDecimal(text)
	case keys.ClassDate:
		full, _ = value.Text(text).ToDateTime()
	case keys.ClassTime:
		full, _ = value.Text(text).ToTime()
	case keys.ClassFloat:
		stored, _ := strconv.ParseFloat(text, 64)
		kept, _ := strconv.ParseFloat(t.Format(v), 64)
		return stored != kept
	default:
		return false
	}
	return value.Compare(full, v, value.Binary) != 0
}

// tolerates reports whether the scripts treat text as they would its proper
// format: in conditions, in sums, and in keys and members if it goes there.
func (t *table) tolerates(column int, text, proper string) bool {
	def := t.Table
	typ := def.Columns[column].Type
	bareDate := len(text) == len(time.DateOnly) && strings.HasPrefix(proper, text)
	encodes := func(ix *schema.Index) bool {
		return slices.Contains(ix.Columns, column) && (ix.Traits().Order != schema.ByScore || !bareDate)
	}
	switch kind := typ.Kind(); {
	case text == proper || typ.Base == value.TypeList:
		return true
	case kind == value.KindFloat:
		return plainFloat.MatchString(text)
	case kind.IsNumber() && !plainNumber.MatchString(text), !kind.IsNumber() && !kind.IsTemporal():
		return false
	case slices.Contains(def.Key, column) || slices.ContainsFunc(def.Indexes, encodes):
		return keys.TrimFraction(text) == keys.TrimFraction(proper)
	default:
		return figures(text) == figures(proper)
	}
}

// figures drops the padding of a number, a date or a time. The twin of figures in arguments.lua.
func figures(text string) string {
	text = separator.ReplaceAllString(leadingZeros.ReplaceAllString(" "+keys.TrimFraction(text), "$1$2"), "$1 ")
	for strings.HasSuffix(text, " 0") {
		text = text[:len(text)-2]
	}
	return text
}

// equalSign returns the sign of a condition on a column; see meets in arguments.lua.
func equalSign(t value.Type) byte {
	switch kind := t.Kind(); {
	case kind == value.KindFloat:
		return script.SignFloat
	case kind.IsNumber() || kind.IsTemporal():
		return script.SignDigits
	default:
		return script.SignValue
	}
}
