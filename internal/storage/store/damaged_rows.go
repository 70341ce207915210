package store

import (
	"context"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
)

// AddKeyFields writes the primary key's field into the adopted hashes that lack it. Such a
// hash is a row only by its other values, and would vanish when their columns are dropped.
func (v Upkeep) AddKeyFields(ctx context.Context, t *schema.Table) error {
	if !t.Def.Adopted || t.Layout != schema.Hash {
		return nil
	}
	column := t.Key[0]
	field := t.Columns[column].Stored
	return v.eachPage(ctx, t, func(part *schema.Table, probes []schema.Row) error {
		looks := make([]*Inspection, len(probes))
		for i, probe := range probes {
			key := v.Keys(part).Row().Key(probe)
			looks[i] = &Inspection{
				Reads: []Command{{"EXISTS", key}, {"HGET", key, field}},
				Fix:   []Command{{"HSET", key, field, t.Columns[column].Type.Format(probe[column])}},
			}
		}
		return v.mendWhere(ctx, part, looks, func(seen []Reading) bool {
			return seen[0].First().Text == "1" && !seen[1].First().Present
		})
	})
}

// MoveLostRows lists in target, and no longer in source, the rows of source whose keys
// have gone. There they are ordinary damage, which reads report and a repair removes.
func (v Upkeep) MoveLostRows(ctx context.Context, source, target *schema.Table) error {
	if source.Layout == schema.Link {
		return nil // Its rows have no keys to lose.
	}
	return v.eachPage(ctx, source, func(part *schema.Table, probes []schema.Row) error {
		looks := make([]*Inspection, len(probes))
		for i, probe := range probes {
			from := v.tables[part].listings(probe, nil)[0]
			to := v.tables[target].partOf(probe).listings(probe, nil)[0]
			to.Score = "0"
			looks[i] = &Inspection{
				Reads: append([]Command{from.Read()}, v.RowReads(part, probe)...),
				Fix:   []Command{to.Add(), from.Remove()},
			}
		}
		lost := suspect{part: v.tables[part], listings: []Entry{{Type: "zset"}}}
		return v.mendWhere(ctx, part, looks, lost.gone)
	})
}

// mendWhere writes the fixes of the inspections whose readings call for them.
func (v Upkeep) mendWhere(ctx context.Context, t *schema.Table, looks []*Inspection, needed func([]Reading) bool) error {
	if err := v.Look(ctx, t, looks); err != nil {
		return err
	}
	var fixes []*Inspection
	for _, look := range looks {
		if needed(look.Seen) {
			fixes = append(fixes, look)
		}
	}
	return v.Mend(ctx, t, fixes)
}

// CheckListed fails if an index shows that ##rows has lost members. A purge finds rows
// through ##rows, so it would leave those behind, where a read by key still finds them.
func (v Upkeep) CheckListed(ctx context.Context, t *schema.Table) error {
	for _, part := range v.Parts(t) {
		check, possible := v.Reader().SizeCheckFor(part, part.Primary)
		if !possible {
			continue
		}
		rows, entries, err := v.sizes(ctx, check)
		if err != nil {
			return err
		}
		if rows < entries {
			rowsKey, _ := check.keys()
			return fault.New(fault.ErrDamaged, "key %q lacks some rows, whose keys would stay: %s", rowsKey, lossAdvice).InTable(t.Name())
		}
	}
	return nil
}
