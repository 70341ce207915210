package schema

// As in MariaDB, what a table's expressions make of a row can depend on who writes it: on
// the session's time zone, and on whether its sql_mode is strict.

import (
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Author is the kind of writer that a row has. The zero Author is a Go program, which is
// strict, and for which each expression works in the zone of its definition.
type Author struct {
	// Session is set for a SQL session, whose zone is that of the time of the write.
	Session bool
	// Lax stores the nearest value that fits, and QuietDivision makes a division by zero NULL.
	Lax, QuietDivision bool
	// An update that changes a row computes again all that depends on the zone. As in MariaDB, one that
	// Upserts computes only the columns whose inputs it sets, and one that Overwrites a column unread
	// computes all even if that held the value before.
	Upserts, Overwrites bool
	// Copies is set for one who only moves a row that another has written. Whatever that
	// other may have made of the row stands.
	Copies bool
}

// Copier is the Author that copies.
var Copier = Author{Copies: true}

// Writing is one write, as a table's expressions see it.
type Writing struct {
	Author
	Now time.Time
	// Warnings, if set, receives those of the expressions.
	Warnings *fault.Warnings
	// Clipped, if set, is told of each value that a lax author's STORED or indexed column cannot hold.
	Clipped func(column int, v value.Value, why error)
}

// Derive computes one column of a row, whose inputs have their columns' types.
func (t *Table) Derive(d Derivation, row Row, w Writing) error {
	c := &t.Columns[d.Column]
	v, err := t.valueFor(d.Formula, c.Type, row, w)
	if err == nil && v.IsNull() && c.NotNull {
		err = fault.New(fault.ErrConstraint, "cannot be NULL").Numbered(fault.NullValue)
	}
	row[d.Column] = v
	if err != nil {
		return PlaceError(err, t.Name(), c.Name)
	}
	misfit := t.coerce(row, d.Column)
	// A key's hidden column stands for its expression in queries, so it is never clipped.
	if misfit == nil || !w.Lax || d.Column >= t.Visible() {
		return misfit
	}
	nearest, ok := c.Type.Nearest(v)
	if !ok {
		return misfit
	}
	if w.Clipped != nil && (!c.Virtual || t.isInKey(d.Column)) {
		w.Clipped(d.Column, v, misfit)
	}
	row[d.Column] = nearest
	return nil
}

func (t *Table) isInKey(column int) bool {
	return slices.ContainsFunc(t.Indexes, func(ix *Index) bool { return slices.Contains(ix.Columns, column) })
}

func (t *Table) coerce(row Row, columns ...int) error {
	for _, column := range columns {
		if row[column].IsNull() {
			continue
		}
		v, err := t.Columns[column].Type.Coerce(row[column])
		if err != nil {
			return PlaceError(err, t.Name(), t.Columns[column].Name)
		}
		row[column] = v
	}
	return nil
}

// Generate computes the generated columns of a row whose values have their columns' types.
func (t *Table) Generate(row Row, w Writing) error {
	if t.rules == nil {
		return nil
	}
	w.Lax = w.Lax || w.Copies
	for _, d := range t.rules.Generated {
		if w.Copies && d.Zoned {
			continue
		}
		if err := t.Derive(d, row, w); err != nil {
			return err
		}
	}
	return nil
}

// Complete is CompleteAs for a Go program.
func (t *Table) Complete(row Row, absent func(column int) bool, now time.Time) error {
	return t.CompleteAs(Writing{Now: now}, row, absent)
}

// CompleteAs gives a new row's absent columns their default expressions, and computes its
// declared generated columns. One of those that is not absent keeps its value, if some
// author may have given it that. It converts the values that the expressions read.
func (t *Table) CompleteAs(w Writing, row Row, absent func(column int) bool) error {
	if t.rules == nil {
		return nil
	}
	for _, d := range slices.Concat(t.rules.Defaults, t.rules.Generated) {
		if d.Column >= t.Visible() || t.Columns[d.Column].Generated == nil && !absent(d.Column) {
			continue
		}
		if err := t.coerce(row, d.Inputs...); err != nil {
			return err
		}
		if !absent(d.Column) && t.coerce(row, d.Column) == nil && t.Follows(d, row) {
			continue
		}
		if err := t.Derive(d, row, w); err != nil {
			return err
		}
	}
	return nil
}

// Follows reports whether some author may have given a generated column the value that it
// has in a row. Rows do not record their author's zone, so any value may be right for that.
func (t *Table) Follows(d Derivation, row Row) bool {
	if d.Zoned {
		return true
	}
	again := slices.Clone(row)
	return t.Derive(d, again, Writing{Author: Author{Lax: true}}) == nil && again[d.Column] == row[d.Column]
}

// Apply fails if a row breaks the test.
func (test *Test) Apply(t *Table, row Row, w Writing) error {
	if w.Copies && test.Zoned {
		return nil
	}
	w.Lax = w.Lax || w.Copies
	broken, err := t.valueFor(test.Formula, test.Type, row, w)
	if err != nil {
		return PlaceError(err, t.Name(), "")
	}
	if broken.Sign() != 0 {
		return t.CheckError(test.Name)
	}
	return nil
}

// CheckRow fails if a complete row breaks a CHECK constraint.
func (t *Table) CheckRow(row Row, w Writing) error {
	for i := 0; t.rules != nil && i < len(t.rules.Tests); i++ {
		if err := t.rules.Tests[i].Apply(t, row, w); err != nil {
			return err
		}
	}
	return nil
}

// Obey computes the generated columns of a new row, and applies the checks.
func (t *Table) Obey(row Row, w Writing) error {
	if err := t.Generate(row, w); err != nil {
		return err
	}
	return t.CheckRow(row, w)
}

// Carrier returns a function that completes a row of an earlier revision, once its values are
// in their new columns. Only the expressions that are new work in the zone of w.
func (t *Table) Carrier(old *Table, w Writing) func(Row) error {
	if t.rules == nil {
		return func(Row) error { return nil }
	}
	kept := old.invariants()
	isNew := make([]bool, len(t.Columns))
	for i, c := range t.Columns {
		isNew[i] = old.Position(c.Stored) < 0
	}
	for _, d := range t.rules.Generated {
		readsNew := slices.ContainsFunc(d.Inputs, func(column int) bool { return isNew[column] })
		isNew[d.Column] = readsNew || !slices.Contains(kept, t.derivationText(d))
	}
	tests := slices.DeleteFunc(slices.Clone(t.rules.Tests), func(test Test) bool {
		return slices.Contains(kept, t.testText(test))
	})
	return func(row Row) error {
		if err := t.CompleteAs(w, row, func(column int) bool { return isNew[column] }); err != nil {
			return err
		}
		return t.applyTests(tests, row, w)
	}
}

// applyTests is for a row whose values may not have their columns' types yet.
func (t *Table) applyTests(tests []Test, row Row, w Writing) error {
	for _, test := range tests {
		if err := t.coerce(row, test.Inputs...); err != nil {
			return err
		}
		if err := test.Apply(t, row, w); err != nil {
			return err
		}
	}
	return nil
}

// Retrace finds a session that, given the other values of a row, would pass its checks and
// store the generated values that it has. It prefers a strict one, and then the likely zone.
func (t *Table) Retrace(row Row, likely value.Zone) (w Writing, found bool) {
	w = Writing{Author: Author{Session: true}, Now: likely.Now()}
	if t.rules == nil || t.writes(w, row) {
		return w, true
	}
	zones := []value.Zone{likely}
	if t.rules.Zoned {
		zones = append(zones, usualOffsets()...)
	}
	for _, lax := range []bool{false, true} {
		for _, zone := range zones {
			other := Writing{Author: Author{Session: true, Lax: lax}, Now: w.Now.In(zone.Location())}
			if t.writes(other, row) {
				return other, true
			}
		}
	}
	return w, false
}

// writes reports whether w would store a row as it is. The row need not have its hidden columns.
func (t *Table) writes(w Writing, row Row) bool {
	again := make(Row, len(t.Columns))
	copy(again, row)
	for _, d := range t.rules.Generated {
		if d.Column >= t.Visible() {
			continue
		}
		if t.Derive(d, again, w) != nil || !t.Columns[d.Column].Virtual && again[d.Column] != row[d.Column] {
			return false
		}
	}
	return t.CheckRow(again, w) == nil
}
