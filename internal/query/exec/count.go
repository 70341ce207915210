package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/value"
)

// countCommands returns commands whose replies add up to the entries that a path covers.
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

func (r *run) count(n *plan.Count, s *seeds, emit sink) error {
	if err := r.view.Sweep(r.ctx, n.Table); err != nil {
		return err
	}
	var cmds []command
	var owners []int
	totals := make([]int64, len(s.rows))
	for i, seed := range s.rows {
		more, err := r.countCommands(n.Table, n.Path, seed)
		if err != nil {
			return err
		}
		cmds, owners = append(cmds, more...), append(owners, slices.Repeat([]int{i}, len(more))...)
		if len(cmds) < pipeline && i < len(s.rows)-1 {
			continue
		}
		replies, err := r.read(cmds)
		if err != nil {
			return err
		}
		for at, owner := range owners {
			totals[owner] += int64(integer(&replies[at]))
		}
		cmds, owners = cmds[:0], owners[:0]
	}
	frames := make([]frame, len(s.rows))
	for i := range frames {
		frames[i] = s.copyOf(i)
		frames[i].row[n.Slot] = value.Int(totals[i])
	}
	return emit(frames)
}
