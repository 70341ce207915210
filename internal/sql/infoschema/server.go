package infoschema

import (
	"maps"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// catalogName is the one catalog that MySQL has.
const catalogName = "def"

func (m *maker) schemata() error {
	names, err := m.server.Databases(m.ctx)
	names = append(slices.Clone(names), Name)
	slices.Sort(names)
	for _, name := range names {
		if m.wants("SCHEMA_NAME", name) {
			m.add(catalogName, name, "utf8mb4", value.GeneralCI.String(), nil, "")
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
