package store

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Scripts do not know a table's rules, so those are obeyed here. A new row is known
// whole. An update is sent as it is if it gives all that the rules it concerns read, or
// calculates a number whose checks are a range. Any other needs the row, and package txn reads that.

// valueForGenerated is MySQL's number for a value that is given to a generated column.
const valueForGenerated = 1906

// RowNeededError means that an update cannot be judged without the stored row. Nothing was written.
type RowNeededError struct{ cause error }

func (e *RowNeededError) Error() string { return e.cause.Error() }

// Unwrap returns what is wrong with the update if there is a row, as far as that is known.
func (e *RowNeededError) Unwrap() error { return e.cause }

// refuseGenerated lets only NULL be given to a generated column, which has it computed.
func refuseGenerated(t *schema.Table, column int, v value.Value) error {
	if v.IsNull() {
		return nil
	}
	return fault.New(fault.ErrInvalid, "it is generated, so it takes no value").
		InColumn(t.Name(), t.Columns[column].Name).Numbered(valueForGenerated).
		Worded("The value specified for generated column '%s' in table '%s' has been ignored", t.Columns[column].Name, t.Name())
}

func (op *Op) writing() schema.Writing { return schema.Writing{Author: op.Author, Now: op.Now} }

// redoesZoned reports whether op has the table's expressions that depend on the zone work
// again, whichever columns it sets. MariaDB's updates do.
func (op *Op) redoesZoned() bool { return op.Author.Session && op.Table.Rules().Zoned }

// NeedsRules reports whether op changes a column that its table's rules read or compute, and they have yet to see that.
func (op *Op) NeedsRules() bool {
	rules := op.Table.Rules()
	if rules == nil || op.derived || len(op.Set) == 0 {
		return false
	}
	concerns := func(a Assignment) bool { return rules.Concerned[a.Column] }
	return op.redoesZoned() || slices.ContainsFunc(op.Set, concerns) || slices.ContainsFunc(op.Touched(), concerns)
}

// knowledge is what an update does to one column.
type knowledge struct {
	changed, known bool
	// added is set if all that it does is one addition or formula, which the script keeps within the column's range.
	added bool
}

// update is a row as far as it is known after an operation.
type update struct {
	op      *Op
	row     schema.Row
	columns []knowledge
	// old is the stored row, if that is known.
	old schema.Row
}

func (u *update) differs() bool { return !slices.Equal(u.old, u.row) }

// blindly returns a copy of op that obeys its table's rules, if that takes no stored row.
func (op *Op) blindly() (*Op, error) {
	if !op.NeedsRules() {
		return op, nil
	}
	t := op.Table
	if op.redoesZoned() {
		return nil, &RowNeededError{fault.New(fault.ErrUnsupported, "an expression needs the whole row").InTable(t.Name())}
	}
	u := &update{op: new(*op), row: make(schema.Row, len(t.Columns)), columns: make([]knowledge, len(t.Columns))}
	for _, a := range op.Touched() {
		u.columns[a.Column].changed = true
	}
	for _, a := range op.Set {
		if (a.Add || a.Formula != nil) && t.Columns[a.Column].Generated == nil {
			u.columns[a.Column] = knowledge{changed: true, added: !u.columns[a.Column].changed && !a.NullZero}
			continue
		}
		v, err := Admit(t, a.Column, a.Value)
		if err != nil {
			return nil, err
		}
		u.row[a.Column], u.columns[a.Column] = v, knowledge{changed: true, known: true}
	}
	if err := u.obey(); err != nil {
		return nil, &RowNeededError{err}
	}
	return u.op, nil
}

// Obey brings an update of constants, and the row that it makes of old, into line with the
// table's rules. The batch must check that the stored row is still old.
func (op *Op) Obey(old, row schema.Row) error {
	if !op.NeedsRules() {
		return nil
	}
	u := &update{op: op, row: row, columns: make([]knowledge, len(row)), old: old}
	for column := range row {
		u.columns[column] = knowledge{changed: row[column] != old[column], known: true}
	}
	for _, a := range op.Set {
		u.columns[a.Column].changed = true
	}
	return u.obey()
}

