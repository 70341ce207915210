package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/store"
	"github.com/relkey/relkey/internal/value"
)

// fitsInPlace reports whether every stored row and kept index entry is already right for next.
func (a *alteration) fitsInPlace() bool {
	old, next := a.old, a.next
	was, is := old.Def.Options, next.Def.Options
	if old.Layout != next.Layout || was.Named != is.Named || was.Row != is.Row || was.Seq != is.Seq || was.Expires && !is.Expires ||
		!slices.Equal(old.StoredNames(old.Key), next.StoredNames(next.Key)) {
		return false
	}
	for _, c := range old.Columns {
		if i := position(next, c.Stored); i < 0 || !holdsAll(next.Columns[i], c) {
			return false
		}
	}
	for _, c := range next.Columns {
		// A column that old rows lack reads as NULL.
		if position(old, c.Stored) < 0 && (c.NotNull || c.Default != nil || c.DefaultNow) {
			return false
		}
	}
	return !slices.ContainsFunc(next.Indexes, a.cannotBuild)
}

// cannotBuild reports whether a new index needs a new column, or the keys of an index that is still in use.
func (a *alteration) cannotBuild(ix *schema.Index) bool {
	if a.old.Counterpart(a.next, ix) != nil {
		return false
	}
	return slices.Contains(moved(a.next, ix, a.old).Columns, -1) || slices.ContainsFunc(a.old.Indexes, func(other *schema.Index) bool {
		return a.base.view.Keys(a.old).Pattern(other).String() == a.future.Keys(a.next).Pattern(ix).String()
	})
}

// holdsAll reports whether column c takes every value of old, spelled the same.
func holdsAll(c, old schema.Column) bool {
	to, from := c.Type, old.Type
	switch {
	case c.NotNull && !old.NotNull || c.Auto != old.Auto:
		return false
	case to.IsInteger() && from.IsInteger():
		least, greatest := to.Range()
		low, high := from.Range()
		return least <= low && greatest >= high
	case to.Collation != from.Collation || to.Scale != from.Scale || to.Unsigned != from.Unsigned:
		return false
	case to.Base == value.TypeText && from.Base == value.TypeVarChar:
		const bytesPerCharacter = 4
		return to.Length == 0 || from.Length > 0 && to.Length >= bytesPerCharacter*from.Length
	case to.Base != from.Base || len(to.Members) < len(from.Members) || !slices.Equal(to.Members[:len(from.Members)], from.Members):
		return false
	case to.Base == value.TypeBinary || to.Kind() == value.KindFloat:
		return to.Length == from.Length
	default:
		return to.Length == from.Length || to.Length == 0 || from.Length > 0 && to.Length > from.Length
	}
}

// moved returns a copy of an index of one revision of a table for another.
func moved(from *schema.Table, ix *schema.Index, to *schema.Table) *schema.Index {
	out := *ix
	out.Columns = make([]int, len(ix.Columns))
	for i, stored := range from.StoredNames(ix.Columns) {
		out.Columns[i] = position(to, stored)
	}
	return &out
}

// inPlace has writers keep the new indexes, fills them, and only then switches the
// definition. So after a crash the table is as it was, and the same change can be run again.
func (a *alteration) inPlace(ctx context.Context) error {
	token := newToken()
	s, err := a.startBuilds(ctx, token)
	if err == nil {
		err = a.fill(ctx, s)
	}
	if err == nil {
		_, err = a.catalog.change(ctx, func(d *draft) error { return a.finish(d, token) })
	}
	if err != nil && !errors.Is(err, errRaced) && !store.Retryable(err) {
		_, _ = a.catalog.change(context.WithoutCancel(ctx), func(d *draft) error {
			d.editIndexes(a.old.Stored, func(ix *schema.Index) {
				if ix.Build == token {
					ix.State = schema.Dropping
				}
			})
			return nil
		})
	}
	a.recheck = err == nil && len(a.added) > 0
	return err
}

