package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
)

// reach lists in order the positions of the partitions that a read goes to. It is nil
// for all of them, and for a table that has none.
type reach []int

func (a reach) union(b reach) reach {
	if a == nil || b == nil {
		return nil
	}
	return ascending(append(slices.Clip(a), b...))
}

func ascending(a reach) reach {
	slices.Sort(a)
	return slices.Compact(a)
}

// router finds the partitions for the tuples of one path and seed.
type router struct {
	index
	// columns is set if a tuple's values for them choose one partition.
	columns []int
	within  reach
}

func (r *run) router(x index, path *plan.Path, seed schema.Row) router {
	switch {
	case !x.table.Partitioned():
		return router{}
	case path.Routed(x.table):
		return router{index: x, columns: plan.IndexColumns(x.table, x.Index)}
	}
	return router{within: r.within(x, path, seed)}
}

func (o router) reach(tuple schema.Row) reach {
	if o.columns == nil {
		return o.within
	}
	return reach{o.keys.PartOf(o.keys.Spread(o.columns, tuple))}
}

// within returns the partitions that a path's Within allows. A value that fails, or
// that has no place in an index, rules out none: the scan's filter will judge it.
func (r *run) within(x index, path *plan.Path, seed schema.Row) reach {
	if path.Within == nil {
		return nil
	}
	for _, k := range slices.Concat(path.Within...) {
		if _, ok, _ := k.Place(&r.env, seed); !ok {
			return nil
		}
	}
	tuples, _ := r.tuples(&plan.Path{Equal: path.Within}, seed)
	columns, found := x.table.PartitionKey(), make(reach, len(tuples))
	for i, tuple := range tuples {
		found[i] = x.keys.PartOf(x.keys.Spread(columns, tuple))
	}
	return ascending(found)
}

// width returns the number of partitions in reach.
func (x index) width(among reach) int {
	if among == nil {
		return max(len(x.table.Tags), 1)
	}
	return len(among)
}

// part returns the index in partition number i of those in reach, or x if its table has none.
func (x index) part(among reach, i int) index {
	if !x.table.Partitioned() {
		return x
	}
	if among != nil {
		i = among[i]
	}
	k := x.keys.Parts()[i]
	return index{k.Table(), k, x.Index, x.scratch}
}

// holder returns the index in the partition that holds a row.
func (x index) holder(row schema.Row) index { return x.part(reach{x.keys.PartOf(row)}, 0) }

// toEach appends one command for each partition in reach.
func (x index) toEach(cmds []command, among reach, name string, tuple schema.Row, args ...string) []command {
	for i := range x.width(among) {
		cmds = append(cmds, x.part(among, i).command(name, tuple, args...))
	}
	return cmds
}
