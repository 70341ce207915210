package frontend

import (
	"context"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// compileKill reads KILL, of which the grammar knows only the simplest forms. HARD and SOFT
// are the same here, since a statement can be cancelled anywhere.
func compileKill(st script.Statement, mode syntax.Mode) (*compiled, error) {
	lex := script.NewLexer(st.Text)
	last := lex.Next()
	if lex.Peek().Is("HARD") || lex.Peek().Is("SOFT") {
		last = lex.Next()
	}
	if lex.Peek().Is("CONNECTION") || lex.Peek().Is("QUERY") {
		last = lex.Next()
	}
	queryOnly := last.Is("QUERY")
	if lex.Peek().Is("ID") || lex.Peek().Is("USER") {
		return nil, syntax.AtLine(st, syntax.Unsupported("KILL by anything but a connection's id"))
	}
	c, err := compileValues(st, mode, last)
	if err != nil {
		return nil, err
	}
	values := c.run
	c.run = func(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
		if s.host == nil {
			return nil, syntax.Unsupported("KILL, outside relkey serve,")
		}
		row, err := firstRow(ctx, s, values, args)
		if err != nil {
			return nil, err
		}
		if len(row) > 1 {
			return nil, syntax.Unexpected(st, last.End())
		}
		return nil, s.host.Kill(row[0].Uint64(), queryOnly)
	}
	return c, nil
}
