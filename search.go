package relkey

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fulltext"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// WithFullText declares an index of the words in some text columns together, for [Match].
// A column that is made for it ignores case, as with the option nocase.
func WithFullText(columns ...string) TableOption { return withIndex(schema.FullText, columns) }

// WithNGrams is WithFullText for Chinese, Japanese and Korean: each pair of characters is a word.
func WithNGrams(columns ...string) TableOption {
	index := schema.IndexDef{Kind: schema.FullText, Columns: slices.Clone(columns), Parser: fulltext.NGram}
	return TableOption{func(s *tableSettings) { s.Indexes = append(s.Indexes, index) }}
}

// Match holds if the columns of a full-text index have any of the words of a text, in which
// no character is special. A query without an order gives the best match first.
func Match(text string, columns ...string) Condition { return match("Match", text, columns, false) }

// MatchBoolean is Match with the operators of SQL's boolean mode, such as +required,
// -excluded, prefix* and "a phrase".
func MatchBoolean(search string, columns ...string) Condition {
	return match("MatchBoolean", search, columns, true)
}

func match(name, text string, columns []string, boolean bool) Condition {
	columns = slices.Clone(columns)
	return Condition{name: name, build: func(b *builder) expr.Expr {
		positions, err := b.table.Positions(columns)
		if len(columns) == 0 {
			err = b.table.errorf(ErrInvalid, "%s needs the columns of a full-text index", name)
		}
		if b.fail(err) {
			return nil
		}
		m := &expr.Match{Against: b.argument(value.Text(text), nil), Boolean: boolean}
		for _, position := range positions {
			m.Columns = append(m.Columns, b.column(position))
		}
		return m
	}}
}
