package store

import (
	"context"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/keys"
)

// SnapshotReader reads rows as they were at a snapshot. It reads them as they are, and
// then puts in the old version of each that the change log mentions.
type SnapshotReader struct {
	view     *View
	snapshot *changelog.Snapshot
}

// At returns the calls that read at a snapshot.
func (v *View) At(s *changelog.Snapshot) SnapshotReader { return SnapshotReader{v, s} }

// Keep lets the snapshot grow older than the server's log, until it is closed.
func (r SnapshotReader) Keep() { r.snapshot.KeepWith(r.view.keeper) }

// Past returns how a table or partition has changed, as of the latest read.
func (r SnapshotReader) Past(part *schema.Table) *changelog.Past {
	_, past := r.snapshot.Of(r.view.tables[part].log)
	return past
}

// Sync brings the pasts of some tables or partitions up to the present.
func (r SnapshotReader) Sync(ctx context.Context, parts ...*schema.Table) error {
	_, err := r.view.readAcross(withSnapshot(ctx, r.snapshot), parts)
	return err
}

// ReadChecked is Reader.ReadChecked. The caller rewinds the replies, by the pasts' histories.
func (r SnapshotReader) ReadChecked(
	ctx context.Context, tables []*schema.Table, checks []SizeCheck, cmds ...rueidis.Completed,
) ([]rueidis.RedisMessage, error) {
	return r.view.Reader().ReadChecked(withSnapshot(ctx, r.snapshot), tables, checks, cmds...)
}

// observe calls read, which reads rows of a table, so that the snapshot learns of every change before its end.
func (r SnapshotReader) observe(
	ctx context.Context, t *table, n int, partAt func(i int) *table, read func(context.Context) error,
) error {
	var parts []*table
	for i := 0; t.parts != nil && i < n; i++ {
		if part := partAt(i); part != nil && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	ctx = withSnapshot(ctx, r.snapshot)
	if len(parts) <= 1 {
		return read(ctx)
	}
	// Partitions are read at the same time, and a snapshot serves one goroutine.
	return r.view.betweenReadings(ctx, parts, read)
}

// GetLeading is Reader.GetLeading.
func (r SnapshotReader) GetLeading(
	ctx context.Context, arena *schema.Arena, t *schema.Table, ix *schema.Index, tuples []schema.Row,
) (rows []schema.Row, _ error) {
	own, err := r.view.bound(t)
	if err != nil {
		return nil, err
	}
	locate := func(i int) (*table, schema.Row) {
		key, _ := ExactKey(t, ix, tuples[i])
		if key == nil {
			return nil, nil
		}
		return own.partFor(ix, key), key
	}
	partAt := func(i int) *table {
		part, _ := locate(i)
		return part
	}
	err = r.observe(ctx, own, len(tuples), partAt, func(ctx context.Context) (err error) {
		rows, err = r.view.Reader().GetLeading(ctx, arena, t, ix, tuples)
		return err
	})
	if err != nil || r.unchanged(own) {
		return rows, err
	}
	for i := 0; err == nil && i < len(rows); i++ {
		if part, key := locate(i); part != nil {
			rows[i], err = r.rewindRow(ctx, part, ix, key, rows[i])
		}
	}
	return rows, err
}

// unchanged reports whether no row of a table is known to have changed. It does not look into partitions.
func (r SnapshotReader) unchanged(t *table) bool {
	return t.parts == nil && r.Past(t.Table).History() == nil
}

// rewindRow returns the row that had a key at the snapshot, given the one that the server has shown.
func (r SnapshotReader) rewindRow(
	ctx context.Context, t *table, ix *schema.Index, key, shown schema.Row,
) (schema.Row, error) {
	if t.Table.RepeatsPairs() && key[len(key)-1].IsNull() {
		// This asks for the last copy of a pair, which may be any of the others.
		copies, err := r.Find(ctx, t.Table, t.Table.Key[:2], t.keys.Spread(ix.Columns, key))
		if len(copies) == 0 {
			return nil, err
		}
		return slices.MaxFunc(copies, func(a, b schema.Row) int { return int(a[2].Int64() - b[2].Int64()) }), err
	}
	rows, err := r.rewind(t, ix, key, singles([]schema.Row{shown})[0])
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], err
}

