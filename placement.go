package relkey

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
)

// WithGroup keeps the table in the hash slot of a named group, so that on Redis
// Cluster it may lie on another primary than the namespace's other tables. An atomic
// write or a foreign key stays within one group; queries may join any.
func WithGroup(name string) TableOption {
	return TableOption{func(s *tableSettings) {
		s.Options.Group = name
		if name == "" {
			s.err = fault.New(ErrInvalid, "the group's name is empty")
		}
	}}
}

// WithPartitions spreads the table's rows over count hash slots, from 1 to 1,024, by
// a hash of the given columns, or with none of the primary key. The primary key and
// each unique key must include those columns.
//
// A query that gives the columns' values reads their partitions, and any other reads
// all and merges. An atomic write stays within one partition, which tables of one
// group and count share for equal values. One that would not is refused with
// ErrUnsupported and changes nothing, also on a single server.
func WithPartitions(count int, columns ...string) TableOption {
	columns = slices.Clone(columns)
	return TableOption{func(s *tableSettings) { s.Partitioning = &schema.Partitioning{Columns: columns, Count: count} }}
}
