package follow

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// rowFilter is the feed.Sink that lets rows enter and leave the copy as they come to meet
// their table's condition, or cease to. It needs all values of a row, old and new.
type rowFilter struct {
	feed.Sink
	tables []filteredTable
}

type filteredTable struct {
	table *schema.Table
	// condition is nil if all rows are copied.
	condition *transfer.Condition
	// referenced are the columns on which the copy's foreign keys act.
	referenced []int
}

// newRowFilter refuses a condition that rows could come to meet without a change in the stream.
func newRowFilter(filter stage.Filter, tables []feed.Table) (*rowFilter, error) {
	f := &rowFilter{tables: make([]filteredTable, len(tables))}
	for i := range tables {
		t, err := schema.Resolve(tables[i].Def)
		if err != nil {
			return nil, err
		}
		condition, err := transfer.NewCondition(filter, tables[i].Source, t)
		if err != nil {
			return nil, err
		}
		f.tables[i] = filteredTable{table: t, condition: condition, referenced: referencedColumns(t, tables)}
		if problem := f.tables[i].problem(); problem != "" {
			return nil, fault.New(fault.ErrUnsupported, "--where cannot be followed, since %s", problem).InTable(t.Name())
		}
	}
	return f, nil
}

func referencedColumns(parent *schema.Table, tables []feed.Table) (columns []int) {
	for i := range tables {
		for _, fk := range tables[i].Def.ForeignKeys {
			if strings.EqualFold(fk.Parent, parent.Name()) {
				positions, _ := parent.Positions(fk.ParentColumns)
				columns = append(columns, positions...)
			}
		}
	}
	return columns
}

func (t *filteredTable) problem() string {
	if t.condition == nil {
		return ""
	}
	if t.condition.Volatile {
		return "it depends on the time or on chance"
	}
	for _, fk := range t.table.Def.ForeignKeys {
		columns, _ := t.table.Positions(fk.Columns)
		read := slices.ContainsFunc(columns, func(column int) bool { return slices.Contains(t.condition.Inputs, column) })
		switch {
		case t.referenced != nil:
			return "cascades pass through the table, and the log leaves them out"
		case read && (fk.OnDelete == schema.SetNull || fk.OnUpdate != schema.Restrict):
			return "it reads a column that the foreign key " + fk.Name + " sets, and the log leaves that out"
		}
	}
	return ""
}

func (f *rowFilter) Change(c feed.Change) error {
	t := &f.tables[c.Table]
	// A foreign key that need not act must not look for a parent either, which the copy may lack.
	c.Cascades = c.Cascades && slices.ContainsFunc(t.referenced, func(column int) bool {
		return c.Kind == feed.Delete || c.Kind == feed.Update && !c.Kept[column]
	})
	if t.condition == nil || c.Kind == feed.Truncate {
		return f.Sink.Change(c)
	}
	was, err := t.holds(c.Old)
	if err != nil {
		return err
	}
	is, err := t.holds(c.New)
	switch {
	case err != nil:
		return err
	case c.Cascades:
		return f.cascade(c, was, is)
	case was && is:
		return f.Sink.Change(c)
	case was:
		return f.leave(c.Table, c.Old)
	case is:
		return f.enter(c.Table, c.New)
	}
	return nil
}

func (t *filteredTable) holds(row schema.Row) (bool, error) {
	if row == nil {
		return false, nil
	}
	return t.condition.Holds(row)
}

// cascade has a row in the copy for as long as it takes its change to reach its children.
func (f *rowFilter) cascade(c feed.Change, was, is bool) error {
	if !was {
		if err := f.enter(c.Table, c.Old); err != nil {
			return err
		}
	}
	if err := f.Sink.Change(c); err != nil || is || c.Kind == feed.Delete {
		return err
	}
	return f.leave(c.Table, c.New)
}

func (f *rowFilter) enter(table int, row schema.Row) error {
	return f.Sink.Change(feed.Change{Kind: feed.Insert, Table: table, New: row})
}

func (f *rowFilter) leave(table int, row schema.Row) error {
	return f.Sink.Change(feed.Change{Kind: feed.Delete, Table: table, Old: row})
}

// checkOmitted refuses to leave out a column that the copy needs in order to repeat a cascade.
func checkOmitted(set *stage.Set) error {
	for _, child := range set.Tables() {
		for _, fk := range child.Def.ForeignKeys {
			parent := set.Find(stage.Name{Table: fk.Parent})
			omitted := slices.ContainsFunc(fk.Columns, child.Omits) || parent != nil && slices.ContainsFunc(fk.ParentColumns, parent.Omits)
			sets := fk.OnDelete == schema.SetNull || fk.OnUpdate != schema.Restrict
			copied := slices.ContainsFunc(fk.Columns, func(column string) bool { return !child.Omits(column) })
			if omitted && (fk.OnDelete == schema.Cascade || sets && copied) {
				return fault.New(fault.ErrUnsupported,
					"--exclude-columns leaves out a column of the foreign key %s, whose cascades are not in the log", fk.Name).InTable(child.Def.Name)
			}
		}
	}
	return nil
}
