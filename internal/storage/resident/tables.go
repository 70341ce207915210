package resident

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/store"
)

// Tables are those of one namespace that queries have read lately. It is safe for concurrent use.
type Tables struct {
	budget *Budget
	open   Opener

	// background ends with Close, and loads counts what runs in it.
	background context.Context
	stop       context.CancelFunc
	loads      sync.WaitGroup

	mu    sync.RWMutex
	known map[name]*Table
	// sharers take the readings of the tables that have the same guard, and so the same clock.
	sharers map[string]*conn.Sharer[Reading]
}

// name stands for one definition of a table.
type name struct{ field, revision string }

// New returns the tables of a namespace, of which none is resident yet.
func New(b *Budget, open Opener) *Tables {
	all := &Tables{budget: b, open: open, known: map[name]*Table{}, sharers: map[string]*conn.Sharer[Reading]{}}
	all.background, all.stop = context.WithCancel(context.Background())
	return all
}

// Budget returns what the tables count against.
func (all *Tables) Budget() *Budget { return all.budget }

// Of returns what is known of a table. It is nil if all is, or if nothing is to be kept.
func (all *Tables) Of(v *store.View, t *schema.Table) *Table {
	if all == nil || all.budget.options.Mode == Off {
		return nil
	}
	trail, ok := v.Trail(t)
	if !ok {
		return nil
	}
	all.mu.RLock()
	own := all.known[nameOf(trail)]
	all.mu.RUnlock()
	if own != nil {
		return own
	}
	return all.add(&binding{view: v, def: t, Trail: trail})
}

func (all *Tables) add(b *binding) *Table {
	all.mu.Lock()
	defer all.mu.Unlock()
	if own := all.known[nameOf(b.Trail)]; own != nil {
		return own
	}
	if all.sharers[b.Guard] == nil {
		all.sharers[b.Guard] = conn.NewSharer(b.view.Conn(), b.Guard, answer)
	}
	t := &Table{all: all, sharer: all.sharers[b.Guard], turn: make(chan struct{}, 1)}
	t.bound.Store(b)
	t.price.Store(leastPrice)
	all.known[t.name()] = t
	return t
}

// Follow moves the tables to a new view of the catalog, and forgets the definitions that it lacks. all may be nil.
func (all *Tables) Follow(v *store.View) {
	if all == nil {
		return
	}
	bindings := map[name]*binding{}
	for _, def := range v.Tables() {
		if trail, ok := v.Trail(def); ok {
			bindings[nameOf(trail)] = &binding{view: v, def: def, Trail: trail}
		}
	}
	for _, t := range all.list() {
		if b := bindings[t.name()]; b != nil {
			t.bound.Store(b)
		} else {
			t.drop(notRead)
			all.forget(t)
		}
	}
}

func (all *Tables) list() []*Table {
	all.mu.RLock()
	defer all.mu.RUnlock()
	return slices.Collect(maps.Values(all.known))
}

// beginLoad reports whether a table may be loaded. If so, the caller must call loads.Done.
func (all *Tables) beginLoad(t *Table) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.known[t.name()] != t || all.background.Err() != nil || t.loading.Load() || t.current.Load() != nil {
		return false
	}
	t.loading.Store(true)
	all.loads.Add(1)
	return true
}

// forget drops what is known of a table, unless it is resident or about to be.
func (all *Tables) forget(t *Table) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.known[t.name()] == t && !t.loading.Load() && t.current.Load() == nil {
		delete(all.known, t.name())
	}
}

// Tend must be called once a second. It brings the resident tables up to date, so that their logs
// are not trimmed unread, and lets go of those that do not pay.
func (all *Tables) Tend(ctx context.Context) {
	together := map[*conn.Sharer[Reading]][]*Table{}
	for _, t := range all.list() {
		t.review()
		if t.current.Load() != nil {
			together[t.sharer] = append(together[t.sharer], t)
			// Fetching the log's tail also shows whether the user may still read the table.
			t.quiet.Store(0)
		}
	}
	for _, tables := range together {
		// A failure waits for the next turn. No statement depends on this.
		reading, err := Read(ctx, tables)
		for i := 0; err == nil && i < len(tables); i++ {
			reading.Rows(ctx, i)
			tables[i].forgetVersions()
		}
	}
}

// Close stops the loads, and gives back the tables' memory.
func (all *Tables) Close() {
	all.mu.Lock()
	all.stop()
	all.mu.Unlock()
	all.loads.Wait()
	for _, t := range all.list() {
		t.drop(notRead)
	}
}
