package frontend

import (
	"context"
	"errors"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
)

// sought is a table that a statement needs. If its database does not exist, MariaDB
// says that the table does not.
type sought struct {
	// table is empty for a statement that needs only the database.
	table string
	// dropped is set for DROP TABLE, and optional for its IF EXISTS.
	dropped, optional bool
}

// soughtBy returns the table that a statement needs in the database where it runs.
func soughtBy(node ast.StmtNode, r *reach) (wanted sought) {
	switch n := node.(type) {
	case *ast.CreateTableStmt:
		return wanted
	case *ast.DropTableStmt:
		wanted.dropped, wanted.optional = true, n.IfExists && len(r.databases) == 1
	}
	for _, table := range r.tables {
		if table.Schema.O == r.databases[0] {
			wanted.table = table.Name.O
			break
		}
	}
	return wanted
}

// findDatabaseOf is findDatabase for a statement that needs a table there.
func (s *Session) findDatabaseOf(ctx context.Context, name string, wanted sought) (Database, error) {
	database, err := s.findDatabase(ctx, name)
	missing, ok := errors.AsType[*fault.Error](err)
	switch {
	case !ok || missing.Number != fault.UnknownDatabase || wanted.table == "":
		return database, err
	case wanted.dropped:
		return database, fault.New(fault.ErrSchema, "Unknown table '%s.%s'", name, wanted.table).Numbered(fault.UnknownTable)
	}
	return database, fault.New(fault.ErrSchema, "Table '%s.%s' doesn't exist", name, wanted.table).Numbered(fault.NoSuchTable)
}

// excuses reports whether a failure to enter the database is one that IF EXISTS allows for.
func (wanted sought) excuses(err error) bool {
	missing, ok := errors.AsType[*fault.Error](err)
	return ok && wanted.optional && missing.Number == fault.UnknownTable
}
