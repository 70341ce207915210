package relkey

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/mapping"
	"github.com/relkey/relkey/internal/storage/store"
)

// Insert adds a row. The struct then holds what was stored: its id, the times that
// the table sets, and values as their columns round or spell them. Columns
// that T lacks get their defaults. It fails with ErrDuplicate if the primary key or
// a unique value is taken. It takes the clauses ExpireIn and Persist.
func (t *Table[T]) Insert(ctx context.Context, row *T, clauses ...Clause) error {
	return t.origin().do(ctx, "Insert", func(c call) error {
		if row == nil {
			return c.nilRow()
		}
		w, err := c.newWrite(store.Insert, "Insert", expiryClauses, clauses)
		if err == nil {
			w.Row, err = c.NewRow(structOf(row))
		}
		if err != nil {
			return err
		}
		results, err := c.apply(w.Op)
		if err != nil {
			return err
		}
		return c.writeBack(func(undo *mapping.Undo) error {
			return c.fillInserted(undo, structOf(row), w.Row, results[0].ID)
		})
	})
}

// InsertMany is Insert for up to 10,000 rows, all or none, in one round trip. The
// server does nothing else meanwhile, so load more in chunks of about 1,000.
func (t *Table[T]) InsertMany(ctx context.Context, rows []T, clauses ...Clause) error {
	return t.origin().do(ctx, "InsertMany", func(c call) error {
		w, err := c.newWrite(store.Insert, "InsertMany", expiryClauses, clauses)
		if err != nil {
			return err
		} else if len(rows) > store.MaxRows {
			return store.RowLimitError(c.Table)
		}
		ops := make([]store.Op, len(rows))
		for i := range rows {
			if w.Row, err = c.NewRow(structOf(&rows[i])); err != nil {
				return fmt.Errorf("rows[%d]: %w", i, err)
			}
			ops[i] = w.Op
		}
		results, err := c.apply(ops...)
		if failed, ok := errors.AsType[*store.OpError](err); ok {
			return fmt.Errorf("rows[%d]: %w", failed.Op, err)
		}
		if err != nil {
			return err
		}
		return c.writeBack(func(undo *mapping.Undo) (err error) {
			for i := 0; err == nil && i < len(rows); i++ {
				err = c.fillInserted(undo, structOf(&rows[i]), ops[i].Row, results[i].ID)
			}
			return err
		})
	})
}

func (b *binding) nilRow() error {
	return fault.New(ErrInvalid, "the row is nil").InTable(b.Table.Name())
}

// fillInserted makes a struct hold the row that was inserted for it, given as it was sent.
func (b *binding) fillInserted(undo *mapping.Undo, dst reflect.Value, row schema.Row, id value.Value) (err error) {
	for i := 0; err == nil && i < len(b.Columns); i++ {
		switch column := b.Columns[i]; {
		case column == b.Table.Auto() && !id.IsNull():
			err = b.Overwrite(undo, dst, column, id)
		case b.Unset(dst, column):
			err = b.Overwrite(undo, dst, column, row[column])
		default:
			err = b.Normalize(undo, dst, column, row[column])
		}
	}
	return err
}

// Update writes a struct's fields to the row that has its key, or fails with
// ErrNotFound. It leaves the primary key, and the columns that T lacks.
//
// In a JSON field it keeps the stored members that the field's type does not have.
//
// It takes every clause. Set and Add take the place of their column's field. The
// struct then holds what was stored, but for the fields that Only leaves out.
func (t *Table[T]) Update(ctx context.Context, row *T, clauses ...Clause) error {
	return t.origin().do(ctx, "Update", func(c call) error {
		if row == nil {
			return c.nilRow()
		}
		u, err := c.newUpdate("Update", t.by, structOf(row), clauses)
		if err != nil {
			return err
		}
		u.Return = len(u.computed) > 0
		results, err := c.applyMerging(&u)
		if err != nil {
			return err
		}
		stored, err := u.rowOf(u.locator, results[0])
		if err != nil {
			return err
		}
		return c.writeBack(func(undo *mapping.Undo) (err error) {
			for i := 0; err == nil && i < len(u.fields); i++ {
				err = c.Normalize(undo, structOf(row), u.fields[i].Column, u.fields[i].Value)
			}
			if err != nil {
				return err
			}
			return c.fillColumns(undo, structOf(row), u.computed, stored)
		})
	})
}

// fillColumns gives a struct some of a stored row's values.
func (b *binding) fillColumns(undo *mapping.Undo, dst reflect.Value, columns []int, stored schema.Row) (err error) {
	for i := 0; err == nil && i < len(columns); i++ {
		err = b.Overwrite(undo, dst, columns[i], stored[columns[i]])
	}
	return err
}

// update is the write of a struct to an existing row.
type update struct {
	write
	locator locator
	// fields are the assignments that come from the struct, and computed the columns
	// whose values only the server knows.
	fields   []store.Assignment
	computed []int
}

