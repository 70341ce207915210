package relkey

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/mapping"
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

// Key holds the values of a key that has several columns, in their order.
type Key []any

func spread(values []any) []any { return mapping.Spread(values, reflect.TypeFor[Key]()) }

// By returns a view of the table in which the keys are those of the unique index
// on these columns:
//
//	user, err := users.By("email").Get(ctx, "ada@example.com")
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

// locator finds rows by the primary or a unique key.
type locator struct {
	*mapping.Binding
	index *schema.Index
	// columns are the index's, in the order in which the caller gives their values.
	columns []int
}

func (b *binding) locator(by []string) (locator, error) {
	t := b.Table
	if by == nil {
		if !t.Keyless() {
			return locator{b.Binding, t.Primary, t.Key}, nil
		} else if t.Layout == schema.Link {
			return locator{b.Binding, t.Primary, t.Key[:2]}, nil
		}
		return locator{}, fault.New(ErrSchema, "it has no primary key; find its rows with By or Where").InTable(t.Name())
	}
	columns, err := b.Positions(by)
	l := locator{Binding: b.Binding, columns: columns}
	if err != nil {
		return l, err
	}
	covers := func(ix *schema.Index) bool {
		return (ix.Kind == schema.Primary || ix.Kind == schema.Unique) && ix.Ready() && len(ix.Columns) == len(by) &&
			!slices.ContainsFunc(ix.Columns, func(column int) bool { return !slices.Contains(l.columns, column) })
	}
	if covers(t.Primary) {
		l.index = t.Primary
	} else if i := slices.IndexFunc(t.Indexes, covers); i >= 0 {
		l.index = t.Indexes[i]
	} else {
		return l, fault.New(ErrSchema, "no unique index is on (%s); find such rows with Where", strings.Join(by, ", ")).InTable(t.Name())
	}
	return l, nil
}

// locate is locator and tuple in one.
func (b *binding) locate(by []string, key any) (locator, schema.Row, error) {
	l, err := b.locator(by)
	if err != nil {
		return l, nil, err
	}
	tuple, err := l.tuple(key)
	return l, tuple, err
}

// tuple converts a caller's key to values in the order of the index.
func (l locator) tuple(key any) (tuple schema.Row, err error) {
	parts, several := key.(Key)
	if !several {
		parts = Key{key}
	}
	if len(parts) != len(l.columns) {
		return nil, fault.New(ErrInvalid, "a key needs a value for each of (%s), and has %d", l.names(), len(parts)).
			InIndex(l.Table.Name(), l.index.Name)
	}
	tuple = make(schema.Row, len(parts))
	for i := 0; err == nil && i < len(parts); i++ {
		tuple[slices.Index(l.index.Columns, l.columns[i])], err = l.Value(l.columns[i], parts[i])
	}
	return tuple, err
}

// tupleOf returns the key that a struct holds.
func (l locator) tupleOf(row reflect.Value) (schema.Row, error) {
	return l.Fields(row, l.index.Columns[:len(l.columns)])
}

func (l locator) names() string {
	names := make([]string, len(l.columns))
	for i, column := range l.index.Columns[:len(names)] {
		names[i] = l.Table.Columns[column].Name
	}
	return strings.Join(names, ", ")
}

func (l locator) notFound(tuple schema.Row) error {
	values := make([]string, len(tuple))
	for i, v := range tuple {
		values[i] = v.Brief()
	}
	return &fault.Error{Kind: ErrNotFound, Table: l.Table.Name(), Message: "no row has " + l.names() + " = " + strings.Join(values, ", ")}
}

// structOf returns the struct that row points to.
func structOf[T any](row *T) reflect.Value { return reflect.ValueOf(row).Elem() }

// orZero keeps half-filled results from reaching the caller beside an error.
func orZero[V any](v V, err error) (V, error) {
	if err != nil {
		var zero V
		return zero, err
	}
	return v, nil
}
