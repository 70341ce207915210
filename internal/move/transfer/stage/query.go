package stage

import (
	"context"
	"database/sql"
)

// Query runs a query on a source, and calls each with fields set to every row in turn.
func Query[T any](ctx context.Context, conn *sql.Conn, query string, fields []T, each func() error, args ...any) error {
	// Cancelling spares reading the rest of the result after an error.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	pointers := make([]any, min(len(names), len(fields)))
	for i := range pointers {
		pointers[i] = &fields[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(pointers...); err == nil {
			err = each()
		}
	}
	if err != nil {
		cancel()
		return err
	}
	return rows.Err()
}

// QueryText returns a small result of up to eight columns as text, with NULL as "".
func QueryText(ctx context.Context, conn *sql.Conn, query string, args ...any) ([][8]string, error) {
	var result [][8]string
	var fields [8]sql.NullString
	err := Query(ctx, conn, query, fields[:], func() error {
		var row [8]string
		for i, field := range fields {
			row[i] = field.String
		}
		result = append(result, row)
		return nil
	}, args...)
	return result, err
}
