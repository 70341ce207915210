package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/expr"
)

// confine sets a path's Within, if the terms give values to all partition columns.
func confine(path *Path, t *schema.Table, terms []*term) {
	if !t.Partitioned() || path.Lookup {
		return
	}
	// A path that is the same for every seed stays so, because it is then read only once.
	if path.Constant() {
		terms = slices.DeleteFunc(slices.Clone(terms), func(term *term) bool {
			return slices.ContainsFunc(term.keys, func(k *Key) bool { return !expr.Constant(k.Source) })
		})
	}
	columns, values := t.PartitionKey(), &Path{Index: t.Primary}
	if (&access{paths: []*Path{values}}).takeEqual(t, columns, terms); len(values.Equal) == len(columns) {
		path.Within = values.Equal
	}
}

// Routed reports whether each combination of a path's Equal names its partition.
func (path *Path) Routed(t *schema.Table) bool {
	fixed := IndexColumns(t, path.Index)[:len(path.Equal)]
	free := func(column int) bool { return !slices.Contains(fixed, column) }
	return path.Index.Traits().Order != schema.ByScore && !slices.ContainsFunc(t.PartitionKey(), free)
}

// breadth returns the most partitions that one probe of a path goes to.
func breadth(t *schema.Table, path *Path) float64 {
	switch {
	case !t.Partitioned() || path.Routed(t):
		return 1
	case path.Within != nil:
		return min((&Path{Equal: path.Within}).probes(), float64(len(t.Tags)))
	}
	return float64(len(t.Tags))
}

// wholeSets reports whether each set of an index on a column is one key. Set algebra
// would have to test every member against each partition's share of any other.
func wholeSets(t *schema.Table, column int) bool {
	return !t.Partitioned() || slices.Equal(t.PartitionKey(), []int{column})
}
