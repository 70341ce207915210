package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
)

// countCommands returns commands whose replies add up to the entries that a path
// covers. Its index is no bitmap.
func (r *run) countCommands(t *schema.Table, path *plan.Path, seed schema.Row) (cmds []command, err error) {
	switch x := r.index(t, path.Index); x.Kind {
	case schema.Set:
		var tuples []schema.Row
		tuples, err = r.setTuples(x, path, seed)
		route := r.router(x, path, seed)
		for _, tuple := range tuples {
			cmds = x.toEach(cmds, route.reach(tuple), "SCARD", tuple)
		}
	case schema.Score:
		var ranges []scores
		ranges, err = r.scoreRanges(x, path, seed)
		among := r.within(x, path, seed)
		for _, s := range ranges {
			lo, hi := s.ends()
			cmds = x.toEach(cmds, among, "ZCOUNT", nil, lo, hi)
		}
	default:
		var stretches []stretch
		stretches, err = r.stretches(x, []*plan.Path{path}, seed)
		for _, s := range stretches {
			if lo, hi := s.ends(); s.span == (span{}) {
				cmds = x.toEach(cmds, s.among, "ZCARD", nil)
			} else {
				cmds = x.toEach(cmds, s.among, "ZLEXCOUNT", nil, lo, hi)
			}
		}
	}
	return cmds, err
}

// countBitmaps is countPath for a bitmap index.
func (r *run) countBitmaps(t *schema.Table, path *plan.Path, seeds []schema.Row) (totals []int64, err error) {
	sets := make([]*set, len(seeds))
	for i, seed := range seeds {
		if sets[i], err = r.unionOf(t, path, seed); err != nil {
			return nil, err
		}
	}
	return r.countBits(sets)
}

// countPath returns the number of entries that a path covers for each seed.
func (r *run) countPath(t *schema.Table, path *plan.Path, seeds []schema.Row) ([]int64, error) {
	if path.Index.Kind == schema.Bitmap {
		return r.countBitmaps(t, path, seeds)
	}
	var cmds []command
	var owners []int
	totals := make([]int64, len(seeds))
	for i, seed := range seeds {
		more, err := r.countCommands(t, path, seed)
		if err != nil {
			return nil, err
		}
		cmds, owners = append(cmds, more...), append(owners, slices.Repeat([]int{i}, len(more))...)
		if len(cmds) < pipeline && i < len(seeds)-1 {
			continue
		}
		replies, err := r.read(cmds)
		if err != nil {
			return nil, err
		}
		for at, owner := range owners {
			totals[owner] += int64(integer(&replies[at]))
		}
		cmds, owners = cmds[:0], owners[:0]
	}
	return totals, nil
}

// countSet returns the size of a set of bitmaps, which is the same for all seeds.
func (r *run) countSet(n *plan.Count, seeds int) ([]int64, error) {
	totals, err := once(r, n, func() ([]int64, error) {
		s, err := r.resolve(n.Set)
		if err != nil {
			return nil, err
		}
		return r.countBits([]*set{s})
	})
	return slices.Repeat(totals, seeds), err
}

func (r *run) count(n *plan.Count, s *seeds, emit sink) error {
	var totals []int64
	err := r.view.Writer().Sweep(r.ctx, n.Table)
	if err == nil && n.Set != nil {
		totals, err = r.countSet(n, len(s.rows))
	} else if err == nil {
		totals, err = r.countPath(n.Table, n.Path, s.rows)
	}
	if err != nil {
		return err
	}
	frames := make([]frame, len(s.rows))
	for i := range frames {
		frames[i] = r.copyOf(s, i)
		frames[i].row[n.Slot] = value.Int(totals[i])
	}
	return emit(frames)
}
