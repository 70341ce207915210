package exec

// Statements that differ only in their literals can be prepared once, with the literals as
// arguments. Each of them would have had a plan of its own, so the one that they share must
// be as good: where sizes have chosen it, it serves only literals whose ranges are about as large.

import (
	"errors"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/plan"
)

// ErrUnshared means that a statement has not run, and must be prepared with its literals in place.
var ErrUnshared = errors.New("the plan depends on the statement's literals")

// PrepareShared is Prepare for a statement whose placeholders stand for literals. Its Run may fail with ErrUnshared.
func PrepareShared(statement query.Statement) *Prepared {
	p := Prepare(statement)
	p.shared = true
	return p
}

// measure is the size that a path had when a plan was chosen.
type measure struct {
	table   *schema.Table
	path    *plan.Path
	entries float64
}

// premises are the sizes that a shared plan rests on.
type premises struct {
	measures []measure
	// confirmed has the hashes of some arguments for which they have held.
	confirmed [32]atomic.Uint64
}

// recording returns the planner's source of sizes, made to note those that can depend on literals.
func (p *premises) recording(z *sizes) func(*schema.Table, *plan.Path) (float64, bool) {
	return func(t *schema.Table, path *plan.Path) (float64, bool) {
		entries, known := z.of(t, path)
		if known && len(path.Equal)+len(path.Bounds) > 0 {
			p.measures = append(p.measures, measure{t, path, entries})
		}
		return entries, known
	}
}

// hold reports whether each range is known, and about as large as it was. It asks z for all of them.
func (p *premises) hold(z *sizes) bool {
	const factor, negligible = 2, 16
	all := true
	for _, m := range p.measures {
		entries, known := z.of(m.table, m.path)
		all = all && known && max(entries, m.entries) <= factor*min(entries, m.entries)+negligible
	}
	return all
}

var argumentSeed = maphash.MakeSeed()

func (p *premises) slotOf(args []value.Value) (slot *atomic.Uint64, hash uint64) {
	for _, arg := range args {
		hash = 31*hash + maphash.Comparable(argumentSeed, arg)
	}
	return &p.confirmed[hash%uint64(len(p.confirmed))], hash
}

func (p *premises) confirm(args []value.Value) {
	slot, hash := p.slotOf(args)
	slot.Store(hash)
}

// knownToHold reports whether the premises need not be checked. They may be nil.
func (p *premises) knownToHold(args []value.Value) bool {
	if p == nil || len(p.measures) == 0 {
		return true
	}
	slot, hash := p.slotOf(args)
	return slot.Load() == hash
}

// firstThatHolds returns the first of some plans whose premises hold, or nil. It takes one round trip.
func (r *run) firstThatHolds(plans []*prepared) (*prepared, error) {
	z := r.newSizes()
	holds := func(p *prepared) bool { return p.premises.hold(z) }
	at := slices.IndexFunc(plans, holds)
	if at < 0 && z.Missing() {
		if err := z.Fetch(); err != nil {
			return nil, err
		}
		at = slices.IndexFunc(plans, holds)
	}
	if at < 0 {
		return nil, nil
	}
	plans[at].premises.confirm(r.env.Args)
	return plans[at], nil
}
