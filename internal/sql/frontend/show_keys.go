package frontend

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/syntax"
	"github.com/relkey/relkey/internal/storage/keys"
)

// redisKeysAction runs SHOW REDIS KEYS, given the query for its rows. With no
// clause that chooses rows, it lists the table's key templates.
func redisKeysAction(l *lower.Lowering, rows *query.Select) action {
	table, ok := rows.From.(*query.Table)
	if !ok || rows.GroupBy != nil || rows.Having != nil || len(rows.Items) != 1 {
		l.Refuse("SHOW REDIS KEYS with anything but FROM one table, WHERE, ORDER BY and LIMIT")
		return nil
	}
	return func(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
		view, t, err := freshTable(ctx, s.engine.db.Catalog(), s.tableName(table.Name))
		if err != nil {
			return nil, err
		}
		k := view.Keys(t)
		if rows.Where == nil && rows.Limit == nil && rows.OrderBy == nil {
			r := listing("what", "type", "key", "holds")
			for _, e := range k.Templates() {
				r.add(texts(e.What, e.Type, e.Key, e.Member)...)
			}
			return r, nil
		}
		whole := *rows
		whole.Items = nil
		for _, c := range t.Columns {
			if _, shadowed := t.Column(c.Name); c.Hidden && shadowed {
				return nil, syntax.Unsupported("SHOW REDIS KEYS for rows of a keyless table with a column named %s", c.Name)
			}
			whole.Items = append(whole.Items, query.Item{Expr: storedValue(&c)})
		}
		r, err := s.query(ctx, exec.Prepare(&whole), args)
		if err != nil {
			return nil, err
		}
		r.Columns = listing("what", "type", "key", "member", "score").Columns
		r.expand = func(row []value.Value) [][]value.Value { return entryRows(k.Entries(row)) }
		return r, nil
	}
}

// storedValue selects a column as keys hold it, which for a TIMESTAMP is in UTC.
func storedValue(c *schema.Column) expr.Expr {
	column := &expr.Column{Name: c.Name}
	if c.Type.Base != value.TypeTimestamp {
		return column
	}
	seconds := &expr.Call{Name: "UNIX_TIMESTAMP", Args: []expr.Expr{column}}
	epoch := &expr.Literal{Value: value.DateTime(time.Unix(0, 0), 0)}
	at := &expr.Binary{Op: expr.Add, Left: epoch, Right: &expr.Interval{X: seconds, Unit: "SECOND"}}
	// NULL and the zero date are the same in every zone.
	return &expr.Call{Name: "IF", Args: []expr.Expr{seconds, at, column}}
}

func entryRows(entries []keys.Entry) [][]value.Value {
	rows := make([][]value.Value, len(entries))
	for i, e := range entries {
		rows[i] = texts(e.What, e.Type, typable(e.Key), typable(e.Member), e.Score)
	}
	return rows
}

// typable returns text that holds control or stray bytes in quotes, with the
// escapes that redis-cli reads.
func typable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		switch {
		case c == '\t':
			quoted = append(quoted, `\t`...)
		case c < ' ' || c > '~' || c == '"' || c == '\\':
			quoted = fmt.Appendf(quoted, `\x%02x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}
