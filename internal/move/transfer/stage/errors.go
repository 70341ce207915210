package stage

import (
	"errors"
	"fmt"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

// RowError is a row that cannot be imported, with its place.
type RowError struct {
	// Shape gives the source and the heading.
	Shape *Shape
	// Line is as in Record. Column counts from 1, and is 0 if unknown.
	Line, Column int
	// Text is the row as its source has it.
	Text string
	Err  error
}

// Error returns the place, then the cause.
func (b *RowError) Error() string {
	place := fmt.Sprintf("%s: line %d", b.Shape.Source, b.Line)
	if b.Shape.Numbered {
		place = fmt.Sprintf("%s: row %d", b.Shape.Source, b.Line)
	}
	if b.Column > 0 {
		place += fmt.Sprintf(", column %d", b.Column)
	}
	return place + ": " + b.Err.Error()
}

// Unwrap returns the cause.
func (b *RowError) Unwrap() error { return b.Err }

// NotRun is the bad row for a statement for PostgreSQL that changes data in a way
// that import does not follow, such as an UPDATE.
func NotRun(source string, line int, statement string) *RowError {
	start := strings.Join(strings.Fields(statement[:min(len(statement), 200)]), " ")
	return &RowError{Shape: &Shape{Source: source}, Line: line, Text: statement + ";", Err: fault.New(fault.ErrUnsupported,
		"import does not run %.50q; load the script into PostgreSQL, and import from there", start)}
}

// At puts a place in front of an error, unless it is a bad row, which has one.
func At(place string, err error) error {
	if _, placed := errors.AsType[*RowError](err); placed || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", place, err)
}

// AtLine is At for a line of a file.
func AtLine(line int, err error) error {
	if err == nil {
		return nil
	}
	return At(fmt.Sprintf("line %d", line), err)
}