// editIndexes changes copies of a table's structures. One that loses its kind goes.
func (d *draft) editIndexes(stored string, edit func(*schema.Index)) {
	e := d.entries[stored]
	if e.Table == nil {
		return
	}
	var indexes []*schema.Index
	for _, ix := range e.Table.Indexes {
		ix = moved(e.Table, ix, e.Table)
		if edit(ix); ix.Kind != "" {
			indexes = append(indexes, ix)
		}
	}
	e.Table = e.Table.WithIndexes(indexes)
	d.entries[stored] = e
}

func (a *alteration) startBuilds(ctx context.Context, token string) (*snapshot, error) {
	indexes, building := slices.Clone(a.old.Indexes), false
	for _, ix := range a.next.Indexes {
		existing := a.old.Counterpart(a.next, ix)
		if existing != nil && existing.Ready() {
			continue
		}
		ix = moved(a.next, ix, a.old)
		ix.State, ix.Build, building = schema.Building, token, true
		indexes = append(slices.DeleteFunc(indexes, func(other *schema.Index) bool { return other == existing }), ix)
	}
	if !building {
		return a.base, nil
	}
	return a.catalog.change(ctx, func(d *draft) error {
		if text(d.entries[a.old.Stored].Table) != text(a.old) {
			return errRaced
		}
		return a.switchTo(d.entries, a.old.WithIndexes(indexes))
	})
}

// fill builds the new indexes and checks the new foreign keys.
func (a *alteration) fill(ctx context.Context, s *snapshot) error {
	t := s.entries[a.old.Stored].Table
	if t == nil || text(t.Def) != text(a.old.Def) {
		return errRaced
	}
	for _, ix := range t.Indexes {
		if ix.State == schema.Building && a.next.Counterpart(t, ix) != nil {
			if err := s.view.Build(ctx, t, ix); err != nil {
				return err
			}
		}
	}
	var references []*schema.Reference
	for _, r := range a.future.Parents(a.next) {
		bound := *r
		bound.From = moved(a.next, &schema.Index{Columns: r.From}, t).Columns
		// A new column is NULL in every row, so it refers to nothing.
		if bound.Child = t; a.isAdded(r) && !slices.Contains(bound.From, -1) {
			references = append(references, &bound)
		}
	}
	return checkReferences(ctx, references, func(of *schema.Table) place { return place{s.view, s.entries[of.Stored].Table} })
}

// finish switches to the new definition, and marks the structures that it lacks as Dropping.
func (a *alteration) finish(d *draft, token string) error {
	current := d.entries[a.old.Stored].Table
	if current == nil || text(current.Def) != text(a.old.Def) {
		return errRaced
	}
	indexes := slices.Clone(a.next.Indexes)
	for _, ix := range indexes {
		if built := current.Counterpart(a.next, ix); built == nil || !built.Ready() && (built.Build != token || built.State != schema.Building) {
			return errRaced
		}
	}
	for _, ix := range current.Indexes {
		if a.next.Counterpart(current, ix) == nil {
			ix = moved(current, ix, a.next)
			ix.State, ix.Build = schema.Dropping, token
			indexes = append(indexes, ix)
		}
	}
	return a.switchTo(d.entries, a.next.WithIndexes(indexes))
}

// finishDrops removes the entries of a table's Dropping indexes, and then the indexes.
func (c *Catalog) finishDrops(ctx context.Context, stored string) error {
	return c.again(ctx, func(s *snapshot) error {
		t := s.entries[stored].Table
		var emptied []string
		for i := 0; t != nil && i < len(t.Indexes); i++ {
			if ix := t.Indexes[i]; ix.State == schema.Dropping {
				if err := s.view.Unbuild(ctx, t, ix); err != nil {
					return err
				}
				emptied = append(emptied, text(ix))
			}
		}
		if len(emptied) == 0 {
			return nil
		}
		_, err := c.change(ctx, func(d *draft) error {
			d.editIndexes(stored, func(ix *schema.Index) {
				if slices.Contains(emptied, text(ix)) {
					ix.Kind = ""
				}
			})
			return nil
		})
		return err
	})
}
