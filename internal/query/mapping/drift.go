package mapping

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// A declaration that differs from its table is either newer than the table, and a
// migration follows it, or older, and then the table has a schema.Retired record of it.
// An older one is let through if it works with the table as that is, and else refused.
// Only ALTER TABLE goes back.

// columnChanges returns what a column needs to take all that its field declares.
func (d *Declaration) columnChanges(t *schema.Table, f *field, column int) ([]Change, error) {
	c := &t.Columns[column]
	var changes []Change
	change := func(what string, edit func(*schema.Column)) {
		changes = append(changes, d.lack(f, what, func(def *schema.Definition) error {
			edit(&def.Columns[column])
			return nil
		}))
	}
	typ := c.Type
	if declared, ok := d.declaredType(f, c.Type); ok && !c.Type.Holds(declared) {
		var err error
		typ, err = f.widen(&t.Def, c, declared)
		if err != nil {
			return nil, err
		}
		what := fmt.Sprintf("the column's type %s cannot hold %s", c.Type, declared)
		change(what, func(c *schema.Column) { c.Type = typ })
	}
	if f.generatesUUID() && !c.Auto && c.DefaultExpression == nil {
		change("the column does not generate UUIDs", func(c *schema.Column) { c.Default, c.DefaultExpression = nil, newUUID })
	}
	if d.TagsOnly || c.Generated != nil || c.DefaultExpression != nil {
		return changes, nil
	}
	if f.writesNull() && c.NotNull && !c.Auto && !c.DefaultNow && !slices.Contains(t.Key, column) {
		if t.Def.HasRetired(schema.Retired{Kind: schema.FormerNullable, Columns: []string{c.Name}}) {
			return nil, f.retired("the column was narrowed to NOT NULL")
		}
		change("the column cannot be NULL", func(c *schema.Column) { c.NotNull = false })
	}
	text := f.defaultText()
	if text != nil && !knowsDefault(&t.Def, c, typ, *text) {
		change("the column's default is not "+*text, func(c *schema.Column) { c.Default = text })
	}
	return changes, nil
}

// declaredType returns the type that a column must hold for a field. Without type=, a
// field takes any column that it fits, since a value that is too large is an error there.
// But a FLOAT would round each float64 without one.
func (d *Declaration) declaredType(f *field, column value.Type) (value.Type, bool) {
	base, _ := unwrap(f.typ)
	if f.sqlType.Base != value.TypeNull {
		return f.sqlType, true
	}
	if d.TagsOnly || f.form() != formFloat || column.Base != value.TypeFloat || column.Length > 0 {
		return value.Type{}, false
	}
	declared := formFloat.columnType(base)
	declared.Unsigned = column.Unsigned
	return declared, true
}

// widen returns the type that holds both a column's values and the declared ones.
func (f *field) widen(def *schema.Definition, c *schema.Column, declared value.Type) (value.Type, error) {
	for _, r := range def.Retired {
		if r.About(schema.FormerType, c.Name) && r.Type != nil && r.Type.Holds(declared) {
			return c.Type, f.retired(fmt.Sprintf("the column was narrowed from %s to %s", r.Type, c.Type))
		}
	}
	wider, ok := c.Type.Union(declared)
	if !ok {
		return wider, f.errorf(fault.ErrSchema,
			"the column's type %s cannot hold %s; change the tag, or the column with ALTER TABLE", c.Type, declared)
	}
	return wider, nil
}

func (f *field) writesNull() bool {
	base, wrapped := unwrap(f.typ)
	return wrapped || f.nullZero || f.form() == formValuer && hasValid(base)
}

// knowsDefault reports whether a column of type typ has, or once had, a default.
func knowsDefault(def *schema.Definition, c *schema.Column, typ value.Type, text string) bool {
	parse := func(text string) (value.Value, error) {
		v, err := typ.Parse(text)
		if err != nil {
			return v, err
		}
		return typ.Coerce(v)
	}
	declared, invalid := parse(text)
	same := func(other string) bool {
		v, err := parse(other)
		return invalid == nil && err == nil && v == declared
	}
	if c.Default != nil && same(*c.Default) {
		return true
	}
	return slices.ContainsFunc(def.Retired, func(r schema.Retired) bool {
		old, err := strconv.Unquote(r.Detail)
		return r.About(schema.FormerDefault, c.Name) && err == nil && same(old)
	})
}

