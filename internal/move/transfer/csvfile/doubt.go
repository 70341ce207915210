package csvfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

// note records a remark about the first line of its kind.
func (r *Reader) note(format string, line int) {
	if !r.noted[format] {
		r.noted[format], r.Notes = true, append(r.Notes, fmt.Sprintf(format, line))
	}
}

// checkQuotes looks for a quote that is an ordinary character, such as an inch
// mark, and would join the rows up to the next one. Writers of tabs and pipes often
// do not quote at all; with other separators the standard reading is far more likely.
func (r *Reader) checkQuotes(record *Record) error {
	if r.opts.TrustQuotes || record.Lines < 2 {
		return nil
	}
	width, separator := len(r.Header.Fields), string(rune(r.Separator))
	lines := strings.FieldsFunc(record.Raw, func(c rune) bool { return c == '\n' || c == '\r' })
	partial := func(line string) bool { return strings.Count(line, separator)+1 < width }
	switch unquoting := r.Separator == '\t' || r.Separator == '|'; {
	case len(lines) < 2 || partial(lines[0]) || partial(lines[len(lines)-1]):
	case unquoting && width > 1:
		return fault.New(fault.ErrInvalid, "line %d: a quote joins %d lines that each look like a row; give --no-quotes if they are rows, or --trust-quotes if they are one",
			record.Line, record.Lines)
	case unquoting || width > 1 && !slices.ContainsFunc(lines, partial):
		r.note("a quote on line %d joins lines that each look like a row (--no-quotes reads them so)", record.Line)
	}
	return nil
}

// headerName is a field as it is compared with the header's. A file that was
// joined to another keeps its byte-order mark, which hides the first quote.
func headerName(field Field) Field {
	if text, marked := strings.CutPrefix(field.Text, "\uFEFF"); marked {
		field = Field{Text: strings.Trim(text, `"`), Quoted: strings.HasPrefix(text, `"`)}
	}
	return Field{Text: strings.TrimSpace(field.Text), Quoted: field.Quoted}
}

func sameName(a, b Field) bool {
	a, b = headerName(a), headerName(b)
	return a.Quoted == b.Quoted && strings.EqualFold(a.Text, b.Text)
}

// repeats reports whether a record is the header or a title again, as in files that
// were joined and in reports that have pages.
func (r *Reader) repeats(record *Record) (bool, error) {
	names := r.Header.Fields
	if r.opts.Verbatim || r.opts.NoHeader {
		return false, nil
	}
	if len(names) > 1 && slices.Contains(r.titles, strings.TrimPrefix(record.Raw, "\uFEFF")) {
		r.note("titles that are repeated, first on line %d, are left out (--verbatim keeps them)", record.Line)
		return true, nil
	}
	// One field rules out nearly every row.
	if first := headerName(record.Fields[0]); len(record.Fields) != len(names) || first.Text != "" && first.Text[0] <= '9' && !sameName(first, names[0]) {
		return false, nil
	}
	switch same := slices.EqualFunc(record.Fields, names, sameName); {
	case same && len(names) == 1:
		r.note("line %d is the same as the header, and is imported as data", record.Line)
	case same:
		r.note("the header is repeated, first on line %d, and is left out there (--verbatim keeps it)", record.Line)
		return true, nil
	case covers(names, record.Fields) && covers(record.Fields, names):
		return false, fault.New(fault.ErrInvalid, "line %d is the header in another order; import the parts as separate files, or give --verbatim if it is data", record.Line)
	}
	return false, nil
}

func covers(all, some []Field) bool {
	return !slices.ContainsFunc(some, func(field Field) bool {
		return !slices.ContainsFunc(all, func(other Field) bool { return sameName(field, other) })
	})
}

var (
	bracketed = regexp.MustCompile(`^(\(.+\)|\[.+\])$`)
	unit      = regexp.MustCompile(`^(\p{Sc}|%|°[CF]?|℃|[kcmµ]?[mgl][²³]?|[mµ]?s|min|h|km/h|m/s|lbs?|kWh?|USD|EUR|GBP|CNY|JPY|万?元|円)$`)
	dashes    = regexp.MustCompile(`^:?-+:?$`)
	noValue   = regexp.MustCompile(`(?i)^(|\\N|null|none|nan|#?n/?a|\?|\.)$`)
)

// checkUnits looks for a second header row, with units or descriptions: it has no
// value, and has text in a column whose other rows are values. It is left out only
// if all its text is dashes, common units or in brackets, since "unknown" in a first row looks the same.
func (r *Reader) checkUnits() {
	at := slices.IndexFunc(r.ahead, func(record Record) bool { return !record.empty() })
	if at < 0 || r.opts.Verbatim || r.opts.SkipFirst > 0 || values(&r.ahead[at], r.opts.IsValue) > 0 {
		return
	}
	first, brackets := &r.ahead[at], true
	var over []string
	for i, field := range first.Fields {
		if text := strings.TrimSpace(field.Text); !noValue.MatchString(text) {
			if holdsValues(r.ahead[at+1:], i, r.opts.IsValue) {
				over = append(over, text)
			}
			brackets = brackets && (bracketed.MatchString(text) || unit.MatchString(text) || dashes.MatchString(text))
		}
	}
	// A lone dash also stands for no value in a row that has others.
	rowLike := !brackets && !slices.ContainsFunc(over, func(text string) bool { return !dashes.MatchString(text) })
	if len(over) == 0 || rowLike {
		return
	}
	if brackets {
		r.note("line %d holds units or dashes, and is left out (--verbatim keeps it)", first.Line)
		r.opts.SkipFirst = 1
	} else {
		r.note("line %d looks like a second header row, such as one of units, and is imported as data (--skip-first-rows 1 leaves it out)", first.Line)
	}
}

// holdsValues reports whether most of what the records have in a column is numbers or dates.
func holdsValues(records []Record, column int, isValue func(string) bool) bool {
	lead := 0
	for _, record := range records {
		if column >= len(record.Fields) {
			continue
		}
		if text := strings.TrimSpace(record.Fields[column].Text); isValue(text) {
			lead++
		} else if !noValue.MatchString(text) {
			lead--
		}
	}
	return lead > 0
}
