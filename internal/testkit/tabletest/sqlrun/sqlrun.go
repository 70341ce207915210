// Package sqlrun runs SQL in tests. It is apart from tabletest so that tests of the
// lower layers do not link the parser.
package sqlrun

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

// Must is Try that fails the test on an error. It joins the rows by spaces.
func Must(t testing.TB, db *core.DB, sql string) string {
	t.Helper()
	rows, err := Try(t.Context(), frontend.NewEngine(db), sql)
	if err != nil {
		t.Fatalf("%.200s: %v", sql, err)
	}
	return strings.Join(rows, " ")
}

// Try runs statements in a new session, and returns the last one's rows with
// their values joined by commas.
func Try(ctx context.Context, engine *frontend.Engine, sql string) (rows []string, err error) {
	session, reader := engine.Session(), script.NewReader(strings.NewReader(sql))
	defer session.Close()
	for {
		statement, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		result, err := session.Run(ctx, statement)
		if err != nil {
			return nil, err
		}
		if rows, err = collect(result); err != nil {
			return nil, err
		}
	}
}

func collect(result *frontend.Result) (rows []string, err error) {
	defer result.Close()
	for result.Columns != nil {
		row, err := result.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		texts := make([]string, len(row))
		for i, v := range row {
			if texts[i] = "NULL"; !v.IsNull() {
				texts[i] = v.String()
			}
		}
		rows = append(rows, strings.Join(texts, ","))
	}
	return rows, nil
}
