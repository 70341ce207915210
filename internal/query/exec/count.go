package exec

import (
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
		for _, tuple := range tuples {
			cmds = append(cmds, x.command("SCARD", tuple))
		}
	case schema.Score:
		var ranges []scores
		ranges, err = r.scoreRanges(x, path, seed)
		for _, s := range ranges {
			lo, hi := s.ends()
			cmds = append(cmds, x.command("ZCOUNT", nil, lo, hi))
		}
	default:
		var stretches []stretch
		stretches, err = r.stretches(x, []*plan.Path{path}, seed)
		for _, s := range stretches {
			if lo, hi := s.ends(); s.span == (span{}) {
				cmds = append(cmds, x.command("ZCARD", nil))
			} else {
				cmds = append(cmds, x.command("ZLEXCOUNT", nil, lo, hi))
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
	ends := make([]int, len(s.rows))
	for i, seed := range s.rows {
		more, err := r.countCommands(n.Table, n.Path, seed)
		if err != nil {
			return err
		}
		cmds = append(cmds, more...)
		ends[i] = len(cmds)
	}
	replies, err := r.read(cmds)
	if err != nil {
		return err
	}
	frames, at := make([]frame, len(s.rows)), 0
	for i := range frames {
		total := 0
		for ; at < ends[i]; at++ {
			total += integer(&replies[at])
		}
		frames[i] = s.copyOf(i)
		frames[i].row[n.Slot] = value.Int(int64(total))
	}
	return emit(frames)
}
