package exec

import (
	"cmp"
	"math"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
)

// sorted is a frame with its sort keys and its place in the input.
type sorted struct {
	frame
	keys            []value.Value
	keyBytes, place int
}

// sorter is the state of a Sort.
type sorter struct {
	*run
	node *plan.Sort
	held *hold
	// top is how many frames of a seed can matter. If that is few, it borrows frames, and copies those that do.
	top     int
	borrows bool
	// pending has the frames of each seed. Once trimmed says so, the first top of them are in order.
	pending [][]sorted
	trimmed []bool
	count   int
	// done are the frames that are in their final order.
	done []frame
	// keys is a buffer for those of one frame, and spares are dropped entries, kept for their memory.
	keys   []value.Value
	spares []sorted
	// interrupted is the error that has cut a sort short.
	interrupted error
}

func (r *run) sort(n *plan.Sort, s *seeds, emit sink) error {
	z := &sorter{run: r, node: n, held: r.hold("sort rows"), top: everything, keys: r.arena.Row(len(n.Keys))}
	z.pending, z.trimmed = make([][]sorted, len(s.rows)), make([]bool, len(s.rows))
	defer z.held.Release()
	if n.Top != nil {
		count, offset, err := r.window(n.Top)
		z.top = min(count+offset, everything)
		if err != nil {
			return err
		}
	}
	input := s.scope(0)
	if n.Presorted > 0 && s.want > 0 {
		input.want = s.want + 1
	}
	z.borrows = z.top < everything
	input.borrows = z.borrows
	err := r.exec(n.Input, input, func(frames []frame) error {
		for _, f := range frames {
			if err := z.take(f, len(frames), s, emit); err != nil {
				return err
			}
		}
		return z.emitDone(s, emit)
	})
	if err != nil {
		return err
	}
	for seed := range z.pending {
		z.flush(seed)
	}
	return z.emitDone(s, emit)
}

// take deals with one frame of a batch of the given length.
func (z *sorter) take(f frame, batch int, s *seeds, emit sink) error {
	if err := z.sortKeys(z.node.Keys, f.row, z.keys); err != nil {
		return err
	}
	switch list := z.pending[f.seed]; {
	case list == nil && len(z.pending) == 1:
		z.pending[f.seed] = make([]sorted, 0, min(batch, z.most()+1))
	case len(list) == 0:
	case compareKeys(z.node.Keys[:z.node.Presorted], list[0].keys, z.keys) != 0:
		z.flush(f.seed)
	case z.trimmed[f.seed] && compareKeys(z.node.Keys, z.keys, list[z.top-1].keys) >= 0:
		return z.env.Spend(index.RowSize(z.keys))
	}
	if len(z.done) > 0 && int(z.held.size) > z.memory.batchBytes() {
		if err := z.emitDone(s, emit); err != nil {
			return err
		}
	}
	return z.add(f)
}

func (z *sorter) emitDone(s *seeds, emit sink) error {
	if z.interrupted != nil {
		return z.interrupted
	}
	done := z.done
	z.done = done[:0]
	return z.emitHeld(done, z.held, s, emit)
}

// sortKeys evaluates the terms of an order into keys.
func (r *run) sortKeys(terms []plan.SortKey, row schema.Row, keys []value.Value) error {
	// As in MariaDB, what ORDER BY warns of fails no write.
	defer r.setStrict(r.setStrict(false))
	size := 0
	for i, term := range terms {
		v, err := term.Eval(&r.env, row)
		if err == nil {
			err = r.charge(&size, term.Expr, v)
		}
		if err != nil {
			return err
		}
		keys[i] = term.SortKey(v)
	}
	return nil
}

func compareKeys(terms []plan.SortKey, a, b []value.Value) int {
	for i, term := range terms {
		if order := value.Compare(a[i], b[i], term.Type.Collation); order != 0 {
			return index.Directed(order, term.Desc)
		}
	}
	return 0
}

func (e *sorted) size() int { return index.RowSize(e.row) + e.keyBytes }

// most is how many frames of a seed are gathered before those beyond the top are dropped.
func (z *sorter) most() int { return 2*z.top + 4 }

// add keeps a frame whose keys are in the buffer.
func (z *sorter) add(f frame) error {
	z.count++
	entry := z.newEntry()
	entry.seed, entry.keyBytes, entry.place = f.seed, index.RowSize(z.keys), z.count
	copy(entry.keys, z.keys)
	if z.borrows {
		copy(entry.row, f.row)
	} else {
		entry.row = f.row
	}
	if entry.size() > largeRow {
		z.retire()
	}
	z.pending[f.seed] = append(z.pending[f.seed], entry)
	err := z.held.Add(entry.size())
	// They are dropped sooner if memory is short.
	gathered := len(z.pending[f.seed])
	if gathered > z.most() || err != nil && gathered-z.top > z.top/8 {
		z.trim(f.seed)
		return cmp.Or(z.interrupted, z.held.Add(0))
	}
	return err
}

