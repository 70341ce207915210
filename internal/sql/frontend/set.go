package frontend

import (
	"context"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// setAction evaluates all values first, and then assigns all or none, as MariaDB does.
func setAction(l *lower.Lowering, n *ast.SetStmt) action {
	list, values := assignments(l, n), &query.Select{Unrounded: true}
	for _, a := range list {
		values.Items = append(values.Items, query.Item{Expr: a.value, Text: a.variable.Name})
	}
	evaluate := evaluation(l, values)
	return func(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
		if err := checkAssignments(list); err != nil && !s.lenient {
			return nil, err
		}
		row, err := evaluate(ctx, s, args)
		if err != nil {
			return nil, err
		}
		if s.lenient {
			return nil, s.setAny(list, row)
		}
		return s.set(ctx, list, row)
	}
}

func checkAssignments(list []assignment) error {
	for _, a := range list {
		if _, known := systemVariables[a.variable.Name]; a.variable.System && !known && a.variable != nextIsolation {
			return unknownVariable("setting the variable " + a.variable.Name)
		}
		if a.global && a.variable.Name != "gtid_purged" {
			return syntax.Unsupported("SET GLOBAL")
		}
	}
	return nil
}

func (s *Session) set(ctx context.Context, list []assignment, values []value.Value) (*Result, error) {
	next, result := s.settings, &Result{}
	for i, a := range list {
		if a.reset && a.variable == timeZone {
			values[i] = value.Text(s.engine.db.Zone().String())
		}
		if a.reset && a.variable == isolationVariable {
			values[i] = s.defaultIsolation()
		}
		if a.variable == nextIsolation {
			if err := s.setNextIsolation(values[i]); err != nil {
				return nil, err
			}
			continue
		}
		var err error
		if next, err = next.with(a.variable, values[i]); err != nil {
			return nil, err
		}
		if a.variable.System {
			to, _ := next.get(a.variable)
			if err := systemVariables[a.variable.Name].check(a.variable.Name, to); err != nil {
				return nil, err
			}
		}
		if err := s.checkCharset(a.variable, values[i], result); err != nil {
			return nil, err
		}
	}
	if err := next.checkForSession(); err != nil {
		return nil, err
	}
	if !next.manualCommit && s.settings.manualCommit {
		if err := s.Commit(ctx); err != nil {
			return nil, err
		}
	}
	s.settings = next
	return result, nil
}

// checkForSession refuses the settings under which MariaDB's answers would differ.
func (s *settings) checkForSession() error {
	if name := s.text(connectionCollation.Name); !s.mode.Binary && value.CollationByName(name) == value.Binary {
		return syntax.Unsupported("%s as the collation_connection", name)
	}
	return s.sqlMode.check()
}
