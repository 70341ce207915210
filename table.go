package relkey

import (
	"context"

	"github.com/relkey/relkey/internal/storage/catalog"
)

// Table is a table whose rows are values of the struct type T. Make one with
// [Define] or [Bind]. It follows changes that others make to the table's definition.
//
// A key is a value of the primary key's column, or a [Key] if it has several. Reading
// or writing by key takes one round trip.
type Table[T any] struct {
	source *source
	// by names the columns that keys are values of. Nil is the primary key.
	by     []string
	cached bool
}

// origin lets the nil Table of a failed Define give an error, as the zero Table does.
func (t *Table[T]) origin() *source {
	if t == nil {
		return nil
	}
	return t.source
}

// By returns a view of the table in which the keys are those of the unique index
// on these columns:
//
//	user, err := users.By("email").Get(ctx, "ada@example.com")
//
// If the index is one of [WithUniqueWhere], keys find only the rows that meet its condition.
func (t *Table[T]) By(columns ...string) *Table[T] {
	return &Table[T]{t.origin(), append([]string{}, columns...), t != nil && t.cached}
}

// Cached returns a view of the table whose Get may answer from memory; see
// [WithCache]. The server reports changes, so it sees this DB's writes at once, and
// others' a moment after they are made. Transactions and all other calls go to the
// server, and so does Get for a table that has expiry or neither the hash nor the
// JSON layout.
func (t *Table[T]) Cached() *Table[T] {
	if t == nil {
		return nil
	}
	return &Table[T]{t.source, t.by, true}
}

// Truncate removes all rows at once, and starts the ids again. It fails with
// ErrConstraint if another table has a foreign key to this one.
func (t *Table[T]) Truncate(ctx context.Context) error {
	return t.origin().administer(ctx, "Truncate", func(ctx context.Context, cat *catalog.Catalog) error {
		return cat.Truncate(ctx, t.source.name, catalog.Options{})
	})
}

// Drop is Truncate that also removes the table.
func (t *Table[T]) Drop(ctx context.Context) error {
	return t.origin().administer(ctx, "Drop", func(ctx context.Context, cat *catalog.Catalog) error {
		return cat.Drop(ctx, []string{t.source.name}, catalog.Options{})
	})
}
