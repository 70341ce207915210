package transfer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/store"
)

// job is what the import does with one table.
type job struct {
	TableSummary
	source *stage.Table
	// def is the table's definition after the import.
	def schema.Definition
	// live is the table that is there now, or nil.
	live *schema.Table
	// base is set if the source has all of the live table's rows, as a script has left them.
	base *rowSum
}

func (im *importer) plan(ctx context.Context) ([]*job, error) {
	var jobs []*job
	for _, source := range im.set.Tables() {
		j := &job{source: source, def: source.Def, live: im.live(source.Def.Name), base: im.rewritten[source]}
		var err error
		if j.Action, err = im.choose(ctx, j); err != nil {
			return nil, err
		}
		if j.Action == Increase && !source.Borrowed {
			j.def, source.Altered = j.live.Def.Clone(), false
		}
		jobs = append(jobs, j)
	}
	if len(jobs)+len(im.set.Views()) == 0 && !im.ranStatements {
		return nil, fault.New(fault.ErrInvalid, "there is no table to import")
	}
	if err := im.keepDistinct(jobs); err != nil {
		return nil, err
	}
	for _, j := range jobs {
		if err := im.resolve(j); err != nil {
			return nil, err
		}
		j.keepSpellings()
		if err := KeepRows(j.source, j.Table, im.Filter); err != nil {
			return nil, err
		}
	}
	return jobs, im.dropUnbound(jobs)
}

func (im *importer) choose(ctx context.Context, j *job) (Action, error) {
	switch {
	case j.live == nil:
		return Create, nil
	case im.Existing == Append || im.Existing == Upsert || im.Existing == Replace && j.base != nil:
		return Increase, nil
	case im.Existing == Replace || j.source.Dropped:
		return Swap, nil
	}
	// A dump's schema, rows and keys may be imported one after the other.
	if j.source.Borrowed {
		var rows int64
		err := im.db.Catalog().WithTable(ctx, j.def.Name, func(v *store.View, t *schema.Table) (err error) {
			rows, err = v.Reader().Count(ctx, t)
			return err
		})
		if rows == 0 && j.source.Altered {
			return Swap, err
		} else if rows == 0 || j.source.Count() == 0 && j.base == nil {
			return Increase, err
		}
	}
	return "", fault.New(fault.ErrDuplicate, "it already exists; give --append, --upsert or --replace").InTable(j.def.Name)
}

// resolve applies the storage options and checks the definition.
func (im *importer) resolve(j *job) (err error) {
	im.restrictNotNull(j)
	if err := im.dropUnfitGeo(j); err != nil {
		return err
	}
	im.dropUnfitPartitioning(j)
	if j.Table, err = schema.Resolve(j.def); err != nil {
		return err
	}
	options := &j.def.Options
	rename := im.Named != nil && *im.Named != options.Named
	switch wanted := rename || im.Layout != "" && im.Layout != j.Table.Layout; {
	case !wanted || j.Table.Layout == schema.Link:
	case j.Action == Increase:
		return fault.New(fault.ErrSchema, "its layout or key names differ from those asked for; --layout and --keys are for new and replaced tables").InTable(j.def.Name)
	default:
		if rename {
			options.Named = *im.Named
		}
		options.Layout = cmp.Or(im.Layout, options.Layout)
		j.Table, err = schema.Resolve(j.def)
	}
	keyed := len(j.def.PrimaryKey) > 0 || slices.ContainsFunc(j.def.Indexes, func(ix schema.IndexDef) bool { return ix.Kind == schema.Unique })
	if err == nil && im.Existing == Upsert && !keyed && j.Action == Increase {
		return fault.New(fault.ErrSchema, "--upsert needs a primary or unique key to find rows by; declare one with --pk").InTable(j.def.Name)
	}
	return err
}

// keepSpellings has a table's replacement write words such as True where the table does,
// since the programs that it was adopted from still read its keys.
func (j *job) keepSpellings() {
	if j.Action != Swap || len(j.live.Def.Spellings) == 0 {
		return
	}
	j.def.Spellings = map[string]schema.Spelling{}
	for _, c := range j.Table.Columns {
		old, found := j.live.Column(c.Name)
		if !found {
			continue
		}
		spelling, spelled := j.live.Spelling(old)
		if was := j.live.Columns[old].Type; c.Type.Base != was.Base || c.Type.Length != was.Length {
			spelling.True, spelling.False = "", ""
		}
		if spelled {
			j.def.Spellings[c.Stored] = spelling
		}
	}
}

// dropUnfitPartitioning leaves out a source's partitioning that cannot hold here, and says why.
func (im *importer) dropUnfitPartitioning(j *job) {
	if j.def.Partitioning == nil || j.Action == Increase || j.source.Borrowed {
		return
	}
	_, err := schema.Resolve(j.def)
	if cause, ok := errors.AsType[*fault.Error](err); ok {
		j.def.Partitioning = nil
		im.set.Note("table %s: PARTITION BY is left out: %s", j.def.Name, cause.Message)
	}
}

// dropUnbound leaves out the foreign keys that relkey cannot enforce, and lists them.
func (im *importer) dropUnbound(jobs []*job) (err error) {
	tables := map[string]*schema.Table{}
	for _, j := range jobs {
		tables[j.def.Name] = j.Table
	}
	for _, j := range jobs {
		if j.Action == Increase && !j.source.Altered {
			continue
		}
		var kept []schema.ForeignKey
		for i, fk := range j.Table.Def.ForeignKeys {
			parent := tables[fk.Parent]
			if parent == nil {
				parent = im.live(fk.Parent)
			}
			if obstacle := unbound(j.Table, fk, parent); obstacle != "" {
				im.set.Skip("foreign key", j.def.Name+"."+fk.Name+stage.Orphaning(obstacle))
			} else {
				kept = append(kept, j.def.ForeignKeys[i])
			}
		}
		j.def.ForeignKeys = kept
		if j.Table, err = schema.Resolve(j.def); err != nil {
			return err
		}
	}
	return nil
}

func unbound(child *schema.Table, fk schema.ForeignKey, parent *schema.Table) string {
	if parent == nil {
		return "there is no table " + fk.Parent
	}
	_, err := schema.Bind(child, fk, parent)
	if cause, ok := errors.AsType[*fault.Error](err); ok {
		return cause.Message
	}
	return ""
}

// restrictNotNull makes a RESTRICT of SET NULL on a NOT NULL column, which PostgreSQL and
// SQLite accept. There too it can only ever refuse.
func (im *importer) restrictNotNull(j *job) {
	for i := range j.def.ForeignKeys {
		fk := &j.def.ForeignKeys[i]
		required := slices.ContainsFunc(fk.Columns, func(name string) bool {
			column := j.source.Column(name)
			return column != nil && column.NotNull || slices.Contains(j.def.PrimaryKey, name)
		})
		for _, action := range []*schema.Action{&fk.OnDelete, &fk.OnUpdate} {
			if required && *action == schema.SetNull {
				*action = schema.Restrict
				im.set.List("foreign keys that restrict, since they cannot SET NULL a NOT NULL column", j.def.Name+"."+cmp.Or(fk.Name, fk.Columns[0]))
			}
		}
	}
}
