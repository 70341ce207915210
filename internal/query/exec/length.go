package exec

import (
	"sync/atomic"

	"github.com/relkey/relkey/internal/query/plan"
)

// A result of at most a batch is read at once, which is much cheaper than suspending its
// query. A plan may promise such a result, or may have given only such results so far.

// lengths is what a plan's results have been like. No answer depends on it.
type lengths struct{ seen atomic.Int32 }

const (
	noResult = iota
	allShort
	someLong
)

func (l *lengths) short() bool { return l.seen.Load() == allShort }

// note takes in the number of rows in a result.
func (l *lengths) note(rows int) {
	switch seen := l.seen.Load(); {
	case rows > batchSize && seen != someLong:
		l.seen.Store(someLong)
	case seen == noResult:
		l.seen.CompareAndSwap(noResult, allShort)
	}
}

// short reports whether a node is sure to yield at most a batch.
func (r *run) short(node plan.Node) bool {
	switch n := node.(type) {
	case nil, *plan.Count:
		return true
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.Limit:
		count, _ := r.amount(n.Count, everything)
		return count <= batchSize
	case *plan.Compute:
		return r.short(n.Input)
	case *plan.Scan:
		return lookupsOnly(n) && len(n.Paths) == 1 && len(n.Paths[0].Equal) == 1 &&
			len(n.Paths[0].Equal[0]) <= batchSize
	}
	return false
}
