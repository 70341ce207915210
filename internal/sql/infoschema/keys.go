package infoschema

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/sqltext"
)

// listedKeys returns the primary key, the unique keys, the other declared
// indexes, and those that foreign keys have added, in that order.
func listedKeys(t *schema.Table) []schema.IndexDef {
	var keys []schema.IndexDef
	if len(t.Def.PrimaryKey) > 0 {
		keys = append(keys, schema.IndexDef{Name: "PRIMARY", Kind: schema.Primary, Columns: t.Def.PrimaryKey})
	}
	keys = append(keys, sqltext.UniqueFirst(t.Def.Shown().Indexes)...)
	return append(keys, sqltext.AddedIndexes(&t.Def)...)
}

func uniqueKeys(t *schema.Table) []schema.IndexDef {
	return slices.DeleteFunc(listedKeys(t), func(ix schema.IndexDef) bool { return !ix.Kind.Traits().Unique })
}

// statistics puts the kind of structure in Redis in COMMENT, which MariaDB leaves empty.
func (m *maker) statistics(o object) {
	for _, ix := range listedKeys(o.table) {
		traits := ix.Kind.Traits()
		for i, name := range ix.Columns {
			var order, prefix value.Value
			if ix.Kind != schema.FullText {
				order = value.Text(choose(ix.Part(i).Descending, "D", "A"))
			}
			if length := ix.Part(i).Prefix; length > 0 {
				prefix = number(length)
			}
			m.add(catalogName, o.database, o.name, value.Bool(!traits.Unique), o.database, ix.Name, i+1,
				keyColumn(name), order, nil, prefix, nil,
				choose(nullable(o.table, name), "YES", ""), traits.Method, string(ix.Kind), ix.FullComment(), "NO")
		}
	}
}

// keyColumn is NULL for an expression, as in MySQL.
func keyColumn(name string) value.Value {
	if name == "" {
		return value.Value{}
	}
	return value.Text(name)
}

func (m *maker) constraints(o object) {
	add := func(name, kind string) { m.add(catalogName, o.database, name, o.database, o.name, kind) }
	for _, ix := range uniqueKeys(o.table) {
		add(ix.Name, choose(ix.Kind == schema.Primary, "PRIMARY KEY", "UNIQUE"))
	}
	for _, c := range listedChecks(o.table) {
		add(c.name, "CHECK")
	}
	for _, fk := range o.table.Def.ForeignKeys {
		add(fk.Name, "FOREIGN KEY")
	}
}

func (m *maker) keyColumns(o object) {
	for _, ix := range uniqueKeys(o.table) {
		for i, column := range ix.Columns {
			m.add(catalogName, o.database, ix.Name, catalogName, o.database, o.name, keyColumn(column), i+1)
		}
	}
	for _, r := range o.catalog.Parents(o.table) {
		for i, column := range r.Columns {
			var referred value.Value
			if r.Owner != nil {
				referred = value.Text(r.Owner.Columns[r.To[i]].Name)
			} else if i < len(r.ParentColumns) {
				referred = value.Text(r.ParentColumns[i])
			}
			m.add(catalogName, o.database, r.Name, catalogName, o.database, o.name, column, i+1, i+1,
				o.database, r.Parent, referred)
		}
	}
}

func (m *maker) references(o object) {
	for _, r := range o.catalog.Parents(o.table) {
		var key value.Value
		if r.Target != nil {
			key = value.Text(r.Target.Name)
		}
		m.add(catalogName, o.database, r.Name, catalogName, o.database, key, "NONE",
			r.UpdateRule(), r.DeleteRule(), o.name, r.Parent)
	}
}

// check is a CHECK constraint. Its level is Column or Table.
type check struct{ name, level, clause string }

func listedChecks(t *schema.Table) []check {
	var checks []check
	for _, c := range t.Def.Columns {
		if c.Check != nil {
			checks = append(checks, check{c.Name, "Column", c.Check.Text})
		} else if isJSON(c.Type) {
			checks = append(checks, check{c.Name, "Column", "json_valid(" + sqltext.Name(c.Name) + ")"})
		}
	}
	for _, c := range t.Def.Checks {
		checks = append(checks, check{c.Name, "Table", c.Condition.Text})
	}
	return checks
}

func (m *maker) checks(o object) {
	for _, c := range listedChecks(o.table) {
		m.add(catalogName, o.database, o.name, c.name, c.level, c.clause)
	}
}
