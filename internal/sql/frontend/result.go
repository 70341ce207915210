package frontend

import (
	"io"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// Column describes a column of a result.
type Column = exec.Column

// Result is the outcome of a statement. Always close it.
type Result struct {
	// Columns is nil if the statement gives no rows.
	Columns []Column
	// Database has the tables that the columns come from.
	Database string
	// Affected counts rows as MySQL does: changed ones, and 2 for each that was
	// replaced or updated as a duplicate.
	Affected int64
	// LastInsertID is the first id that the statement generated, or 0.
	LastInsertID uint64
	// InsertID is that, or else the id of the last row that an INSERT wrote.
	InsertID uint64
	// Notices say what was accepted and not carried out.
	Notices []string
	// Warnings are complete once the rows have been read. They include the notices.
	Warnings *fault.Warnings

	st     script.Statement
	counts counts
	// ready are rows to give before more are asked for.
	ready [][]value.Value
	// stream may be nil. With expand, each of its rows stands for several.
	stream *exec.Result
	expand func([]value.Value) [][]value.Value
	// cancel, if set, ends the context of the rows.
	cancel func()
}

// Next returns the next row, which the caller may keep, or io.EOF after the last.
func (r *Result) Next() ([]value.Value, error) {
	row, err := r.Borrow()
	return slices.Clone(row), err
}

// Borrow is Next without a copy. The slice is good until the next call of any method.
func (r *Result) Borrow() ([]value.Value, error) {
	for len(r.ready) == 0 {
		if r.stream == nil {
			return nil, io.EOF
		}
		row, err := r.stream.Borrow()
		switch {
		case err == io.EOF: //nolint:errorlint // A wrapped EOF is a lost connection, not the end.
			return nil, err
		case err != nil:
			if r.Warnings != nil {
				r.Warnings.Add(fault.LevelError, err)
			}
			return nil, syntax.AtLine(r.st, err)
		case r.expand == nil:
			r.fill(row)
			return row, nil
		}
		r.ready = r.expand(row)
	}
	row := r.ready[0]
	r.ready = r.ready[1:]
	return row, nil
}

// fill turns the numbers of ZEROFILL columns into text with their zeros.
func (r *Result) fill(row []value.Value) {
	for i := range row {
		if t := &r.Columns[i].Type; t.Zerofill {
			row[i] = t.Filled(row[i])
		}
	}
}

// Close releases what is left of the rows.
func (r *Result) Close() {
	if r.stream != nil {
		r.stream.Close()
	}
	if r.cancel != nil {
		r.cancel()
	}
	r.stream, r.ready = nil, nil
}

func notice(text string) *Result { return &Result{Notices: []string{text}} }
