package txn

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// Get is store.Reader.Get as the transaction sees it. It pins what it reads, absence too.
func (tx *Tx) Get(ctx context.Context, t *schema.Table, ix *schema.Index, tuples []schema.Row) ([]schema.Row, error) {
	return store.InFull(tuples, func(rest []schema.Row) ([]schema.Row, error) {
		return tx.GetLeading(ctx, t, ix, rest)
	})
}

// GetLeading is Get for as many leading tuples as have a few megabytes of rows, and at least one.
func (tx *Tx) GetLeading(
	ctx context.Context, t *schema.Table, ix *schema.Index, tuples []schema.Row,
) ([]schema.Row, error) {
	if tx.done {
		return nil, ErrDone
	}
	probes := make([]schema.Row, len(tuples))
	for i, tuple := range tuples {
		var err error
		probes[i], err = tx.probe(t, ix, tuple)
		if err != nil {
			return nil, err
		}
	}
	known, err := tx.fetchLeading(ctx, t, ix, probes)
	rows := make([]schema.Row, known)
	for i := 0; err == nil && i < len(rows); i++ {
		rows[i], err = tx.read(ctx, t, ix, probes[i])
		rows[i] = slices.Clone(rows[i])
	}
	if tx.overflow {
		// No commit will check these rows, so they need not be kept.
		tx.forget(t, ix, probes[:known])
	}
	return rows, err
}

// forget drops what the server has shown for probes, unless it is pinned.
func (tx *Tx) forget(t *schema.Table, ix *schema.Index, probes []schema.Row) {
	for _, probe := range probes {
		if probe == nil || anyCopy(t, probe) {
			continue
		}
		s, _ := tx.slotOf(t, ix, probe)
		if _, pinned := tx.pins[s]; !pinned {
			delete(tx.seen, s)
		}
	}
}

// probe returns a row with a key's values in their columns, or nil if no row can have them.
func (tx *Tx) probe(t *schema.Table, ix *schema.Index, tuple schema.Row) (schema.Row, error) {
	key, err := store.ExactKey(t, ix, tuple)
	if key == nil {
		return nil, err
	}
	return tx.view.Keys(t).Spread(ix.Columns, key), nil
}

// anyCopy reports whether a probe stands for every copy of a link table's pair.
func anyCopy(t *schema.Table, probe schema.Row) bool {
	return t.Layout == schema.Link && t.Keyless() && probe[t.Visible()].IsNull()
}

// fetch loads the slots of these rows that are not known yet.
func (tx *Tx) fetch(ctx context.Context, t *schema.Table, ix *schema.Index, probes []schema.Row) error {
	for len(probes) > 0 {
		known, err := tx.fetchLeading(ctx, t, ix, probes)
		if err != nil {
			return err
		}
		probes = probes[known:]
	}
	return nil
}

// fetchLeading is one round trip of fetch. It returns how many leading probes are known then.
func (tx *Tx) fetchLeading(ctx context.Context, t *schema.Table, ix *schema.Index, probes []schema.Row) (int, error) {
	var tuples []schema.Row
	var slots []slot
	var places []int
	for place, probe := range probes {
		if probe == nil || anyCopy(t, probe) {
			continue
		}
		s, ok := tx.slotOf(t, ix, probe)
		_, own := tx.own[s]
		if _, seen := tx.seen[s]; ok && !own && !seen {
			tuples, slots, places = append(tuples, ix.Tuple(probe)), append(slots, s), append(places, place)
		}
	}
	if len(tuples) == 0 {
		return len(probes), nil
	}
	rows, err := tx.view.Reader().GetLeading(ctx, nil, t, ix, tuples)
	if err != nil {
		return 0, err
	}
	for i, row := range rows {
		tx.seen[slots[i]] = row
	}
	if len(rows) < len(tuples) {
		return places[len(rows)], nil
	}
	return len(probes), nil
}

