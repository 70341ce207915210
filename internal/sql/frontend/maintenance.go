package frontend

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
)

// compileMaintenance handles ANALYZE TABLE, OPTIMIZE TABLE, FLUSH TABLES and FLUSH PRIVILEGES,
// which find nothing to do: there are no statistics, files or caches of rights to bring up to
// date. It returns nil for any other statement, such as FLUSH TABLES WITH READ LOCK.
func compileMaintenance(st script.Statement, verb string) *compiled {
	lex := script.NewLexer(st.Text)
	lex.Next()
	_ = lex.Accept("LOCAL") || lex.Accept("NO_WRITE_TO_BINLOG")
	ofTables := lex.Accept("TABLE") || lex.Accept("TABLES")
	c := &compiled{}
	var tables [][2]string
	switch {
	case verb == "FLUSH" && (ofTables || lex.Accept("PRIVILEGES")):
	case (verb == "ANALYZE" || verb == "OPTIMIZE") && ofTables:
		for more := true; more; more = lex.Accept(",") {
			database, table := "", lex.Next().Value()
			if lex.Accept(".") {
				database, table = table, lex.Next().Value()
				c.databases = append(c.databases, database)
			}
			tables, c.reach = append(tables, [2]string{database, table}), append(c.reach, database)
		}
	default:
		return nil
	}
	lex.Accept(";")
	if lex.Next().Kind != script.End {
		return nil
	}
	c.run = func(ctx context.Context, s *Session, _ []value.Value) (*Result, error) {
		if err := s.Commit(ctx); err != nil || tables == nil {
			return nil, err
		}
		return s.reportMaintained(ctx, strings.ToLower(verb), tables)
	}
	return c
}

// reportMaintained lists tables, each given by its database and its name, with whether they exist.
func (s *Session) reportMaintained(ctx context.Context, operation string, tables [][2]string) (*Result, error) {
	r := listing("Table", "Op", "Msg_type", "Msg_text")
	for _, table := range tables {
		other, err := s.in(ctx, cmp.Or(table[0], s.Database()), sought{table: table[1]})
		if err != nil {
			return nil, err
		}
		name, status := other.databaseName()+"."+table[1], "OK"
		_, err = other.describe(ctx, selectAll(table[1]), nil)
		if errors.Is(err, fault.ErrSchema) {
			r.add(texts(name, operation, "Error", other.Report(err).Message)...)
			status = "Operation failed"
		} else if err != nil {
			return nil, err
		}
		r.add(texts(name, operation, "status", status)...)
	}
	return r, nil
}
