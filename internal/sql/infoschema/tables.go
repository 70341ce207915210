package infoschema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/storage/store"
)

// object is something that has a table's name.
type object struct {
	database, name string
	catalog        *store.View
	// Neither is set if this release cannot use it.
	table *schema.Table
	view  *schema.View
}

// eachObject returns what calls add for each object that the statement may want, in order.
func eachObject(add func(*maker, object) error) func(*maker) error {
	return func(m *maker) error {
		databases, err := m.server.Databases(m.ctx, false)
		for i := 0; err == nil && i < len(databases); i++ {
			if m.wants("TABLE_SCHEMA", databases[i].Name) && m.wants("CONSTRAINT_SCHEMA", databases[i].Name) {
				err = m.objectsOf(databases[i].Name, add)
			}
		}
		return err
	}
}

func (m *maker) objectsOf(database string, add func(*maker, object) error) error {
	catalog, err := m.server.Catalog(m.ctx, database)
	if err != nil {
		return err
	}
	tables := map[string]*schema.Table{}
	for _, t := range catalog.Tables() {
		tables[t.Name()] = t
	}
	names := slices.AppendSeq(catalog.Names(), maps.Keys(catalog.SQLViews()))
	// SHOW asks for a temporary table by its name in the catalog.
	if t := tables[m.request.Equal["TABLE_NAME"].String()]; t != nil && t.Def.Owner != "" {
		names = append(names, t.Name())
	}
	slices.Sort(names)
	for _, name := range names {
		if !m.wants("TABLE_NAME", name) {
			continue
		}
		o := object{database: database, name: name, catalog: catalog, table: tables[name], view: catalog.SQLViews()[name]}
		if err := add(m, o); err != nil {
			return err
		}
	}
	return nil
}

// eachTable is eachObject for the tables alone.
func eachTable(add func(*maker, object)) func(*maker) error {
	return eachObject(func(m *maker, o object) error {
		if o.table != nil {
			add(m, o)
		}
		return nil
	})
}

// table gives 0 for the sizes in bytes, which only a walk over the keys could tell.
func (m *maker) table(o object) error {
	t := o.table
	if o.view != nil {
		m.add(catalogName, o.database, o.name, "VIEW")
		m.set("TABLE_COMMENT", "VIEW")
		return nil
	}
	if t == nil {
		m.add(catalogName, o.database, o.name, "BASE TABLE")
		return nil
	}
	var rows, nextID value.Value
	if m.request.Used["TABLE_ROWS"] {
		count, err := o.catalog.Reader().Count(m.ctx, t)
		if err != nil {
			return err
		}
		rows = value.Uint(uint64(count))
	}
	if m.request.Used["AUTO_INCREMENT"] && t.Auto() >= 0 {
		next, err := o.catalog.Reader().NextID(m.ctx, t)
		if err != nil {
			return err
		}
		nextID = value.Uint(next)
	}
	m.add(catalogName, o.database, o.name, "BASE TABLE", "InnoDB", 10, "Dynamic", rows, 0, 0, 0, 0, 0, nextID, nil, nil, nil,
		sqltext.Collation(&t.Def).String(), nil, choose(t.Partitioned(), "partitioned", ""), t.Def.FullComment(), 0, "N")
	return nil
}

// outline returns nil for a view that refers to something that is gone.
func (m *maker) outline(o object) (*plan.Outline, error) {
	outline, err := m.server.Outline(m.ctx, o.catalog, o.name)
	if store.Retryable(err) {
		return nil, err
	}
	return outline, m.ctx.Err()
}

func (m *maker) view(o object) error {
	v := o.view
	if v == nil {
		return nil
	}
	outline, err := m.outline(o)
	m.add(catalogName, o.database, o.name, v.Query, v.Check, choose(outline != nil && outline.Updatable, "YES", "NO"),
		v.Definer, v.Security, "utf8mb4", value.GeneralCI.String(), v.Algorithm)
	return err
}

func (m *maker) partitions(o object) {
	if !o.table.Partitioned() {
		m.add(catalogName, o.database, o.name)
		return
	}
	columns := slices.Clone(o.table.Def.PartitionColumns())
	for i, name := range columns {
		columns[i] = sqltext.Name(name)
	}
	for i := range o.table.Def.Partitioning.Count {
		m.add(catalogName, o.database, o.name, fmt.Sprint("p", i), nil, i+1, nil, "KEY", nil, strings.Join(columns, ","))
	}
}
