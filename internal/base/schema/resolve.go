package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// hiddenName is the stored name of a keyless table's hidden column. A declared
// column of that name is stored under another.
const hiddenName = "_rowid"

// Resolve checks a definition and decides how it is stored. It does not change def.
func Resolve(def Definition) (*Table, error) { return Revise(&Table{}, def) }

// Revise is Resolve for a changed definition of old. New columns and indexes get
// stored names that old does not use, so they never inherit its data.
func Revise(old *Table, def Definition) (*Table, error) {
	t := &Table{Def: def.Clone()}
	steps := []func(*Table) error{
		t.checkOptions, t.checkColumns, t.checkKeys, t.nameIndexes, t.chooseLayout, t.planIndexes, t.planMirrors,
		t.checkTemplates, t.planPrefixes, t.checkHandMade, t.checkPartitioning, t.nameChecks, t.compileRules,
	}
	for _, step := range steps {
		if err := step(old); err != nil {
			if placed, ok := errors.AsType[*fault.Error](err); ok {
				placed.Table = def.Name
			}
			return nil, err
		}
	}
	return t, nil
}

func checkName(what, name string) error {
	switch {
	case name == "":
		return fault.New(fault.ErrInvalid, "a %s needs a name", what)
	case len(name) > MaxNameLength:
		return fault.New(fault.ErrLimit, "the %s name %.20q... has %d bytes; the limit is %d",
			what, name, len(name), MaxNameLength).Numbered(fault.NameTooLong)
	case !utf8.ValidString(name) || strings.ContainsRune(name, 0):
		return fault.New(fault.ErrInvalid, "the %s name %q is not valid text", what, name)
	}
	return nil
}

// FreeName returns name, or name with the lowest suffix _2, _3, ... that is not taken.
func FreeName(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = fmt.Sprintf("%s_%d", name, n)
	}
	return free
}

// names is a set of names that ignores case.
type names map[string]bool

func (n names) has(name string) bool { return n[strings.ToLower(name)] }
func (n names) add(name string)      { n[strings.ToLower(name)] = true }

// claim adds and returns a free variant of name.
func (n names) claim(name string) string {
	name = FreeName(name, n.has)
	n.add(name)
	return name
}

func (t *Table) checkOptions(*Table) error {
	d := &t.Def
	if err := checkName("table", d.Name); err != nil {
		return err
	}
	if d.Stored == "" {
		d.Stored = d.Name
	}
	if err := d.Options.Layout.check(); err != nil {
		return err
	}
	if ttl := d.Options.TTL; ttl != 0 && ttl < time.Millisecond {
		return fault.New(fault.ErrInvalid, "the time to live must be at least 1ms, not %v", ttl)
	}
	d.Options.Expires = d.Options.Expires || d.Options.TTL > 0 || d.Options.RedisExpiry
	return nil
}

func (t *Table) checkColumns(old *Table) error {
	columns := t.Def.Columns
	if len(columns) == 0 {
		return fault.New(fault.ErrInvalid, "a table needs at least one column").Numbered(fault.NoColumnsLeft)
	}
	if len(columns) > MaxColumns {
		return fault.New(fault.ErrLimit, "%d columns; the limit is %d", len(columns), MaxColumns)
	}
	seen, stored, autos := names{}, names{hiddenName: true}, 0
	for _, c := range slices.Concat(old.Columns, columns) {
		stored.add(c.Stored)
	}
	for i := range columns {
		c := &columns[i]
		if err := checkName("column", c.Name); err != nil {
			return err
		}
		if seen.has(c.Name) {
			return fault.New(fault.ErrInvalid, "declared twice").InColumn("", c.Name).
				Numbered(fault.DuplicateColumn).Worded("Duplicate column name '%s'", c.Name)
		}
		seen.add(c.Name)
		if c.Stored == "" {
			c.Stored = stored.claim(c.Name)
		}
		if c.Auto {
			autos++
		}
		if err := c.check(); err != nil {
			return PlaceError(err, "", c.Name)
		}
	}
	if autos > 1 {
		return fault.New(fault.ErrInvalid, "only one column can be AUTO_INCREMENT").Numbered(fault.BadAutoColumn)
	}
	t.derive()
	return nil
}

// PlaceError returns an error about a value as one about a column.
func PlaceError(err error, table, column string) error {
	if cause, ok := errors.AsType[*fault.Error](err); ok {
		placed := *cause
		return placed.InColumn(table, column)
	}
	return fault.New(fault.ErrInvalid, "%v", err).InColumn(table, column)
}

