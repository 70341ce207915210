package exec

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
)

// keyer makes keys that are equal for the frames of one seed that agree in some values.
type keyer struct {
	run       *run
	list      []*plan.Expr
	comparers []expr.Comparer
	buffer    []byte
}

func (r *run) keyer(list []*plan.Expr) *keyer {
	k := &keyer{run: r, list: list}
	for _, e := range list {
		k.comparers = append(k.comparers, e.Comparer())
	}
	return k
}

// key is valid until the next call.
func (k *keyer) key(f frame) ([]byte, error) {
	k.buffer = binary.AppendUvarint(k.buffer[:0], uint64(f.seed))
	for i, e := range k.list {
		v, err := e.Eval(&k.run.env, f.row)
		if err != nil {
			return nil, err
		}
		k.buffer = k.comparers[i].AppendKey(k.buffer, v)
		if err := k.run.memory.fitRow(len(k.buffer)); err != nil {
			return nil, err
		}
	}
	return k.buffer, k.run.env.Spend(len(k.buffer))
}

// accumulatorSize is about what an empty accumulator takes.
const accumulatorSize = 200

type group struct {
	first        frame
	accumulators []*expr.Accumulator
}

// grouping is the state of an Aggregate.
type grouping struct {
	*keyer
	node *plan.Aggregate
	// held counts the groups, and output the frames that have been made of them.
	held, output *hold
	byKey        map[string]*group
	groups       []*group
	// streams is set if a group is over when the next begins, and done has the frames of such groups.
	streams bool
	done    []frame
}

func (r *run) aggregate(n *plan.Aggregate, s *seeds, emit sink) error {
	g := &grouping{keyer: r.keyer(n.Keys), node: n, byKey: map[string]*group{}}
	g.held, g.output = r.hold("group rows"), r.hold("group rows")
	defer g.held.Release()
	defer g.output.Release()
	g.streams = n.Sorted && len(s.rows) == 1
	want := 0
	if g.streams && s.want > 0 {
		want = s.want + 1
	}
	err := r.exec(n.Input, s.borrowing(want), func(frames []frame) error {
		for _, f := range frames {
			err := g.add(f)
			if err == nil && int(g.output.size) > r.memory.batchBytes() {
				err = g.emitDone(s, emit)
			}
			if err != nil {
				return err
			}
		}
		return g.emitDone(s, emit)
	})
	for i := 0; err == nil && len(n.Keys) == 0 && i < len(s.rows); i++ {
		_, err = g.groupOf(frame{row: s.rows[i], seed: i})
	}
	if err != nil {
		return err
	}
	slices.SortStableFunc(g.groups, func(a, b *group) int { return cmp.Compare(a.first.seed, b.first.seed) })
	if err := g.finish(); err != nil {
		return err
	}
	return g.emitDone(s, emit)
}

func (g *grouping) emitDone(s *seeds, emit sink) error {
	done := g.done
	g.done = done[:0]
	return g.run.emitHeld(done, g.output, s, emit)
}

// groupOf finds a frame's group, or starts it with a copy of the frame.
func (g *grouping) groupOf(f frame) (*group, error) {
	if last := len(g.groups) - 1; len(g.list) == 0 && last >= 0 && g.groups[last].first.seed == f.seed {
		return g.groups[last], nil
	}
	key, err := g.key(f)
	if found := g.byKey[string(key)]; found != nil || err != nil {
		return found, err
	}
	if g.streams {
		if err := g.finish(); err != nil {
			return nil, err
		}
	}
	f.row = slices.Clone(f.row)
	fresh := &group{first: f, accumulators: make([]*expr.Accumulator, len(g.node.Functions))}
	for i, function := range g.node.Functions {
		fresh.accumulators[i] = function.New()
	}
	g.byKey[string(key)], g.groups = fresh, append(g.groups, fresh)
	return fresh, g.held.Add(len(key) + 2*entrySize + index.RowSize(f.row) + accumulatorSize*len(fresh.accumulators))
}

func (g *grouping) add(f frame) error {
	found, err := g.groupOf(f)
	for i := 0; err == nil && i < len(found.accumulators); i++ {
		var grown int
		grown, err = found.accumulators[i].Add(&g.run.env, f.row)
		if err == nil && grown != 0 {
			err = g.held.Add(grown)
		}
	}
	return err
}

// finish adds a frame for each group to done, and forgets the groups.
func (g *grouping) finish() (err error) {
	clear(g.byKey)
	g.held.Release()
	for at, each := range g.groups {
		row := each.first.row
		for i, function := range g.node.Functions {
			row[function.Slot], err = each.accumulators[i].Result(&g.run.env)
			if err != nil {
				return err
			}
		}
		if err := g.output.Add(index.RowSize(row)); err != nil {
			return err
		}
		g.done = append(g.done, each.first)
		g.groups[at] = nil
	}
	g.groups = g.groups[:0]
	return nil
}

// counter counts frames by key.
type counter struct {
	*keyer
	held   *hold
	counts map[string]int
}

func (r *run) counter(keys []*plan.Expr, purpose string) *counter {
	return &counter{keyer: r.keyer(keys), held: r.hold(purpose), counts: map[string]int{}}
}

// add changes a frame's count, and returns what it was.
func (c *counter) add(f frame, delta int) (int, error) {
	key, err := c.key(f)
	before, known := c.counts[string(key)]
	if err != nil || !known && delta <= 0 {
		return 0, err
	}
	c.counts[string(key)] = before + delta
	if !known {
		err = c.held.Add(len(key) + entrySize)
	}
	return before, err
}

// first reports whether no frame with the same key has come before.
func (c *counter) first(f frame) (bool, error) {
	before, err := c.add(f, 1)
	return before == 0, err
}

func (r *run) distinct(n *plan.Distinct, s *seeds, emit sink) error {
	seen := r.counter(n.Keys, "find distinct rows")
	defer seen.held.Release()
	return r.filter(n.Input, s, emit, seen.first)
}

func (r *run) combine(n *plan.Combine, s *seeds, emit sink) error {
	const purpose = "combine queries"
	seen, right := r.counter(n.Keys, purpose), r.counter(n.Keys, purpose)
	defer seen.held.Release()
	defer right.held.Release()
	inputs := n.Inputs
	if n.Op != query.Union {
		inputs = inputs[:1]
		err := r.each(n.Inputs[1], s.borrowing(0), func(f frame) error {
			_, err := right.add(f, 1)
			return err
		})
		if err != nil {
			return err
		}
	}
	keep := func(f frame) (bool, error) {
		if !n.All {
			if first, err := seen.first(f); !first || err != nil {
				return false, err
			}
		}
		if n.Op == query.Union {
			return true, nil
		}
		matches, err := right.add(f, -1)
		return (matches > 0) == (n.Op == query.Intersect), err
	}
	for _, input := range inputs {
		if err := r.filter(input, s, emit, keep); err != nil {
			return err
		}
	}
	return nil
}
