package stage

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
)

// lose lists a part of the table that is left out, with the reason and what follows from it.
func (t *Table) lose(kind, name string, why error, consequence string) {
	reason := why.Error()
	if cause, ok := errors.AsType[*fault.Error](why); ok {
		reason = cause.Message
	}
	t.set.Skip(kind, t.Def.Name+"."+name+" ("+reason+", so "+consequence+")")
}

// Orphaning returns what follows the name of a foreign key that is left out.
func Orphaning(reason string) string { return " (" + reason + ", so rows may lack their parents)" }

// LoseCheck lists a CHECK constraint that is left out.
func (t *Table) LoseCheck(name string, why error) {
	t.lose("CHECK constraint", cmp.Or(name, "unnamed"), why, "new rows may break it")
}

// LoseDefault lists a default that is left out.
func (t *Table) LoseDefault(column string, why error) {
	t.lose("default", column, why, "inserts must give a value")
}

// LoseIndex lists an index that is left out. Subject says what it is on.
func (t *Table) LoseIndex(ix *schema.IndexDef, subject string, why error) {
	consequence := "queries read more rows"
	switch ix.Kind {
	case schema.Unique:
		consequence = subject + " is no longer unique"
	case schema.FullText:
		consequence = "MATCH cannot search " + subject
	}
	t.lose("index", cmp.Or(ix.Name, subject), why, consequence)
}

// LoseGenerated makes a generated column an ordinary one, and lists that.
func (t *Table) LoseGenerated(column string, why error) {
	t.lose("expression of a generated column", column, why, "it is no longer computed")
	t.Ungenerate(column)
}

// Ungenerate makes a generated column an ordinary one, whose values the source may lack.
func (t *Table) Ungenerate(column string) {
	c := t.Column(column)
	if c.Generated != nil {
		t.Derive(column, c.Generated.Tree.ColumnNames())
	}
	c.Generated, c.Virtual, c.NotNull = nil, false, false
	t.ungenerated = append(t.ungenerated, c.Name)
}

// Computes reports whether the source computes a column that a row leaves out.
func (t *Table) Computes(column string) bool {
	c := t.Column(column)
	return c.Generated != nil || c.DefaultExpression != nil || slices.Contains(t.ungenerated, c.Name)
}

// SettleRules is DropUnfit once all rows are read. It also drops the columns that are
// no longer generated, if the source lacks their values.
func (t *Table) SettleRules() {
	for t.DropUnfit(); len(t.ungenerated) > 0; t.DropUnfit() {
		for _, name := range t.ungenerated {
			lacks := func(shape *Shape) bool { return !slices.Contains(shape.Columns, name) }
			if t.Column(name) != nil && slices.ContainsFunc(t.shapes, lacks) {
				t.DropGenerated(name)
			}
		}
		t.ungenerated = nil
	}
}

// DropUnfit leaves out the expressions that relkey cannot keep. It adds them one by one
// to a definition that has none.
func (t *Table) DropUnfit() {
	probe := skeleton(&t.Def)
	if _, err := schema.Resolve(probe); err != nil {
		return
	}
	try := func(edit func(*schema.Definition)) error {
		next := probe.Clone()
		edit(&next)
		_, err := schema.Resolve(next)
		if err == nil {
			probe = next
		}
		return err
	}
	t.dropUnfitOfColumns(try)
	t.Def.Checks = slices.DeleteFunc(t.Def.Checks, func(check schema.Check) bool {
		err := try(func(d *schema.Definition) { d.Checks = []schema.Check{check} })
		if err != nil {
			t.LoseCheck(check.Name, err)
		}
		return err != nil
	})
	t.Def.Indexes = slices.DeleteFunc(t.Def.Indexes, func(ix schema.IndexDef) bool {
		if !ix.IsComputed() {
			return false
		}
		err := try(func(d *schema.Definition) { d.Indexes = []schema.IndexDef{ix} })
		if err != nil {
			t.LoseIndex(&ix, subjectOf(&ix), err)
		}
		return err != nil
	})
}

func (t *Table) dropUnfitOfColumns(try func(func(*schema.Definition)) error) {
	for i := range t.Def.Columns {
		c := &t.Def.Columns[i]
		if c.Generated != nil {
			if err := try(func(d *schema.Definition) { d.Columns[i].Generated = c.Generated }); err != nil {
				t.LoseGenerated(c.Name, err)
			}
		}
		if c.DefaultExpression != nil {
			if err := try(func(d *schema.Definition) { d.Columns[i].DefaultExpression = c.DefaultExpression }); err != nil {
				t.LoseDefault(c.Name, err)
				c.DefaultExpression = nil
			}
		}
		if c.Check != nil {
			if err := try(func(d *schema.Definition) { d.Columns[i].Check = c.Check }); err != nil {
				t.LoseCheck(c.Name, err)
				c.Check = nil
			}
		}
	}
}

// Columns returns a table that has only the columns, against which an expression can be compiled.
func (t *Table) Columns() (*schema.Table, error) { return schema.Resolve(skeleton(&t.Def)) }

// skeleton returns what decides whether an expression fits: the columns, and the foreign keys that change them.
func skeleton(def *schema.Definition) schema.Definition {
	out := schema.Definition{Name: def.Name, ForeignKeys: def.ForeignKeys, Options: schema.Options{Layout: schema.Hash}}
	for _, c := range def.Columns {
		out.Columns = append(out.Columns, schema.Column{Name: c.Name, Type: c.Type, Auto: c.Auto})
	}
	return out
}

func subjectOf(ix *schema.IndexDef) string {
	parts := slices.Clone(ix.Columns)
	for i := range parts {
		if e := ix.Part(i).Expression; e != nil {
			parts[i] = strings.ReplaceAll(e.Text, "`", "")
		}
	}
	return strings.Join(parts, ", ")
}
