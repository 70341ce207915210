package exec

import (
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
)

// resolve evaluates the leaves of a set expression.
func (r *run) resolve(s *plan.Set) (_ *index.Set, err error) {
	args := make([]*index.Set, len(s.Args))
	for i, arg := range s.Args {
		args[i], err = r.resolve(arg)
		if err != nil {
			return nil, err
		}
	}
	switch s.Op {
	case plan.SetAnd:
		return index.And(args), nil
	case plan.SetOr:
		return index.Or(args), nil
	case plan.SetNot:
		return index.Not(args[0]), nil
	default:
		return r.resolveLeaf(s)
	}
}

func (r *run) resolveLeaf(s *plan.Set) (*index.Set, error) {
	if s.Source == nil && !s.Table.Partitioned() {
		in, err := r.rangeOf(s.Table, s.Path, r.arena.Row(r.width))
		return r.reader.SetOf(s.Table, in), err
	}
	// This leaf may stand for many more sets than the statement has values.
	return r.reader.GatherSet(s.Table, func(add func(index.Range) error) error {
		return r.each(s.Source, r.oneSeed(), func(f frame) error {
			in, err := r.rangeOf(s.Table, s.Path, f.row)
			if err != nil {
				return err
			}
			return add(in)
		})
	})
}

// prepare resolves a set, and clears expired rows out of its keys.
func (r *run) prepare(s *plan.Set) (*index.Set, error) {
	resolved, err := r.resolve(s)
	if err != nil {
		return nil, err
	}
	return resolved, r.reader.Sweep(resolved.ExpiringTables()...)
}

// setScanOf evaluates the order and the bounds of a scan of a set.
func (r *run) setScanOf(n *plan.SetScan, set *index.Set, want int) (scan index.SetScan, err error) {
	scan = index.SetScan{Set: set, Type: n.Type, Want: want, Sparseness: &n.Sparseness}
	scan.Order, err = r.order(n.Order)
	if err == nil {
		scan.Bounds, err = r.bounds(n.Bounds, nil)
	}
	return scan, err
}

func (r *run) setScan(n *plan.SetScan, s *seeds, emit sink) error {
	set, err := r.prepare(n.Set)
	if err != nil {
		return err
	}
	scan, err := r.setScanOf(n, set, s.want)
	if err != nil || s.closed(0) {
		return err
	}
	return r.reader.ScanSet(scan, func(members []value.Value) (bool, error) {
		frames := r.frames.Take(len(members))
		for i, member := range members {
			frames[i] = r.copyOf(s, 0)
			for _, slot := range n.Slots {
				frames[i].row[slot] = member
			}
		}
		err := emit(frames)
		return !s.closed(0), err
	})
}

func (r *run) setFilter(n *plan.SetFilter, s *seeds, emit sink) error {
	return r.exec(n.Input, s, func(frames []frame) error {
		set, err := once(r, n, func() (*index.Set, error) { return r.prepare(n.Set) })
		members := make([]value.Value, len(frames))
		for i := 0; err == nil && i < len(frames); i++ {
			members[i], err = n.Member.Eval(&r.env, frames[i].row)
		}
		if err != nil {
			return err
		}
		found, err := r.reader.Contains(set, n.Member.Type, members)
		if err != nil {
			return err
		}
		return emit(index.Selected(frames, found))
	})
}
