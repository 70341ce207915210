package frontend

import (
	"maps"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // Named zones work on a system that has no database of them.

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/syntax"
	"github.com/relkey/relkey/internal/storage/lock"
)

// systemAliases are other names of variables.
var systemAliases = map[string]string{
	"transaction_isolation": "tx_isolation", "transaction_read_only": "tx_read_only",
	"cte_max_recursion_depth": "max_recursive_iterations",
}

var (
	connectionCharset   = systemVariable("character_set_connection")
	connectionCollation = systemVariable("collation_connection")
)

// settings are the variables of a session or a dump.
type settings struct {
	values map[lower.Variable]value.Value

	// These follow from the values.
	mode       syntax.Mode
	sqlMode    sqlMode
	rules      expr.Mode
	keepZeroID bool
	// Every statement asks for these two, which are the opposites of their variables.
	manualCommit, noForeignKeys bool
	// patience is how long a row is waited for. It is nil if that is as usual.
	patience *time.Duration
	// These are as in exec.Env.
	maxConcat, maxRounds int
	// selectLimit is the LIMIT of a query that has none, or nil.
	selectLimit expr.Expr
	// timeLimit is max_statement_time, or 0.
	timeLimit time.Duration
	// selectTimeLimit is MySQL's max_execution_time, or 0.
	selectTimeLimit time.Duration
	// Nil stands for utf8mb4.
	clientCharset, resultCharset *charset.Client
}

func newSettings() settings {
	return settings{values: map[lower.Variable]value.Value{}}
}

func systemVariable(name string) lower.Variable {
	name = strings.ToLower(name)
	if alias, ok := systemAliases[name]; ok {
		name = alias
	}
	return lower.Variable{Name: name, System: true}
}

// get returns a variable's value, and false for a system variable that is unknown.
func (s *settings) get(v lower.Variable) (value.Value, bool) {
	if !v.System {
		return s.values[v], true
	}
	key := systemVariable(v.Name)
	key.Global = v.Global
	if set, ok := s.values[key]; ok {
		return set, true
	}
	variable, ok := systemVariables[key.Name]
	return variable.initial, ok
}

func (s *settings) text(name string) string {
	v, _ := s.get(systemVariable(name))
	return v.String()
}

func (s *settings) on(name string) bool { return s.text(name) == "1" }

// with returns the settings after an assignment, and leaves s as it is.
func (s *settings) with(v lower.Variable, to value.Value) (settings, error) {
	if v.System {
		var err error
		to, err = systemVariables[v.Name].convert(v.Name, to)
		if err != nil {
			return *s, err
		}
	}
	next := settings{values: maps.Clone(s.values)}
	next.values[v] = heldValue(v, to)
	next.pairConnection(v)
	return next, next.derive()
}

func (s *settings) derive() error {
	s.sqlMode = parseMode(s.text("sql_mode"))
	s.mode, s.rules, s.keepZeroID = s.sqlMode.syntax(), s.sqlMode.rules(), s.sqlMode.has("NO_AUTO_VALUE_ON_ZERO")
	s.rules.NoNotes = !s.on("sql_notes")
	if limit, _ := s.get(systemVariable("sql_select_limit")); limit.Float64() < math.MaxInt64 {
		s.selectLimit = &expr.Literal{Value: value.Int(max(limit.Int64(), 0))}
	}
	s.deriveLimits()
	s.clientCharset = charset.ClientByName(s.text("character_set_client"))
	s.resultCharset = charset.ClientByName(s.text("character_set_results"))
	if patience := s.seconds("innodb_lock_wait_timeout"); patience != lock.DefaultPatience {
		s.patience = &patience
	}
	s.manualCommit, s.noForeignKeys = !s.on("autocommit"), !s.on("foreign_key_checks")
	s.deriveCollation()
	return s.deriveZone()
}

func (s *settings) deriveCollation() {
	name := s.text(connectionCollation.Name)
	s.mode.Binary = strings.EqualFold(name, "binary")
	if c := value.CollationByName(name); c != value.GeneralCI && c.Charset() == "utf8mb4" {
		s.mode.Collation = c
	}
}

// pairConnection keeps the connection's character set and collation in step, once v has been assigned.
func (s *settings) pairConnection(v lower.Variable) {
	name := strings.ToLower(s.values[v].String())
	switch v {
	case connectionCharset:
		s.values[v] = value.Text(name)
		s.values[connectionCollation] = systemVariables[connectionCollation.Name].initial
		if name == "binary" {
			s.values[connectionCollation] = value.Text(name)
		}
	case connectionCollation:
		set, _, _ := strings.Cut(name, "_")
		s.values[v], s.values[connectionCharset] = value.Text(name), value.Text(set)
	}
}

// assignment is one part of a SET statement.
type assignment struct {
	variable lower.Variable
	global   bool
	// reset is set for the value DEFAULT.
	reset bool
	value expr.Expr
}

func assignments(l *lower.Lowering, n *ast.SetStmt) []assignment {
	list := make([]assignment, len(n.Variables))
	for i, v := range n.Variables {
		a := assignment{variable: lower.Variable{Name: strings.ToLower(v.Name)}, global: v.IsGlobal || v.IsInstance, value: l.Expr(v.Value)}
		if v.IsSystem {
			a.variable = systemVariable(v.Name)
			switch e := a.value.(type) {
			case *expr.Column:
				// A bare word, as in SET autocommit = OFF.
				a.value = &expr.Literal{Value: value.Text(e.Name)}
			case *expr.Default:
				a.value, a.reset = &expr.Literal{Value: systemVariables[a.variable.Name].initial}, true
			}
		}
		list[i] = a
	}
	return list
}
