package xlsxfile

import (
	"io"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/relkey/relkey/internal/base/fault"
)

// cell is what a sheet says of a cell, before its format is applied.
type cell struct {
	// column counts from 1.
	column, style int
	kind, value   string
	// valued says that the cell has a value, which may be the empty text.
	valued, formula bool
}

// cellElement is the element c.
type cellElement struct {
	Name    string    `xml:"r,attr"`
	Style   int       `xml:"s,attr"`
	Kind    string    `xml:"t,attr"`
	Value   *string   `xml:"v"`
	Inline  *richText `xml:"is"`
	Formula *struct{} `xml:"f"`
}

// scanner reads the rows of one sheet.
type scanner struct {
	*part
	// row is the number of the row that cells belong to.
	row   int
	cells []cell
	ended bool
}

// nextRow reads the next row's cells that have a value or a formula, or returns io.EOF.
func (s *scanner) nextRow() error {
	if s.ended {
		return io.EOF
	}
	start, err := s.next("sheetData", "row")
	if err != nil {
		return err
	}
	if start == nil {
		s.ended = true
		return io.EOF
	}
	s.row++
	if number, err := strconv.Atoi(attribute(start, "r")); err == nil {
		s.row = number
	}
	if err := s.startRow(); err != nil {
		return err
	}
	return s.readCells()
}

func (s *scanner) readCells() error {
	s.cells = s.cells[:0]
	for column := 1; ; column++ {
		start, err := s.next("row", "c")
		if start == nil {
			return err
		}
		var element cellElement
		if err := s.decode(&element, start); err != nil {
			return err
		}
		if letters := strings.TrimRight(element.Name, "0123456789"); letters != "" {
			column, err = excelize.ColumnNameToNumber(letters)
		}
		if err != nil || column < 1 || column > excelize.MaxColumns || len(s.cells) == excelize.MaxColumns {
			return fault.New(fault.ErrInvalid, "the workbook is damaged: row %d has a cell in no column", s.row)
		}
		if c := element.cell(column); c.valued || c.formula {
			s.cells = append(s.cells, c)
		}
	}
}

func (e *cellElement) cell(column int) cell {
	c := cell{column: column, style: e.Style, kind: e.Kind, formula: e.Formula != nil}
	switch {
	case e.Inline != nil:
		c.kind, c.value, c.valued = "inlineStr", e.Inline.String(), true
	case e.Value != nil:
		c.value, c.valued = *e.Value, *e.Value != "" || e.Kind == "str"
	}
	return c
}
