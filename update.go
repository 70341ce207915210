package relkey

import (
	"reflect"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// update is the write of a struct to an existing row.
type update struct {
	writeOp
	locator locator
	// fields are the assignments that come from the struct, and computed the columns
	// whose values only the server knows.
	fields   []store.Assignment
	computed []int
}

func (c call) newUpdate(operation string, by []string, row reflect.Value, clauses []Clause) (u update, err error) {
	u.locator, err = c.locator(by)
	if err != nil {
		return u, err
	}
	u.writeOp, err = c.newWrite(store.Update, operation, allClauses, clauses)
	if err != nil {
		return u, err
	}
	u.Key, err = u.locator.tupleOf(row)
	if err != nil {
		return u, err
	}
	u.By = u.locator.index
	err = u.addFields(c.binding, row)
	return u, err
}

// addFields makes an update write a struct's fields.
func (u *update) addFields(b *binding, row reflect.Value) error {
	columns := u.only
	if columns == nil {
		columns = b.Columns
	}
	u.fields = make([]store.Assignment, 0, len(columns))
	for _, column := range columns {
		if u.assigns(column) || u.only == nil && b.leftToTable(row, column) {
			continue
		}
		v, err := b.Field(row, column)
		if err != nil {
			return err
		}
		u.fields = append(u.fields, store.Assignment{Column: column, Value: v})
	}
	for _, column := range b.Columns {
		c := &b.Table.Columns[column]
		// The key that finds the row is known, unless the row may hold it in another form.
		known := slices.Contains(u.By.Columns, column) && b.HasOneForm(column)
		if c.OnUpdateNow || c.Generated != nil || u.assigns(column) || u.only == nil && b.leftToTable(row, column) && !known {
			u.computed = append(u.computed, column)
		}
	}
	u.Set = slices.Concat(u.fields, u.Set)
	return nil
}

// leftToTable reports whether an update of a whole struct passes over a column.
func (b *binding) leftToTable(row reflect.Value, column int) bool {
	return b.Table.Columns[column].OnUpdateNow || b.Unset(row, column) || slices.Contains(b.Table.Key, column)
}

// applyMerging is applyEditing for the update of a struct, and the operations behind it.
// Its JSON fields keep the stored members that their types do not have.
//
// That is compare-and-set on those columns alone, so writers of others do not disturb it.
// The first attempt guesses that they are unchanged. If not, the refusal brings the row,
// and the next attempt writes what was merged with it.
func (c call) applyMerging(u *update, behind ...store.Op) ([]store.Result, error) {
	op := u.Op
	// places are those of the JSON fields in u.Set, which starts with u.fields.
	var places []int
	for i, a := range u.fields {
		if c.Merges(a.Column) && !a.Value.IsNull() {
			places = append(places, i)
			op.If = append(slices.Clip(op.If), store.Condition{Column: a.Column, Value: a.Value})
			op.Return = true
		}
	}
	for {
		results, err := c.applyEditing(&u.writeOp, append([]store.Op{op}, behind...)...)
		if err != nil || len(op.If) == len(u.If) || results[0].Outcome != store.Unmatched {
			return results, err
		}
		stored := results[0].Row
		if stored == nil || !txn.Meets(c.Table, stored, u.If) {
			return results, nil
		}
		// An adopted row may format a value so that the server never finds it equal.
		compare := !txn.Meets(c.Table, stored, op.If)
		op.If, op.Set = slices.Clone(u.If), slices.Clone(u.Set)
		for _, i := range places {
			a := &op.Set[i]
			a.Value, err = c.Merge(a.Column, stored[a.Column], a.Value)
			if err != nil {
				return nil, err
			}
			if compare {
				op.If = append(op.If, store.Condition{Column: a.Column, Value: stored[a.Column]})
			}
		}
	}
}

// upsert sends the update, and behind it an insert that gives way to any row that
// has one of its keys. So at most one of them changes anything.
func (c call) upsert(u *update, insert store.Op) (store.Result, error) {
	for _, a := range u.Set {
		i := slices.Index(u.By.Columns, a.Column)
		if i >= 0 && (a.Add || a.Value != u.Key[i]) {
			return store.Result{}, c.columnErrorf(a.Column, ErrInvalid,
				"Upsert cannot change the key that it finds the row by")
		}
	}
	// The key is the one that the row would be stored under: NULL for an id to
	// come, and a time or a decimal cut to its column's digits.
	admitted, err := c.view.Writer().AdmitRow(c.Table, insert.Row)
	if err != nil {
		return store.Result{}, err
	}
	u.Key, u.Return = u.By.Tuple(admitted), true
	results, err := c.applyMerging(u, insert)
	switch {
	case err != nil:
		return store.Result{}, err
	case results[0].Outcome == store.Unmatched:
		return store.Result{}, u.unmet()
	case results[0].Outcome != store.Missing:
		return results[0], nil
	case results[1].Outcome == store.Inserted:
		return results[1], nil
	}
	return store.Result{}, c.duplicate(admitted, results[1].Row)
}

// duplicate names the index in which a row clashes with its rival.
func (c call) duplicate(row, rival schema.Row) error {
	for _, ix := range c.Table.Indexes {
		differs := func(column int) bool {
			collation := c.Table.Columns[column].Type.Collation
			return row[column].IsNull() || value.Compare(row[column], rival[column], collation) != 0
		}
		if ix.Kind == schema.Unique && !slices.ContainsFunc(ix.Columns, differs) {
			return store.DuplicateError(c.Table, ix, row)
		}
	}
	return store.DuplicateError(c.Table, c.Table.Primary, row)
}
