package mapping

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
)

func with(zero any, tag string) reflect.Type { return rowType(fieldOf(zero, tag)) }

// tableOf returns a declared table's definition as the catalog keeps it.
func tableOf(t *testing.T, row reflect.Type) (*Declaration, schema.Definition) {
	t.Helper()
	d, def := mustDeclare(t, row)
	table, err := schema.Resolve(def)
	if err != nil {
		t.Fatal(err)
	}
	return d, table.Def.Clone()
}

// migrate extends a definition as Define with WithMigration does.
func migrate(d *Declaration, def *schema.Definition) error {
	stages, err := d.Compare(def)
	if err != nil {
		return err
	}
	for stage, gaps := range stages {
		if len(gaps) == 0 {
			continue
		}
		err := schema.Remembering(func(def *schema.Definition) error { return d.Extend(def, stage) })(def)
		if err != nil && !errors.Is(err, ErrComplete) {
			return err
		}
	}
	return nil
}

func TestMigrationAddsAndWidens(t *testing.T) {
	for name, each := range map[string]struct {
		before, after reflect.Type
		want          string
	}{
		"a column":      {rowType(), with(0, ",index"), "v BIGINT NOT NULL default=0 sorted[v]"},
		"an index":      {with(new(int), ""), with(new(int), ",unique"), "v BIGINT unique[v]"},
		"a foreign key": {with(new(int), ""), with(new(int), ",ref=parent"), "v BIGINT ref=parent"},
		"a length":      {with(new(""), ",type=varchar(5)"), with(new(""), ",type=varchar(9)"), "v VARCHAR(9)"},
		"a scale": {
			with(new(0.0), ",type=decimal(6,1)"), with(new(0.0), ",type=decimal(4,2)"), "v DECIMAL(7,2)",
		},
		"a float's size": {with(new(float32), ""), with(new(float64), ""), "v DOUBLE"},
		"NULL":           {with(0, ""), with(new(int), ""), "v BIGINT default=0"},
		"a default":      {with(0, ",default=1"), with(0, ",default=2"), "v BIGINT NOT NULL default=2"},
	} {
		t.Run(name, func(t *testing.T) {
			older, def := tableOf(t, each.before)
			newer, _ := mustDeclare(t, each.after)
			// Neither program may take back what the other has done.
			for _, d := range []*Declaration{newer, older, newer} {
				err := migrate(d, &def)
				if got := describe(def); err != nil || got != each.want {
					t.Fatalf("got %q, %v; want %q", got, err, each.want)
				}
			}
		})
	}
}

func TestDifferencesThatNoMigrationMends(t *testing.T) {
	for want, each := range map[string]struct{ table, declared reflect.Type }{
		"int does not fit the column type LONGTEXT": {with("", ""), with(0, "")},
		"not AUTO_INCREMENT":                        {with(0, ""), with(0, ",auto")},
		"tells cases apart":                         {with("", ""), with("", ",nocase")},
		"lacks DEFAULT CURRENT_TIMESTAMP":           {with(time.Time{}, ""), with(time.Time{}, ",created")},
		"lacks ON UPDATE":                           {with(time.Time{}, ",created"), with(time.Time{}, ",updated")},
		"another ON DELETE action":                  {with(0, ",ref=p"), with(0, ",ref=p,ondelete=cascade")},
		"primary key is (id), not (id, v)":          {with(0, ""), with(0, ",pk")},
		"older programs have no value for it":       {rowType(), with(0, ",unique")},
		"RENAME COLUMN v TO renamed":                {with(0, ""), with(0, "renamed")},
	} {
		_, def := tableOf(t, each.table)
		d, _ := mustDeclare(t, each.declared)
		wantError(t, migrate(d, &def), fault.ErrSchema, want)
	}
}

func TestNewColumnsAreNotTakenForRenames(t *testing.T) {
	_, def := tableOf(t, with(new(int), ""))
	d, _ := mustDeclare(t, with(new(int), "added"))
	d.NewColumns = []string{"added"}
	err := migrate(d, &def)
	if got := describe(def); err != nil || got != "v BIGINT added BIGINT" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestMigrationDoesNotUndoAlterTable(t *testing.T) {
	dropIndexes := func(def *schema.Definition) { def.Indexes = nil }
	for name, each := range map[string]struct {
		declared reflect.Type
		alter    func(*schema.Definition)
		// refusal is empty if the declaration works with the altered table.
		refusal string
	}{
		"index":  {with(0, ",index"), dropIndexes, ""},
		"unique": {with(0, ",unique"), dropIndexes, "unique index on (v) was dropped"},
		"foreign key": {
			with(0, ",ref=p"), func(def *schema.Definition) { def.ForeignKeys = nil }, "key to p was dropped",
		},
		"column": {
			with(0, ""), func(def *schema.Definition) { def.Columns = def.Columns[:1] }, "column was dropped",
		},
		"NULL": {
			with(new(int), ""), func(def *schema.Definition) { def.Columns[1].NotNull = true }, "narrowed to NOT NULL",
		},
		"length": {
			with("", ",type=varchar(9)"), func(def *schema.Definition) { def.Columns[1].Type.Length = 5 },
			"narrowed from VARCHAR(9) to VARCHAR(5)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d, def := tableOf(t, each.declared)
			err := schema.Remembering(func(def *schema.Definition) error {
				each.alter(def)
				return nil
			})(&def)
			if err != nil {
				t.Fatal(err)
			}
			altered := describe(def)
			err = migrate(d, &def)
			if each.refusal != "" {
				wantError(t, err, fault.ErrSchema, each.refusal)
			} else if err != nil || describe(def) != altered {
				t.Errorf("got %q, %v; want %q", describe(def), err, altered)
			}
		})
	}
}
