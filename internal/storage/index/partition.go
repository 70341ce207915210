package index

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
)

// partitions lists in order the positions of the partitions that a read goes to. It is nil
// for all of them, and for a table that has none.
type partitions []int

func (a partitions) union(b partitions) partitions {
	if a == nil || b == nil {
		return nil
	}
	return ascending(append(slices.Clip(a), b...))
}

func ascending(a partitions) partitions {
	slices.Sort(a)
	return slices.Compact(a)
}

// router finds the partitions for the tuples of one range.
type router struct {
	Handle
	// columns is set if a tuple's values for them choose one partition.
	columns []int
	within  partitions
}

func (x Handle) router(r Range) router {
	if r.Route != nil {
		return router{Handle: x, columns: r.Route}
	}
	return router{within: x.confinedTo(r)}
}

func (o router) reach(tuple schema.Row) partitions {
	if o.columns == nil {
		return o.within
	}
	return partitions{o.keys.PartOf(o.keys.Spread(o.columns, tuple))}
}

// confinedTo returns the partitions that a range is confined to.
func (x Handle) confinedTo(r Range) partitions {
	if !r.Confined {
		return nil
	}
	columns, found := x.table.PartitionKey(), make(partitions, len(r.Within))
	for i, tuple := range r.Within {
		found[i] = x.keys.PartOf(x.keys.Spread(columns, tuple))
	}
	return ascending(found)
}

// Partitions returns the positions of the partitions that some ranges lie in, or nil for all.
func (r *Session) Partitions(t *schema.Table, ranges []Range) []int {
	among := partitions{}
	for _, each := range ranges {
		route := r.Handle(t, each.Index).router(each)
		for _, tuple := range each.Tuples {
			among = among.union(route.reach(tuple))
		}
	}
	return among
}

// partCount returns the number of partitions in reach.
func (x Handle) partCount(among partitions) int {
	if among == nil {
		return max(len(x.table.Tags), 1)
	}
	return len(among)
}

// part returns the index in partition number i of those in reach, or x if its table has none.
func (x Handle) part(among partitions, i int) Handle {
	if !x.table.Partitioned() {
		return x
	}
	if among != nil {
		i = among[i]
	}
	x.keys = x.keys.Parts()[i]
	x.table = x.keys.Table()
	return x
}

// holder returns the index in the partition that holds a row.
func (x Handle) holder(row schema.Row) Handle { return x.part(partitions{x.keys.PartOf(row)}, 0) }
