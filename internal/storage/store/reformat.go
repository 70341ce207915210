package store

import (
	"context"

	"github.com/relkey/relkey/internal/base/schema"
)

// Reformat rewrites the loosely formatted values of an adopted table that its indexes
// would misread. They were harmless until their column got one.
func (v Upkeep) Reformat(ctx context.Context, t *schema.Table) error {
	// Rows reach a group or a partition only by being written anew.
	if !t.Def.Adopted || t.Layout == schema.Link || t.Def.Partitioning != nil || t.Def.Options.Group != "" {
		return nil
	}
	return v.eachPage(ctx, t, func(_ *schema.Table, probes []schema.Row) (err error) {
		for err == nil && len(probes) > 0 {
			probes, err = v.reformatRows(ctx, t, probes)
		}
		return err
	})
}

// reformatRows returns the rows that a writer changed first.
func (v *View) reformatRows(ctx context.Context, t *schema.Table, rows []schema.Row) (again []schema.Row, err error) {
	looks, err := v.lookAtRows(ctx, t, rows)
	if err != nil {
		return nil, err
	}
	var fixes []*Inspection
	for i, look := range looks {
		if look.Fix = v.Upkeep().Examine(t, rows[i], look.Seen).Reformat; look.Fix != nil {
			fixes = append(fixes, look)
		}
	}
	err = v.Upkeep().Mend(ctx, t, fixes)
	for i, look := range looks {
		if look.Fix != nil && !look.Mended {
			again = append(again, rows[i])
		}
	}
	return again, err
}
