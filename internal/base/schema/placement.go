package schema

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

// MaxPartitions is the most partitions that a table can have.
const MaxPartitions = 1024

// Partitioning spreads a table's rows over hash slots, by a hash of some columns.
type Partitioning struct {
	// Columns may be empty, for the primary key. Resolve replaces them by their
	// stored names, which no rename changes.
	Columns []string `json:"columns"`
	Count   int      `json:"count"`
}

// PartitionColumns returns the SQL names of the columns that a resolved definition is partitioned by.
func (d *Definition) PartitionColumns() []string {
	var out []string
	for i := 0; d.Partitioning != nil && i < len(d.Partitioning.Columns); i++ {
		if at := storedPosition(d.Columns, d.Partitioning.Columns[i]); at >= 0 {
			out = append(out, d.Columns[at].Name)
		}
	}
	return out
}

func (d *Definition) partitions() int {
	if d.Partitioning == nil {
		return 0
	}
	return d.Partitioning.Count
}

// Position finds a column by its stored name, or returns -1.
func (t *Table) Position(stored string) int { return storedPosition(t.Columns, stored) }

func storedPosition(columns []Column, stored string) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.Stored == stored })
}

// PartitionKey returns the positions of the columns that choose a row's partition, or nil.
func (t *Table) PartitionKey() []int {
	columns, _ := t.Positions(t.Def.PartitionColumns())
	return slices.Clip(columns)
}

// Partitioned reports whether t stands for all partitions of a table, and so has no keys for rows itself.
func (t *Table) Partitioned() bool { return t.Def.Partitioning != nil && t.Part == 0 }

// Partition returns partition number n of t, from 1, as a table with the same columns and indexes.
func (t *Table) Partition(n int) *Table {
	out := *t
	out.Part = n
	return &out
}

// Tagged returns a copy of t with the given Tags.
func (t *Table) Tagged(tags []string) *Table {
	out := *t
	out.Tags = tags
	return &out
}

// checkPartitioning requires what MySQL does, for the same reason: a key can be
// kept unique only among the rows that one script can reach.
func (t *Table) checkPartitioning(*Table) error {
	if group := t.Def.Options.Group; len(group) > MaxNameLength || strings.ContainsAny(group, " \t\r\n") {
		return fault.New(fault.ErrInvalid, "a group's name is one word of at most %d bytes", MaxNameLength)
	}
	p := t.Def.Partitioning
	if p == nil {
		return nil
	}
	if p.Count < 1 || p.Count > MaxPartitions {
		return fault.New(fault.ErrLimit, "%d partitions; a table has 1 to %d", p.Count, MaxPartitions)
	}
	if t.Keyless() && (t.Layout != Link || len(p.Columns) == 0) {
		return fault.New(fault.ErrUnsupported, "a partitioned table needs a primary key")
	}
	columns := t.Key
	if len(p.Columns) > 0 {
		for i, name := range p.Columns {
			if at := storedPosition(t.Def.Columns, name); at >= 0 {
				p.Columns[i] = t.Columns[at].Name
			}
		}
		var err error
		columns, err = t.keyColumns(p.Columns)
		if err != nil {
			return err
		}
	}
	p.Columns = t.StoredNames(columns)
	for _, column := range columns {
		if err := t.checkPartitionColumn(column); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) checkPartitionColumn(column int) error {
	name := t.Columns[column].Name
	if t.Columns[column].OnUpdateNow {
		return fault.New(fault.ErrUnsupported, "the partition column %s cannot have ON UPDATE CURRENT_TIMESTAMP, "+
			"which would move a row to another partition; leave that out, or partition by other columns", name)
	}
	if t.Columns[column].Generated != nil {
		return fault.New(fault.ErrUnsupported, "the partition column %s cannot be generated", name)
	}
	remedy := "add it to the primary key"
	for _, ix := range append([]*Index{t.Primary}, t.Indexes...) {
		if ix.Traits().Unique && !slices.Contains(ix.Columns, column) {
			return fault.New(fault.ErrUnsupported,
				"each unique key of a partitioned table must include the partition column %s; %s",
				name, remedy).InIndex("", ix.Name)
		}
		remedy = "keep the value in a second table that is partitioned by it"
	}
	return nil
}

// colocated reports whether each child lies in the same hash slot as its parent.
func (r *Reference) colocated() bool {
	child, parent := r.Child, r.Owner
	if child.Def.Options.Group != parent.Def.Options.Group || child.Def.partitions() != parent.Def.partitions() {
		return false
	}
	// A table that is only planned has no tags yet.
	if child.Tags != nil && parent.Tags != nil && !slices.Equal(child.Tags, parent.Tags) {
		return false
	}
	return slices.EqualFunc(child.PartitionKey(), parent.PartitionKey(), func(from, to int) bool {
		i := slices.Index(r.From, from)
		return i >= 0 && r.To[i] == to
	})
}

// wayToColocate says how a foreign key that is not colocated could be.
func (r *Reference) wayToColocate() string {
	way := "give this table the same group as " + r.Owner.Name()
	if r.Child.Def.Partitioning != nil || r.Owner.Def.Partitioning != nil {
		way += " and as many partitions, and partition this one by the columns that refer to its partition columns"
	}
	return way + "; to move both tables, drop the foreign key and add it again afterwards"
}
