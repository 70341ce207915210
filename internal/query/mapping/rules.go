package mapping

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/stored"
)

// Checks, partial keys and keys on members hold expressions. Those depend on the columns'
// types, so they are made last, from a binding to a table that has all the struct's columns.

// Condition makes a condition, with no placeholders, on the columns of a binding.
type Condition func(*Binding) (expr.Expr, error)

// Check is a CHECK constraint.
type Check struct {
	Name      string
	Condition Condition
}

// PartialKey is a unique key among the rows that meet a condition.
type PartialKey struct {
	Columns []string
	Where   Condition
}

func (c Condition) store(b *Binding) (*schema.Expression, error) {
	e, err := c(b)
	if err != nil {
		return nil, err
	}
	return stored.New(e)
}

// onMember reports whether an index may be on a member of a JSON column.
func (d *Declaration) onMember(ix schema.IndexDef) bool {
	return slices.ContainsFunc(ix.Columns, func(name string) bool {
		return strings.Contains(name, ".") && !d.Struct.has(name)
	})
}

// plainIndexes returns those of Indexes that hold no expression.
func (d *Declaration) plainIndexes() []schema.IndexDef {
	return slices.DeleteFunc(slices.Clone(d.Indexes), d.onMember)
}

func (d *Declaration) hasRules() bool {
	return len(d.Checks)+len(d.PartialKeys) > 0 || slices.ContainsFunc(d.Indexes, d.onMember)
}

// rules returns the indexes and the checks that hold expressions.
func (d *Declaration) rules(t *schema.Table) (indexes []schema.IndexDef, checks []schema.Check, err error) {
	b, err := d.Struct.Bind(t)
	if err != nil {
		return nil, nil, err
	}
	for _, declared := range d.Indexes {
		if d.onMember(declared) {
			ix, err := b.index(declared.Kind, declared.Columns, nil)
			if err != nil {
				return nil, nil, err
			}
			indexes = append(indexes, ix)
		}
	}
	for _, key := range d.PartialKeys {
		ix, err := b.index(schema.Unique, key.Columns, key.Where)
		if err != nil {
			return nil, nil, err
		}
		indexes = append(indexes, ix)
	}
	for i, check := range d.Checks {
		if slices.ContainsFunc(d.Checks[:i], func(other Check) bool { return strings.EqualFold(other.Name, check.Name) }) {
			return nil, nil, fault.New(fault.ErrInvalid, "two checks have the name %s", check.Name)
		}
		condition, err := check.Condition.store(b)
		if err != nil {
			return nil, nil, err
		}
		checks = append(checks, schema.Check{Name: check.Name, Condition: condition})
	}
	return indexes, checks, nil
}

// index returns an index on columns and members. The condition may be nil.
func (b *Binding) index(kind schema.Kind, names []string, where Condition) (ix schema.IndexDef, err error) {
	ix = schema.IndexDef{Kind: kind, Columns: make([]string, len(names))}
	ix.Name = strings.ReplaceAll(strings.Join(names, "_"), ".", "_")
	parts := make([]schema.KeyPart, len(names))
	for i, name := range names {
		found, column, err := b.Find(name, nil)
		switch {
		case err != nil:
		case found == b:
			ix.Columns[i] = b.Table.Columns[column].Name
		default:
			parts[i].Expression, err = stored.New(b.Source(found, column))
			ix.Parts = parts
		}
		if err != nil {
			return ix, err
		}
	}
	if where != nil {
		ix.Where, err = where.store(b)
	}
	return ix, err
}

// addIndex adds an index, under another name if its own is taken.
func addIndex(def *schema.Definition, ix schema.IndexDef) {
	if ix.Name != "" {
		ix.Name = schema.FreeName(ix.Name, func(name string) bool {
			named := func(other schema.IndexDef) bool { return strings.EqualFold(other.Name, name) }
			return slices.ContainsFunc(def.Indexes, named)
		})
	}
	def.Indexes = append(def.Indexes, ix)
}

// addRules completes the definition of a new table.
func (d *Declaration) addRules(def *schema.Definition) error {
	// Without the layout and the partitions, which may need what is yet to come.
	t, err := schema.Resolve(schema.Definition{Name: def.Name, Columns: def.Columns, PrimaryKey: def.PrimaryKey})
	if err != nil {
		return err
	}
	indexes, checks, err := d.rules(t)
	for _, ix := range indexes {
		addIndex(def, ix)
	}
	def.Checks = checks
	return err
}

func (d *Declaration) compareRules(t *schema.Table) ([]Change, error) {
	indexes, checks, err := d.rules(t)
	if err != nil {
		return nil, err
	}
	changes, err := d.missingKeys(t, nil, indexes, nil)
	if err != nil {
		return nil, err
	}
	for _, check := range checks {
		named := func(other schema.Check) bool { return strings.EqualFold(other.Name, check.Name) }
		same := func(other schema.Check) bool { return other.Condition.Text == check.Condition.Text }
		switch {
		case slices.ContainsFunc(t.Def.Checks, same):
		case !t.Def.HasRetired(check.Retired()):
			what := "the table has no check " + check.Name + " that " + check.Condition.Text
			changes = append(changes, d.lack(nil, what, func(def *schema.Definition) error {
				def.Checks = append(slices.DeleteFunc(def.Checks, named), check)
				return nil
			}))
		case !slices.ContainsFunc(t.Def.Checks, named):
			return nil, (*field)(nil).retired("the check " + check.Name + " was dropped")
		}
	}
	return changes, nil
}

// describeIndex says what an index is. Computed indexes that it says the same of are the same.
func describeIndex(ix *schema.IndexDef) string {
	parts := slices.Clone(ix.Columns)
	for i := range parts {
		if e := ix.Part(i).Expression; e != nil {
			parts[i] = e.Text
		}
	}
	description := string(ix.Kind) + " index on (" + strings.Join(parts, ", ") + ")"
	if ix.Where != nil {
		description += " where " + ix.Where.Text
	}
	return description
}

func hasComputedIndex(t *schema.Table, ix *schema.IndexDef) bool {
	return slices.ContainsFunc(t.Def.Indexes, func(own schema.IndexDef) bool {
		if ix.Kind == schema.FullText {
			// The table's key keeps its parser, as it does its collation.
			lacks := func(column string) bool { return !own.Reads(column) }
			return own.Kind == ix.Kind && len(own.Columns) == len(ix.Columns) && !slices.ContainsFunc(ix.Columns, lacks)
		}
		return describeIndex(&own) == describeIndex(ix)
	})
}

// searches reports whether a field is in a full-text index.
func (d *Declaration) searches(f *field) bool {
	return slices.ContainsFunc(slices.Concat(f.indexDefs(), d.Indexes), func(ix schema.IndexDef) bool {
		return ix.Kind == schema.FullText && slices.ContainsFunc(ix.Columns, f.answersTo)
	})
}

// declare returns the column that is made for a field. One that is searched ignores case.
func (d *Declaration) declare(f *field) (schema.Column, error) {
	searched := *f
	searched.nocase = f.nocase || d.searches(f)
	return searched.declare()
}

// checkSearchable refuses a new full-text index that would not find Apple for apple.
func checkSearchable(t *schema.Table, ix *schema.IndexDef) error {
	for _, name := range ix.Columns {
		column, found := t.Column(name)
		if ix.Kind == schema.FullText && found && !t.Columns[column].Type.Collation.IgnoresCase() {
			return fault.New(fault.ErrSchema, "its collation tells cases apart, and so would a search; "+
				"give it one such as utf8mb4_general_ci with ALTER TABLE ... MODIFY").InColumn("", name)
		}
	}
	return nil
}
