package relkey

import (
	"reflect"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/mapping"
	"github.com/relkey/relkey/internal/storage/read"
)

// Key holds the values of a key that has several columns, in their order.
type Key []any

func spread(values []any) []any { return mapping.Spread(values, reflect.TypeFor[Key]()) }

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
		return locator{}, b.errorf(ErrSchema, "it has no primary key; find its rows with By or Where")
	}
	columns, err := b.Positions(by)
	l := locator{Binding: b.Binding, columns: columns}
	if err != nil {
		return l, err
	}
	covers := func(ix *schema.Index) bool {
		return ix.Traits().Unique && ix.Ready() && len(ix.Columns) == len(by) &&
			!slices.ContainsFunc(ix.Columns, func(column int) bool { return !slices.Contains(l.columns, column) })
	}
	if covers(t.Primary) {
		l.index = t.Primary
		return l, nil
	}
	i := slices.IndexFunc(t.Indexes, covers)
	if i < 0 {
		i = partialKey(t, columns)
	}
	if i < 0 {
		return l, b.errorf(ErrSchema, "no unique index is on (%s); find such rows with Where", strings.Join(by, ", "))
	}
	l.index = t.Indexes[i]
	return l, nil
}

// partialKey finds the partial unique index on some columns, or returns -1 unless there is just one.
func partialKey(t *schema.Table, columns []int) int {
	found := -1
	for flag := range t.Flags() {
		wanted := slices.Sorted(slices.Values(append(slices.Clip(columns), flag)))
		i := slices.IndexFunc(t.Indexes, func(ix *schema.Index) bool {
			return ix.Kind == schema.Unique && ix.Ready() && slices.Equal(slices.Sorted(slices.Values(ix.Columns)), wanted)
		})
		if i >= 0 && found >= 0 {
			return -1
		}
		found = max(found, i)
	}
	return found
}

// flagged completes the tuple of a partial index, whose last column is 1 in the rows that it has.
func (l locator) flagged(tuple schema.Row) schema.Row {
	if l.index.Kind == schema.Unique && len(l.index.Columns) > len(tuple) {
		return append(tuple, value.Int(1))
	}
	return tuple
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
	return l.flagged(tuple), err
}

// tupleOf returns the key that a struct holds.
func (l locator) tupleOf(row reflect.Value) (schema.Row, error) {
	tuple, err := l.Fields(row, l.index.Columns[:len(l.columns)])
	return l.flagged(tuple), err
}

func (l locator) names() string {
	names := make([]string, len(l.columns))
	for i, column := range l.index.Columns[:len(names)] {
		names[i] = l.Table.Columns[column].Name
	}
	return strings.Join(names, ", ")
}

func (l locator) notFound(tuple schema.Row) error {
	tuple = tuple[:min(len(tuple), len(l.columns))]
	values := make([]string, len(tuple))
	for i, v := range tuple {
		values[i] = v.Brief()
	}
	return fault.New(ErrNotFound, "no row has %s = %s", l.names(), strings.Join(values, ", ")).InTable(l.Table.Name())
}

// lookup reads a row, which may be taken from the arena unless that is nil.
func (c call) lookup(arena *schema.Arena, l locator, tuple schema.Row) (schema.Row, error) {
	row, err := read.In(c.view, c.tx).Lookup(c.ctx, arena, c.Table, l.index, tuple)
	if err == nil && row == nil {
		err = l.notFound(tuple)
	}
	return row, err
}

// primaryKey returns the primary key of the row with any key.
func (c call) primaryKey(by []string, key any) (schema.Row, error) {
	l, tuple, err := c.locate(by, key)
	if err != nil || l.index == c.Table.Primary {
		return tuple, err
	}
	row, err := c.lookup(nil, l, tuple)
	if err != nil {
		return nil, err
	}
	return c.Table.KeyOf(row), nil
}
