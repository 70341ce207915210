package exec

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// batchSize is the most frames that a node hands on at once.
const batchSize = index.PageSize

// run is the state of one execution of a plan.
type run struct {
	scratch
	// pooled is set if the run comes from idleRuns.
	pooled bool

	ctx  context.Context
	view *store.View
	// tx is the caller's transaction, or nil. Rows are read through the reader, which knows of it.
	tx      *txn.Tx
	env     expr.Env
	width   int
	memory  memory
	objects Objects
	// readsViews is set if the statement names a SQL view.
	readsViews bool
	// locking is the statement's, or nil if that is only described.
	locking   *query.Locking
	maxRounds int
	finisher  Finisher
	// found is the count of a Tally.
	found int
	// kept holds what a node computes once for the statement.
	kept map[plan.Node]any
	// tallies is nil unless the plan is being analysed.
	tallies map[plan.Node]*tally
}

// tally counts the frames that a node yielded, and the rows that it fetched for them.
type tally struct{ yielded, fetched int }

// frame is a row of a plan, and the number of the seed that it comes from.
type frame struct {
	row  schema.Row
	seed int
}

// sink takes a batch of frames. It may change the batch, and keep the frames but not the slice,
// unless its seeds say that it only borrows them.
type sink func([]frame) error

// seeds are the frames that a node extends. Closing a seed tells every node below
// that no more of its frames are needed.
type seeds struct {
	rows []schema.Row
	// want is the number of frames that will probably do for a seed, or 0 for all.
	want int
	// inOrder asks for the frames of one seed after those of the one before.
	inOrder bool
	// borrows says that the sink keeps no frame beyond its call, so their rows can be used again.
	borrows bool
	done    []bool
	// The seed i was made from the parent's seed origin[i], or i if origin is nil.
	parent *seeds
	origin []int
}

func (r *run) oneSeed() *seeds {
	return &seeds{rows: append(r.arena.Rows(1)[:0], r.arena.Row(r.width)), inOrder: true}
}

// scope returns the same seeds for a sink that keeps frames. They can be closed without closing those of s.
func (s *seeds) scope(want int) *seeds {
	return &seeds{rows: s.rows, want: want, inOrder: s.inOrder, parent: s}
}

// borrowing is scope for a sink that keeps no frame.
func (s *seeds) borrowing(want int) *seeds {
	inner := s.scope(want)
	inner.borrows = true
	return inner
}

// passing is scope for a sink that only hands frames on.
func (s *seeds) passing(want int) *seeds {
	inner := s.scope(want)
	inner.borrows = s.borrows
	return inner
}

func (s *seeds) close(i int) {
	if s.done == nil {
		s.done = make([]bool, len(s.rows))
	}
	s.done[i] = true
}

func (s *seeds) closed(i int) bool {
	for ; s != nil; s = s.parent {
		if s.done != nil && s.done[i] {
			return true
		}
		if s.origin != nil {
			i = s.origin[i]
		}
	}
	return false
}

// copyOf returns a seed as a frame of its own.
func (r *run) copyOf(s *seeds, i int) frame { return frame{row: r.clone(s.rows[i]), seed: i} }

// exec runs a node.
func (r *run) exec(node plan.Node, s *seeds, emit sink) error {
	inner := emit
	t := r.tallyOf(node)
	emit = func(frames []frame) error {
		if len(frames) == 0 {
			return nil
		}
		if t != nil {
			t.yielded += len(frames)
		}
		return inner(frames)
	}
	switch n := node.(type) {
	case *plan.Scan:
		return r.scan(n, s, emit)
	case *plan.List:
		return r.list(n, s, emit)
	case *plan.Count:
		return r.count(n, s, emit)
	case *plan.SetScan:
		return r.setScan(n, s, emit)
	case *plan.SetFilter:
		return r.setFilter(n, s, emit)
	case *plan.Join:
		return r.join(n, s, emit)
	case *plan.Optional:
		return r.optional(n, s, emit)
	case *plan.Hash:
		return r.hash(n, s, emit)
	case *plan.Apply:
		return r.apply(n, s, emit)
	case *plan.Filter:
		return r.filter(n.Input, s, emit, func(f frame) (bool, error) { return n.Cond.Holds(&r.env, f.row) })
	case *plan.Compute:
		return r.compute(n, s, emit)
	case *plan.Aggregate:
		return r.aggregate(n, s, emit)
	case *plan.Distinct:
		return r.distinct(n, s, emit)
	case *plan.Combine:
		return r.combine(n, s, emit)
	case *plan.Sort:
		return r.sort(n, s, emit)
	case *plan.Seek:
		return r.seek(n, s, emit)
	case *plan.Limit:
		return r.limit(n, s, emit)
	case *plan.Window:
		return r.overWindows(n, s, emit)
	case *plan.Rollup:
		return r.rollup(n, s, emit)
	case *plan.Recursion:
		return r.recursion(n, s, emit)
	case *plan.LastRound:
		return r.lastRound(n, s, emit)
	case *plan.JSONTable:
		return r.jsonTable(n, s, emit)
	case *plan.OneByOne:
		return r.oneByOne(n, s, emit)
	case *plan.Tally:
		return r.countFound(n, s, emit)
	}
	frames := r.frames.Take(len(s.rows))
	for i := range frames {
		frames[i] = r.copyOf(s, i)
	}
	return emit(frames)
}