func (c *Column) check() error {
	if err := c.Type.Validate(); err != nil {
		return err
	}
	kind := c.Type.Kind()
	switch {
	case c.Auto && !c.Type.IsInteger():
		return fault.New(fault.ErrInvalid, "AUTO_INCREMENT needs an integer type, not %s", c.Type).
			Numbered(fault.BadColumnSpecifier)
	case c.Auto && c.Default != nil:
		return fault.New(fault.ErrInvalid, "an AUTO_INCREMENT column cannot have a default").Numbered(fault.BadDefault)
	case c.DefaultNow && kind != value.KindDateTime && kind != value.KindDate:
		return fault.New(fault.ErrInvalid, "CURRENT_TIMESTAMP needs DATETIME or TIMESTAMP, not %s", c.Type).
			Numbered(fault.BadDefault)
	case c.OnUpdateNow && kind != value.KindDateTime:
		const badOnUpdate = 1294
		return fault.New(fault.ErrInvalid, "CURRENT_TIMESTAMP needs DATETIME or TIMESTAMP, not %s", c.Type).
			Numbered(badOnUpdate)
	}
	c.NotNull = c.NotNull || c.Auto
	if c.Default == nil {
		return nil
	}
	v, err := c.Type.Parse(*c.Default)
	if err == nil {
		v, err = c.Type.Coerce(v)
	}
	if err != nil {
		return fault.New(fault.ErrInvalid, "invalid default: %v", err).Numbered(fault.BadDefault)
	}
	c.Default = new(c.Type.Format(v))
	return nil
}

// keyColumns finds the columns of a key, and rewrites their names as declared.
func (t *Table) keyColumns(list []string) ([]int, error) {
	if len(list) == 0 {
		return nil, fault.New(fault.ErrInvalid, "a key needs at least one column")
	}
	if len(list) > MaxKeyColumns {
		return nil, fault.New(fault.ErrLimit, "a key has %d columns; the limit is %d", len(list), MaxKeyColumns)
	}
	columns, err := t.Positions(list)
	for i, column := range columns {
		list[i] = t.Columns[column].Name
	}
	return columns, err
}

// checkKeys checks the primary key and the foreign keys, as far as one table can.
func (t *Table) checkKeys(*Table) error {
	d := &t.Def
	if len(d.PrimaryKey) > 0 {
		var err error
		t.Key, err = t.keyColumns(d.PrimaryKey)
		if err != nil {
			return err
		}
		for _, column := range t.Key {
			d.Columns[column].NotNull = true
		}
		if err := t.checkIndexTypes(&Index{Name: "PRIMARY", Kind: Primary, Columns: t.Key}); err != nil {
			return err
		}
	}
	seen := names{}
	for _, fk := range d.ForeignKeys {
		if fk.Name != "" && seen.has(fk.Name) {
			return fault.New(fault.ErrDuplicate, "there is already a foreign key named %s", fk.Name).
				Numbered(fault.CannotCreateTable)
		}
		seen.add(fk.Name)
	}
	for i := range d.ForeignKeys {
		fk := &d.ForeignKeys[i]
		for n := 1; fk.Name == ""; n++ {
			if name := fmt.Sprint(d.Name, madeUpInfix, n); !seen.has(name) {
				fk.Name = seen.claim(name)
			}
		}
		if err := t.checkForeignKey(fk); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) checkForeignKey(fk *ForeignKey) error {
	columns, err := t.keyColumns(fk.Columns)
	if err != nil {
		return err
	}
	if err := checkName("parent table", fk.Parent); err != nil {
		return err
	}
	for _, action := range []Action{fk.OnDelete, fk.OnUpdate} {
		if action != Restrict && action != Cascade && action != SetNull {
			return fault.New(fault.ErrUnsupported, "unknown foreign key action %q", string(action)).InIndex("", fk.Name)
		}
		for _, column := range columns {
			if c := t.Def.Columns[column]; action == SetNull && c.NotNull {
				return fault.New(fault.ErrInvalid, "SET NULL on column %s, which is NOT NULL", c.Name).
					InIndex("", fk.Name).Numbered(fault.CannotCreateTable)
			}
		}
	}
	return t.checkIndexTypes(&Index{Name: fk.Name, Kind: Sorted, Columns: columns})
}
