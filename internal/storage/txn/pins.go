package txn

import (
	"cmp"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/store"
)

// A commit's script reads every pinned row. Keys beyond these bounds go into the footprint.
const (
	maxPins        = store.CallRows
	maxPinnedBytes = 8 << 20
)

// footprints has the footprint of each table or partition that has been read.
type footprints map[*schema.Table]*index.Footprint

func (f footprints) of(part *schema.Table) *index.Footprint {
	if f[part] == nil {
		f[part] = &index.Footprint{}
	}
	return f[part]
}

func (f footprints) merge(other footprints) {
	for part, footprint := range other {
		f.of(part).Merge(footprint)
	}
}

// Pin makes the commit depend on a stored row being as it was read.
func (tx *Tx) Pin(t *schema.Table, row schema.Row) error {
	s := tx.primary(t, row)
	if _, touched := tx.own[s]; touched {
		return nil
	}
	if pin, pinned := tx.pins[s]; pinned && !slices.Equal(pin.Row, row) {
		// Somebody has changed its key by hand.
		return store.ConflictError(t)
	}
	tx.pin(t, s, row, row)
	return nil
}

func (tx *Tx) pinsFull() bool { return len(tx.pins) >= maxPins || tx.pinnedBytes >= maxPinnedBytes }

// pin makes the commit depend on the slot of a probe having a row, or none.
func (tx *Tx) pin(t *schema.Table, s slot, probe, row schema.Row) {
	st, part := tx.statement, tx.view.PartOf(t, probe)
	if !st.checked {
		return
	}
	tx.want(t, s, probe)
	if _, pinned := tx.pins[s]; pinned {
		return
	}
	key := s.index.Tuple(probe)
	if tx.pinsFull() && !tx.present[s] {
		st.reads.of(part).AddPrefix(tx.view.Keys(part), s.index, key, index.AnyChange)
		return
	}
	tx.reads.of(part)
	tx.pins[s] = store.Op{Kind: store.Check, Table: t, By: s.index, Key: key, Row: slices.Clone(row)}
	tx.pinnedBytes += index.RowSize(row)
	st.pinned = append(st.pinned, s)
}

// affects reports whether the changes in a past include any of what the transaction has read.
func (tx *Tx) affects(past *changelog.Past) bool {
	k := past.Log().Keys
	part := k.Table()
	all, own := tx.reads[part], tx.statement.reads[part]
	if all == nil && own == nil {
		return false
	}
	return past.Err() != nil || past.Any(func(was, is schema.Row) bool {
		return tx.unpins(part, was, is) || all.Disturbed(k, was, is) || own != all && own.Disturbed(k, was, is)
	})
}

// unpins reports whether the change of a row makes a pin untrue.
func (tx *Tx) unpins(part *schema.Table, was, is schema.Row) bool {
	if is == nil {
		return was != nil && tx.pins[tx.primary(part, was)].Row != nil
	}
	return slices.ContainsFunc(identifying(part), func(ix *schema.Index) bool {
		s, ok := tx.slotOf(part, ix, is)
		pin, pinned := tx.pins[s]
		return ok && pinned && !slices.Equal(pin.Row, is)
	})
}

// partsRead returns the tables and partitions that the commit depends on.
func (tx *Tx) partsRead() (parts []*schema.Table) {
	for part := range tx.reads {
		parts = append(parts, part)
	}
	for part := range tx.statement.reads {
		if tx.reads[part] == nil {
			parts = append(parts, part)
		}
	}
	return parts
}

// outdated fails with a conflict if a change that the snapshot knows of affects what was read.
func (tx *Tx) outdated() error {
	if !tx.current.Started() {
		return nil
	}
	for _, part := range tx.partsRead() {
		past := tx.view.At(tx.current).Past(part)
		if tx.affects(past) {
			return cmp.Or(past.Err(), store.ConflictError(part))
		}
	}
	return nil
}
