package mapping

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
)

// Declaration is what a program asks of a table: a struct, and what its tags cannot say.
type Declaration struct {
	Table   string
	Struct  *Struct
	Options schema.Options
	// Partitioning may be nil.
	Partitioning *schema.Partitioning
	// Indexes are those beside the tags'.
	Indexes     []schema.IndexDef
	PartialKeys []PartialKey
	Checks      []Check
	// NewColumns are known to be additions, not new names for others.
	NewColumns []string
	// TagsOnly holds the table to the types that tags give, and not to what Go's types imply.
	TagsOnly bool
}

// Definition returns the table to create if there is none.
func (d *Declaration) Definition() (schema.Definition, error) {
	def := schema.Definition{Name: d.Table, Options: d.Options, Partitioning: d.Partitioning}
	def.PrimaryKey = d.primaryKey()
	if len(def.PrimaryKey) == 0 && d.Options.Layout != schema.Link {
		return def, fault.New(fault.ErrInvalid, "no field has the option pk, as in `relkey:\"id,pk,auto\"`").
			InTable(d.Table)
	}
	for i := range d.Struct.fields {
		f := &d.Struct.fields[i]
		c, err := d.declare(f)
		if err != nil {
			return def, d.place(err)
		}
		def.Columns = append(def.Columns, c)
		def.Indexes = append(def.Indexes, f.indexDefs()...)
		def.ForeignKeys = append(def.ForeignKeys, f.foreignKeys()...)
	}
	def.Indexes = append(def.Indexes, d.plainIndexes()...)
	if !d.hasRules() {
		return def, nil
	}
	err := d.addRules(&def)
	return def, d.place(err)
}

func (d *Declaration) place(err error) error { return inTable(err, d.Table) }

func (d *Declaration) primaryKey() (columns []string) {
	for i := range d.Struct.fields {
		f := &d.Struct.fields[i]
		if f.primary {
			columns = append(columns, f.column)
		}
	}
	return columns
}

func (f *field) indexDefs() (defs []schema.IndexDef) {
	for _, kind := range f.indexes {
		defs = append(defs, schema.IndexDef{Kind: kind, Columns: []string{f.column}})
	}
	return defs
}

func (f *field) foreignKeys() []schema.ForeignKey {
	if f.parent == "" {
		return nil
	}
	return []schema.ForeignKey{{Columns: []string{f.column}, Parent: f.parent, OnDelete: f.onDelete}}
}

// Change is something that a declaration has and its table lacks.
type Change struct {
	// Missing is the error for a caller that allows no migration.
	Missing error
	apply   func(*schema.Definition) error
}

// ErrComplete means that Extend has nothing to change.
var ErrComplete = errors.New("the table lacks nothing")

// Extend makes the changes that Compare lists for one stage.
func (d *Declaration) Extend(def *schema.Definition, stage int) error {
	stages, err := d.Compare(def)
	if err == nil && len(stages[stage]) == 0 {
		return ErrComplete
	}
	for i := 0; err == nil && i < len(stages[stage]); i++ {
		err = stages[stage][i].apply(def)
	}
	return err
}

// Compare returns what a table lacks, in two stages: columns, and then all that
// may depend on them. It fails on a difference that no migration mends. The second
// stage is complete only if the first is empty.
func (d *Declaration) Compare(def *schema.Definition) (stages [2][]Change, err error) {
	t, err := schema.Resolve(*def)
	if err == nil {
		d = d.in(t)
		err = d.compareStorage(t)
	}
	if err == nil {
		stages[0], err = d.compareColumns(t)
	}
	if err == nil {
		stages[1], err = d.compareKeys(t)
	}
	if err == nil && len(stages[0]) == 0 && d.hasRules() {
		var rules []Change
		rules, err = d.compareRules(t)
		stages[1] = append(stages[1], rules...)
	}
	if err == nil {
		var expiry []Change
		expiry, err = d.expiryChanges(def)
		stages[1] = slices.Concat(stages[1], expiry, d.retentionChanges(def))
	}
	return stages, d.place(err)
}

func (d *Declaration) compareColumns(t *schema.Table) (all []Change, err error) {
	for _, name := range d.NewColumns {
		if !d.Struct.has(name) {
			return nil, fault.New(fault.ErrInvalid, "WithNewColumns names %s, for which there is no field", name)
		}
	}
	for i := range d.Struct.fields {
		changes, err := d.compareColumn(t, &d.Struct.fields[i])
		if err != nil {
			return nil, err
		}
		all = append(all, changes...)
	}
	return all, nil
}

func (d *Declaration) compareColumn(t *schema.Table, f *field) ([]Change, error) {
	column, found := t.Column(f.column)
	if !found {
		change, err := d.newColumn(t, f)
		return []Change{change}, err
	}
	if err := f.compare(t, column); err != nil {
		return nil, err
	}
	return d.columnChanges(t, f, column)
}

func (d *Declaration) compareKeys(t *schema.Table) (all []Change, err error) {
	for i := range d.Struct.fields {
		f := &d.Struct.fields[i]
		changes, err := d.missingKeys(t, f, f.indexDefs(), f.foreignKeys())
		if err != nil {
			return nil, err
		}
		all = append(all, changes...)
	}
	changes, err := d.missingKeys(t, nil, d.plainIndexes(), nil)
	return append(all, changes...), err
}

