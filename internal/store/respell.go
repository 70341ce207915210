package store

import (
	"context"

	"github.com/relkey/relkey/internal/schema"
)

// respell rewrites the loosely spelled values of an adopted table that its indexes
// would misread. They were harmless until their column got one.
func (v *View) respell(ctx context.Context, t *schema.Table) error {
	// Rows reach a group or a partition only by being written anew.
	if !t.Def.Adopted || t.Layout == schema.Link || t.Def.Partitioning != nil || t.Def.Options.Group != "" {
		return nil
	}
	for rows, err := range v.Walk(ctx, t) {
		for err == nil && len(rows) > 0 {
			rows, err = v.respellRows(ctx, t, rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// respellRows returns the rows that a writer changed first.
func (v *View) respellRows(ctx context.Context, t *schema.Table, rows []schema.Row) (again []schema.Row, err error) {
	looks := make([]*Inspection, len(rows))
	for i, row := range rows {
		looks[i] = &Inspection{Reads: v.RowReads(t, row)}
	}
	if err := v.Look(ctx, t, looks); err != nil {
		return nil, err
	}
	var fixes []*Inspection
	for i, look := range looks {
		if look.Fix = v.Examine(t, rows[i], look.Seen).Respell; look.Fix != nil {
			fixes = append(fixes, look)
		}
	}
	err = v.Mend(ctx, t, fixes)
	for i, look := range looks {
		if look.Fix != nil && !look.Mended {
			again = append(again, rows[i])
		}
	}
	return again, err
}
