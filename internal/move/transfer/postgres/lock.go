package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// A snapshot does not protect rows from TRUNCATE, or from an ALTER that rewrites their
// table: it sees such a table empty. Only a lock does.

// tablesQuery gives each table's schema, name and number, and the name of the table that its rows count as.
const tablesQuery = `
SELECT n.nspname, c.relname, c.oid, coalesce(rn.nspname, n.nspname), coalesce(r.relname, c.relname)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN LATERAL (
  WITH RECURSIVE above (oid, depth) AS (
    SELECT inhparent, 1 FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition
    UNION ALL SELECT inhparent, depth + 1 FROM pg_inherits JOIN above ON inhrelid = above.oid)
  SELECT oid FROM above ORDER BY depth DESC LIMIT 1) root ON true
LEFT JOIN pg_class r ON r.oid = root.oid LEFT JOIN pg_namespace rn ON rn.oid = r.relnamespace
WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')
ORDER BY c.oid`

// movedQuery finds the tables that are not where the snapshot has them. Its functions see the present.
const movedQuery = `
SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = ANY ($1::oid[]) AND (c.relfilenode <> coalesce(pg_relation_filenode(c.oid), 0)
  OR NOT c.relispartition AND c.oid IS DISTINCT FROM to_regclass(format('%I.%I', n.nspname, c.relname))::oid)`

var errMoved = errors.New("it was truncated, rewritten or renamed just as the snapshot began")

// BeginLocked is Begin for reading rows. It locks the selected tables, as reading each would.
func BeginLocked(ctx context.Context, conn *pgconn.PgConn, snapshot string, filter stage.Filter) error {
	const tries = 5
	for try := 1; ; try++ {
		err := Begin(ctx, conn, snapshot)
		if err == nil {
			err = lockTables(ctx, conn, filter)
		}
		if !errors.Is(err, errMoved) || snapshot != "" || try == tries {
			return err
		}
		if _, err := conn.Exec(ctx, "ROLLBACK").ReadAll(); err != nil {
			return err
		}
	}
}

func lockTables(ctx context.Context, conn *pgconn.PgConn, filter stage.Filter) error {
	tables := conn.ExecParams(ctx, tablesQuery, nil, nil, nil, nil).Read()
	if tables.Err != nil {
		return tables.Err
	}
	var locks strings.Builder
	var numbers []string
	for _, row := range tables.Rows {
		name := stage.Name{Schema: shortSchema(string(row[0])), Table: string(row[1])}
		root := stage.Name{Schema: shortSchema(string(row[3])), Table: string(row[4])}
		if !filter.Selects(root) {
			continue
		}
		numbers = append(numbers, string(row[2]))
		// Unlike LOCK TABLE, this needs no more rights than the reading does. It locks partitions too.
		if name == root {
			fmt.Fprintf(&locks, "SELECT FROM %s LIMIT 0;", quoteName(name))
		}
	}
	if _, err := conn.Exec(ctx, locks.String()).ReadAll(); err != nil {
		return err
	}
	moved := conn.ExecParams(ctx, movedQuery, [][]byte{[]byte("{" + strings.Join(numbers, ",") + "}")}, nil, nil, nil).Read()
	if len(moved.Rows) > 0 {
		return fmt.Errorf("table %s: %w", moved.Rows[0][0], errMoved)
	}
	return moved.Err
}
