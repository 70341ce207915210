package rowtext

import (
	"bytes"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
)

// separated is a header line and a line for each row.
type separated struct {
	cells
	separator byte
	null      string
	marks     bool
	field     func(b []byte, kind value.Kind, text string) []byte
}

func (s *separated) begin(b []byte) []byte {
	for i, column := range s.columns {
		b = s.field(s.separate(b, i), value.KindText, column.Name)
	}
	return append(b, '\n')
}

func (s *separated) row(b []byte, row []value.Value) []byte {
	start := len(b)
	for i, v := range row {
		if b = s.separate(b, i); v.IsNull() {
			b = append(b, s.null...)
		} else {
			b = s.field(b, v.Kind(), s.text(i, v))
		}
	}
	if s.marks {
		b = s.mark(b, start, row)
	}
	return append(b, '\n')
}

// mark changes the line at b[start:] if it could pass for an empty one or for a header.
func (s *separated) mark(b []byte, start int, row []value.Value) []byte {
	if allNull(row) {
		return slices.Insert(b, start, '\\', 'N')
	}
	if !s.repeatsHeader(row) || b[start] == '"' {
		return b
	}
	end := start + bytes.IndexByte(append(b[start:], s.separator), s.separator)
	return slices.Insert(slices.Insert(b, end, '"'), start, '"')
}

func allNull(row []value.Value) bool {
	return !slices.ContainsFunc(row, func(v value.Value) bool { return !v.IsNull() })
}

// repeatsHeader reports whether every value is the name of a column.
func (c cells) repeatsHeader(row []value.Value) bool {
	for _, v := range row {
		named := func(column Column) bool { return strings.EqualFold(column.Name, strings.TrimSpace(v.String())) }
		if v.Kind() != value.KindText || !slices.ContainsFunc(c.columns, named) {
			return false
		}
	}
	return true
}

func (*separated) end(b []byte) []byte { return b }

func (s *separated) separate(b []byte, column int) []byte {
	if column == 0 {
		return b
	}
	return append(b, s.separator)
}

var tsvEscapes = strings.NewReplacer("\t", `\t`, "\n", `\n`, `\`, `\\`, "\x00", `\0`)

func appendTSV(b []byte, _ value.Kind, text string) []byte {
	return append(b, tsvEscapes.Replace(text)...)
}

func (c cells) appendCSV(b []byte, kind value.Kind, text string) []byte {
	if kind == value.KindBytes {
		return append(b, hexadecimal(text)...)
	}
	if kind == value.KindText && !c.options.Formulas && formula(text) {
		text = "'" + text
	}
	// Some spreadsheets split on semicolons and tabs, and some readers trim
	// spaces or take a bare NULL for no value.
	if text != "" && !strings.ContainsAny(text, "\",;\t\r\n") && strings.TrimSpace(text) == text &&
		!strings.EqualFold(text, "NULL") && text != `\N` && !strings.HasPrefix(text, "\ufeff") {
		return append(b, text...)
	}
	return append(append(append(b, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

// formula reports whether a spreadsheet could run text. It also holds for such
// text behind apostrophes, so that adding one can be undone.
func formula(text string) bool {
	text = strings.TrimLeft(text, "' ")
	return text != "" && strings.IndexByte("=+-@\t\r\n", text[0]) >= 0
}

// Undefuse removes the apostrophe that CSV output puts before a formula.
func Undefuse(text string) string {
	if rest, ok := strings.CutPrefix(text, "'"); ok && formula(rest) {
		return rest
	}
	return text
}
