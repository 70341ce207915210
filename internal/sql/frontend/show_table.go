package frontend

import (
	"context"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/storage/store"
)

func showCreateTable(ctx context.Context, view *store.View, t *schema.Table) (*Result, error) {
	nextID, err := view.Reader().NextID(ctx, t)
	if err != nil {
		return nil, err
	}
	r := listing("Table", "Create Table")
	r.add(texts(t.Name(), sqltext.CreateTable(t.Def, nextID))...)
	return r, nil
}

func showColumns(t *schema.Table, full bool) *Result {
	r := listing("Field", "Type", "Null", "Key", "Default", "Extra")
	if full {
		r = listing("Field", "Type", "Collation", "Null", "Key", "Default", "Extra", "Privileges", "Comment")
	}
	keys := listedKeys(t)
	for i := range t.Def.Columns {
		c := &t.Def.Columns[i]
		row := texts(c.Name, sqltext.Type(c.Type), map[bool]string{true: "NO", false: "YES"}[c.NotNull], keyMark(keys, c.Name))
		row = append(row, shownDefault(c), value.Text(extra(c)))
		if full {
			var collation value.Value
			if sqltext.HasCollation(c.Type) {
				collation = value.Text(c.Type.Collation.String())
			}
			row = append(slices.Insert(row, 2, collation), texts("select,insert,update,references", c.Comment)...)
		}
		r.add(row...)
	}
	return r
}

func shownDefault(c *schema.Column) value.Value {
	switch {
	case c.Default == nil && !c.DefaultNow:
		return value.Value{}
	case c.DefaultNow, c.Type.Base == value.TypeBit, c.Type.Base == value.TypeText, c.Type.Kind() == value.KindBytes:
		return value.Text(sqltext.Default(c))
	}
	return value.Text(*c.Default)
}

func extra(c *schema.Column) string {
	switch {
	case c.Auto:
		return "auto_increment"
	case c.OnUpdateNow:
		return "on update " + sqltext.Now(c.Type)
	}
	return ""
}

// keyMark says how a column is indexed, in DESCRIBE's terms.
func keyMark(keys []schema.IndexDef, column string) string {
	for _, mark := range []string{"PRI", "UNI", "MUL"} {
		if slices.ContainsFunc(keys, func(ix schema.IndexDef) bool {
			switch mark {
			case "PRI":
				return ix.Kind == schema.Primary && slices.Contains(ix.Columns, column)
			case "UNI":
				return ix.Kind == schema.Unique && slices.Equal(ix.Columns, []string{column})
			}
			return ix.Columns[0] == column
		}) {
			return mark
		}
	}
	return ""
}

// listedKeys returns the primary key, the unique keys, the other declared
// indexes, and those that foreign keys have added, in that order.
func listedKeys(t *schema.Table) []schema.IndexDef {
	var keys []schema.IndexDef
	if len(t.Def.PrimaryKey) > 0 {
		keys = append(keys, schema.IndexDef{Name: "PRIMARY", Kind: schema.Primary, Columns: t.Def.PrimaryKey})
	}
	keys = append(keys, sqltext.UniqueFirst(t.Def.Shown().Indexes)...)
	for _, fk := range t.Def.ForeignKeys {
		added := slices.ContainsFunc(t.Indexes, func(ix *schema.Index) bool { return ix.Name == fk.Name })
		if added && !slices.ContainsFunc(keys, func(ix schema.IndexDef) bool { return strings.EqualFold(ix.Name, fk.Name) }) {
			keys = append(keys, schema.IndexDef{Name: fk.Name, Kind: schema.Sorted, Columns: fk.Columns})
		}
	}
	return keys
}

// showIndex has MariaDB's columns. Comment, which MariaDB leaves empty, holds
// the kind of structure in Redis.
func showIndex(t *schema.Table) *Result {
	r := listing("Table", "#Non_unique", "Key_name", "#Seq_in_index", "Column_name", "Collation", "#Cardinality",
		"#Sub_part", "Packed", "Null", "Index_type", "Comment", "Index_comment", "Ignored")
	for _, ix := range listedKeys(t) {
		traits := ix.Kind.Traits()
		for i, name := range ix.Columns {
			nullable := "YES"
			if column, _ := t.Column(name); t.Columns[column].NotNull {
				nullable = ""
			}
			row := []value.Value{
				value.Text(t.Name()), value.Bool(!traits.Unique), value.Text(ix.Name),
				value.Int(int64(i + 1)), value.Text(name), value.Text("A"), {}, {}, {},
			}
			r.add(append(row, texts(nullable, traits.Method, string(ix.Kind), ix.FullComment(), "NO")...)...)
		}
	}
	return r
}
