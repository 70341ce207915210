package resident

import (
	"context"
	"errors"
	"slices"

	"github.com/tidwall/btree"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/store"
)

// Snapshot reads a table as it was at one moment. Package read implements it.
type Snapshot interface {
	// Walk hands visit the rows in key order, some at a time.
	Walk(ctx context.Context, t *schema.Table, visit func([]schema.Row, []store.Deadline) error) error
	// Past returns how the table has changed from that moment until now.
	Past(ctx context.Context, t *schema.Table) (*changelog.Past, error)
	Close()
}

// Opener takes the present as the moment of a table.
type Opener func(ctx context.Context, v *store.View, t *schema.Table) (Snapshot, error)

// degree makes nodes small, since each change copies those on the way to it.
const degree = 16

var errNoRoom = errors.New("the table does not fit in the budget")

// loader gathers the entries of a table.
type loader struct {
	budget *Budget
	rows   *Rows
	// entries has those of each index, and expected is the number of rows to come in all.
	entries  [][]entry
	expected int64
	// reserved is what it has taken of the budget.
	reserved int64
}

// load reads the table, which has about some number of rows, and makes it resident.
func (t *Table) load(ctx context.Context, expected int64) error {
	b := t.bound.Load()
	snapshot, err := t.all.open(ctx, b.view, b.def)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	l := &loader{budget: t.all.budget, rows: &Rows{}, expected: expected}
	defer func() { l.budget.used.Add(-l.reserved) }()
	for _, ix := range slices.Concat([]*schema.Index{b.def.Primary}, b.def.Indexes) {
		var x Index
		if Keeps(ix) {
			x.layout = layoutOf(b.view.Keys(b.def), ix)
		}
		l.rows.indexes, l.entries = append(l.rows.indexes, x), append(l.entries, nil)
	}
	if err := snapshot.Walk(ctx, b.def, l.add); err != nil {
		return err
	}
	for i, x := range l.rows.indexes {
		if x.layout != nil && ctx.Err() == nil {
			l.rows.indexes[i].tree, l.entries[i] = plant(l.entries[i]), nil
		}
	}
	past, err := snapshot.Past(ctx, b.def)
	if err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	if err := past.Replayable(); err != nil {
		return err
	}
	l.rows.head = past.Head()
	for was, is := range past.Rows() {
		l.rows.change(was, is)
	}
	// The reservation becomes the copy's share.
	l.reserved -= l.rows.size()
	t.admit(l.rows)
	return nil
}

// add takes in some rows. It fails as soon as those so far show that all would not fit.
func (l *loader) add(rows []schema.Row, _ []store.Deadline) error {
	rows, packed := pack(rows)
	l.rows.packed += packed
	for _, row := range rows {
		l.rows.bytes += rowBytes(row)
		for i, x := range l.rows.indexes {
			if x.layout == nil {
				continue
			}
			had := len(l.entries[i])
			l.entries[i] = x.appendEntries(l.entries[i], row)
			for _, e := range l.entries[i][had:] {
				l.rows.bytes += e.bytes()
			}
		}
	}
	loaded := int64(len(l.entries[0]))
	whole := l.rows.bytes + l.rows.bytes/max(loaded, 1)*max(l.expected-loaded, 0)
	if !l.budget.reserve(whole - l.reserved) {
		return errNoRoom
	}
	l.reserved = whole
	return nil
}

// plant returns the tree of some entries.
func plant(entries []entry) *btree.BTreeG[entry] {
	slices.SortFunc(entries, compareEntries)
	tree := btree.NewBTreeGOptions(lessEntry, btree.Options{Degree: degree, NoLocks: true})
	for _, e := range entries {
		tree.Load(e)
	}
	// Each node keeps the room that it had before it was split. Its copy has none to spare.
	packed := tree.Copy()
	packed.ScanMut(func(entry) bool { return true })
	return packed
}
