package exec

import (
	"cmp"
	"math"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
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
	env  *expr.Env
	node *plan.Sort
	held *hold
	// top is how many frames of a seed can matter.
	top     int
	pending [][]sorted
	count   int
	// interrupted is the error that has cut a sort short.
	interrupted error
}

func (r *run) sort(n *plan.Sort, s *seeds, emit sink) error {
	z := &sorter{env: &r.env, node: n, held: r.hold("sort rows"), top: everything,
		pending: make([][]sorted, len(s.rows))}
	defer z.held.Release()
	if n.Top != nil {
		count, offset, err := r.window(n.Top)
		z.top = min(count+offset, everything)
		if err != nil {
			return err
		}
	}
	want := 0
	if n.Presorted > 0 && s.want > 0 {
		want = s.want + 1
	}
	err := r.exec(n.Input, s.scope(want), func(frames []frame) error {
		var done []frame
		for _, f := range frames {
			keys, err := r.sortKeys(n.Keys, f.row)
			if err != nil {
				return err
			}
			if list := z.pending[f.seed]; len(list) > 0 && compareKeys(n.Keys[:n.Presorted], list[0].keys, keys) != 0 {
				done = z.flush(done, f.seed)
			}
			if len(done) > 0 && int(z.held.size) > r.memory.batchBytes() {
				if err := r.emitSorted(z, done, s, emit); err != nil {
					return err
				}
				done = done[:0]
			}
			if err := z.add(f, keys); err != nil {
				return err
			}
		}
		return r.emitSorted(z, done, s, emit)
	})
	if err != nil {
		return err
	}
	var done []frame
	for seed := range z.pending {
		done = z.flush(done, seed)
	}
	return r.emitSorted(z, done, s, emit)
}

func (r *run) emitSorted(z *sorter, done []frame, s *seeds, emit sink) error {
	if z.interrupted != nil {
		return z.interrupted
	}
	return r.emitHeld(done, z.held, s, emit)
}

func (r *run) sortKeys(terms []plan.SortKey, row schema.Row) ([]value.Value, error) {
	// As in MariaDB, what ORDER BY warns of fails no write.
	defer r.setStrict(r.setStrict(false))
	keys := make([]value.Value, len(terms))
	size := 0
	for i, term := range terms {
		v, err := term.Eval(&r.env, row)
		if err == nil {
			err = r.charge(&size, term.Expr, v)
		}
		if err != nil {
			return nil, err
		}
		keys[i] = term.SortKey(v)
	}
	return keys, nil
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

func (z *sorter) add(f frame, keys []value.Value) error {
	z.count++
	entry := sorted{frame: f, keys: keys, keyBytes: index.RowSize(keys), place: z.count}
	z.pending[f.seed] = append(z.pending[f.seed], entry)
	err := z.held.Add(entry.size())
	// Rows beyond the top are dropped in bulk, and sooner if memory is short.
	spare := len(z.pending[f.seed]) - z.top
	if spare > z.top+16 || err != nil && spare > z.top/8 {
		z.trim(f.seed)
		return cmp.Or(z.interrupted, z.held.Add(0))
	}
	return err
}

// trim sorts a seed's frames and drops those beyond the top.
func (z *sorter) trim(seed int) {
	list := z.pending[seed]
	slices.SortFunc(list, func(a, b sorted) int {
		z.interrupted = z.env.Spend(a.keyBytes)
		if z.interrupted != nil {
			return 0
		}
		return cmp.Or(compareKeys(z.node.Keys, a.keys, b.keys), cmp.Compare(a.place, b.place))
	})
	keep := min(len(list), z.top)
	for i := keep; i < len(list); i++ {
		z.held.giveBack(list[i].size())
	}
	z.pending[seed] = slices.Delete(list, keep, len(list))
}

// flush appends a seed's frames in order. Their rows stay counted.
func (z *sorter) flush(done []frame, seed int) []frame {
	z.trim(seed)
	list := z.pending[seed]
	for i := range list {
		done = append(done, list[i].frame)
		z.held.giveBack(list[i].keyBytes)
	}
	clear(list)
	z.pending[seed] = list[:0]
	return done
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
	return r.filter(n.Input, s.scope(want), emit, func(f frame) (bool, error) {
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
	inner := s.scope(0)
	if count < everything {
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
		keys, err := r.sortKeys(terms, f.row)
		if err != nil {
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
