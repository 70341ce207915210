package exec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/storage/store"
)

// A value that does not fit its column fails a strict statement. Under IGNORE or a lax
// sql_mode, the nearest value that fits is stored, and the failure becomes a warning.

// admit returns what a column stores when it is given v.
func (w *writer) admit(t *schema.Table, column int, v value.Value) (value.Value, error) {
	c := &t.Columns[column]
	if c.Generated != nil {
		if _, err := store.Admit(t, column, v); err != nil {
			return value.Value{}, w.env.Warn(err)
		}
		return value.Value{}, nil
	}
	if v.IsNull() && c.NotNull && c.Type.Base == value.TypeTimestamp {
		v = value.DateTime(w.env.Now.UTC(), c.Type.Scale)
	}
	stored, err := store.Admit(t, column, v)
	forbidden := err == nil && w.env.Mode.Forbids(stored)
	if forbidden {
		err = fault.New(fault.ErrInvalid, "sql_mode forbids the date %s", v.Brief()).
			InColumn(t.Name(), c.Name).Numbered(fault.TruncatedValue)
	}
	if err == nil {
		if w.env.Warnings != nil && !v.IsNull() && c.Type.Drops(v, stored) {
			w.env.Report(fault.LevelNote, w.misfit(t, c, v, fault.DataTruncated))
		}
		return stored, nil
	}
	failure, ok := errors.AsType[*fault.Error](err)
	if !ok {
		return v, err
	}
	nearest, ok := c.Type.Zero(), true
	if !forbidden {
		nearest, ok = w.substitute(c, v)
	}
	if !ok || w.env.Strict {
		return v, w.worded(failure, t, c, v)
	}
	w.env.Report(fault.LevelWarning, w.misfit(t, c, v, warningNumber(failure.Number, c.Type, v)))
	return store.Admit(t, column, nearest)
}

// substitute returns what is stored in place of a value that does not fit, if anything may be.
func (w *writer) substitute(c *schema.Column, v value.Value) (value.Value, bool) {
	if v.IsNull() {
		return c.Type.Zero(), hasImplicitDefault(c.Type) && (w.Ignore || !w.OneRow)
	}
	if w.env.Mode.InvalidDates && (c.Type.Base == value.TypeDate || c.Type.Base == value.TypeDateTime) {
		// MariaDB would keep the 31st of February, which no column can hold.
		if _, clean := v.ToDateBound(); clean {
			return v, false
		}
	}
	return c.Type.Nearest(v)
}

// hasImplicitDefault reports whether the zero of a type is what MariaDB stores for want of a value.
func hasImplicitDefault(t value.Type) bool {
	return t.Base <= value.TypeSet || t.Base == value.TypeUUID
}

// implicitDefault returns what a column gets for want of a default, or the error that says so.
func (w *writer) implicitDefault(column int, lack error, warn bool) (value.Value, error) {
	t := w.Table.Columns[column].Type
	if w.env.Strict || !hasImplicitDefault(t) {
		return value.Value{}, lack
	}
	if warn {
		w.env.Report(fault.LevelWarning, lack)
	}
	return t.Zero(), nil
}

// warningNumber returns the number that a failure to store v has when it is only a warning.
func warningNumber(number uint16, t value.Type, v value.Value) uint16 {
	switch {
	case number == fault.DataTooLong && t.Base == value.TypeBit:
		return fault.OutOfRange
	case number == fault.DataTooLong:
		return fault.DataTruncated
	case number != fault.TruncatedValue || !t.Kind().IsTemporal():
		return number
	case beyondRange(t, v):
		return fault.OutOfRange
	}
	return fault.DataTruncated
}

// beyondRange tells a date or time that is well formed, and still does not fit, from one that is not.
func beyondRange(t value.Type, v value.Value) bool {
	read, clean := t.Temporal(v)
	if t.Base == value.TypeTime {
		const mostHours = 838
		return !read.IsNull() && read.Civil().Hour == mostHours
	}
	return clean && !expr.Mode{NoZeroInDate: true}.Forbids(read)
}

// misfit returns the warning that v was not stored as it is.
func (w *writer) misfit(t *schema.Table, c *schema.Column, v value.Value, number uint16) error {
	warning := fault.New(fault.ErrInvalid, "%s does not fit", v.Brief()).InColumn(t.Name(), c.Name).Numbered(number)
	return w.worded(warning, t, c, v)
}

// worded gives a failure to store v the words that MariaDB has for its number.
func (w *writer) worded(err *fault.Error, t *schema.Table, c *schema.Column, v value.Value) error {
	place := fmt.Sprintf("for column '%s' at row %d", c.Name, w.row)
	switch err.Number {
	case fault.NullValue:
		return err.Worded("Column '%s' cannot be null", c.Name)
	case fault.OutOfRange:
		return err.Worded("Out of range value %s", place)
	case fault.DataTruncated:
		return err.Worded("Data truncated %s", place)
	case fault.DataTooLong:
		return err.Worded("Data too long %s", place)
	case fault.IncorrectValue, fault.TruncatedValue:
		return err.Worded("Incorrect %s value: '%s' for column `%s`.`%s`.`%s` at row %d",
			familyOf(c.Type), expr.Excerpt(v), fault.Database, t.Name(), c.Name, w.row)
	}
	return err
}

// familyOf returns what MariaDB calls the values of a type in its messages.
func familyOf(t value.Type) string {
	switch kind := t.Kind(); {
	case kind.IsInteger():
		return "integer"
	case kind == value.KindFloat:
		return "double"
	case kind == value.KindDateTime:
		return "datetime"
	case kind.IsString() && t.Base != value.TypeUUID:
		return "string"
	}
	return strings.ToLower(t.Base.String())
}

// numberOf returns MySQL's number for an error, or 0.
func numberOf(err error) uint16 {
	if failure, ok := errors.AsType[*fault.Error](err); ok {
		return failure.Number
	}
	return 0
}

// ignores reports whether a row that fails so is skipped.
func (w *writer) ignores(err error) bool {
	switch numberOf(err) {
	case fault.DuplicateEntry, fault.RowIsReferenced, fault.NoReferencedRow:
		return w.Ignore
	case fault.CheckFailed:
		return w.Ignore && !w.OneRow
	}
	return false
}

// needsRows reports whether a write that was sent blindly, and has changed nothing, can still
// be done by reading its rows: to skip some of them, to clip a sum, or to tell which range it has left.
func (w *writer) needsRows(err error) bool {
	return w.ignores(err) || numberOf(err) == fault.OutOfRange || errors.Is(err, store.ErrUndecided)
}

// setStrict says whether a warning fails the statement from now on, and returns whether it has so far.
func (r *run) setStrict(strict bool) (before bool) {
	before, r.env.Strict = r.env.Strict, strict
	return before
}

// markWarnings returns a function that takes back the warnings from now on.
func (w *writer) markWarnings() (rewind func()) {
	warnings := w.env.Warnings
	if warnings == nil {
		return func() {}
	}
	before := *warnings
	return func() { *warnings = before }
}
