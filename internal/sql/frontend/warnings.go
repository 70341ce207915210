package frontend

import (
	"context"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// diagnostics are a session's warnings. As in MariaDB, those of one statement stay
// until another raises some, or uses a table.
type diagnostics struct {
	// latest belong to the statement that is running, or has run last. They grow while its rows are read.
	latest *fault.Warnings
	// replaces says that they take the place of the earlier ones even if there are none.
	replaces bool
	// shown are what SHOW WARNINGS gives.
	shown fault.Warnings
}

// start begins the warnings of the next statement.
func (d *diagnostics) start(usesTables bool) {
	if d.latest != nil && (d.latest.Count > 0 || d.replaces) {
		d.shown = *d.latest
	}
	d.latest, d.replaces = &fault.Warnings{}, usesTables
}

// failed records the error that has ended the latest statement, and returns it.
func (d *diagnostics) failed(err error) error {
	d.latest.Add(fault.LevelError, err)
	return err
}

func (d *diagnostics) errors() []fault.Warning {
	return slices.DeleteFunc(slices.Clone(d.shown.List), func(w fault.Warning) bool { return w.Level != fault.LevelError })
}

// note adds a warning of the lowest level to the running statement.
func (s *Session) note(err error) {
	if !s.settings.rules.NoNotes {
		s.diagnostics.latest.Add(fault.LevelNote, err)
	}
}

func (s *Session) noteNotices(notices []string) {
	for _, text := range notices {
		s.note(errors.New(text))
	}
}

// warningsAction handles SHOW [COUNT(*)] WARNINGS and ERRORS, whose LIMIT the grammar lacks.
// It returns nil for any other statement.
func warningsAction(st script.Statement) (action, error) {
	lex := script.NewLexer(st.Text)
	if !lex.Accept("SHOW") {
		return nil, nil
	}
	counts := lex.Accept("COUNT", "(", "*", ")")
	onlyErrors := lex.Accept("ERRORS")
	if !onlyErrors && !lex.Accept("WARNINGS") {
		return nil, nil
	}
	offset, limit, ok := readLimit(&lex)
	for lex.Accept(";") {
	}
	if rest := lex.Next(); !ok || rest.Kind != script.End {
		return nil, syntax.Unexpected(st, rest.Offset)
	}
	return func(_ context.Context, s *Session, _ []value.Value) (*Result, error) {
		list, count, name := s.diagnostics.shown.List, s.diagnostics.shown.Count, "warning_count"
		if onlyErrors {
			list = s.diagnostics.errors()
			count, name = len(list), "error_count"
		}
		if counts {
			r := listing("#@@session." + name)
			r.add(value.Int(int64(count)))
			return r, nil
		}
		list = list[min(offset, len(list)):]
		return s.listWarnings(list[:min(limit, len(list))]), nil
	}, nil
}

// readLimit reads an optional LIMIT of warnings, and reports whether it is well formed.
func readLimit(lex *script.Lexer) (offset, limit int, ok bool) {
	ok = true
	number := func() int {
		token := lex.Next()
		ok = ok && token.Kind == script.Number
		return int(min(value.Text(token.Text).Uint64(), fault.MaxWarnings))
	}
	if !lex.Accept("LIMIT") {
		return 0, fault.MaxWarnings, true
	}
	limit = number()
	if lex.Accept(",") {
		offset = limit
		limit = number()
	} else if lex.Accept("OFFSET") {
		offset = number()
	}
	return offset, limit, ok
}

func (s *Session) listWarnings(list []fault.Warning) *Result {
	r := listing("Level", "#Code", "Message")
	for _, warning := range list {
		report := fault.ReportOf(warning.Err, s.databaseName())
		r.add(value.Text(string(warning.Level)), value.Int(int64(report.Number)), value.Text(report.Message))
	}
	return r
}
