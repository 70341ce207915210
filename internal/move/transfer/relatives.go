package transfer

import (
	"context"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/store"
)

// A statement that writes a table needs the tables that foreign keys tie to it, its relatives.

// affordableRows bounds the work of the statements that the workspace runs by choice.
const affordableRows = 10_000

// holdRelatives brings in the tables that foreign keys tie to the held ones.
func (w *workspace) holdRelatives(ctx context.Context) error {
	for i := 0; i < len(w.held); i++ { //nolint:intrange // The list grows meanwhile.
		for _, name := range w.relatives(w.held[i].Table) {
			if t := w.Find(name); t != nil {
				if err := w.Hold(ctx, t); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (w *workspace) relatives(t *stage.Table) (names []stage.Name) {
	for _, fk := range t.Def.ForeignKeys {
		names = append(names, stage.Name{Schema: t.Name.Schema, Table: fk.Parent})
	}
	refers := func(fk schema.ForeignKey) bool { return strings.EqualFold(fk.Parent, t.Def.Name) }
	for _, other := range w.im.set.Tables() {
		if slices.ContainsFunc(other.Def.ForeignKeys, refers) {
			names = append(names, other.Name)
		}
	}
	for _, live := range w.im.view.Tables() {
		if w.continues(t) && slices.ContainsFunc(live.Def.ForeignKeys, refers) {
			names = append(names, stage.Name{Table: live.Name()})
		}
	}
	return names
}

// peek is Find that adds no table to the import.
func (w *workspace) peek(name stage.Name) *stage.Table {
	if t := w.im.set.Find(name); t != nil || !w.im.Filter.Selects(name) {
		return t
	}
	live := w.im.live(name.Table)
	if live == nil {
		return nil
	}
	t := w.im.set.Scratch(live.Def)
	t.Name, t.Borrowed, t.OnlyRead = name, true, true
	return t
}

// rowsToLoad returns how many rows a statement on the table would bring in.
func (w *workspace) rowsToLoad(ctx context.Context, t *stage.Table) (int64, error) {
	if w.Holds(t) || !w.continues(t) {
		return t.Count(), nil
	}
	var live int64
	err := w.im.db.Catalog().WithTable(ctx, t.Def.Name, func(v *store.View, table *schema.Table) (err error) {
		live, err = v.Reader().Count(ctx, table)
		return err
	})
	return t.Count() + live, err
}

func (w *workspace) HasChildren(ctx context.Context, t *stage.Table) (bool, error) {
	if w.im.Existing == Upsert {
		return false, nil
	}
	refers := func(fk schema.ForeignKey) bool { return strings.EqualFold(fk.Parent, t.Def.Name) }
	for _, name := range w.relatives(t) {
		child := w.peek(name)
		if child == nil || !slices.ContainsFunc(child.Def.ForeignKeys, refers) {
			continue
		}
		if w.Holds(child) || child == t {
			return true, nil
		}
		rows, err := w.rowsToLoad(ctx, child)
		if err != nil || rows > 0 {
			return rows > 0, err
		}
	}
	return false, nil
}

func (w *workspace) Affords(ctx context.Context, t *stage.Table, statement string) (bool, error) {
	// A statement costs as much as a few rows, and a row has a few dozen bytes.
	cost := int64(10 + len(statement)/32)
	if w.im.Existing == Upsert || w.unaffordable[t] || w.chosen+cost > affordableRows {
		return false, nil
	}
	family := w.family(t)
	for _, member := range family {
		rows, err := w.rowsToLoad(ctx, member)
		if err != nil {
			return false, err
		}
		cost += rows
	}
	if family == nil || w.chosen+cost > affordableRows {
		w.unaffordable[t] = true
		return false, nil
	}
	w.chosen += cost
	return true, nil
}

// family returns a table with its near and far relatives, or nil unless all are fit to be held.
func (w *workspace) family(t *stage.Table) []*stage.Table {
	family := []*stage.Table{t}
	for i := 0; i < len(family); i++ { // The list grows meanwhile.
		if !w.isFit(family[i]) {
			return nil
		}
		for _, name := range w.relatives(family[i]) {
			relative := w.peek(name)
			if relative == nil {
				return nil
			}
			if !slices.ContainsFunc(family, func(member *stage.Table) bool { return member.Def.Name == relative.Def.Name }) {
				family = append(family, relative)
			}
		}
	}
	return family
}

// isFit reports whether holding a table would neither be refused nor hide rows that it has in Redis.
func (w *workspace) isFit(t *stage.Table) bool {
	if w.hidesRows(t) || w.obstacle(t) != "" || hasDeadlines(t) || w.continues(t) && (t.Altered || t.Def.Options.Expires) {
		return false
	}
	child, err := schema.Resolve(t.Def)
	return err == nil && !slices.ContainsFunc(child.Def.ForeignKeys, func(fk schema.ForeignKey) bool {
		staged := w.peek(stage.Name{Schema: t.Name.Schema, Table: fk.Parent})
		if staged == nil {
			return true
		}
		parent, err := schema.Resolve(staged.Def)
		return err != nil || unbound(child, fk, parent) != ""
	})
}
