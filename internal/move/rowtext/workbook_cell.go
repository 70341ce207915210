package rowtext

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/value"
)

const (
	// SpreadsheetDigits is how many digits of a number a spreadsheet keeps.
	SpreadsheetDigits = 15
	// LongNumberFormat is the number format of a number with more digits, which
	// is written as text. An import knows it by that.
	LongNumberFormat = "@_)"
	// textFormat keeps a text from becoming a number or a formula even when it is edited.
	textFormat = "@"

	dayMicros = 24 * 60 * 60 * 1_000_000
)

// sheetValue returns a float64 or a string for a cell, with its number format.
// What a spreadsheet would round is text.
func (c cells) sheetValue(column int, v value.Value) (content any, format string) {
	text := c.text(column, v)
	switch kind := v.Kind(); {
	case kind == value.KindBytes:
		return hexadecimal(text), textFormat
	case kind == value.KindFloat:
		return c.sheetFloat(text)
	case kind.IsNumber():
		whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "-0"), ".")
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || len(whole)+len(strings.TrimRight(fraction, "0")) > SpreadsheetDigits {
			return text, LongNumberFormat
		}
		return n, "0" + places(min(len(fraction), 30))
	case kind.IsTemporal():
		if days, format := sheetMoment(v); format != "" {
			return days, format
		}
	}
	return text, textFormat
}

func (c cells) sheetFloat(text string) (content any, format string) {
	n, _ := strconv.ParseFloat(text, 64) // It is a number's own text.
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(n, 'e', SpreadsheetDigits-1, 64), 64)
	switch {
	case err != nil, rounded != n && c.options.Stored:
		return text, LongNumberFormat
	case math.Abs(n) >= 1e15:
		return rounded, "0.00E+00"
	}
	return rounded, ""
}

// sheetMoment returns no format for what a spreadsheet cannot hold: microseconds,
// a negative time, or a date before March 1900.
func sheetMoment(v value.Value) (days float64, format string) {
	fraction := places(min(v.Scale(), 3))
	if v.Kind() == value.KindTime {
		if v.Micros() < 0 || v.Micros()%1000 != 0 {
			return 0, ""
		}
		return float64(v.Micros()) / dayMicros, "[h]:mm:ss" + fraction
	}
	t, ok := v.Time()
	micros := t.UnixMicro() - time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC).UnixMicro()
	if !ok || micros < 61*dayMicros || micros%1000 != 0 {
		return 0, ""
	}
	if v.Kind() == value.KindDate {
		return float64(micros / dayMicros), "yyyy-mm-dd"
	}
	// Of a day's fifteen digits, the years from 2173 on leave too few for milliseconds.
	if micros >= 100_000*dayMicros && micros%dayMicros != 0 {
		return 0, ""
	}
	return float64(micros) / dayMicros, "yyyy-mm-dd hh:mm:ss" + fraction
}

func places(count int) string {
	if count == 0 {
		return ""
	}
	return "." + strings.Repeat("0", count)
}
