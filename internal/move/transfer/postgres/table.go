package postgres

import (
	"slices"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/ansi"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// table is a staged table with what only PostgreSQL says about it.
type table struct {
	*stage.Table
	// columns are in the source's order, generated ones included.
	columns []*column
	// parent is the table that takes the rows of this partition.
	parent      *table
	partitioned bool
	// staged is false for a partition, and for a table that the filter leaves out.
	staged bool
	shapes map[string]*rowShape
	// parents holds the source's name of each foreign key's parent.
	parents map[string]stage.Name
	rules   *ansi.Rules
}

type column struct {
	name string
	typ  Type
	// sequence gives the column's default.
	sequence string
	// initial is the default, if it is a constant or the time, and zone the one that it was given in.
	initial constant
	zone    *time.Location
	// whole is the most digits before the point so far.
	whole int
}

func (t *table) column(name string) *column {
	// The columns of a live table differ in more than case.
	for _, c := range t.columns {
		if c.name == name || t.Borrowed && strings.EqualFold(c.name, name) {
			return c
		}
	}
	return nil
}

func (t *table) place(column string) string { return t.Def.Name + "." + column }

// skip lists a part of a table that is left out, unless the whole table is.
func (r *Reader) skip(t *table, kind, name string) {
	if t.staged {
		r.set.Skip(kind, name)
	}
}

func (r *Reader) register(name stage.Name, staged *stage.Table) *table {
	t := &table{Table: staged, staged: staged != nil, shapes: map[string]*rowShape{}, parents: map[string]stage.Name{}}
	t.rules = ansi.NewRules()
	if staged == nil {
		// Its definition still matters to the tables that inherit from it.
		t.Table, _ = stage.NewSet().Define(name, schema.Definition{})
	}
	r.tables[name], r.order = t, append(r.order, t)
	return t
}

// target returns the table that a statement writes to, which may be a live one.
func (r *Reader) target(name stage.Name) (*table, error) {
	if t := r.tables[name]; t != nil {
		return t, nil
	}
	if !r.set.Wants(name) {
		return r.register(name, nil), nil
	}
	staged, err := r.set.Target(name)
	if err != nil {
		return nil, err
	}
	t := r.register(name, staged)
	for _, c := range staged.Def.Columns {
		t.columns = append(t.columns, &column{name: c.Name, typ: likelyType(c.Type)})
		if c.Auto {
			t.columns[len(t.columns)-1].sequence = sequenceKey(name.String() + "_" + c.Name + "_seq")
		}
	}
	return t, nil
}

// likelyType returns the type that a column of a live table had in PostgreSQL,
// as far as that matters for reading its values.
func likelyType(typ value.Type) Type {
	switch {
	case typ.Base == value.TypeTinyInt && typ.Length == 1:
		return Type{Name: "bool"}
	case typ.Kind() == value.KindDateTime:
		return Type{Name: unknownTime}
	case typ.Base == value.TypeJSON || typ.Base == value.TypeList:
		return Type{Name: unknownJSON}
	}
	return Type{}
}

func (r *Reader) createTable(c *cursor) error {
	optional := c.accept("if not exists")
	name := r.tableName(c)
	var composite *userType
	switch {
	case r.tables[name] != nil && optional:
		return nil
	case c.accept("partition of"):
		return r.createPartition(name, r.tableName(c))
	case c.accept("of"):
		if composite = r.userType(c.name().String()); composite == nil {
			return errNotRun
		}
	case c.has("as"):
		return errNotRun
	case !c.peek().is("("):
		return c.unexpected()
	}
	var staged *stage.Table
	if r.set.Wants(name) {
		var err error
		if staged, err = r.set.Define(name, schema.Definition{}); err != nil {
			return err
		}
		staged.Dropped = r.droppedAll || r.dropped[name] || r.dropped[stage.Name{Schema: name.Schema}]
	}
	t, elements := r.register(name, staged), c.group()
	if t.partitioned = c.has("partition by"); c.accept("inherits") {
		for _, item := range c.group() {
			if err := r.inherit(t, r.tableName(item)); err != nil {
				return err
			}
		}
	}
	if composite != nil {
		return r.typedElements(t, composite, elements)
	}
	for _, element := range elements {
		if err := r.element(t, element); err != nil {
			return err
		}
	}
	return nil
}

// typedElements reads a table OF a composite type, whose elements give columns no type.
func (r *Reader) typedElements(t *table, composite *userType, elements []*cursor) (err error) {
	for i := 0; err == nil && i < len(composite.attributes); i++ {
		err = r.element(t, new(*composite.attributes[i]))
	}
	for i := 0; err == nil && i < len(elements); i++ {
		col := t.column(elements[i].peek().text)
		if col != nil {
			elements[i].take()
		}
		err = r.constraints(t, col, elements[i])
	}
	return err
}

func (r *Reader) inherit(t *table, name stage.Name) error {
	parent, err := r.defined(name)
	if err != nil {
		return err
	}
	t.copyColumns(parent)
	if t.staged {
		r.set.List("inherited tables, which hold their own rows; a query of the parent does not see them", t.Def.Name)
	}
	return nil
}

func (r *Reader) defined(name stage.Name) (*table, error) {
	if t := r.tables[name]; t != nil {
		return t, nil
	}
	return nil, fault.New(fault.ErrSchema, "not defined").InTable(name.String())
}

func (t *table) copyColumns(from *table) {
	for _, c := range from.columns {
		if t.column(c.name) == nil {
			t.columns = append(t.columns, new(*c))
			t.Def.Columns = append(t.Def.Columns, *from.Column(c.name))
			t.rules.CopyColumn(from.rules, c.name)
		}
	}
	t.rules.Derive(t.Table, ansi.PostgreSQL)
}

func (r *Reader) createPartition(name, parentName stage.Name) error {
	parent, err := r.defined(parentName)
	if err != nil {
		return err
	}
	t := r.register(name, nil)
	t.copyColumns(parent)
	return r.attach(parent, t)
}

// attach sends a partition's rows to the partitioned table.
func (r *Reader) attach(parent, partition *table) error {
	if partition.Count() > 0 || parent.root() == partition {
		return errNotRun
	}
	if partition.staged {
		r.set.Remove(partition.Table)
	}
	partition.parent, partition.staged = parent, false
	if parent.root().staged {
		r.set.List("partitions, whose rows are in the partitioned table", partition.Name.String())
	}
	return nil
}

func (t *table) root() *table {
	for t.parent != nil {
		t = t.parent
	}
	return t
}

// element reads a column or a constraint.
func (r *Reader) element(t *table, c *cursor) error {
	first := c.peek()
	switch {
	case slices.ContainsFunc([]string{"constraint", "primary", "unique", "foreign", "check", "not"}, first.is),
		first.is("exclude") && len(c.rest) > 1 && (c.rest[1].is("using") || c.rest[1].is("(")):
		return r.constraints(t, nil, c)
	case first.is("like"):
		return errNotRun
	case len(c.rest) < 2 || first.kind != word && first.kind != quoted:
		return c.unexpected()
	}
	name := c.take().text
	col := t.column(name)
	if col == nil {
		if t.Column(name) != nil {
			return fault.New(fault.ErrUnsupported, "two columns differ only in case").InColumn(t.Def.Name, name)
		}
		col = &column{name: name}
		t.columns, t.Def.Columns = append(t.columns, col), append(t.Def.Columns, schema.Column{Name: name})
	}
	if err := r.setType(t, col, c.typeName()); err != nil {
		return err
	}
	return r.constraints(t, col, c)
}

var serials = map[string]string{
	"smallserial": "int2", "serial2": "int2", "serial": "int4", "serial4": "int4", "bigserial": "int8", "serial8": "int8",
}

func (r *Reader) setType(t *table, col *column, typ Type) error {
	if integer, ok := serials[typ.Name]; ok {
		typ.Name, col.sequence = integer, sequenceKey(t.Name.String()+"_"+col.name+"_seq")
	}
	if user := r.userType(typ.Name); user != nil {
		if !typ.Array {
			if err := r.constraints(t, col, &cursor{user.constraints}); err != nil {
				return err
			}
		}
		typ = user.resolve(typ)
	}
	// An extension's type lives in whatever schema the extension does.
	if strings.HasSuffix(typ.Name, ".citext") {
		typ.Name = "citext"
	}
	if typ.Name == "money" {
		typ.Modifiers = r.moneyScale
	}
	col.typ = typ
	t.Column(col.name).Type, _ = typ.Mapped()
	return nil
}

// finishTable settles what depends on the final types: defaults and sequences.
func (r *Reader) finishTable(t *table) {
	if !t.staged {
		return
	}
	if len(t.columns) == 0 {
		r.set.Skip("table without columns", t.Def.Name)
		r.set.Remove(t.Table)
	}
	for _, col := range t.columns {
		def := t.Column(col.name)
		if _, mapped := col.typ.Mapped(); !mapped && !t.Borrowed {
			r.set.List("columns kept as the text that PostgreSQL prints", t.place(col.name)+" ("+col.typ.Name+")")
		}
		if col.initial.Kind == stage.Text {
			t.addPlaces(col, &def.Type, col.initial.Text)
		}
		switch {
		case col.sequence != "" && def.Type.IsInteger() && (def.Auto || !slices.ContainsFunc(t.Def.Columns, func(c schema.Column) bool { return c.Auto })):
			def.Auto, t.NextID = true, max(t.NextID, r.sequences[col.sequence])
		case col.initial.now && col.initial.typ == "date" && def.Type.Kind() == value.KindDateTime:
			t.rules.Defaults[col.name] = "current_date"
		case col.sequence != "" || !col.applyDefault(def):
			t.LoseDefault(col.name, errUnfitDefault)
		}
	}
	t.rules.AddTo(t.Table, ansi.PostgreSQL)
	r.settleScales(t)
	for i := range t.Def.ForeignKeys {
		// The parent's name is the source's until here, since it may be defined later.
		if fk := &t.Def.ForeignKeys[i]; r.tables[t.parents[fk.Name]] != nil {
			fk.Parent = r.tables[t.parents[fk.Name]].Def.Name
		}
	}
}

// applyDefault reports whether the column can have its default.
func (col *column) applyDefault(def *schema.Column) bool {
	switch kind := def.Type.Kind(); {
	case col.initial.now:
		def.DefaultNow = kind == value.KindDate || kind == value.KindDateTime && col.initial.typ != "date"
		return def.DefaultNow
	case col.initial.Kind == stage.Text:
		text := convertTime(col.initial.Text, col.initial.typ, col.typ.Name, col.zone)
		v, err := col.typ.Value(text, def.Type)
		if err != nil {
			return false
		}
		def.Default = new(def.Type.Format(v))
	}
	return true
}
