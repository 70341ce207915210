package draft

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/value"
)

// cell is a stored value.
type cell struct {
	text string
	// inJSON is set for the member of an object, and quoted if that is a string.
	inJSON, quoted bool
}

func jsonCell(token json.RawMessage) cell {
	c := cell{text: string(token), inJSON: true}
	if token[0] == '"' {
		c.quoted = json.Unmarshal(token, &c.text) == nil
	}
	return c
}

var (
	truth    = regexp.MustCompile(`(?i)^(true|false|0|1)$`)
	amount   = regexp.MustCompile(`^-?(0|[1-9]\d{0,13})(\.\d{1,4})?$`)
	float    = regexp.MustCompile(`^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d\d?)?$`)
	date     = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	dateTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?$`)
)

// typeOf returns a type that holds the cells as they are written, with room for others.
func typeOf(cells []cell) value.Type {
	// The empty text is no value in a column of numbers.
	filled := slices.DeleteFunc(slices.Clone(cells), func(c cell) bool { return c.text == "" })
	all := func(cells []cell, form *regexp.Regexp, quoted bool) bool {
		return len(cells) > 0 && !slices.ContainsFunc(cells, func(c cell) bool { return !form.MatchString(c.text) || c.quoted && !quoted })
	}
	switch {
	case all(filled, integer, false):
		return value.Type{Base: value.TypeBigInt}
	case all(filled, truth, false):
		return value.Type{Base: value.TypeTinyInt, Length: 1}
	case all(filled, amount, false):
		return value.Type{Base: value.TypeDecimal, Length: 18, Scale: scaleOf(filled)}
	case all(filled, float, false):
		return value.Type{Base: value.TypeDouble}
	case all(cells, date, true):
		return value.Type{Base: value.TypeDate}
	case all(cells, dateTime, true):
		return value.Type{Base: value.TypeDateTime}
	case slices.ContainsFunc(cells, func(c cell) bool { return c.inJSON && !c.quoted }):
		return value.Type{Base: value.TypeJSON}
	case slices.ContainsFunc(cells, func(c cell) bool { return !utf8.ValidString(c.text) }):
		return value.Type{Base: value.TypeBlob}
	case slices.ContainsFunc(cells, func(c cell) bool { return len(c.text) > 128 }):
		return value.Type{Base: value.TypeText, Collation: value.GeneralCI}
	}
	return shortText
}

func scaleOf(cells []cell) (scale int) {
	for _, c := range cells {
		_, fraction, _ := strings.Cut(c.text, ".")
		scale = max(scale, len(fraction))
	}
	return scale
}

var shortText = value.Type{Base: value.TypeVarChar, Length: 255, Collation: value.GeneralCI}
