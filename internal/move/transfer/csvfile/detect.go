package csvfile

import (
	"bufio"
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// detectSeparator picks the separator that splits most of the sample's rows
// into the same number of fields. Commas also occur in numbers and in text, so
// they lose a tie.
func detectSeparator(sample []byte, opts Options) byte {
	likely := cmp.Or(opts.Likely, ',')
	best, bestRows, bestWidth := likely, 0, 0
	for _, separator := range []byte{'\t', ';', ',', '|'} {
		rows, width := agreement(sample, separator, opts)
		// A separator that only some of the columns' text holds gives few fields.
		if rows > bestRows || rows == bestRows && width > bestWidth && best != likely {
			best, bestRows, bestWidth = separator, rows, width
		}
	}
	return best
}

// agreement returns the most common number of fields above one, and the number
// of rows that have it. It returns zeros if the file reads better as one column.
func agreement(sample []byte, separator byte, opts Options) (rows, width int) {
	s := scanner{in: bufio.NewReader(bytes.NewReader(sample)), separator: separator, plain: opts.NoQuotes}
	counts := map[int]int{}
	var record Record
	seen, first, named := 0, 0, false
	for seen < 200 && s.next(&record) == nil {
		if record.empty() || record.Problem != "" {
			continue
		}
		fields := len(record.Fields)
		if seen++; seen == 1 {
			first = fields
		}
		if fields < 2 {
			continue
		}
		if len(counts) == 0 {
			named = opts.NoHeader || values(&record, opts.IsValue) == 0
		}
		if counts[fields]++; counts[fields] > rows {
			rows, width = counts[fields], fields
		}
	}
	if first == 1 && (!named || rows*2 < seen && rows < 3) {
		return 0, 0
	}
	return rows, width
}

// findHeader returns the position of the header among the first records. A
// record is passed over only if a fuller one with nothing but names follows.
func findHeader(records []Record, isValue func(string) bool) int {
	for at := range records {
		if !isTitle(records, at, isValue) {
			if at > 0 && values(&records[at], isValue)*2 >= records[at].filled() {
				return 0
			}
			return at
		}
	}
	return 0
}

func isTitle(records []Record, at int, isValue func(string) bool) bool {
	record := &records[at]
	if record.empty() {
		return true
	}
	filled := record.filled()
	below := records[at+1:]
	next := slices.IndexFunc(below, func(r Record) bool { return r.filled() > filled })
	if next < 0 {
		// "Exported,2025-01-31" above an empty row and a table of two columns.
		gap := slices.IndexFunc(below, func(r Record) bool { return r.empty() })
		return gap >= 0 && gap+1 < len(below) && isCaption(record, isValue) &&
			below[gap+1].filled() >= filled && values(&below[gap+1], isValue) == 0
	}
	fuller := &below[next]
	if values(fuller, isValue)*2 >= fuller.filled() {
		return false
	}
	names := values(fuller, isValue) == 0
	// A header with a single gap is still a header, unless the data starts a row further down.
	overNames := next == 0 && len(below) > 1 && values(&below[1], isValue) > 0 && len(below[1].Fields) == len(fuller.Fields) && record.indent() <= fuller.indent()
	return filled == 1 && (len(record.Fields) == 1 || record.indent() <= fuller.indent()) ||
		isCaption(record, isValue) || names && (filled+2 <= fuller.filled() || overNames)
}

// isCaption reports whether a record is a comment, or a label with its value.
func isCaption(record *Record, isValue func(string) bool) bool {
	label := strings.TrimSpace(record.Fields[max(record.indent(), 0)].Text)
	return strings.HasPrefix(label, "# ") || record.filled() <= 2 && (strings.HasSuffix(label, ":") || values(record, isValue) == 1 && !isValue(label))
}

// values counts the fields that are numbers or dates.
func values(record *Record, isValue func(string) bool) int {
	count := 0
	for _, field := range record.Fields {
		if isValue(strings.TrimSpace(field.Text)) {
			count++
		}
	}
	return count
}

// looksLikeData reports whether a would-be header has values, and exactly where
// the next row has them.
func looksLikeData(header *Record, below []Record, isValue func(string) bool) bool {
	if values(header, isValue) == 0 {
		return false
	}
	if len(below) == 0 || len(below[0].Fields) != len(header.Fields) {
		return values(header, isValue) == header.filled()
	}
	for i, field := range below[0].Fields {
		name, text := strings.TrimSpace(header.Fields[i].Text), strings.TrimSpace(field.Text)
		if name != "" && text != "" && isValue(name) != isValue(text) {
			return false
		}
	}
	return true
}

// rivalHeader returns the first record if it was passed over as a title and yet
// may be the header: no rows are left, or most fill just the fields that it fills.
// That is how a table looks when one row has remarks to its right.
func rivalHeader(records []Record, at int) *Record {
	first := &records[0]
	if at == 0 || first.filled() >= records[at].filled() {
		return nil
	}
	rows, alike := 0, 0
	for _, record := range records[at+1:] {
		if record.empty() {
			continue
		}
		rows++
		if slices.EqualFunc(first.Fields, record.Fields, func(a, b Field) bool { return (a.Text == "") == (b.Text == "") }) {
			alike++
		}
	}
	if rows == 0 && at > 1 && !records[at-1].empty() || first.filled() > 1 && (rows == 0 || alike*2 > rows) {
		return first
	}
	return nil
}
