package store

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
)

// Mover moves the rows of a staged table to the place that it was filled for, with
// plain commands, as a Filler writes them. Every command may be repeated, so
// several processes may move the same rows, also beside one that uses Apply.
type Mover struct {
	view     *View
	from, to *table
	// whole lists the source's sorted and score indexes, which move by one rename each.
	whole []string
}

// NewMover renames the indexes that are one key, and returns nil if the rows
// must move by Apply. Nobody may be reading either table.
func (v Writer) NewMover(ctx context.Context, source, target *schema.Table) (*Mover, error) {
	m := &Mover{view: v.View, from: v.tables[source], to: v.tables[target]}
	if v.Custom() || !v.takesBulk(m.from) || !v.takesBulk(m.to) ||
		slices.ContainsFunc(source.Indexes, func(ix *schema.Index) bool { return ix.Kind == schema.Bitmap }) {
		return nil, nil //nolint:nilnil // see above
	}
	for i, ix := range source.Indexes {
		if ix.NamedColumns() != nil {
			continue
		}
		key, tx := m.from.keys.Index(ix, nil), m.begin()
		tx.watch(key)
		tx.expect(isOneOf("zset"), "TYPE", key)
		tx.write("RENAMENX", key, m.to.keys.Index(target.Indexes[i], nil))
		if _, err := tx.run(ctx); err != nil {
			return nil, err
		}
		m.whole = append(m.whole, key)
	}
	return m, nil
}

func (m *Mover) begin() *guarded {
	tx := newGuarded(m.view, m.to)
	tx.expectRevision(m.from)
	return tx
}

// Move moves one Step of rows that were read from the source, all or none. It reports
// false if something is unusual, which Apply will then overcome or explain. m may be nil.
func (m *Mover) Move(ctx context.Context, rows []schema.Row) (done bool, err error) {
	if m == nil || len(rows) == 0 {
		return false, nil
	}
	p := newPlainBatch(m.view, m.to, len(rows))
	if slices.ContainsFunc(rows, func(row schema.Row) bool { return !p.add(row) }) {
		return false, nil
	}
	// An index that is still there, or that an undone Apply has put entries back in, must move entry by entry.
	tx := m.begin()
	tx.watch(m.whole...)
	tx.expectAbsent(m.whole)
	tx.watch(p.absent...)
	p.write(tx)
	m.remove(tx, rows)
	return tx.run(ctx)
}

func (m *Mover) remove(tx *guarded, rows []schema.Row) {
	var own, members []string
	sets := map[string][]string{}
	for _, row := range rows {
		for _, e := range m.from.keys.Entries(row) {
			switch {
			case e.Index == nil || e.Index.Kind == schema.Unique:
				own = append(own, e.Key)
			case e.Index.Kind == schema.Primary:
				members = append(members, e.Member)
			case e.Index.Kind == schema.Set:
				sets[e.Key] = append(sets[e.Key], e.Member)
			}
		}
	}
	if len(own) > 0 {
		tx.write("DEL", own[0], own[1:]...)
	}
	for key, members := range sets {
		tx.write("SREM", key, members...)
	}
	tx.write("ZREM", m.from.keys.Index(m.from.Table.Primary, nil), members...)
}