// newColumn returns the addition of a field's column.
func (d *Declaration) newColumn(t *schema.Table, f *field) (Change, error) {
	for _, r := range t.Def.Retired {
		switch {
		case !r.About(schema.FormerColumn, f.column):
		case r.Detail != "":
			return Change{}, f.retired("the column was renamed to " + r.Detail)
		default:
			return Change{}, f.retired("the column was dropped")
		}
	}
	return d.lack(f, "the table has no such column", func(def *schema.Definition) error {
		c, err := d.declare(f)
		switch {
		case err != nil:
		case c.NotNull && c.Default == nil && !c.DefaultNow && !f.auto:
			err = f.errorf(fault.ErrSchema,
				"existing rows and older programs have no value for it; make it a pointer, or add the option nullzero")
		default:
			err = d.checkNotRenamed(t, f)
		}
		def.Columns = append(def.Columns, c)
		return d.place(err)
	}), nil
}

// checkNotRenamed refuses a new field that may be the new name of a column that the
// struct leaves out. Nothing tells a rename from such an addition.
func (d *Declaration) checkNotRenamed(t *schema.Table, f *field) error {
	if slices.ContainsFunc(d.NewColumns, f.answersTo) {
		return nil
	}
	for i, c := range t.Def.Columns {
		if d.Struct.has(c.Name) || slices.Contains(t.Key, i) {
			continue
		}
		return f.errorf(fault.ErrSchema, "the table has no such column, and the struct has no field for %s; "+
			"if the field was renamed, add was=%s to its tag or run ALTER TABLE %s RENAME COLUMN %s TO %s; "+
			"if it is new, add WithNewColumns(%q)", c.Name, c.Name, d.Table, c.Name, f.column, f.column)
	}
	return nil
}

// expiryChanges returns the change of the table's time to live, if one is due.
func (d *Declaration) expiryChanges(def *schema.Definition) ([]Change, error) {
	has, wants := def.Options, d.Options
	if !wants.Expires || has.Expires && has.TTL == wants.TTL {
		return nil, nil
	}
	what := "its rows cannot expire"
	if has.Expires {
		what = fmt.Sprintf("the time to live of its new rows is %s, not %s", describeTTL(has), describeTTL(wants))
	}
	if def.HasRetired(wants.RetiredTTL()) {
		// An older program works with rows that last longer than it asks, if they still end.
		if wants.TTL > 0 && has.TTL > wants.TTL {
			return nil, nil
		}
		return nil, fault.New(fault.ErrSchema, "%s, and no migration restores an earlier time to live; "+
			"change the declaration, or go back with %s", what, d.alterTTL(*def))
	}
	return []Change{d.lack(nil, what, func(def *schema.Definition) error {
		def.Options.Expires, def.Options.TTL = true, wants.TTL
		return nil
	})}, nil
}

// alterTTL returns the statement that sets the declared time to live. It repeats the
// table's other options, since the comment replaces them all.
func (d *Declaration) alterTTL(def schema.Definition) string {
	def.Options.Expires, def.Options.TTL = true, d.Options.TTL
	return fmt.Sprintf("ALTER TABLE `%s` COMMENT %s", d.Table, value.Text(def.FullComment()).SQL())
}

func describeTTL(o schema.Options) string {
	if o.TTL == 0 {
		return "unlimited"
	}
	return o.TTL.String()
}

// retired refuses a declaration of something that the table no longer has. The field may be nil.
func (f *field) retired(what string) error {
	const advice = "%s, which no migration undoes; change the declaration, or go back with ALTER TABLE"
	if f == nil {
		return fault.New(fault.ErrSchema, advice, what)
	}
	return f.errorf(fault.ErrSchema, advice, what)
}
