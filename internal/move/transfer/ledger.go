package transfer

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// ledgerKeys bounds the keys of all ledgers together. One takes about 30 bytes.
const ledgerKeys = 10_000_000

// ledger knows which primary and unique keys a table has at the place that a script has reached.
// It reads the staged rows once. Those that lie before them, in the workspace or in Redis, it looks up.
type ledger struct {
	work   *workspace
	source *stage.Table
	table  *schema.Table
	// read is how far the staged rows are entered.
	read stage.Mark
	// holders gives the number of the row that has each key, and deleted says of each row whether it is gone.
	holders map[keyDigest]uint32
	deleted []bool
	// ids foresees those that a table which exists will give to staged rows.
	ids numbering
}

// keyDigest is long enough that no two keys of an import share one.
type keyDigest [3]uint32

var secondSeed = maphash.MakeSeed()

// ledger returns that of a table, with all staged rows entered, or nil if not all its keys can be known.
func (w *workspace) ledger(ctx context.Context, source *stage.Table, table *schema.Table) (*ledger, error) {
	if w.obstacle(source) != "" || w.continues(source) && source.Altered {
		return nil, nil //nolint:nilnil // see above
	}
	l := w.ledgers[source]
	if l == nil || l.table != table {
		l = &ledger{work: w, source: source, table: table, holders: map[keyDigest]uint32{}, ids: numbering{table: table}}
		w.ledgers[source] = l
		err := l.withBase(ctx, func(v *store.View, base *schema.Table) error {
			if base.Auto() < 0 {
				return nil
			}
			next, err := v.Reader().NextID(ctx, base)
			l.ids.auto = max(next, 1) - 1
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return l, l.catchUp(ctx)
}

// withBase calls use with the table whose rows lie before the staged ones, if there is one.
func (l *ledger) withBase(ctx context.Context, use func(*store.View, *schema.Table) error) error {
	var db *core.DB
	switch w := l.work; {
	case w.Holds(l.source):
		db = w.db
	case w.continues(l.source):
		db = w.im.db
	default:
		return nil
	}
	return db.Catalog().WithTable(ctx, l.source.Def.Name, use)
}

func (l *ledger) catchUp(ctx context.Context) error {
	unread := l.source.Since(l.read)
	if unread.Count() == 0 {
		return nil
	}
	// A bad row is rejected when it is written.
	c, err := newConverter(unread, l.table, func(*stage.RowError) error { return nil })
	if err != nil {
		return err
	}
	for batch, err := range c.batches(unread) {
		if err == nil {
			err = l.fetchRivals(ctx, batch)
		}
		if err == nil {
			err = l.work.checkLedgers(ctx, l.source)
		}
		if err != nil {
			return err
		}
		for _, it := range batch {
			l.apply(it)
		}
	}
	l.read = l.source.Mark()
	return nil
}

func (w *workspace) checkLedgers(ctx context.Context, t *stage.Table) error {
	count := 0
	for _, l := range w.ledgers {
		count += len(l.holders)
	}
	if count > ledgerKeys {
		return cannotRun(t, fault.ErrLimit, "it remembers at most 10,000,000 keys for INSERT IGNORE")
	}
	return ctx.Err()
}

// apply enters a staged row as the writer will write it.
func (l *ledger) apply(it item) {
	upsert := l.work.Upserts()
	if it.record.Shape.Duplicates == stage.Overwrite && !upsert {
		for ix, tuple := range uniqueValues(l.table, it.row) {
			if holder, found := l.holders[l.digest(ix, tuple)]; found {
				l.deleted[holder] = true
			}
		}
	}
	if l.clash(it.row) != nil && !upsert {
		return
	}
	if l.table.Auto() >= 0 {
		l.ids.assign(it.row)
	}
	l.enter(it.row)
}

// enter adds a new row.
func (l *ledger) enter(row schema.Row) {
	for ix, tuple := range uniqueValues(l.table, row) {
		l.holders[l.digest(ix, tuple)] = uint32(len(l.deleted))
	}
	l.deleted = append(l.deleted, false)
}

func (l *ledger) has(ix *schema.Index, tuple schema.Row) bool {
	holder, found := l.holders[l.digest(ix, tuple)]
	return found && !l.deleted[holder]
}

// clash returns a key in which a new row meets another, or nil.
func (l *ledger) clash(row schema.Row) *schema.Index {
	for ix, tuple := range uniqueValues(l.table, row) {
		if l.has(ix, tuple) {
			return ix
		}
	}
	return nil
}

func (l *ledger) digest(ix *schema.Index, tuple schema.Row) keyDigest {
	text := append(make([]byte, 0, 64), ix.Name...)
	for i, column := range ix.Columns {
		text = append(append(text, ','), keys.Segment(l.table.Columns[column].Type, tuple[i])...)
	}
	sum := maphash.Bytes(seed, text)
	return keyDigest{uint32(sum), uint32(sum >> 32), uint32(maphash.Bytes(secondSeed, text))}
}

// fetchRivals enters the earlier rows that have a key of some new ones.
func (l *ledger) fetchRivals(ctx context.Context, batch []item) error {
	return l.withBase(ctx, func(v *store.View, base *schema.Table) error {
		tuples := map[*schema.Index][]schema.Row{}
		for _, it := range batch {
			for ix, tuple := range uniqueValues(l.table, it.row) {
				tuples[ix] = append(tuples[ix], tuple)
			}
		}
		for ix := range tuples {
			if err := l.fetch(ctx, v, base, ix, tuples[ix]); err != nil {
				return err
			}
		}
		return nil
	})
}

// fetch enters the rows of the base that have some values in a key, unless it has met them before.
func (l *ledger) fetch(ctx context.Context, v *store.View, base *schema.Table, ix *schema.Index, tuples []schema.Row) error {
	isKnown := func(tuple schema.Row) bool {
		_, found := l.holders[l.digest(ix, tuple)]
		return found
	}
	all := append([]*schema.Index{base.Primary}, base.Indexes...)
	at := slices.IndexFunc(all, func(own *schema.Index) bool { return own.Traits().Unique && slices.Equal(own.Columns, ix.Columns) })
	if at < 0 || base.Visible() != l.table.Visible() {
		return fault.New(fault.ErrConflict, "its definition changed during the import").InTable(base.Name())
	}
	tuples = slices.DeleteFunc(tuples, isKnown)
	rows, err := v.Reader().Get(ctx, base, all[at], tuples)
	for i, found := range rows {
		if found != nil && !isKnown(tuples[i]) {
			row := make([]value.Value, len(l.table.Columns))
			copy(row, found[:base.Visible()])
			l.enter(row)
		}
	}
	return err
}
