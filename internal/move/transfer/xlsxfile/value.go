package xlsxfile

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/move/transfer/csvfile"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

const notCalculated = "the formula has no saved result; open the workbook in a spreadsheet, recalculate it and save it"

func (c cell) isNumber() bool { return c.kind == "" || c.kind == "n" }

// field returns a cell's value, or what is wrong with it.
func (s *Sheet) field(c cell) (field csvfile.Field, problem string, err error) {
	switch {
	// Libraries that cannot calculate save no result, or 0.
	case c.formula && (!c.valued || s.book.uncalculated && c.value == "0"):
		return field, notCalculated, nil
	case c.isNumber():
		field, problem = s.number(c)
		return field, problem, nil
	case c.kind == "b":
		return csvfile.Field{Text: strings.ToUpper(strconv.FormatBool(c.value == "1" || c.value == "true")), Kind: stage.Text}, "", nil
	case c.kind == "d":
		return isoDate(c.value, s.book.format(c.style)), "", nil
	case c.kind == "s":
		c.value, err = s.book.strings.get(strings.TrimSpace(c.value))
	}
	return s.text(c), "", err
}

// text also takes errors such as #N/A, as they are shown.
func (s *Sheet) text(c cell) csvfile.Field {
	field := csvfile.Field{Text: unescape(c.value), Kind: stage.Quoted}
	switch {
	case c.value == "" && c.formula:
		field.Kind = stage.Blank
	case c.value == `\N`:
		field.Kind = stage.Null
	case c.value == "NULL":
		field.Kind = stage.Text
	case s.book.format(c.style).longNumber && decimal.MatchString(c.value):
		field.Kind = stage.Number
	default:
		// An escape is to a workbook what quotes are to CSV: it keeps a row from passing for the header.
		field.Quoted = c.value == "" || strings.HasPrefix(c.value, "_x") && field.Text != c.value
	}
	return field
}

func isoDate(text string, f format) csvfile.Field {
	day, clock, _ := strings.Cut(strings.TrimSuffix(text, "Z"), "T")
	switch {
	case strings.Contains(day, ":"): // It is a time alone.
		text = day
	case day == "" || f.clock && !f.date && day < "1900":
		text = clock
	case !f.clock && strings.Trim(clock, "0:.") == "":
		text = day
	}
	return csvfile.Field{Text: text, Kind: stage.Text}
}

var (
	decimal = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d+)?$`)
	whole   = regexp.MustCompile(`^-?[1-9]\d*$`)
)

// beyondSpreadsheets reports whether text is a whole number that no spreadsheet has written.
func beyondSpreadsheets(text string) bool {
	return len(text) > rowtext.SpreadsheetDigits && whole.MatchString(text) && len(strings.Trim(text, "-0")) > rowtext.SpreadsheetDigits
}

func (s *Sheet) number(c cell) (field csvfile.Field, problem string) {
	text := strings.TrimSpace(c.value)
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return csvfile.Field{Text: text, Kind: stage.Quoted}, ""
	}
	f := s.book.format(c.style)
	switch long := math.Abs(n) >= 1e15; {
	case f.date || f.clock:
		text, ok := s.book.moment(n, f)
		if !ok {
			return csvfile.Field{Text: c.value}, fmt.Sprintf("the cell is formatted as a date, and %s is none", c.value)
		}
		return csvfile.Field{Text: text, Kind: stage.Text}, ""
	case long && s.exact && whole.MatchString(text):
	case long && !f.scientific && len(strings.TrimRight(strconv.FormatFloat(n, 'f', 0, 64), "0")) > 6:
		// It may be an id that has lost its last digits, and this form says so, as it does in CSV.
		return csvfile.Field{Text: strconv.FormatFloat(fifteenDigits(n), 'E', -1, 64), Kind: stage.Text}, ""
	case long, n != 0 && math.Abs(n) < 1e-15:
		text = strconv.FormatFloat(n, 'e', -1, 64)
	case c.formula || !f.general:
		text = strconv.FormatFloat(fifteenDigits(n), 'f', -1, 64)
	default:
		text = strconv.FormatFloat(n, 'f', -1, 64)
	}
	if len(text) <= f.width && !strings.ContainsAny(text, "-.e") {
		return csvfile.Field{Text: strings.Repeat("0", f.width-len(text)) + text, Kind: stage.Quoted}, ""
	}
	return csvfile.Field{Text: text, Kind: stage.Number}, ""
}

// fifteenDigits drops what a spreadsheet never shows, such as the end of 0.30000000000000004.
func fifteenDigits(n float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'e', rowtext.SpreadsheetDigits-1, 64), 64)
	return rounded
}

const (
	dayMillis = 24 * 60 * 60 * 1000
	// longestTime is the range of TIME, in days.
	longestTime = 839.0 / 24
	// lastDay is beyond the year 9999 in both epochs.
	lastDay = 2958466
)

// moment writes a count of days as a date or a time, to the millisecond as spreadsheets keep them.
func (w *Workbook) moment(days float64, f format) (string, bool) {
	millis := int64(math.Round(days * dayMillis))
	if !f.date && math.Abs(days) < longestTime {
		return clock(millis), true
	}
	day, rest := int(millis/dayMillis), millis%dayMillis
	if rest < 0 {
		day, rest = day-1, rest+dayMillis
	}
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case math.Abs(days) >= lastDay:
		return "", false
	case w.date1904:
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	// Excel counts from 0 January 1900, and through a 29 February that never was.
	case day == 0, day == 60:
		return "", false
	case day > 0 && day < 60:
		day++
	}
	date := epoch.AddDate(0, 0, day)
	text := date.Format(time.DateOnly)
	if f.clock || rest != 0 {
		text += " " + clock(rest)
	}
	return text, date.Year() >= 1 && date.Year() <= 9999
}

func clock(millis int64) string {
	if millis < 0 {
		return "-" + clock(-millis)
	}
	text := fmt.Sprintf("%02d:%02d:%02d", millis/3_600_000, millis/60_000%60, millis/1000%60)
	if millis%1000 != 0 {
		text += fmt.Sprintf(".%03d", millis%1000)
	}
	return text
}
