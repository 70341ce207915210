// Package adopt takes over hand-made keys as tables. It first only looks, and
// refuses with nothing changed if the tables could not be read or kept rightly.
package adopt

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
)

// Options adjust an adoption.
type Options struct {
	// DryRun only reports.
	DryRun bool
	// Reformat allows rewriting a value whose format writes would misread.
	Reformat bool
	// Disagreement is told of all that is wrong, except what is merely not built
	// yet, before anything is changed. An obstacle keeps the adoption from happening.
	Disagreement func(p verify.Problem, obstacle bool) error
	// Foreign is told of each key under the tables' prefixes that is not theirs.
	Foreign func(verify.Foreign)
}

// Table is what an adoption finds of one table.
type Table struct {
	Name string
	Rows int64
	// Missing counts the index entries to build, and Mendable the disagreements that
	// the rows settle. Left counts those that stay, and Obstacles those that forbid it.
	Missing, Mendable, Left, Obstacles int64
	// Fields counts the rows that have each field which is no column, for the first hundred such fields.
	Fields map[string]int64
	// Empty lists the columns for which none of the rows has a value.
	Empty []string

	conventions conventions
}

// Run adopts the tables, all or none. With obstacles it returns what it found
// and a fault.ErrDamaged. However it ends, it removes no row.
func Run(ctx context.Context, cat *catalog.Catalog, defs []schema.Definition, o Options) ([]*Table, error) {
	if !o.DryRun {
		if err := cat.Upgrade(ctx); err != nil {
			return nil, err
		}
	}
	a, err := cat.Adopt(ctx, defs)
	if err == nil {
		a, err = cat.Adopt(ctx, revise(defs, a, allowConventions))
	}
	if err != nil {
		return nil, err
	}
	s := &survey{Options: o, tables: map[string]*Table{}, disputed: map[indexName]int{}}
	tables, err := s.run(ctx, a)
	if err == nil && !o.DryRun {
		a, err = cat.Adopt(ctx, revise(defs, a, func(def schema.Definition, t *schema.Table) schema.Definition {
			return s.tables[t.Name()].conventions.keep(def, t)
		}))
	}
	if err == nil && !o.DryRun {
		err = s.build(ctx, a)
		if err != nil {
			// If this fails too, the next adoption or table of that name does it.
			_ = a.Abandon(context.WithoutCancel(ctx))
		}
	}
	if errors.Is(err, store.ErrStale) {
		err = fault.New(fault.ErrConflict, "another process has created or changed one of the tables meanwhile")
	}
	return tables, err
}

// revise changes each definition, given the table that an adoption has made of it.
func revise(
	defs []schema.Definition, a *catalog.Adoption, change func(schema.Definition, *schema.Table) schema.Definition,
) []schema.Definition {
	revised := make([]schema.Definition, len(defs))
	for i, t := range a.Tables() {
		revised[i] = change(defs[i], t)
	}
	return revised
}

type indexName struct{ table, index string }

type survey struct {
	Options
	tables map[string]*Table
	// disputed counts the entries of each index that the rows do not bear out.
	disputed map[indexName]int
}

// obstructs reports whether a table with this problem would give wrong answers,
// or whether mending it would destroy something that may be the only copy.
func (s *survey) obstructs(p verify.Problem) bool {
	switch p.Kind {
	case verify.BadFormat:
		return !s.Reformat
	case verify.Duplicate, verify.BadValue, verify.BadName, verify.WrongType, verify.Expiring,
		verify.BrokenCheck, verify.Outdated:
		return true
	default:
		return false
	}
}

func (s *survey) note(p verify.Problem) error {
	t, obstacle := s.tables[p.Table], s.obstructs(p)
	switch {
	case p.Kind == verify.Unlisted:
		return nil
	case p.Kind == verify.Missing:
		t.Missing++
		return nil
	case obstacle:
		t.Obstacles++
	case p.Repairable:
		t.Mendable++
	default:
		t.Left++
	}
	if p.Kind == verify.Dangling || p.Kind == verify.Wrong {
		s.disputed[indexName{p.Table, p.Index}]++
	}
	return s.Disagreement(p, obstacle)
}

func (s *survey) run(ctx context.Context, a *catalog.Adoption) ([]*Table, error) {
	var tables []*Table
	for _, t := range a.Tables() {
		s.tables[t.Name()] = newTable(t)
		tables = append(tables, s.tables[t.Name()])
	}
	summaries, err := verify.InView(ctx, a.View(), a.Tables(), verify.Options{
		Adopt: true, Report: s.note, Foreign: s.Foreign, Row: s.noteRow,
	})
	for i := 0; err == nil && i < len(summaries); i++ {
		tables[i].Rows = summaries[i].Rows
		err = cmp.Or(s.doubt(a.View(), a.Tables()[i], summaries[i]), s.doubtNames(a.View(), a.Tables()[i]))
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(tables, func(t *Table) bool { return t.Obstacles > 0 }) {
		return tables, fault.New(fault.ErrDamaged,
			"cannot adopt: mend the obstacles or change the schema; nothing was changed")
	}
	return tables, nil
}

// doubt refuses an index of which no entry is right. The schema most likely
// misdescribes it, and mending would wipe it out.
func (s *survey) doubt(v *store.View, t *schema.Table, summary verify.Summary) error {
	for _, ix := range t.Indexes {
		if s.disputed[indexName{t.Name(), ix.Name}] == 0 || summary.Sound[ix.Name] > 0 {
			continue
		}
		advice := "check the templates and the column"
		if ix.Traits().Order == schema.ByScore || ix.IsMirror() {
			advice += " (members that are key names need member=TEMPLATE)"
		}
		s.tables[t.Name()].Obstacles++
		if err := s.Disagreement(verify.Problem{
			Kind: verify.Wrong, Table: t.Name(), Index: ix.Name, Key: v.Keys(t).Pattern(ix).String(),
			Message: "no entry agrees with the rows; " + advice + ", or remove the keys to have them rebuilt",
		}, true); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) build(ctx context.Context, a *catalog.Adoption) error {
	if err := a.Begin(ctx); err != nil {
		return err
	}
	_, err := verify.InView(ctx, a.View(), a.Tables(), verify.Options{
		Adopt: true, Repair: true, Spare: s.obstructs,
		Report: func(p verify.Problem) error {
			if s.obstructs(p) || p.Repairable && !p.Repaired {
				return fault.New(fault.ErrConflict,
					"the keys changed during the adoption; stop their writers and run it again: %s", p)
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	return a.Publish(ctx)
}
