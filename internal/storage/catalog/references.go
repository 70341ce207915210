package catalog

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// place is where a table's rows can be read now.
type place struct {
	view  *store.View
	table *schema.Table
}

// CheckForeignKeys looks for a row whose parent would be missing once the loads
// are published, in them and in the tables that refer to them.
func CheckForeignKeys(ctx context.Context, loads ...*Load) error {
	if len(loads) == 0 {
		return nil
	}
	return loads[0].catalog.checkLoads(ctx, loads, func(*schema.Reference) bool { return true })
}

func (c *Catalog) checkLoads(ctx context.Context, loads []*Load, wanted func(*schema.Reference) bool) error {
	return c.again(ctx, func(s *snapshot) error {
		future, err := c.published(s, loads)
		if err != nil {
			return err
		}
		places := map[string]place{}
		for _, t := range s.view.Tables() {
			places[t.Stored] = place{s.view, t}
		}
		var references []*schema.Reference
		for _, l := range loads {
			places[l.target.Stored] = place{l.view, l.table}
			t := future.Tables()[slices.IndexFunc(future.Tables(), func(t *schema.Table) bool { return t.Stored == l.target.Stored })]
			for _, r := range slices.Concat(future.Parents(t), future.Children(t)) {
				if wanted(r) && !slices.Contains(references, r) {
					references = append(references, r)
				}
			}
		}
		return checkReferences(ctx, references, func(t *schema.Table) place { return places[t.Stored] })
	})
}

func checkReferences(ctx context.Context, references []*schema.Reference, find func(*schema.Table) place) error {
	for len(references) > 0 {
		child := references[0].Child
		others := slices.DeleteFunc(slices.Clone(references), func(r *schema.Reference) bool { return r.Child == child })
		at := find(child)
		for rows, err := range at.view.Reader().Walk(ctx, at.table) {
			for i := 0; err == nil && i < len(references); i++ {
				if references[i].Child == child {
					err = checkRows(ctx, references[i], rows, find)
				}
			}
			if err != nil {
				return err
			}
		}
		references = others
	}
	return nil
}

// checkRows looks up each distinct parent of a batch of children.
func checkRows(ctx context.Context, r *schema.Reference, rows []schema.Row, find func(*schema.Table) place) error {
	var tuples, children []schema.Row
	seen := map[string]bool{}
	for _, row := range rows {
		tuple, id := r.Lookup(row), ""
		for _, v := range tuple {
			id += v.SQL() + ","
		}
		if tuple != nil && !seen[id] {
			seen[id], tuples, children = true, append(tuples, tuple), append(children, row)
		}
	}
	if len(tuples) == 0 {
		return nil
	} else if r.Owner == nil {
		return store.OrphanError(r, children[0])
	}
	at := find(r.Owner)
	target := at.table.Counterpart(r.Owner, r.Target)
	if r.Target.Kind == schema.Primary {
		target = at.table.Primary
	}
	parents, err := at.view.Reader().Get(ctx, at.table, target, tuples)
	for i := 0; err == nil && i < len(parents); i++ {
		if parents[i] == nil {
			err = recheck(ctx, r, children[i], find(r.Child))
		}
	}
	return err
}

// recheck reports an orphan, unless the child has gone or changed along with its parent.
func recheck(ctx context.Context, r *schema.Reference, child schema.Row, at place) error {
	now, err := at.view.Reader().Get(ctx, at.table, at.table.Primary, []schema.Row{at.table.KeyOf(child)})
	if err == nil && now[0] != nil && slices.Equal(r.Lookup(now[0]), r.Lookup(child)) {
		return store.OrphanError(r, child)
	}
	return err
}

// followRename makes foreign keys follow a parent's new table and column names.
func (es entries) followRename(old, next *schema.Table) {
	for stored, e := range es {
		if e.Table == nil {
			continue
		}
		renamed := *e.Table
		renamed.Def = e.Table.Def.Clone()
		for i := range renamed.Def.ForeignKeys {
			fk := &renamed.Def.ForeignKeys[i]
			if fk.Parent != old.Name() {
				continue
			}
			fk.Parent = next.Name()
			for j, name := range fk.ParentColumns {
				// A table's reference to itself may have been edited already.
				if _, known := next.Column(name); known && e.Table == next {
					continue
				}
				if was, found := old.Column(name); found && next.Position(old.Columns[was].Stored) >= 0 {
					fk.ParentColumns[j] = next.Columns[next.Position(old.Columns[was].Stored)].Name
				}
			}
			e.Table = &renamed
		}
		es[stored] = e
	}
}
