package infoschema

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// catalogName is the one catalog that MySQL has.
const catalogName = "def"

func (m *maker) schemata() error {
	databases, err := m.server.Databases(m.ctx, !m.request.Equal["SCHEMA_NAME"].Kind().IsString())
	databases = append(databases, Database{Name: Name})
	slices.SortFunc(databases, func(a, b Database) int { return strings.Compare(a.Name, b.Name) })
	for _, d := range databases {
		if m.wants("SCHEMA_NAME", d.Name) {
			collation := value.CollationByName(cmp.Or(d.Collation, value.GeneralCI.String()))
			m.add(catalogName, d.Name, collation.Charset(), collation.String(), nil, "")
		}
	}
	return err
}

// settings returns a relation of names and values. SHOW prints a name as it is, and not in upper case.
func settings(read func(Server) map[string]string) relation {
	rows := func(m *maker) error {
		values := read(m.server)
		for _, name := range slices.Sorted(maps.Keys(values)) {
			m.add(strings.ToUpper(name), values[name], name)
		}
		return nil
	}
	return relation{columns: `VARIABLE_NAME VARIABLE_VALUE SHOWN_NAME`, rows: rows, hidden: 1}
}

func (m *maker) engines() error {
	m.add("InnoDB", "DEFAULT", "Tables in Redis, with transactions and foreign keys", "YES", "NO", "YES")
	return nil
}

func (m *maker) keywords() error {
	for _, word := range syntax.Keywords() {
		m.add(word)
	}
	return nil
}

func (m *maker) privileges() error {
	user, host := m.server.Account()
	grantee := value.Text(user).SQL() + "@" + value.Text(host).SQL()
	for name := range strings.SplitSeq("SELECT,INSERT,UPDATE,DELETE,CREATE,DROP,REFERENCES,INDEX,ALTER,SHOW DATABASES,"+
		"CREATE TEMPORARY TABLES,LOCK TABLES,CREATE VIEW,SHOW VIEW", ",") {
		m.add(grantee, catalogName, name, "NO")
	}
	return nil
}
