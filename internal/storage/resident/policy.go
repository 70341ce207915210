package resident

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/relkey/relkey/internal/storage/changelog"
)

// Work is counted in rows that are read from Redis in bulk, and time in calls of Tend, which are seconds.
const (
	// visitWorth is what a statement's round trips to a table cost, and changeWorth what applying one change does.
	visitWorth  = 16
	changeWorth = 4
	// A table is not loaded for less work than leastPrice, or for fewer statements than leastVisits.
	leastPrice  = 2000
	leastVisits = 3

	// halfLife is how long it takes for the work of reading from Redis to count half.
	halfLife = 60
	// A table that nobody reads gives way to another after giveWayAfter, and goes after letGoAfter.
	giveWayAfter = 30
	letGoAfter   = 300
	// After a setback a table is left alone for firstRest, and twice as long after each further one.
	firstRest = 5
)

// obstacle is why a table is not resident, as EXPLAIN says it.
type obstacle string

const (
	notRead  obstacle = ""
	tooLarge obstacle = "it does not fit in the memory for resident rows"
	tooBusy  obstacle = "it changes too fast for that to pay"
	outrun   obstacle = "its change log had a gap"
	failed   obstacle = "loading it has failed"
)

// account weighs what a copy saves against what it costs.
type account struct {
	// work is what has been read from Redis lately, or from the copy in this second.
	work, visits atomic.Int64
	// changes counts those that have been applied in this second, and debt is by how much they outweigh the work.
	changes, debt atomic.Int64
	// price is the work at which the table is loaded.
	price   atomic.Int64
	loading atomic.Bool

	// age is the time since the table was first read, idle since it was last, and rest until it may be loaded.
	age, idle, rest atomic.Int64
	setbacks        atomic.Int64
	why             atomic.Pointer[obstacle]
}

// Obstacle says why a table that is read enough is not resident, or is empty.
func (t *Table) Obstacle() string {
	if t == nil || t.why.Load() == nil {
		return ""
	}
	return string(*t.why.Load())
}

// unfit says why a table can never be resident, or is empty.
func (t *Table) unfit() obstacle {
	switch def := t.bound.Load().def; {
	case def.Def.Options.Expires:
		return "its rows expire"
	case def.Def.Adopted && !t.all.budget.options.Adopted:
		return "it is adopted, so other programs may write its keys"
	case def.Partitioned():
		return "it is partitioned"
	case def.RepeatsPairs():
		return "it is a link table with no primary key"
	}
	return notRead
}

// Visit notes that a statement reads the table.
func (t *Table) Visit() {
	if t.visits.Load() < leastVisits {
		t.visits.Add(1)
	}
	if t.idle.Load() > 0 {
		t.idle.Store(0)
	}
	t.Note(visitWorth)
	// Only a new statement starts a load, which shows that the reading goes on.
	if t.current.Load() == nil && t.due() && t.all.beginLoad(t) {
		go t.tryLoad(t.all.background)
	}
}

// Note counts rows that have been read, from Redis or from the copy.
func (t *Table) Note(rows int) { t.work.Add(int64(rows)) }

func (t *Table) due() bool {
	return t.work.Load() >= t.price.Load() && t.visits.Load() >= leastVisits && t.rest.Load() == 0 && !t.loading.Load()
}

// Expect notes that a statement is about to read the table. In the mode Always, it loads it.
func (t *Table) Expect(ctx context.Context) {
	if t.all.budget.options.Mode == Always && t.current.Load() == nil && t.rest.Load() == 0 && t.all.beginLoad(t) {
		t.tryLoad(ctx)
	}
}

// tryLoad loads the table, if reading it has cost as much as that will.
func (t *Table) tryLoad(ctx context.Context) {
	defer t.all.loads.Done()
	defer t.loading.Store(false)
	if why := t.unfit(); why != notRead {
		t.why.Store(&why)
		t.rest.Store(letGoAfter)
		return
	}
	rows, err := t.count(ctx)
	if err == nil && t.all.budget.options.Mode != Always && t.work.Load() < rows {
		t.price.Store(rows)
		return
	}
	if err == nil {
		err = t.load(ctx, rows)
	}
	switch {
	case errors.Is(err, errNoRoom):
		t.settle(tooLarge)
	case errors.Is(err, changelog.ErrOutrun):
		t.settle(outrun)
	case err != nil && ctx.Err() == nil:
		t.settle(failed)
	}
}

// count returns the number of rows that the table has now.
func (t *Table) count(ctx context.Context) (int64, error) {
	b := t.bound.Load()
	size := b.view.Conn().B().Zcard().Key(b.view.Keys(b.def).Index(b.def.Primary, nil)).Build()
	replies, err := b.view.Reader().Read(ctx, b.def, size)
	if err != nil {
		return 0, err
	}
	return replies[0].AsInt64()
}

// settle starts the account anew, when the table has been loaded, dropped or refused.
func (a *account) settle(why obstacle) {
	a.why.Store(&why)
	a.work.Store(0)
	a.visits.Store(0)
	a.debt.Store(0)
	a.price.Store(leastPrice)
	if why != notRead {
		const mostDoublings = 6
		a.rest.Store(firstRest << min(a.setbacks.Add(1)-1, mostDoublings))
	}
}

// review is a table's share of Tend.
func (t *Table) review() {
	age, idle := t.age.Add(1), t.idle.Add(1)
	rows := t.current.Load()
	if idle > letGoAfter {
		t.drop(notRead)
		t.all.forget(t)
		return
	}
	if rows == nil {
		t.rest.Store(max(t.rest.Load()-1, 0))
		if age%halfLife == 0 {
			t.work.Add(-t.work.Load() / 2)
		}
		return
	}
	if age%letGoAfter == 0 {
		t.setbacks.Store(0)
	}
	// The copy goes once keeping it up has cost, beyond what it has saved, as much as loading it again.
	// One burst is not enough for that: it is paid for, and says little of what will come.
	const leastSeconds = 3
	price := int64(max(rows.Len(), leastPrice))
	loss := min(changeWorth*t.changes.Swap(0)-t.work.Swap(0), price/leastSeconds)
	t.debt.Store(max(t.debt.Load()+loss, 0))
	if t.debt.Load() > price && t.all.budget.options.Mode != Always {
		t.drop(tooBusy)
	}
}