func (d *Declaration) lack(f *field, what string, apply func(*schema.Definition) error) Change {
	err := fault.New(fault.ErrSchema, "%s; Define with WithMigration changes the table", what)
	if f != nil {
		err = f.errorf(fault.ErrSchema, "%s", err.Message)
	}
	return Change{err.InTable(d.Table), apply}
}

func (d *Declaration) compareStorage(t *schema.Table) error {
	key := d.primaryKey()
	switch {
	case d.Options.Layout != "" && d.Options.Layout != t.Layout:
		return fault.New(fault.ErrSchema, "its layout is %s, not %s", t.Layout, d.Options.Layout)
	case d.Options.Named && !t.Def.Options.Named:
		return fault.New(fault.ErrSchema, "its keys are not named")
	case d.Options.Group != "" && d.Options.Group != t.Def.Options.Group:
		return fault.New(fault.ErrSchema, "it is not in group %s; ALTER TABLE moves it", d.Options.Group)
	case d.Partitioning != nil && t.Def.Partitioning == nil:
		return fault.New(fault.ErrSchema, "it is not partitioned; ALTER TABLE ... PARTITION BY KEY does that")
	case d.Partitioning != nil && !d.samePartitions(&t.Def):
		return fault.New(fault.ErrSchema, "it has %d partitions by (%s), which is not as declared",
			t.Def.Partitioning.Count, strings.Join(t.Def.PartitionColumns(), ", "))
	case len(key) > 0 && !sameNames(key, t.Def.PrimaryKey):
		first := slices.IndexFunc(d.Struct.fields, func(f field) bool { return f.primary })
		return d.Struct.fields[first].errorf(fault.ErrSchema, "the table's primary key is (%s), not (%s)",
			strings.Join(t.Def.PrimaryKey, ", "), strings.Join(key, ", "))
	}
	return nil
}

func (d *Declaration) samePartitions(def *schema.Definition) bool {
	columns := d.Partitioning.Columns
	if len(columns) == 0 {
		columns = def.PrimaryKey
	}
	return d.Partitioning.Count == def.Partitioning.Count && sameNames(columns, def.PartitionColumns())
}

func sameNames(a, b []string) bool { return slices.EqualFunc(a, b, strings.EqualFold) }

// compare checks that a column keeps the promises of the field's tag.
func (f *field) compare(t *schema.Table, column int) error {
	c, problem := &t.Columns[column], ""
	switch {
	case f.auto && !c.Auto && (!f.generatesUUID() || !c.Type.Kind().IsString()):
		problem = "the column is not AUTO_INCREMENT"
	case f.nocase && !c.Type.Collation.IgnoresCase():
		problem = "the column's collation tells cases apart"
	case f.created && !c.DefaultNow:
		problem = "the column lacks DEFAULT CURRENT_TIMESTAMP"
	case f.updated && !c.OnUpdateNow:
		problem = "the column lacks ON UPDATE CURRENT_TIMESTAMP"
	}
	for _, fk := range t.Def.ForeignKeys {
		if fk.Parent == f.parent && sameNames(fk.Columns, []string{f.column}) && fk.OnDelete != f.onDelete {
			problem = fmt.Sprintf("foreign key %s has another ON DELETE action", fk.Name)
		}
	}
	if problem != "" {
		return f.errorf(fault.ErrSchema, "%s", problem)
	}
	_, err := f.bind(c)
	return err
}

// missingKeys passes over a dropped index, since no answer depends on it, but not over
// a dropped constraint, on which the program may rely.
func (d *Declaration) missingKeys(
	t *schema.Table, f *field, indexes []schema.IndexDef, fks []schema.ForeignKey,
) (out []Change, err error) {
	for _, ix := range indexes {
		name := describeIndex(&ix)
		switch {
		case hasIndex(t, ix):
		case !t.Def.HasRetired(ix.Retired()):
			if err := checkSearchable(t, &ix); err != nil {
				return nil, err
			}
			out = append(out, d.lack(f, "the table has no "+name, func(def *schema.Definition) error {
				addIndex(def, ix)
				return nil
			}))
		case ix.Kind == schema.Unique:
			return nil, f.retired("the " + name + " was dropped")
		}
	}
	for _, fk := range fks {
		same := func(has schema.ForeignKey) bool {
			return has.Parent == fk.Parent && sameNames(has.Columns, fk.Columns)
		}
		switch {
		case slices.ContainsFunc(t.Def.ForeignKeys, same):
		case t.Def.HasRetired(fk.Retired()):
			return nil, f.retired("the foreign key to " + fk.Parent + " was dropped")
		default:
			what := "the table has no foreign key to " + fk.Parent
			out = append(out, d.lack(f, what, func(def *schema.Definition) error {
				def.ForeignKeys = append(def.ForeignKeys, fk)
				return nil
			}))
		}
	}
	return out, nil
}

// hasIndex also holds for an index that would share a structure, such as the primary key's.
func hasIndex(t *schema.Table, ix schema.IndexDef) bool {
	if ix.IsComputed() {
		return hasComputedIndex(t, &ix)
	}
	def := t.Def.Clone()
	def.Indexes = append(def.Indexes, ix)
	with, err := schema.Resolve(def)
	isNew := func(made *schema.Index) bool {
		return !slices.ContainsFunc(t.Indexes, func(own *schema.Index) bool {
			return own.Kind == made.Kind && slices.Equal(own.Columns, made.Columns)
		})
	}
	return err == nil && !slices.ContainsFunc(with.Indexes, isNew)
}