func (r *run) tallyOf(node plan.Node) *tally {
	if r.tallies != nil && r.tallies[node] == nil {
		r.tallies[node] = &tally{}
	}
	return r.tallies[node]
}

// each calls visit with every frame of a node.
func (r *run) each(node plan.Node, s *seeds, visit func(frame) error) error {
	return r.exec(node, s, func(frames []frame) error {
		for _, f := range frames {
			if err := visit(f); err != nil {
				return err
			}
		}
		return nil
	})
}

// filter hands on the frames of a node that keep accepts.
func (r *run) filter(node plan.Node, s *seeds, emit sink, keep func(frame) (bool, error)) error {
	return r.exec(node, s, func(frames []frame) error {
		kept := frames[:0]
		for _, f := range frames {
			if s.closed(f.seed) {
				continue
			}
			if ok, err := keep(f); err != nil {
				return err
			} else if ok {
				kept = append(kept, f)
			}
		}
		return emit(kept)
	})
}

// emitAll hands on frames that have been collected, a batch at a time.
func (r *run) emitAll(frames []frame, s *seeds, emit sink) error {
	for batch := range slices.Chunk(frames, batchSize) {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		if err := emit(slices.DeleteFunc(batch, func(f frame) bool { return s.closed(f.seed) })); err != nil {
			return err
		}
		// The rest of the list must not keep these rows alive.
		clear(batch)
	}
	return nil
}

// once returns what build gave the first time that it was called for a node.
func once[T any](r *run, node plan.Node, build func() (T, error)) (T, error) {
	if result, ok := r.kept[node].(T); ok {
		return result, nil
	}
	result, err := build()
	if err == nil {
		r.keep(node, result)
	}
	return result, err
}

func (r *run) keep(node plan.Node, result any) {
	if r.kept == nil {
		r.kept = map[plan.Node]any{}
	}
	r.kept[node] = result
}

func (r *run) eval(e *plan.Expr, row schema.Row, unrounded bool) (value.Value, error) {
	if unrounded {
		return e.Unrounded(&r.env, row)
	}
	return e.Eval(&r.env, row)
}

// charge adds a value to the size of what has been computed for one row, which must fit in memory.
func (r *run) charge(size *int, e *plan.Expr, v value.Value) error {
	if e.IsSlot() {
		return nil
	}
	*size += v.Size()
	return r.memory.fitRow(*size)
}

// values returns the results of expressions for a frame.
func (r *run) values(list []*plan.Expr, row schema.Row, unrounded bool) (dst []value.Value, err error) {
	size := 0
	for _, e := range list {
		v, err := r.eval(e, row, unrounded)
		if err == nil {
			err = r.charge(&size, e, v)
		}
		if err != nil {
			return nil, err
		}
		dst = append(dst, v)
	}
	return dst, nil
}

func (r *run) compute(n *plan.Compute, s *seeds, emit sink) error {
	fill := func(_ int, row schema.Row) error {
		size := 0
		for i, e := range n.Values {
			v, err := r.eval(e, row, n.Unrounded && (n.As == nil || !n.As[i].Type.Kind().IsString()))
			if err == nil {
				err = r.charge(&size, e, v)
			}
			if err != nil {
				return err
			}
			if n.As != nil {
				v = n.As[i].Convert(v)
			}
			row[n.Slots[i]] = v
		}
		return nil
	}
	return r.exec(n.Input, s, func(frames []frame) error { return r.extend(frames, n.Slots, s, emit, fill) })
}
