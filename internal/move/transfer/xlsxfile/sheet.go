package xlsxfile

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer/csvfile"
)

// maxMerges bounds the ranges of one sheet that are merged over several rows.
const maxMerges = 4 << 20

// Sheet is one worksheet.
type Sheet struct {
	Name string
	// Filled names one of the first merged cells whose value has been repeated in its lower rows.
	Filled string

	book *Workbook
	part string
	// width is the last column that has a value.
	width int
	// merges are in the order of their first rows.
	merges []merge
	// exact says that some number has more digits than a spreadsheet keeps, so
	// that the sheet's writer has rounded none.
	exact bool
}

// merge is the first column of cells that are merged over several rows.
type merge struct{ column, top, bottom int }

// Survey reads the sheet once, for what its rows need and only its end says.
// It reports whether the sheet has any value.
func (s *Sheet) Survey() (bool, error) {
	in, err := s.book.stream(s.part)
	if err != nil {
		return false, err
	}
	defer in.close()
	rows := scanner{part: in}
	for err = rows.nextRow(); err == nil; err = rows.nextRow() {
		for _, c := range rows.cells {
			s.width = max(s.width, c.column)
			s.exact = s.exact || c.isNumber() && beyondSpreadsheets(c.value)
		}
	}
	if !errors.Is(err, io.EOF) {
		return false, err
	}
	if err := decodeAll(in, "worksheet", "mergeCell", s.addMerge); err != nil {
		return false, err
	}
	slices.SortFunc(s.merges, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
	return s.width > 0, nil
}

type mergeElement struct {
	Range string `xml:"ref,attr"`
}

func (s *Sheet) addMerge(element mergeElement) error {
	first, last, _ := strings.Cut(element.Range, ":")
	column, top, _ := excelize.CellNameToCoordinates(first) // A range that is invalid merges nothing.
	_, bottom, _ := excelize.CellNameToCoordinates(last)
	if top > 0 && bottom > top && column <= s.width {
		s.merges = append(s.merges, merge{column, top, bottom})
	}
	if len(s.merges) > maxMerges {
		return fault.New(fault.ErrLimit, "more than %d ranges of cells are merged", maxMerges)
	}
	return nil
}

// Rows reads a sheet as records that all have its width.
type Rows struct {
	sheet   *Sheet
	scanner scanner
	// line is the last row that was handed out, and ahead says that the scanner has a later one.
	line  int
	ahead bool
	// waiting are the merges that have not begun, and merged those that have, by column.
	waiting []merge
	merged  map[int]mergedValue
}

type mergedValue struct {
	merge
	field csvfile.Field
}

// Rows starts to read a sheet that has been surveyed. The caller must Close the result.
func (s *Sheet) Rows() (*Rows, error) {
	in, err := s.book.stream(s.part)
	return &Rows{sheet: s, scanner: scanner{part: in}, waiting: s.merges, merged: map[int]mergedValue{}}, err
}

// Close ends the reading.
func (r *Rows) Close() { r.scanner.close() }

// Next reads a row into the record, but for its Raw, or returns io.EOF. One
// empty record stands for the rows that the sheet leaves out.
func (r *Rows) Next(record *csvfile.Record) error {
	fields := slices.Grow(record.Fields[:0], r.sheet.width)[:r.sheet.width]
	clear(fields)
	*record = csvfile.Record{Line: r.line + 1, Lines: 1, Fields: fields}
	if !r.ahead {
		if err := r.scanner.nextRow(); err != nil {
			return err
		}
		if r.scanner.row > record.Line {
			r.ahead = true
			return nil
		}
	}
	r.ahead, r.line, record.Line = false, r.scanner.row, r.scanner.row
	size := 0
	for _, c := range r.scanner.cells {
		field, problem, err := r.sheet.field(c)
		if err != nil {
			return err
		}
		if size += len(field.Text); size > maxRow {
			return fault.New(fault.ErrLimit, "a row is longer than %d MB", maxRow>>20)
		}
		fields[c.column-1] = field
		if problem != "" && record.Problem == "" {
			record.Problem, record.Column = problem, c.column
		}
	}
	r.fill(record)
	return nil
}

// fill gives the value of merged cells to each of their rows that has other values.
func (r *Rows) fill(record *csvfile.Record) {
	for ; len(r.waiting) > 0 && r.waiting[0].top <= record.Line; r.waiting = r.waiting[1:] {
		if m := r.waiting[0]; m.top == record.Line {
			r.merged[m.column] = mergedValue{m, record.Fields[m.column-1]}
		}
	}
	for column, m := range r.merged {
		switch {
		case m.bottom < record.Line:
			delete(r.merged, column)
		case m.top < record.Line && len(r.scanner.cells) > 0 && m.field.Text != "":
			record.Fields[column-1] = m.field
			if r.sheet.Filled == "" {
				r.sheet.Filled, _ = excelize.CoordinatesToCellName(column, m.top) // It came from such a name.
			}
		}
	}
}
