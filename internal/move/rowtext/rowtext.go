// Package rowtext writes rows as a table for people, or as TSV, CSV, JSON or xlsx.
package rowtext

import (
	"bufio"
	"encoding/hex"
	"io"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Format is the name of an output format.
type Format string

// The formats.
const (
	// Table is a grid that lines up on a terminal and holds no control characters.
	Table Format = "table"
	// TSV is what mysql --batch prints.
	TSV Format = "tsv"
	// CSV follows RFC 4180, with LF line ends. NULL is an empty field, the empty
	// string is "", and bytes are 0x and hexadecimal digits.
	CSV Format = "csv"
	// JSON is an array with an object for each row. Numbers are exact, bytes are
	// base64, and JSON columns are nested.
	JSON Format = "json"
	// JSONL has those objects one to a line, with no array around them.
	JSONL Format = "jsonl"
	// XLSX is a [Workbook] of one sheet. Text is never a formula, and a number that
	// a spreadsheet would round is text.
	XLSX Format = "xlsx"
)

// Column describes one column of the rows.
type Column struct {
	Name string
	Type value.Type
}

// Options tune a Writer.
type Options struct {
	// Formulas leaves CSV text as it is even where a spreadsheet would run it.
	Formulas bool
	// Stored prints a FLOAT with the digits that give it back, not MySQL's six. In
	// CSV and xlsx it also marks the rows that an import would pass over: one of nothing but
	// NULL starts with \N, and one that repeats the header with a quoted field.
	Stored bool
}

// layout is one format. Its methods append to b.
type layout interface {
	begin(b []byte) []byte
	row(b []byte, row []value.Value) []byte
	end(b []byte) []byte
}

// Writer writes the rows of one result, in bounded memory.
type Writer struct {
	out    *bufio.Writer
	layout layout
	// book takes the place of both for XLSX.
	book *Workbook
}

// New starts a result. The caller must Close or Abandon it, unless a Write has failed.
func New(out io.Writer, format Format, columns []Column, o Options) (*Writer, error) {
	if format == XLSX {
		w := &Writer{book: NewWorkbook(out, o)}
		return w, w.abandonOn(w.book.AddSheet("", columns))
	}
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10)}
	c := cells{columns, o}
	switch format {
	case Table:
		w.layout = &table{cells: c}
	case TSV:
		w.layout = &separated{cells: c, separator: '\t', null: "NULL", field: appendTSV}
	case CSV:
		w.layout = &separated{cells: c, separator: ',', field: c.appendCSV, marks: o.Stored}
	case JSON, JSONL:
		w.layout = newObjects(c, format == JSON)
	default:
		return nil, fault.New(fault.ErrInvalid, "unknown format %q", format)
	}
	return w, w.emit(w.layout.begin(w.out.AvailableBuffer()))
}

// Write adds a row, which has a value for each column. It does not keep the slice.
func (w *Writer) Write(row []value.Value) error {
	if w.book != nil {
		return w.abandonOn(w.book.Write(row))
	}
	return w.emit(w.layout.row(w.out.AvailableBuffer(), row))
}

// Close ends the result and flushes it. It does not close the output.
func (w *Writer) Close() error {
	if w.book != nil {
		return w.book.Close()
	}
	if err := w.emit(w.layout.end(w.out.AvailableBuffer())); err != nil {
		return err
	}
	return w.out.Flush()
}

// Abandon flushes the whole rows written so far and leaves the result unended,
// so that a JSON reader cannot take it for complete. Of xlsx it writes nothing.
func (w *Writer) Abandon() error {
	if w.book != nil {
		return w.book.Abandon()
	}
	return w.out.Flush()
}

func (w *Writer) abandonOn(err error) error {
	if err != nil {
		_ = w.Abandon() // The first error says more.
	}
	return err
}

func (w *Writer) emit(b []byte) error {
	_, err := w.out.Write(b)
	return err
}

// cells turns values into text, in the way that all formats share.
type cells struct {
	columns []Column
	options Options
}

func (c cells) text(column int, v value.Value) string {
	if t := c.columns[column].Type; t.Base == value.TypeYear || c.options.Stored && t.Kind() == v.Kind() {
		return t.Format(v)
	}
	return v.String()
}

func hexadecimal(bytes string) string { return "0x" + hex.EncodeToString([]byte(bytes)) }
