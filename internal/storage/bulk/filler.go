// Package bulk writes many new rows with plain commands, for imports and rebuilds.
//
// New rows have no old index entries to find, so the client can work out all their keys,
// which spares the server passing every value through Lua. A Filler adds rows to a table
// that nobody else writes, and a Mover moves them from a staged table to their final keys.
//
// Redis undoes nothing in a transaction. So each one first reads what its writes rely on,
// such as that a key is free or of the right type, and runs only if all is as expected.
// If not, nothing is written and the rows go to store's Apply, which alone reports errors.
// Either way the keys end up the same.
package bulk

import (
	"context"
	"slices"
	"sync"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/script"
	"github.com/relkey/relkey/internal/storage/store"
)

// What a Mover and a Filler can do. The rows of a table with any other feature go through Apply.
var (
	moverFeatures = append(script.Features{
		"layout hash", "layout columns", "layout link",
		"index unique", "index set", "index sorted", "index score", "index on list",
		"foreign keys", "action cascade", "action set null", "groups", "follow",
		"wide", "composite key", "two counters", "rows without keys", "unescaped key",
		"checks", "default expressions", "generated columns", "computed keys", "index fulltext",
	}, schema.CollationFeatures...)
	fillerFeatures = slices.Concat(moverFeatures, script.Features{"index bitmap"})
)

// Filler adds rows to a table that nobody else writes, as an import does. It overwrites
// no key that another program makes. A Filler is safe for concurrent use.
type Filler struct {
	view  *store.View
	table *schema.Table
	// direct is set if plain commands can write the table.
	direct bool

	// The server checks a transaction's keys before it runs, and must not see other
	// rows with those keys arrive in between. So transactions share turn, which
	// Apply takes alone, and inFlight holds their primary and unique keys.
	turn     sync.RWMutex
	mu       sync.Mutex
	inFlight map[string]struct{}
	// backlogs hold the index entries that are yet to be sent, and waiting counts their bytes.
	backlogs []*backlog
	waiting  int
}

// NewFiller returns a Filler for one of the view's tables.
func NewFiller(v *store.View, t *schema.Table) *Filler {
	direct := v.Writer().AllowsCommands(t, fillerFeatures)
	return &Filler{view: v, table: t, direct: direct, inFlight: map[string]struct{}{}}
}

// watchedKeys is how many keys a transaction should watch, since WATCH takes time by their square.
const watchedKeys = 128

// exposed reports whether other programs may use the names of the table's keys.
func (f *Filler) exposed() bool { return f.table.Stage == "" }

// BatchRows returns the most rows that one Insert should get.
func (f *Filler) BatchRows() int {
	if !f.exposed() || !f.direct {
		return store.MaxRows
	}
	keysOfRow := max(1, len(f.view.Keys(f.table).Cells())) + uniqueIndexes(f.table)
	return max(1, watchedKeys/keysOfRow)
}

// Insert adds rows, with the keys and the errors of Apply. Their entries in sorted
// and score indexes may wait for Flush.
func (f *Filler) Insert(ctx context.Context, rows []schema.Row) error {
	if f.direct {
		done, err := f.transact(ctx, rows)
		if done || err != nil {
			return err
		}
		f.turn.Lock()
		defer f.turn.Unlock()
	}
	ops := make([]store.Op, len(rows))
	for i, row := range rows {
		ops[i] = store.Op{Kind: store.Insert, Table: f.table, Row: row, Author: schema.Copier}
	}
	_, err := f.view.Writer().Scatter(ctx, ops...)
	return err
}

// transact reports false if it has written nothing.
func (f *Filler) transact(ctx context.Context, rows []schema.Row) (done bool, err error) {
	p := newPlainBatch(f.view, f.table, len(rows))
	if len(rows) == 0 || len(rows) > store.MaxRows || !p.addAll(rows) {
		return false, nil
	}
	done, err = f.send(ctx, p)
	if !done {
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
		before := len(f.inFlight)
		f.inFlight[key] = struct{}{}
		if len(f.inFlight) == before {
			return keys[:i]
		}
	}
	return keys
}

func (f *Filler) release(keys []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, key := range keys {
		delete(f.inFlight, key)
	}
}