// peek returns the row in a probe's slot, and whether it comes from the server.
func (tx *Tx) peek(
	ctx context.Context, t *schema.Table, ix *schema.Index, probe schema.Row,
) (row schema.Row, stored bool, err error) {
	if probe == nil {
		return nil, false, nil
	}
	s, ok := tx.slotOf(t, ix, probe)
	if row, own := tx.own[s]; own || !ok {
		return row, false, nil
	}
	if err := tx.fetch(ctx, t, ix, []schema.Row{probe}); err != nil {
		return nil, false, err
	}
	row = tx.seen[s]
	if row != nil && tx.Touched(t, row) {
		// Had the row held this value when it was changed, the slot would be in own.
		return nil, false, store.ConflictError(t)
	}
	return row, true, nil
}

// read is peek that pins.
func (tx *Tx) read(ctx context.Context, t *schema.Table, ix *schema.Index, probe schema.Row) (schema.Row, error) {
	if probe != nil && anyCopy(t, probe) {
		return tx.lastCopy(ctx, t, probe)
	}
	row, stored, err := tx.peek(ctx, t, ix, probe)
	switch {
	case !stored:
	case row != nil:
		err = tx.Pin(t, row)
	default:
		s, _ := tx.slotOf(t, ix, probe)
		tx.pin(s, store.Op{Table: t, By: ix, Key: ix.Tuple(probe)})
	}
	return row, err
}

// lastCopy returns the highest copy of a link table's pair, and pins the stored
// copies, since the numbers of new ones follow from them.
func (tx *Tx) lastCopy(ctx context.Context, t *schema.Table, probe schema.Row) (schema.Row, error) {
	pair := tx.view.Keys(t).Spread(t.Key[:2], schema.Pick(probe, t.Key[:2]))
	s := tx.primary(t, pair)
	if _, pinned := tx.pins[s]; !pinned {
		last, err := tx.view.Reader().Get(ctx, t, t.Primary, []schema.Row{t.KeyOf(pair)})
		if err != nil {
			return nil, err
		}
		tx.pin(s, store.Op{Table: t, Key: t.KeyOf(pair), Row: last[0]})
	}
	var copies []schema.Row
	var err error
	if tx.pins[s].Row == nil {
		copies = tx.pendingLike(t, t.Key[:2], pair)
	} else {
		copies, err = tx.find(ctx, t, t.Key[:2], pair)
	}
	if len(copies) == 0 {
		return nil, err
	}
	return slices.MaxFunc(copies, func(a, b schema.Row) int { return int(a[2].Int64() - b[2].Int64()) }), err
}

// find returns, and pins, the rows that equal like in the given columns.
func (tx *Tx) find(ctx context.Context, t *schema.Table, columns []int, like schema.Row) ([]schema.Row, error) {
	rows, err := tx.view.Reader().Find(ctx, t, columns, like)
	rows = slices.DeleteFunc(rows, func(row schema.Row) bool {
		return tx.Touched(t, row) ||
			!same(t, columns, row, like)
	})
	for i := 0; err == nil && i < len(rows); i++ {
		err = tx.Pin(t, rows[i])
	}
	return append(rows, tx.pendingLike(t, columns, like)...), err
}

func (tx *Tx) pendingLike(t *schema.Table, columns []int, like schema.Row) []schema.Row {
	var rows []schema.Row
	for _, s := range tx.written[t] {
		if row := tx.own[s]; row != nil && same(t, columns, row, like) {
			rows = append(rows, row)
		}
	}
	return rows
}

// same reports whether two rows have equal values in the given columns.
func same(t *schema.Table, columns []int, a, b schema.Row) bool {
	return !slices.ContainsFunc(columns, func(column int) bool {
		typ := t.Columns[column].Type
		return a[column] != b[column] && (keys.ClassOf(typ) == keys.ClassInteger &&
			a[column].Kind() == b[column].Kind() ||
			keys.Segment(typ, a[column]) != keys.Segment(typ, b[column]))
	})
}
