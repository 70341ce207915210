package store

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
)

// Other programs may keep values in a row that no column describes. This file finds
// them before a change of the table would destroy them.

// fieldReads has the command that shows a row's fields, for the layouts that keep them in one key.
var fieldReads = map[schema.Layout]string{schema.Hash: "HKEYS", schema.JSON: "GET"}

// FieldReads returns the read, if the layout has one, that Undescribed needs for a row.
func (v Upkeep) FieldReads(t *schema.Table, probe schema.Row) []Command {
	if fieldReads[t.Layout] == "" {
		return nil
	}
	return []Command{{fieldReads[t.Layout], v.RowKey(t, probe)}}
}

// Undescribed returns the fields that are no columns, given the reading of FieldReads.
func (v Upkeep) Undescribed(t *schema.Table, seen Reading) []string {
	return v.tables[t].undescribed(seen)
}

// CheckDescribed refuses rows that hold a field which a copy of their columns would lose.
func (v Upkeep) CheckDescribed(ctx context.Context, t *schema.Table, rows []schema.Row) error {
	read := fieldReads[t.Layout]
	own, err := v.bound(t)
	if err != nil || read == "" {
		return err
	}
	_, err = spread(ctx, rows, own.partOf, func(ctx context.Context, part *table, share []schema.Row) ([]*Inspection, error) {
		looks := make([]*Inspection, len(share))
		for i, row := range share {
			looks[i] = &Inspection{Reads: []Command{{read, part.keys.Row().Key(row)}}, Members: len(t.Columns) / fieldsPerMicro}
		}
		err := v.Look(ctx, part.Table, looks)
		for i := 0; err == nil && i < len(looks); i++ {
			if names := part.undescribed(looks[i].Seen[0]); names != nil {
				err = fault.New(fault.ErrUnsupported, "this change copies the table, which would lose field %.100q of key %q, so nothing was changed; "+
					"first ADD COLUMN for that field, which takes in its values", names[0], looks[i].Reads[0][1]).InTable(t.Name())
			}
		}
		return looks, err
	})
	return err
}

// undescribed returns a hash's fields or a document's members that are no columns.
func (t *table) undescribed(seen Reading) (names []string) {
	note := func(field, _ string, _ int) {
		isField := func(c schema.Column) bool { return c.Stored == field }
		if !slices.Contains(t.fields, field) && !slices.ContainsFunc(t.Table.Pending, isField) {
			names = append(names, field)
		}
	}
	if t.Table.Layout == schema.JSON {
		eachMember(seen.First().Text, note)
		return names
	}
	for _, cell := range seen.Cells {
		note(cell.Text, "", 0)
	}
	return names
}

// Occupied finds out which of some new columns the rows have values for already, and
// returns a key for each of those. It refuses a value that its column cannot hold.
func (v Upkeep) Occupied(ctx context.Context, t *schema.Table, columns []int) (map[int]string, error) {
	found := map[int]string{}
	return found, v.eachPage(ctx, t, func(part *schema.Table, probes []schema.Row) error {
		looks, err := v.lookAtRows(ctx, part, probes)
		for i := 0; err == nil && i < len(looks); i++ {
			s := v.Examine(part, probes[i], looks[i].Seen)
			for _, column := range columns {
				if found[column] == "" && s.cells[column].Present {
					found[column] = v.RowKey(part, probes[i])
				}
			}
			for _, f := range s.Flaws {
				if slices.Contains(columns, f.Column) && (s.cells[f.Column].Present || f.Kind == FlawType) {
					return fault.New(fault.ErrInvalid, "key %q has a value of that name already: %s", f.Key, f.Message).InColumn(t.Name(), t.Columns[f.Column].Name)
				}
			}
		}
		return err
	})
}

// eachPage visits the keys of all listed rows, without reading the rows.
func (v *View) eachPage(ctx context.Context, t *schema.Table, visit func(part *schema.Table, probes []schema.Row) error) error {
	for _, part := range v.Parts(t) {
		k := v.Keys(part)
		for from := "-"; ; {
			replies, err := v.Reader().Read(ctx, part, v.page(k.Index(part.Primary, nil), from, "+"))
			if err != nil {
				return err
			}
			members, _ := replies[0].AsStrSlice()
			if len(members) == 0 {
				break
			}
			probes := make([]schema.Row, len(members))
			for i, member := range members {
				if probes[i], err = k.Locate(part.Primary, nil, member); err != nil {
					return err
				}
			}
			if err := visit(part, probes); err != nil {
				return err
			}
			from = "(" + members[len(members)-1]
		}
	}
	return nil
}

func (v *View) lookAtRows(ctx context.Context, t *schema.Table, probes []schema.Row) ([]*Inspection, error) {
	looks := make([]*Inspection, len(probes))
	for i, probe := range probes {
		looks[i] = &Inspection{Reads: v.Upkeep().RowReads(t, probe)}
	}
	return looks, v.Upkeep().Look(ctx, t, looks)
}
