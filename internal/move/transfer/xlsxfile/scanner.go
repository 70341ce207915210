package xlsxfile

import (
	"encoding/xml"
	"io"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/relkey/relkey/internal/base/fault"
)

// cell is a cell as the sheet's XML has it.
type cell struct {
	// column counts from 1.
	column, style int
	kind, value   string
	// valued says that the cell has a value, which may be the empty text.
	valued, formula bool
}

// scanner reads the rows of one sheet.
type scanner struct {
	*tokens
	// row is the number of the row that cells belong to.
	row   int
	cells []cell
	ended bool
}

// nextRow reads the next row's cells that have a value or a formula, or returns io.EOF.
func (s *scanner) nextRow() error {
	for !s.ended {
		element, err := s.child("sheetData")
		switch {
		case err != nil:
			return err
		case element == nil:
			s.ended = true
		case element.Name.Local == "row":
			return s.readRow(element)
		}
	}
	return io.EOF
}

func (s *scanner) readRow(start *xml.StartElement) error {
	s.row++
	if number, err := strconv.Atoi(attribute(start, "r")); err == nil {
		s.row = number
	}
	if err := s.startItem(); err != nil {
		return err
	}
	s.cells = s.cells[:0]
	column := 0
	return s.each("row", func(element *xml.StartElement) error {
		if element.Name.Local != "c" {
			return nil
		}
		c, err := s.readCell(element, column+1)
		if c.valued || c.formula {
			s.cells = append(s.cells, c)
		}
		column = c.column
		return err
	})
}

func (s *scanner) readCell(start *xml.StartElement, column int) (c cell, err error) {
	c = cell{column: column, kind: attribute(start, "t")}
	c.style, _ = strconv.Atoi(attribute(start, "s")) // With none, it is the first.
	if name := strings.TrimRight(attribute(start, "r"), "0123456789"); name != "" {
		c.column, err = excelize.ColumnNameToNumber(name)
	}
	if err != nil || c.column < 1 || c.column > excelize.MaxColumns {
		return c, fault.New(fault.ErrInvalid, "the workbook is damaged: row %d has a cell in no column", s.row)
	}
	err = s.each("c", func(element *xml.StartElement) (err error) {
		switch element.Name.Local {
		case "f":
			c.formula = true
		case "v":
			c.value, err = s.text()
			c.valued = c.value != "" || c.kind == "str"
		case "is":
			c.value, err = s.richText("is")
			c.kind, c.valued = "inlineStr", true
		}
		return err
	})
	return c, err
}
