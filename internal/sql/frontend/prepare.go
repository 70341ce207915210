package frontend

import (
	"context"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// mostPrepared is how many statements of PREPARE a session can hold.
const mostPrepared = 16382

// indirection finds the statement that EXECUTE runs, and its arguments.
type indirection func(ctx context.Context, s *Session, args []value.Value) (*Prepared, []value.Value, error)

// isAboutPrepared reports whether the statement is PREPARE, EXECUTE or DEALLOCATE PREPARE.
func (h heading) isAboutPrepared() bool {
	return h.verb == "PREPARE" || h.verb == "EXECUTE" || h.verb == "DEALLOCATE" || h.verb == "DROP" && h.object == "PREPARE"
}

// compilePrepared reads those statements, of which the grammar knows only the simplest forms.
func compilePrepared(st script.Statement, mode syntax.Mode) (*compiled, error) {
	lex := script.NewLexer(st.Text)
	verb := lex.Next().Keyword()
	if verb == "EXECUTE" && lex.Peek().Is("IMMEDIATE") {
		return compileImmediate(st, mode, lex.Next())
	}
	frees := lex.Accept("PREPARE")
	token, next := lex.Next(), lex.Next()
	name, ended := strings.ToLower(token.Value()), next.Kind == script.End || next.Is(";") && lex.Peek().Kind == script.End
	switch {
	case token.Kind != script.Word && token.Kind != script.Name, frees == (verb == "PREPARE" || verb == "EXECUTE"):
		return nil, syntax.Unexpected(st, token.Offset)
	case frees && ended:
		run := func(_ context.Context, s *Session, _ []value.Value) (*Result, error) { return nil, s.deallocate(name) }
		return &compiled{run: run}, nil
	case verb == "PREPARE" && next.Is("FROM"):
		return compilePrepare(st, mode, name, next)
	case verb == "EXECUTE" && (ended || next.Is("USING")):
		return compileExecute(st, mode, name, next)
	}
	return nil, syntax.Unexpected(st, next.Offset)
}

// compileValues compiles the list of expressions after a token, as a query.
func compileValues(st script.Statement, mode syntax.Mode, after script.Token) (*compiled, error) {
	const head = "SELECT "
	list := script.Statement{Text: head + st.Text[after.End():]}
	list.Line, list.Column = st.Place(after.End())
	list.Column -= len(head)
	c, err := compile(list, mode, nil)
	if err != nil {
		return nil, err
	}
	if q, ok := c.logical.(*query.Select); !ok || q.From != nil || q.Compound != nil || q.Where != nil || q.Limit != nil {
		return nil, syntax.Unexpected(st, after.Offset)
	}
	values := exec.Prepare(c.logical)
	c.logical = nil
	c.run = func(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
		return s.query(ctx, values, args)
	}
	return c, nil
}

// firstRow runs a query that compileValues has made.
func firstRow(ctx context.Context, s *Session, values action, args []value.Value) ([]value.Value, error) {
	r, err := values(ctx, s, args)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.Next()
}

func compilePrepare(st script.Statement, mode syntax.Mode, name string, from script.Token) (*compiled, error) {
	c, err := compileValues(st, mode, from)
	if err != nil {
		return nil, err
	}
	values := c.run
	c.run = func(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
		// As in MariaDB, the older statement goes even if the new one fails.
		delete(s.prepared, name)
		row, err := firstRow(ctx, s, values, args)
		if err != nil {
			return nil, err
		}
		return nil, s.prepareAs(ctx, name, row[0])
	}
	return c, nil
}

func compileExecute(st script.Statement, mode syntax.Mode, name string, using script.Token) (c *compiled, err error) {
	c = &compiled{shared: true}
	if using.Is("USING") {
		c, err = compileValues(st, mode, using)
		if err != nil {
			return nil, err
		}
	}
	c.indirect = func(ctx context.Context, s *Session, args []value.Value) (p *Prepared, row []value.Value, err error) {
		p, err = s.findPrepared(name)
		if err == nil && c.run != nil {
			row, err = firstRow(ctx, s, c.run, args)
		}
		return p, row, err
	}
	return c, nil
}

func compileImmediate(st script.Statement, mode syntax.Mode, immediate script.Token) (*compiled, error) {
	// The text and its arguments become one list.
	lex, depth := script.NewLexer(st.Text), 0
	for token := lex.Next(); token.Kind != script.End; token = lex.Next() {
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case token.Is("USING") && depth == 0:
			st.Text = st.Text[:token.Offset] + ",    " + st.Text[token.End():]
		}
	}
	c, err := compileValues(st, mode, immediate)
	if err != nil {
		return nil, err
	}
	c.indirect = func(ctx context.Context, s *Session, args []value.Value) (*Prepared, []value.Value, error) {
		row, err := firstRow(ctx, s, c.run, args)
		if err != nil {
			return nil, nil, err
		}
		p, err := s.prepareText(row[0])
		return p, row[1:], err
	}
	return c, nil
}

func (s *Session) prepareText(text value.Value) (*Prepared, error) {
	if readHeading(text.String()).isAboutPrepared() {
		return nil, fault.New(fault.ErrInvalid, "PREPARE, EXECUTE and DEALLOCATE cannot be prepared themselves").Numbered(1295)
	}
	return s.Prepare(script.Text(text.String()))
}

func (s *Session) prepareAs(ctx context.Context, name string, text value.Value) error {
	if len(s.prepared) >= mostPrepared {
		return fault.New(fault.ErrLimit, "a session can hold %d prepared statements; DEALLOCATE some", mostPrepared).Numbered(1461)
	}
	p, err := s.prepareText(text)
	if err == nil {
		_, err = s.Describe(ctx, p)
	}
	if err != nil {
		return err
	}
	if s.prepared == nil {
		s.prepared = map[string]*Prepared{}
	}
	s.prepared[name] = p
	return nil
}

func (s *Session) findPrepared(name string) (*Prepared, error) {
	if s.prepared[name] == nil {
		return nil, fault.New(fault.ErrInvalid, "there is no prepared statement %q", name).Numbered(fault.UnknownStatement)
	}
	return s.prepared[name], nil
}

func (s *Session) deallocate(name string) error {
	_, err := s.findPrepared(name)
	delete(s.prepared, name)
	return err
}

// execIndirect runs the statement that an EXECUTE names.
func (s *Session) execIndirect(ctx context.Context, p *Prepared, args []value.Value) (*Result, error) {
	var named *Prepared
	_, args, err := s.bind(ctx, p, args)
	if err == nil {
		named, args, err = p.indirect(ctx, s, args)
	}
	if err != nil {
		failing := func(context.Context, *Session, []value.Value) (*Result, error) { return nil, err }
		return s.Exec(ctx, &Prepared{st: p.st, compiled: &compiled{run: failing}})
	}
	placed := *named
	placed.st.Line = p.st.Line
	return s.Exec(ctx, &placed, args...)
}
