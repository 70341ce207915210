package txn

import (
	"context"
	"fmt"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/index"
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
		if tx.statement.SkipLocked && probes[i] != nil && !anyCopy(t, probes[i]) {
			// Use decides whether the row counts.
			rows[i], _, err = tx.peek(ctx, t, ix, probes[i])
		} else {
			rows[i], err = tx.read(ctx, t, ix, probes[i])
		}
		rows[i] = slices.Clone(rows[i])
	}
	tx.trimFetched()
	return rows, err
}

// trimFetched keeps a statement that reads very many rows from holding them all.
func (tx *Tx) trimFetched() {
	if st := tx.statement; tx.pinsFull() || !st.checked || st.SkipLocked {
		clear(st.fetched)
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
	if tx.readsPresent(ctx) {
		needs := make([]need, len(probes))
		for i, probe := range probes {
			needs[i] = need{t, ix, probe}
		}
		if _, done, err := tx.fetchPresent(ctx, needs, nil, nil); done {
			return len(probes), err
		}
	}
	st := tx.statement
	var tuples []schema.Row
	var slots []slot
	var places []int
	for place, probe := range probes {
		if s, unknown := tx.unknown(need{t, ix, probe}); unknown {
			if !st.SkipLocked {
				tx.want(t, s, probe)
			}
			tuples, slots, places = append(tuples, ix.Tuple(probe)), append(slots, s), append(places, place)
		}
	}
	if len(tuples) == 0 {
		return len(probes), nil
	}
	if err := tx.lockFirst(ctx); err != nil {
		return 0, err
	}
	st.hasRead = true
	rows, err := tx.Reader().GetLeading(ctx, nil, t, ix, tuples)
	if err != nil {
		return 0, err
	}
	if st.fetched == nil {
		st.fetched = make(map[slot]schema.Row, len(rows))
	}
	for i, row := range rows {
		st.fetched[slots[i]] = row
		if row != nil && ix.Kind != schema.Primary {
			st.fetched[tx.primary(t, row)] = row
		}
	}
	if len(rows) < len(tuples) {
		return places[len(rows)], nil
	}
	return len(probes), nil
}

// seen returns what the statement knows the server to have in a slot.
func (tx *Tx) seen(s slot) (row schema.Row, known bool) {
	st := tx.statement
	if pin, pinned := tx.pins[s]; pinned && st.checked {
		return pin.Row, true
	}
	row, known = st.fetched[s]
	return row, known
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
		if row != nil {
			tx.reveal(t, tx.primary(t, row))
		}
		return row, false, nil
	}
	if err := tx.fetch(ctx, t, ix, []schema.Row{probe}); err != nil {
		return nil, false, err
	}
	row, _ = tx.seen(s)
	if row != nil && tx.Touched(t, row) {
		// The row had given up this value by the time that the transaction changed it.
		return nil, false, nil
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
		tx.pin(t, s, probe, nil)
	}
	return row, err
}

// lastCopy returns the highest copy of a link table's pair. The commit depends on the
// stored copies, since the numbers of new ones follow from them.
func (tx *Tx) lastCopy(ctx context.Context, t *schema.Table, probe schema.Row) (schema.Row, error) {
	pair := tx.view.Keys(t).Spread(t.Key[:2], schema.Pick(probe, t.Key[:2]))
	copies, err := tx.find(ctx, t, t.Key[:2], pair)
	if len(copies) == 0 {
		return nil, err
	}
	return slices.MaxFunc(copies, func(a, b schema.Row) int { return int(a[2].Int64() - b[2].Int64()) }), err
}

// find returns the rows that equal like in the given columns. The commit depends on there being just those.
func (tx *Tx) find(ctx context.Context, t *schema.Table, columns []int, like schema.Row) ([]schema.Row, error) {
	st, part, ix := tx.statement, tx.view.PartOf(t, like), t.Finder(columns)
	st.hasRead = true
	rows, err := tx.Reader().Find(ctx, t, columns, like)
	if st.checked {
		st.reads.of(part).AddPrefix(tx.view.Keys(part), ix, schema.Pick(like, ix.Columns[:len(columns)]), index.Enters)
	}
	rows = slices.DeleteFunc(rows, func(row schema.Row) bool {
		return tx.Touched(t, row) || !same(t, columns, row, like)
	})
	for i := 0; err == nil && i < len(rows); i++ {
		err = tx.Pin(t, rows[i])
	}
	return append(rows, tx.pendingLike(t, columns, like)...), err
}

// versions are the rows that a transaction has written to a table, old ones too.
type versions struct {
	rows []schema.Row
	// lookups find them by some columns, which name each.
	lookups map[string]*lookup
}

// lookup has the slots of the first rows of versions, by their values in some columns.
type lookup struct {
	slots map[string][]slot
	rows  int
}

// pendingLike returns the transaction's own rows that equal like in the given columns.
func (tx *Tx) pendingLike(t *schema.Table, columns []int, like schema.Row) (rows []schema.Row) {
	all := tx.versions[t]
	if all == nil {
		return nil
	}
	name := fmt.Sprint(columns)
	if all.lookups[name] == nil {
		all.lookups[name] = &lookup{slots: map[string][]slot{}}
	}
	by := all.lookups[name]
	for _, row := range all.rows[by.rows:] {
		values := valuesOf(t, columns, row)
		by.slots[values] = append(by.slots[values], tx.primary(t, row))
	}
	by.rows = len(all.rows)
	listed := map[slot]bool{}
	for _, s := range by.slots[valuesOf(t, columns, like)] {
		if row := tx.own[s]; row != nil && !listed[s] && same(t, columns, row, like) {
			tx.reveal(t, s)
			rows, listed[s] = append(rows, row), true
		}
	}
	return rows
}

// valuesOf is equal for rows that are the same in some columns.
func valuesOf(t *schema.Table, columns []int, row schema.Row) (text string) {
	for _, column := range columns {
		text += keys.Segment(t.Columns[column].Type, row[column]) + ","
	}
	return text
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
