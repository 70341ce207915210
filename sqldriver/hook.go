package sqldriver

import (
	"context"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

// begin starts the report of a statement to the hook of relkey.WithHook, if there is one.
func (c *conn) begin(ctx context.Context, text string) (context.Context, *core.Call) {
	if !c.db.Hooked() {
		return ctx, nil
	}
	lex := script.NewLexer(text)
	for lex.Peek().Is("(") {
		lex.Next()
	}
	return c.db.Begin(ctx, core.Event{Operation: lex.Next().Keyword(), SQL: script.Outline(text)})
}

// parse prepares a statement. If that fails the hook is told, but of no word of the
// text, in which data cannot be told from names.
func (c *conn) parse(ctx context.Context, st script.Statement, how preparer) (*stmt, error) {
	p, err := how(c.session, st)
	if err != nil {
		_, call := c.db.Begin(ctx, core.Event{Operation: "PREPARE", SQL: "?"})
		call.End(err)
		return nil, err
	}
	return &stmt{conn: c, text: st.Text, prepared: p}, nil
}

// outcome is a statement's result. The hook is told of the statement when that ends.
type outcome struct {
	*frontend.Result
	call *core.Call
}

// end closes the result, after the failure of reading it or nil.
func (o outcome) end(err error) {
	o.Close()
	o.call.End(err)
}
