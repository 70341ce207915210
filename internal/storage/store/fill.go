package store

import (
	"context"
	"slices"
	"sync"

	"github.com/relkey/relkey/internal/base/schema"
)

// Filler adds rows to a table that nobody else writes, as an import does. New rows
// have no old entries to find, so the client works out their keys and sends plain
// commands in a transaction, which spares the server passing every value through
// Lua. Whatever is unusual, a refusal included, goes to Apply. It overwrites no key that
// another program makes. A Filler is safe for concurrent use.
type Filler struct {
	view  *View
	table *table

	// The server checks a transaction's keys before it runs, and must not see other
	// rows with those keys arrive in between. So transactions share turn, which
	// Apply takes alone, and flying holds their primary and unique keys.
	turn   sync.RWMutex
	mu     sync.Mutex
	flying map[string]struct{}
	// backlogs hold the index entries that are yet to be sent, and waiting counts their bytes.
	backlogs []*backlog
	waiting  int
}

// NewFiller returns a Filler for one of the view's tables.
func (v Writer) NewFiller(t *schema.Table) *Filler {
	return &Filler{view: v.View, table: v.tables[t], flying: map[string]struct{}{}}
}

// watchedKeys is how many keys a transaction should watch, since WATCH takes time by their square.
const watchedKeys = 128

// exposed reports whether other programs may use the names of the table's keys.
func (f *Filler) exposed() bool { return f.table.Table.Stage == "" }

// BatchRows returns the most rows that one Insert should get.
func (f *Filler) BatchRows() int {
	if !f.exposed() || !f.view.spellsAll(f.table) {
		return MaxRows
	}
	keysOfRow := max(1, len(f.table.keys.Cells())) + len(f.table.uniques)
	return max(1, watchedKeys/keysOfRow)
}

// Insert adds rows, with the keys and the errors of Apply. Their entries in sorted
// and score indexes may wait for Flush.
func (f *Filler) Insert(ctx context.Context, rows []schema.Row) error {
	if f.view.spellsAll(f.table) {
		if done, err := f.transact(ctx, rows); done || err != nil {
			return err
		}
		f.turn.Lock()
		defer f.turn.Unlock()
	}
	ops := make([]Op, len(rows))
	for i, row := range rows {
		ops[i] = Op{Kind: Insert, Table: f.table.Table, Row: row}
	}
	_, err := f.view.Writer().Scatter(ctx, ops...)
	return err
}

// spellsAll reports whether the client can spell all keys of the table. The members of
// a link table that keep their text's spelling would not show a duplicate.
func (v *View) spellsAll(t *table) bool {
	return len(v.denied) == 0 && len(t.parents) == 0 && t.parts == nil && len(t.keys.Spelled()) == 0 && !t.repeats() &&
		t.Table.Layout != schema.JSON && !t.Table.Def.Options.Expires &&
		!slices.ContainsFunc(t.Table.Indexes, func(ix *schema.Index) bool { return ix.Kind == schema.Geo || !ix.Ready() })
}

// transact reports false if it has written nothing.
func (f *Filler) transact(ctx context.Context, rows []schema.Row) (done bool, err error) {
	p := newPlainBatch(f.view, f.table, len(rows))
	if len(rows) == 0 || len(rows) > MaxRows || slices.ContainsFunc(rows, func(row schema.Row) bool { return !p.add(row) }) {
		return false, nil
	}
	if done, err = f.send(ctx, p); !done {
		return false, err
	}
	return true, f.postpone(ctx, p.collections)
}

func (f *Filler) send(ctx context.Context, p *plainBatch) (done bool, err error) {
	tx := newGuarded(f.view, f.table)
	if f.exposed() {
		tx.watch(p.absent...)
	}
	p.write(tx)
	f.turn.RLock()
	defer f.turn.RUnlock()
	claimed := f.claim(p.claims)
	defer f.release(claimed)
	if len(claimed) < len(p.claims) {
		return false, nil
	}
	return tx.run(ctx)
}

// claim takes keys up to the first that is under way, and returns those it took.
func (f *Filler) claim(keys []string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, key := range keys {
		before := len(f.flying)
		if f.flying[key] = struct{}{}; len(f.flying) == before {
			return keys[:i]
		}
	}
	return keys
}

func (f *Filler) release(keys []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, key := range keys {
		delete(f.flying, key)
	}
}
