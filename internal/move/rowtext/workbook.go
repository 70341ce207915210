package rowtext

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Workbook writes tables as the sheets of one xlsx file. Rows wait in a temporary
// file, and nothing reaches the output before Close.
type Workbook struct {
	file *excelize.File
	// styles are by number format.
	styles map[string]int
	names  []string

	// These belong to the sheet that is being written.
	cells
	stream *excelize.StreamWriter
	rows   int
	row    []any
}

// NewWorkbook starts a workbook. The caller must Close or Abandon it.
func NewWorkbook(out io.Writer, o Options) *Workbook {
	file := excelize.NewFile()
	// excelize would collect the whole archive in memory.
	file.SetZipWriter(func(io.Writer) excelize.ZipWriter { return escapingZip{zip.NewWriter(out)} })
	return &Workbook{file: file, cells: cells{options: o}, styles: map[string]int{}}
}

// AddSheet ends the last sheet, and starts one with a header. The name is changed if Excel would refuse it.
func (w *Workbook) AddSheet(name string, columns []Column) error {
	err := w.endSheet()
	name = w.sheetName(name)
	if err == nil && len(w.names) == 0 {
		err = w.file.SetSheetName(w.file.GetSheetName(0), name)
	} else if err == nil {
		_, err = w.file.NewSheet(name)
	}
	if err != nil {
		return err
	}
	w.names, w.columns, w.rows = append(w.names, name), columns, 0
	w.stream, err = w.file.NewStreamWriter(name)
	if err != nil {
		return err
	}
	return w.writeHeader()
}

func (w *Workbook) sheetName(table string) string {
	name := strings.Map(func(r rune) rune {
		if strings.ContainsRune(`:\/?*[]'`, r) || !unicode.IsPrint(r) {
			return '_'
		}
		return r
	}, cmp.Or(table, "Sheet1"))
	for n, suffix := 2, ""; ; n++ {
		runes := []rune(name)
		for len(utf16.Encode(runes))+len(suffix) > excelize.MaxSheetNameLength {
			runes = runes[:len(runes)-1]
		}
		candidate := string(runes) + suffix
		if !slices.ContainsFunc(w.names, func(taken string) bool { return strings.EqualFold(taken, candidate) }) {
			return candidate
		}
		suffix = "_" + strconv.Itoa(n)
	}
}

func (w *Workbook) writeHeader() error {
	bold, err := w.file.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}, CustomNumFmt: new(textFormat)})
	if err != nil {
		return err
	}
	w.row = w.row[:0]
	for i, column := range w.columns {
		w.row = append(w.row, excelize.Cell{StyleID: bold, Value: escape(column.Name, false)})
		// A date or a number that does not fit is shown as ####.
		width := min(max(len(column.Name), min(column.Type.DisplayWidth(), 24), 10)+2, 40)
		if err := w.stream.SetColWidth(i+1, i+1, float64(width)); err != nil {
			return err
		}
	}
	if err := w.stream.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return err
	}
	return w.writeRow()
}

// Write adds a row to the last sheet. It refuses what a sheet cannot hold.
func (w *Workbook) Write(row []value.Value) error {
	if w.rows == excelize.TotalRows {
		return fault.New(fault.ErrLimit, "a sheet holds at most %d rows; use CSV", excelize.TotalRows-1)
	}
	w.row = w.row[:0]
	for i, v := range row {
		if v.IsNull() {
			w.row = append(w.row, nil)
			continue
		}
		cell, err := w.cell(i, v, i == 0 && w.options.Stored && w.repeatsHeader(row))
		if err != nil {
			return err
		}
		w.row = append(w.row, cell)
	}
	if w.options.Stored && allNull(row) {
		w.row[0] = `\N`
	}
	return w.writeRow()
}

func (w *Workbook) cell(column int, v value.Value, marked bool) (excelize.Cell, error) {
	content, format := w.sheetValue(column, v)
	if text, ok := content.(string); ok {
		text = escape(text, marked || text == `\N` && w.options.Stored)
		if len(text) > excelize.TotalCellChars && len(utf16.Encode([]rune(text))) > excelize.TotalCellChars {
			return excelize.Cell{}, fault.New(fault.ErrLimit, "row %d has more than the %d characters that a cell holds; use CSV",
				w.rows, excelize.TotalCellChars).InColumn("", w.columns[column].Name)
		}
		content = text
	}
	style, err := w.style(format)
	return excelize.Cell{StyleID: style, Value: content}, err
}

func (w *Workbook) style(format string) (int, error) {
	id, known := w.styles[format]
	if known || format == "" {
		return id, nil
	}
	style := &excelize.Style{CustomNumFmt: &format}
	if format == LongNumberFormat {
		style.Alignment = &excelize.Alignment{Horizontal: "right"}
	}
	id, err := w.file.NewStyle(style)
	w.styles[format] = id
	return id, err
}

func (w *Workbook) writeRow() error {
	w.rows++
	return w.stream.SetRow("A"+strconv.Itoa(w.rows), w.row)
}

func (w *Workbook) endSheet() error {
	if w.stream == nil {
		return nil
	}
	return w.stream.Flush()
}

// Close writes the workbook. It does not close the output.
func (w *Workbook) Close() error {
	err := w.endSheet()
	if err == nil {
		_, err = w.file.WriteToBuffer()
	}
	return cmp.Or(err, w.Abandon())
}

// Abandon writes nothing, and removes the temporary files. It may be called again, and after Close.
func (w *Workbook) Abandon() error { return w.file.Close() }

// A workbook holds what XML cannot as _x0001_. excelize replaces such characters,
// and disarms such escapes. So it is given underscore in place of an escape's
// underscores, and escapingZip puts them back.
const underscore = "\x7f"

// escape prepares a text for excelize. With marked, its first character is escaped
// even if it need not be, which tells an import that the text means nothing else.
func escape(text string, marked bool) string {
	var out strings.Builder
	for i, r := range text {
		unfit := r < ' ' && r != '\t' && r != '\n' || string(r) == underscore || r == 0xFFFE || r == 0xFFFF
		if !unfit && (i > 0 || !marked) && !startsEscape(text[i:]) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, "%sx%04X%s", underscore, unit, underscore)
		}
	}
	return out.String()
}

// startsEscape does not ask for the last underscore, which the next character's escape may supply.
func startsEscape(text string) bool {
	if !strings.HasPrefix(text, "_x") || len(text) < len("_x0000_") {
		return false
	}
	_, err := strconv.ParseUint(text[2:6], 16, 16)
	return err == nil
}

type escapingZip struct{ *zip.Writer }

func (z escapingZip) Create(name string) (io.Writer, error) {
	part, err := z.Writer.Create(name)
	return escapingPart{part}, err
}

type escapingPart struct{ out io.Writer }

func (p escapingPart) Write(b []byte) (int, error) {
	return p.out.Write(bytes.ReplaceAll(b, []byte(underscore), []byte("_")))
}
