package rowtext

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/relkey/relkey/internal/base/value"
)

const (
	// pageBytes is how much text is held to find the columns' widths. A longer
	// result goes out in pages, and a column can widen from one to the next.
	pageBytes = 4 << 20
	// cellBytes is what a held cell costs besides its text.
	cellBytes = 32
	// widestColumn keeps one huge value from padding every other row.
	widestColumn = 200
	// longText is taken to fill the widest column, since measuring is slow.
	longText = 64 * widestColumn
)

type cell struct {
	text   string
	width  int
	number bool
}

func newCell(text string, number bool) cell {
	text = Harmless(text)
	if len(text) > longText {
		return cell{text, widestColumn, number}
	}
	return cell{text, runewidth.StringWidth(text), number}
}

type table struct {
	cells
	heading []cell
	widths  []int
	page    [][]cell
	held    int
	started bool
}

func (t *table) begin(b []byte) []byte {
	t.widths = make([]int, len(t.columns))
	for _, column := range t.columns {
		t.heading = append(t.heading, newCell(column.Name, false))
	}
	t.fit(t.heading)
	return b
}

func (t *table) row(b []byte, row []value.Value) []byte {
	line := make([]cell, len(row))
	for i, v := range row {
		switch {
		case v.IsNull():
			line[i] = newCell("NULL", t.columns[i].Type.Kind().IsNumber())
		case v.Kind() == value.KindBytes:
			line[i] = newCell(hexadecimal(v.String()), false)
		default:
			line[i] = newCell(t.text(i, v), v.Kind().IsNumber())
		}
		t.held += cellBytes + len(line[i].text)
	}
	t.fit(line)
	if t.page = append(t.page, line); t.held < pageBytes {
		return b
	}
	return t.flush(b)
}

func (t *table) end(b []byte) []byte {
	if empty := !t.started && len(t.page) == 0; empty {
		return t.flush(b)
	}
	return t.rule(t.flush(b))
}

func (t *table) fit(line []cell) {
	for i, c := range line {
		t.widths[i] = max(t.widths[i], min(c.width, widestColumn))
	}
}

func (t *table) flush(b []byte) []byte {
	if !t.started {
		b, t.started = t.rule(t.line(t.rule(b), t.heading)), true
	}
	for _, line := range t.page {
		b = t.line(b, line)
	}
	t.page, t.held = nil, 0
	return b
}

func (t *table) rule(b []byte) []byte {
	for _, width := range t.widths {
		b = append(append(b, "+--"...), strings.Repeat("-", width)...)
	}
	return append(b, "+\n"...)
}

func (t *table) line(b []byte, line []cell) []byte {
	for i, c := range line {
		left, right := c.text, strings.Repeat(" ", max(0, t.widths[i]-c.width))
		if c.number {
			left, right = right, left
		}
		b = append(append(append(append(b, "| "...), left...), right...), ' ')
	}
	return append(b, "|\n"...)
}

// Harmless returns text on one line, with Go escapes in place of whatever could
// steer a terminal: control characters, direction marks and invalid UTF-8.
func Harmless(text string) string {
	var b strings.Builder
	done := 0
	for i, r := range text {
		_, size := utf8.DecodeRuneInString(text[i:])
		invalid := r == utf8.RuneError && size == 1
		if invalid || unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			quoted := strconv.QuoteToASCII(text[i : i+size])
			b.WriteString(text[done:i] + quoted[1:len(quoted)-1])
			done = i + size
		}
	}
	if done == 0 {
		return text
	}
	return b.String() + text[done:]
}
