package sqltest

import (
	"context"
	"database/sql"
	"strconv"

	"github.com/relkey/relkey/internal/base/value"
)

// Querier is a *sql.DB or a *sql.Conn.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Ask runs a query on MariaDB, and returns its values as Cell writes them.
func Ask(ctx context.Context, db Querier, query string) ([][]string, error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return readSet(rows)
}

// AskSeveral is Ask for a text of several statements. It returns the answers that came before an error too.
func AskSeveral(ctx context.Context, db Querier, text string) (answers [][][]string, err error) {
	rows, err := db.QueryContext(ctx, text)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for more := true; more; more = rows.NextResultSet() {
		columns, _ := rows.Columns() // readSet reports the error.
		answer, err := readSet(rows)
		if len(columns) > 0 {
			answers = append(answers, answer)
		}
		if err != nil {
			return answers, err
		}
	}
	return answers, rows.Err()
}

func readSet(rows *sql.Rows) ([][]string, error) {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	texts, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range texts {
		targets[i] = &texts[i]
	}
	var answer [][]string
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row := make([]string, len(columns))
		for i, text := range texts {
			row[i] = Cell(received(text, columns[i].DatabaseTypeName()))
		}
		answer = append(answer, row)
	}
	return answer, rows.Err()
}

func received(text sql.NullString, typeName string) value.Value {
	v := value.Text(text.String)
	switch {
	case !text.Valid:
		return value.Value{}
	case typeName == "FLOAT" || typeName == "DOUBLE":
		return value.Float(v.Float64())
	case typeName == "BIT":
		n, _ := v.BigEndian()
		return value.Uint(n)
	}
	return v
}

// Cell returns v in a form that can be compared. The driver parses the text of
// a floating-point column, so that counts as the number that it spells.
func Cell(v value.Value) string {
	switch v.Kind() {
	case value.KindNull:
		return "NULL"
	case value.KindFloat:
		v = value.Float(value.Text(v.String()).Float64())
	}
	return strconv.Quote(v.String())
}
