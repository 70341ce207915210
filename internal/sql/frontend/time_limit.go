package frontend

import (
	"context"
	"time"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

var (
	maxStatementTime = systemVariable("max_statement_time")
	maxExecutionTime = systemVariable("max_execution_time")
)

// timeLimitOf returns the shorter of the limits that hold for a statement, or 0.
func (s *settings) timeLimitOf(p *Prepared) time.Duration {
	_, selects := p.logical.(*query.Select)
	if selects && s.selectTimeLimit > 0 && (s.timeLimit <= 0 || s.selectTimeLimit < s.timeLimit) {
		return s.selectTimeLimit
	}
	return s.timeLimit
}

// execInTime is exec under its time limit, which also covers the reading of rows.
func (s *Session) execInTime(ctx context.Context, p *Prepared, args []value.Value) (*Result, error) {
	limit := s.settings.timeLimitOf(p)
	// As in MariaDB, the limit spares the statements that could lift it or end a transaction.
	if limit <= 0 || !p.usesTables && p.logical == nil {
		return s.exec(ctx, p, args)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	result, err := s.exec(ctx, p, args)
	if err != nil {
		cancel()
		return nil, err
	}
	result.cancel = cancel
	return result, nil
}

// prepareWithSettings prepares SET STATEMENT ... FOR, by which drivers give one statement a
// time limit. It returns nil for any other text.
func (s *Session) prepareWithSettings(st script.Statement) (*Prepared, error) {
	lex := script.NewLexer(st.Text)
	if !lex.Accept("SET", "STATEMENT") {
		return nil, nil
	}
	start, token := lex.Peek().Offset, lex.Next()
	for ; !token.Is("FOR"); token = lex.Next() {
		if token.Kind == script.End || token.Is("autocommit") || token.Is("STATEMENT") || token.Is("?") {
			return nil, syntax.Unexpected(st, token.Offset)
		}
	}
	inner := script.Statement{Text: st.Text[token.End():]}
	inner.Line, inner.Column = st.Place(token.End())
	// Either could make statements run one another without end.
	if h := readHeading(inner.Text); h.verb == "SET" || h.isAboutPrepared() {
		return nil, syntax.AtLine(st, syntax.Unsupported("SET STATEMENT for %s", h))
	}
	settings, err := s.Prepare(script.Statement{Text: "SET " + st.Text[start:token.Offset], Line: st.Line, Column: 1})
	if err != nil {
		return nil, err
	}
	p, err := s.Prepare(inner)
	if err != nil {
		return nil, err
	}
	p.settings = settings
	return p, nil
}

// execWithSettings runs such a statement, and then puts the session's own settings back.
func (s *Session) execWithSettings(ctx context.Context, p *Prepared, args []value.Value) (*Result, error) {
	own := s.settings
	if _, err := s.exec(ctx, p.settings, nil); err != nil {
		return nil, err
	}
	defer s.settings.restoreSystem(own)
	return s.execInTime(ctx, p, args)
}

// restoreSystem goes back to earlier system variables, and keeps the user's.
func (s *settings) restoreSystem(earlier settings) {
	for variable, v := range s.values {
		if !variable.System {
			earlier.values[variable] = v
		}
	}
	*s = earlier
}
