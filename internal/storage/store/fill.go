package store

import (
	"context"
	"slices"
	"sync"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/script"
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
	if !f.exposed() || !f.view.takesBulk(f.table) {
		return MaxRows
	}
	keysOfRow := max(1, len(f.table.keys.Cells())) + len(f.table.uniques)
	return max(1, watchedKeys/keysOfRow)
}

// Insert adds rows, with the keys and the errors of Apply. Their entries in sorted
// and score indexes may wait for Flush.
func (f *Filler) Insert(ctx context.Context, rows []schema.Row) error {
	if f.view.takesBulk(f.table) {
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

// bulkPath is what a Filler and a Mover can do. Any other table's rows go through Apply.
var bulkPath = script.Features{
	"layout hash", "layout columns", "layout link",
	"index unique", "index set", "index sorted", "index score", "index bitmap", "index on list",
	"foreign keys", "action cascade", "action set null", "groups", "follow",
	"wide", "composite key", "two counters", "rows without keys", "unescaped key",
}

// takesBulk reports whether plain commands can write a table. They check no foreign key,
// so its own must be out of force, as those of a hidden table are.
func (v *View) takesBulk(t *table) bool {
	return len(v.denied) == 0 && len(t.parents) == 0 && bulkPath.Cover(t.features)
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
