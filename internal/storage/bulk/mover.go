package bulk

import (
	"context"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// Mover moves the rows of a staged table to the place that it was filled for, with
// plain commands, as a Filler writes them. Every command may be repeated, so
// several processes may move the same rows, also beside one that uses Apply.
type Mover struct {
	view     *store.View
	from, to *keys.Table
	// whole lists the source's sorted and score indexes, which move by one rename each.
	whole []string
}

// NewMover renames the indexes that are one key, and returns nil if the rows
// must move by Apply. Nobody may be reading either table.
func NewMover(ctx context.Context, v *store.View, source, target *schema.Table) (*Mover, error) {
	m := &Mover{view: v, from: v.Keys(source), to: v.Keys(target)}
	w := v.Writer()
	if v.Custom() || !w.AllowsCommands(source, moverFeatures) || !w.AllowsCommands(target, moverFeatures) {
		return nil, nil //nolint:nilnil // see above
	}
	for i, ix := range source.Indexes {
		if ix.NamedColumns() != nil {
			continue
		}
		key, tx := m.from.Index(ix, nil), m.begin()
		tx.watch(key)
		tx.expect(isOneOf("zset"), "TYPE", key)
		tx.write("RENAMENX", key, m.to.Index(target.Indexes[i], nil))
		_, err := tx.run(ctx)
		if err != nil {
			return nil, err
		}
		m.whole = append(m.whole, key)
	}
	return m, nil
}

func (m *Mover) begin() *guarded { return newGuarded(m.view, m.to.Table(), m.from.Table()) }

// Move moves one Step of rows that were read from the source, all or none. It reports
// false if something is unusual, which Apply will then overcome or explain. m may be nil.
func (m *Mover) Move(ctx context.Context, rows []schema.Row) (done bool, err error) {
	if m == nil || len(rows) == 0 {
		return false, nil
	}
	p := newPlainBatch(m.view, m.to.Table(), len(rows))
	if !p.addAll(rows) {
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
		for _, e := range m.from.Entries(row) {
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
	tx.write("ZREM", m.from.Index(m.from.Table().Primary, nil), members...)
}