// LoadLeading is Reader.LoadLeading.
func (r SnapshotReader) LoadLeading(
	ctx context.Context, arena *schema.Arena, t *schema.Table, located []schema.Row, via []*schema.Index, needed []int,
) (groups [][]schema.Row, _ error) {
	own, err := r.view.bound(t)
	if err != nil {
		return nil, err
	}
	partAt := func(i int) *table { return own.partOf(located[i]) }
	err = r.observe(ctx, own, len(located), partAt, func(ctx context.Context) (err error) {
		groups, err = r.view.Reader().LoadLeading(ctx, arena, t, located, via, needed)
		return err
	})
	if err != nil || r.unchanged(own) {
		return groups, err
	}
	for i := 0; err == nil && i < len(groups); i++ {
		groups[i], err = r.rewind(partAt(i), t.Primary, knownKey(t, located[i]), groups[i])
	}
	return groups, err
}

// knownKey returns a located row's primary key, less the copy number that a link table's sets do not have.
func knownKey(t *schema.Table, located schema.Row) schema.Row {
	key := t.KeyOf(located)
	if key[len(key)-1].IsNull() {
		return key[:len(key)-1]
	}
	return key
}

// Find is Reader.Find.
func (r SnapshotReader) Find(ctx context.Context, t *schema.Table, columns []int, like schema.Row) ([]schema.Row, error) {
	rows, err := r.view.Reader().Find(withSnapshot(ctx, r.snapshot), t, columns, like)
	if err != nil {
		return nil, err
	}
	ix := t.Finder(columns)
	return r.rewind(r.view.tables[t].partOf(like), ix, schema.Pick(like, ix.Columns[:len(columns)]), rows)
}

// rewind turns the rows that the server has shown under some leading values of an index into those of the snapshot.
func (r SnapshotReader) rewind(t *table, ix *schema.Index, tuple schema.Row, shown []schema.Row) ([]schema.Row, error) {
	past := r.Past(t.Table)
	if past.History() == nil {
		return shown, nil
	}
	var rows []schema.Row
	var changed []string
	for _, row := range shown {
		id := t.keys.ID(row)
		if _, found := past.Row(id); found {
			changed = append(changed, id)
		} else {
			rows = append(rows, row)
		}
	}
	changed, err := appendDisplaced(changed, past.History(), t.keys, ix, tuple)
	slices.Sort(changed)
	for _, id := range slices.Compact(changed) {
		was, _ := past.Row(id)
		if was != nil && sameEntries(t.keys, ix, ix.Tuple(was)[:len(tuple)], tuple) {
			rows = append(rows, slices.Clone(was))
		}
	}
	return rows, err
}

// sameEntries reports whether two tuples find the same entries of an index.
func sameEntries(k *keys.Table, ix *schema.Index, a, b schema.Row) bool {
	if ix.Traits().PerValue {
		return k.Index(ix, a) == k.Index(ix, b)
	}
	return k.Prefix(ix, a) == k.Prefix(ix, b)
}

// appendDisplaced appends the ids of the rows whose entries under some leading values have gone since the snapshot.
func appendDisplaced(ids []string, h *index.History, k *keys.Table, ix *schema.Index, tuple schema.Row) ([]string, error) {
	prefix := ""
	if !ix.Traits().PerValue {
		prefix = k.Prefix(ix, tuple)
	}
	for member := range h.Displaced(k.Index(ix, tuple), prefix) {
		located, err := k.Locate(ix, tuple, member)
		if err != nil {
			return nil, err
		}
		t := k.Table()
		key := knownKey(t, located)
		if len(key) == len(t.Key) {
			ids = append(ids, k.ID(located))
			continue
		}
		ids, err = appendDisplaced(ids, h, k, t.Primary, key)
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}