func (c call) newUpdate(operation string, by []string, row reflect.Value, clauses []Clause) (u update, err error) {
	if u.locator, err = c.locator(by); err != nil {
		return u, err
	}
	if u.write, err = c.newWrite(store.Update, operation, allClauses, clauses); err != nil {
		return u, err
	}
	if u.Key, err = u.locator.tupleOf(row); err != nil {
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
		// The key that finds the row is known, unless the row may spell it otherwise.
		known := slices.Contains(u.By.Columns, column) && b.SpelledOneWay(column)
		if c.OnUpdateNow || u.assigns(column) || u.only == nil && b.leftToTable(row, column) && !known {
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

// Patch changes the row with a key and returns it as it then is, or fails with
// ErrNotFound. It takes the clauses Set, Add, If, ExpireIn and Persist:
//
//	user, err := users.Patch(ctx, id, relkey.Add("logins", 1), relkey.Set("seen", time.Now()))
func (t *Table[T]) Patch(ctx context.Context, key any, clauses ...Clause) (T, error) {
	var row T
	err := t.origin().do(ctx, "Patch", func(c call) error {
		w, err := c.newWrite(store.Update, "Patch", allClauses&^onlyClause, clauses)
		if err != nil {
			return err
		}
		w.Return = true
		stored, err := c.changeKey(t.by, key, &w)
		if err != nil {
			return err
		}
		return c.afterWrite(c.Decode(structOf(&row), stored))
	})
	return orZero(row, err)
}

// Delete removes the row with a key, or fails with ErrNotFound. Rows that refer to
// it are treated as their foreign keys say, in the same step. It takes the clause If.
func (t *Table[T]) Delete(ctx context.Context, key any, clauses ...Clause) error {
	return t.origin().do(ctx, "Delete", func(c call) error {
		w, err := c.newWrite(store.Delete, "Delete", ifClause, clauses)
		if err == nil {
			_, err = c.changeKey(t.by, key, &w)
		}
		return err
	})
}

func (c call) changeKey(by []string, key any, w *write) (schema.Row, error) {
	l, tuple, err := c.locate(by, key)
	if err != nil {
		return nil, err
	}
	w.By, w.Key = l.index, tuple
	results, err := c.applyGuarded(w.guards, w.Op)
	if err != nil {
		return nil, err
	}
	return w.rowOf(l, results[0])
}

// rowOf returns the row of an update or a delete, and fails unless that has found it.
func (w *write) rowOf(l locator, result store.Result) (schema.Row, error) {
	switch result.Outcome {
	case store.Missing:
		return nil, l.notFound(w.Key)
	case store.Unmatched:
		return nil, w.unmet()
	}
	return result.Row, nil
}

// Upsert is Update if there is a row with the struct's key, and Insert otherwise,
// in one step. The struct then holds the stored row. A clash in any other unique
// index is ErrDuplicate: it never changes a row that has another key.
//
// ExpireIn and Persist apply either way, and the other clauses to an existing row.
func (t *Table[T]) Upsert(ctx context.Context, row *T, clauses ...Clause) (inserted bool, err error) {
	err = t.origin().do(ctx, "Upsert", func(c call) error {
		if row == nil {
			return c.nilRow()
		}
		u, err := c.newUpdate("Upsert", t.by, structOf(row), clauses)
		if err != nil {
			return err
		}
		insert := store.Op{Kind: store.Insert, Table: c.Table, OnDuplicate: store.Once, TTL: u.TTL, Return: true}
		if insert.Row, err = c.NewRow(structOf(row)); err != nil {
			return err
		}
		result, err := c.upsert(&u, insert)
		if err != nil {
			return err
		}
		inserted = result.Outcome == store.Inserted
		return c.writeBack(func(undo *mapping.Undo) error {
			return c.fillColumns(undo, structOf(row), c.Columns, result.Row)
		})
	})
	return orZero(inserted, err)
}

// upsert sends the update, and behind it an insert that gives way to any row that
// has one of its keys. So at most one of them changes anything.
func (c call) upsert(u *update, insert store.Op) (store.Result, error) {
	for _, a := range u.Set {
		if i := slices.Index(u.By.Columns, a.Column); i >= 0 && (a.Add || a.Value != u.Key[i]) {
			return store.Result{}, fault.New(ErrInvalid, "Upsert cannot change the key that it finds the row by").
				InColumn(c.Table.Name(), c.Table.Columns[a.Column].Name)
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
			return row[column].IsNull() || value.Compare(row[column], rival[column], c.Table.Columns[column].Type.Collation) != 0
		}
		if ix.Kind == schema.Unique && !slices.ContainsFunc(ix.Columns, differs) {
			return store.DuplicateError(c.Table, ix, row)
		}
	}
	return store.DuplicateError(c.Table, c.Table.Primary, row)
}