// obey adds the generated columns to the operation, and applies the checks.
func (u *update) obey() error {
	t, rules := u.op.Table, u.op.Table.Rules()
	set := slices.DeleteFunc(slices.Clone(u.op.Set), func(a Assignment) bool { return t.Columns[a.Column].Generated != nil })
	generated, idle := make(schema.Row, len(u.row)), u.isIdle()
	for _, d := range rules.Generated {
		if !u.outdates(d) {
			continue
		}
		if err := u.require(d.Formula); err != nil {
			return err
		}
		if err := t.Derive(d, u.row, u.op.writing()); err != nil {
			return err
		}
		if idle && d.Zoned {
			u.row[d.Column] = u.old[d.Column]
			continue
		}
		u.columns[d.Column] = knowledge{changed: true, known: true}
		generated[d.Column] = u.row[d.Column]
		set = append(set, Assignment{Column: d.Column, Value: u.row[d.Column]})
	}
	for _, test := range rules.Tests {
		due := u.changes(test.Formula)
		if test.Zoned && u.op.Author.Session {
			due = u.differs()
		}
		if !due || test.Bounded && u.columns[test.Inputs[0]].added {
			continue
		}
		if err := u.require(test.Formula); err != nil {
			return err
		}
		if err := test.Apply(t, u.row, u.op.writing()); err != nil {
			return err
		}
	}
	u.op.Set, u.op.derived = set, true
	return checkSize(t, generated)
}

// outdates reports whether a generated column is to be computed again.
func (u *update) outdates(d schema.Derivation) bool {
	if author := u.op.Author; d.Zoned && author.Session && !author.Upserts {
		return true
	}
	return u.columns[d.Column].changed || u.changes(d.Formula)
}

// isIdle reports whether a session's update keeps the values that another zone has given the row.
// It fails all the same if their expressions do.
func (u *update) isIdle() bool {
	author := u.op.Author
	return author.Session && (author.Upserts || !author.Overwrites) && !u.differs()
}

func (u *update) changes(f *schema.Formula) bool {
	return slices.ContainsFunc(f.Inputs, func(column int) bool { return u.columns[column].changed })
}

// require fails unless all that a formula reads is known.
func (u *update) require(f *schema.Formula) error {
	for _, column := range f.Inputs {
		if !u.columns[column].known {
			return fault.New(fault.ErrUnsupported, "a CHECK, a generated column or a key needs its value, which this write lacks").
				InColumn(u.op.Table.Name(), u.op.Table.Columns[column].Name)
		}
	}
	return nil
}

// admit is Admit for an assignment, which may be one that obey has added.
func (op *Op) admit(a Assignment) (value.Value, error) {
	if op.derived {
		return convert(op.Table, a.Column, a.Value)
	}
	return Admit(op.Table, a.Column, a.Value)
}

func rangeOf(t *schema.Table, column int) schema.Range {
	if t.Rules() == nil {
		return schema.Range{}
	}
	return t.Rules().Ranges[column]
}

// holeError names the check that forbids a row's value in a column.
func holeError(t *schema.Table, column int, row schema.Row) error {
	holes := rangeOf(t, column).Holes
	i := slices.IndexFunc(holes, func(hole schema.Limit) bool { return hole.Value == row[column] })
	return t.CheckError(holes[max(i, 0)].Check)
}

// narrowRange returns the ends of a column's range, moved in to what its checks allow.
func narrowRange(t *schema.Table, column int, least, greatest string) (string, string) {
	typ, r := &t.Columns[column].Type, rangeOf(t, column)
	if !r.Least.Value.IsNull() {
		least = typ.Format(r.Least.Value)
	}
	if !r.Greatest.Value.IsNull() {
		greatest = typ.Format(r.Greatest.Value)
	}
	return least, greatest
}

// brokenCheck names the check that stands in the way of op's addition to a column, or returns "".
func (op *Op) brokenCheck(t *schema.Table, column int) string {
	i := slices.IndexFunc(op.Set, func(a Assignment) bool { return a.Add && a.Column == column })
	if i < 0 || t.Stored != op.Table.Stored {
		return ""
	}
	r := rangeOf(t, column)
	if op.Set[i].Value.Sign() < 0 {
		return r.Least.Check
	}
	return r.Greatest.Check
}