// newEntry returns an entry with room for its keys, and for its row if frames are borrowed.
func (z *sorter) newEntry() (entry sorted) {
	if last := len(z.spares) - 1; last >= 0 {
		entry = z.spares[last]
		z.spares = slices.Delete(z.spares, last, last+1)
		return entry
	}
	entry.keys = z.arena.Row(len(z.keys))
	if z.borrows {
		entry.row = z.arena.Row(z.width)
	}
	return entry
}

// trim sorts a seed's frames and drops those beyond the top.
func (z *sorter) trim(seed int) {
	list := z.pending[seed]
	slices.SortFunc(list, func(a, b sorted) int {
		z.interrupted = z.env.Spend(a.keyBytes)
		if z.interrupted != nil {
			return 0
		}
		if order := compareKeys(z.node.Keys, a.keys, b.keys); order != 0 {
			return order
		}
		return cmp.Compare(a.place, b.place)
	})
	keep := min(len(list), z.top)
	for _, dropped := range list[keep:] {
		z.held.giveBack(dropped.size())
		if len(z.spares) < batchSize {
			clear(dropped.row)
			clear(dropped.keys)
			z.spares = append(z.spares, dropped)
		}
	}
	z.pending[seed], z.trimmed[seed] = slices.Delete(list, keep, len(list)), keep > 0 && keep == z.top
}

// flush moves a seed's frames to done, in order. Their rows stay counted.
func (z *sorter) flush(seed int) {
	z.trim(seed)
	list := z.pending[seed]
	z.done = slices.Grow(z.done, len(list))
	for i := range list {
		z.done = append(z.done, list[i].frame)
		z.held.giveBack(list[i].keyBytes)
	}
	clear(list)
	z.pending[seed], z.trimmed[seed] = list[:0], false
}

func (r *run) seek(n *plan.Seek, s *seeds, emit sink) error {
	after := make([]value.Value, len(n.After))
	for i, k := range n.After {
		var err error
		after[i], err = k.Eval(&r.env, nil)
		if err != nil {
			return err
		}
	}
	want := s.want
	if want > 0 {
		want++ // The cursor's own row may come again.
	}
	return r.filter(n.Input, s.passing(want), emit, func(f frame) (bool, error) {
		for i, term := range n.Keys {
			v, err := term.Eval(&r.env, f.row)
			order := n.After[i].Comparer.Compare(v, after[i])
			if len(term.Type.Members) > 0 {
				order = value.Compare(term.SortKey(v), term.SortKey(after[i]), value.Binary)
			}
			if order != 0 || err != nil {
				return index.Directed(order, term.Desc) > 0, err
			}
		}
		return false, nil
	})
}

// everything stands for no limit. Sums of a few of it do not overflow.
const everything = math.MaxInt / 8

// mostWanted is the largest LIMIT that sizes the reads below it. They multiply it, which must not overflow.
const mostWanted = math.MaxInt >> 16

// amount evaluates a LIMIT or an OFFSET.
func (r *run) amount(e *plan.Expr, otherwise int) (int, error) {
	if e == nil {
		return otherwise, nil
	}
	v, err := e.Eval(&r.env, nil)
	if err != nil {
		return 0, err
	}
	n, whole := v.Integer()
	if v.IsNull() || !v.IsNumeric() || !whole || n.Sign() < 0 {
		return 0, fault.New(fault.ErrInvalid, "LIMIT and OFFSET take a whole number that is not negative, not %s",
			v.Brief())
	}
	return int(min(n.Uint64(), everything)), nil
}

func (r *run) window(n *plan.Limit) (count, offset int, err error) {
	count, err = r.amount(n.Count, everything)
	if err == nil {
		offset, err = r.amount(n.Offset, 0)
	}
	return count, offset, err
}

func (r *run) limit(n *plan.Limit, s *seeds, emit sink) error {
	count, offset, err := r.window(n)
	switch {
	case err == nil && count == 0 && n.Exhausts:
		return r.exec(n.Input, s, func([]frame) error { return nil })
	case err != nil || count == 0:
		return err
	}
	inner := s.passing(0)
	if count+offset <= mostWanted {
		inner.want = count + offset
	}
	if n.Ties != nil {
		return r.filter(n.Input, inner, emit, r.withTies(n.Ties, count, offset, inner))
	}
	taken := make([]int, len(s.rows))
	return r.filter(n.Input, inner, emit, func(f frame) (bool, error) {
		if taken[f.seed]++; taken[f.seed] == count+offset {
			inner.close(f.seed)
		}
		return taken[f.seed] > offset, nil
	})
}

// withTies returns the test of a Limit that goes on while frames tie with the last that it takes.
func (r *run) withTies(terms []plan.SortKey, count, offset int, s *seeds) func(frame) (bool, error) {
	taken, last := make([]int, len(s.rows)), make([][]value.Value, len(s.rows))
	return func(f frame) (bool, error) {
		taken[f.seed]++
		if taken[f.seed] < count+offset {
			return taken[f.seed] > offset, nil
		}
		keys := make([]value.Value, len(terms))
		if err := r.sortKeys(terms, f.row, keys); err != nil {
			return false, err
		}
		if last[f.seed] != nil && compareKeys(terms, last[f.seed], keys) != 0 {
			s.close(f.seed)
			return false, nil
		}
		last[f.seed] = keys
		return true, nil
	}
}
