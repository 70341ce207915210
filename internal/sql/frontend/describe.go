package frontend

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/sql/lower"
)

// Describe checks a statement's names without running it, and returns a result with its
// columns and no rows. They are nil where only running it tells, as for SHOW.
func (s *Session) Describe(ctx context.Context, p *Prepared) (*Result, error) {
	if p.logical == nil {
		return &Result{}, nil
	}
	s.diagnostics.start(false)
	c, args, err := s.bind(ctx, p, make([]value.Value, p.params))
	if err != nil {
		return nil, err
	}
	columns, err := s.describe(ctx, c.logical, args)
	if p.params > 0 && errors.Is(err, fault.ErrInvalid) {
		// The NULLs that stand in for the arguments may be to blame. If not, running it fails too.
		err = nil
	}
	return &Result{Columns: columns, Database: s.databaseName()}, err
}

func (s *Session) describe(ctx context.Context, statement query.Statement, args []value.Value) ([]Column, error) {
	return exec.Prepare(statement).Columns(ctx, s.env(), args...)
}

// Status is what a server tells its client with each answer.
type Status struct {
	InTransaction, ReadOnly, Autocommit bool
}

// Status returns the session's state.
func (s *Session) Status() Status {
	return Status{InTransaction: s.tx != nil, ReadOnly: s.tx != nil && s.tx.readOnly, Autocommit: !s.settings.manualCommit}
}

// IdleTimeout returns wait_timeout, which is how long a server waits for the next command.
func (s *Session) IdleTimeout() time.Duration {
	return max(s.settings.seconds("wait_timeout"), time.Second)
}

// Tracked returns the variables that session_track_system_variables names, as SHOW prints them.
func (s *Session) Tracked() map[string]string {
	names := s.settings.text("session_track_system_variables")
	if names == "*" {
		return sessionObjects{s}.Variables(false)
	}
	tracked := map[string]string{}
	for name := range strings.SplitSeq(strings.ToLower(names), ",") {
		variable := systemVariable(strings.TrimSpace(name))
		if v, known := s.variable(variable); known {
			tracked[strings.TrimSpace(name)] = systemVariables[variable.Name].show(v)
		}
	}
	return tracked
}

// utf8mb4 needs no conversion. It also stands for NULL.
var utf8mb4 = charset.ClientByName("utf8mb4")

// ClientCharset returns the character set that character_set_client names.
func (s *Session) ClientCharset() *charset.Client { return cmp.Or(s.settings.clientCharset, utf8mb4) }

// ResultCharset returns the one that character_set_results names.
func (s *Session) ResultCharset() *charset.Client { return cmp.Or(s.settings.resultCharset, utf8mb4) }

// checkCharset judges a value for a variable, if that names the client's character set.
// Only a server converts text.
func (s *Session) checkCharset(variable lower.Variable, to value.Value, result *Result) error {
	const unknownCharset = 1115
	sends := variable == systemVariable("character_set_client")
	receives := variable == systemVariable("character_set_results") && !to.IsNull()
	switch name := strings.ToLower(to.String()); {
	case s.host == nil && sends && !strings.HasPrefix(name, "utf8") && name != "binary":
		result.Notices = append(result.Notices, "the character set "+to.Brief()+" is ignored: statements and results are UTF-8")
	case s.host != nil && (sends || receives) && charset.ClientByName(to.String()) == nil:
		return fault.New(fault.ErrUnsupported, "Unknown character set: %s", to.Brief()).Numbered(unknownCharset)
	}
	return nil
}
