package relkey

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/mapping"
	"github.com/relkey/relkey/internal/storage/store"
)

// Insert adds a row. The struct then holds what was stored: its id, the times that
// the table sets, and values as their columns round or format them. Columns
// that T lacks get their defaults. It fails with ErrDuplicate if the primary key or
// a unique value is taken. It takes the clauses ExpireIn, Renew and Persist.
func (t *Table[T]) Insert(ctx context.Context, row *T, clauses ...Clause) error {
	return t.origin().do(ctx, "Insert", func(c call) error {
		if row == nil {
			return c.errorf(ErrInvalid, "the row is nil")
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

// InsertMany is Insert for many rows, all or none. Up to 1,000 take one round trip. More
// make the table's other users wait, so load in chunks unless you need all or none.
func (t *Table[T]) InsertMany(ctx context.Context, rows []T, clauses ...Clause) error {
	return t.origin().do(ctx, "InsertMany", func(c call) error {
		w, err := c.newWrite(store.Insert, "InsertMany", expiryClauses, clauses)
		if err != nil {
			return err
		} else if len(rows) > store.MaxChanges {
			return store.ChangeLimitError(c.Table)
		}
		ops := make([]store.Op, len(rows))
		for i := range rows {
			w.Row, err = c.NewRow(structOf(&rows[i]))
			if err != nil {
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
			return c.errorf(ErrInvalid, "the row is nil")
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

// Patch changes the row with a key and returns it as it then is, or fails with
// ErrNotFound. It takes every clause but Only:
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

func (c call) changeKey(by []string, key any, w *writeOp) (schema.Row, error) {
	l, tuple, err := c.locate(by, key)
	if err != nil {
		return nil, err
	}
	w.By, w.Key = l.index, tuple
	results, err := c.applyEditing(w, w.Op)
	if err != nil {
		return nil, err
	}
	return w.rowOf(l, results[0])
}

// Upsert is Update if there is a row with the struct's key, and Insert otherwise,
// in one step. The struct then holds the stored row. A clash in any other unique
// index is ErrDuplicate: it never changes a row that has another key.
//
// ExpireIn, Renew and Persist apply either way, and the other clauses to an existing row.
// Without them an existing row keeps its deadline.
func (t *Table[T]) Upsert(ctx context.Context, row *T, clauses ...Clause) (inserted bool, err error) {
	err = t.origin().do(ctx, "Upsert", func(c call) error {
		if row == nil {
			return c.errorf(ErrInvalid, "the row is nil")
		}
		u, err := c.newUpdate("Upsert", t.by, structOf(row), clauses)
		if err != nil {
			return err
		}
		insert := store.Op{Kind: store.Insert, Table: c.Table, OnDuplicate: store.Once, TTL: u.TTL, Return: true}
		insert.Row, err = c.NewRow(structOf(row))
		if err != nil {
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
