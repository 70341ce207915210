package frontend

import (
	"maps"
	"strings"
	_ "time/tzdata" // Named zones work on a system that has no database of them.

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// systemDefaults lists the variables that SET takes. Those that settings.derive
// and Session.set do not read change no answer here; dumps and drivers send them.
var systemDefaults = map[string]value.Value{
	"autocommit": value.Int(1), "foreign_key_checks": value.Int(1), "time_zone": value.Text("+00:00"),
	"sql_mode":     value.Text("STRICT_TRANS_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION"),
	"tx_isolation": value.Text("REPEATABLE-READ"), "tx_read_only": value.Int(0), "sql_auto_is_null": value.Int(0),

	"character_set_client": value.Text("utf8mb4"), "character_set_connection": value.Text("utf8mb4"),
	"character_set_results": value.Text("utf8mb4"), "character_set_database": value.Text("utf8mb4"),
	"collation_connection": value.Text("utf8mb4_general_ci"),

	"unique_checks": value.Int(1), "sql_notes": value.Int(1), "sql_warnings": value.Int(0), "sql_log_bin": value.Int(0),
	"note_verbosity": value.Text("basic"), "gtid_purged": value.Text(""), "innodb_strict_mode": value.Int(1),
	"group_concat_max_len":   value.Int(16 << 20),
	"default_storage_engine": value.Text("InnoDB"), "storage_engine": value.Text("InnoDB"),
	"wait_timeout": value.Int(0), "interactive_timeout": value.Int(0), "net_read_timeout": value.Int(0),
	"net_write_timeout": value.Int(0), "lock_wait_timeout": value.Int(0), "innodb_lock_wait_timeout": value.Int(0),
}

// systemAliases are other names of variables.
var systemAliases = map[string]string{
	"transaction_isolation": "tx_isolation", "tx_isolation_one_shot": "tx_isolation", "transaction_read_only": "tx_read_only",
}

// switches are the variables that are on or off.
var switches = syntax.Words("autocommit foreign_key_checks unique_checks tx_read_only sql_auto_is_null")

// harmlessModes are the parts of sql_mode that only choose what is an error, or
// how SHOW prints. Values are always checked as in strict mode.
var harmlessModes = syntax.Words(`STRICT_TRANS_TABLES STRICT_ALL_TABLES TRADITIONAL ERROR_FOR_DIVISION_BY_ZERO
	NO_ZERO_DATE NO_ZERO_IN_DATE ALLOW_INVALID_DATES ONLY_FULL_GROUP_BY NO_AUTO_CREATE_USER NO_ENGINE_SUBSTITUTION
	NO_DIR_IN_CREATE IGNORE_SPACE IGNORE_BAD_TABLE_OPTIONS NO_KEY_OPTIONS NO_TABLE_OPTIONS NO_FIELD_OPTIONS
	MYSQL40 MYSQL323 REAL_AS_FLOAT`)

// settings are the variables of a session or a dump.
type settings struct {
	values map[lower.Variable]value.Value

	// These follow from the values.
	mode       syntax.Mode
	keepZeroID bool
	// Every statement asks for these two, which are the opposites of their variables.
	manualCommit, noForeignKeys bool
	// foreignMode names a part of sql_mode that relkey cannot follow.
	foreignMode string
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
	v = systemVariable(v.Name)
	if set, ok := s.values[v]; ok {
		return set, true
	}
	initial, ok := systemDefaults[v.Name]
	return initial, ok
}

func (s *settings) text(name string) string {
	v, _ := s.get(systemVariable(name))
	return v.String()
}

func (s *settings) on(name string) bool { return s.text(name) == "1" }

// with returns the settings after an assignment, and leaves s as it is.
func (s *settings) with(v lower.Variable, to value.Value) (settings, error) {
	if v.System && switches[v.Name] {
		switch strings.ToUpper(to.String()) {
		case "1", "ON":
			to = value.Int(1)
		case "0", "OFF":
			to = value.Int(0)
		default:
			return *s, fault.New(fault.ErrInvalid, "%s must be ON or OFF, not %s", v.Name, to.Brief())
		}
	}
	next := settings{values: maps.Clone(s.values)}
	next.values[v] = to
	return next, next.derive()
}

func (s *settings) derive() error {
	for word := range strings.SplitSeq(strings.ToUpper(s.text("sql_mode")), ",") {
		switch word = strings.TrimSpace(word); word {
		case "ANSI":
			s.mode = syntax.Mode{ANSIQuotes: true, PipesAsConcat: true}
		case "ANSI_QUOTES":
			s.mode.ANSIQuotes = true
		case "PIPES_AS_CONCAT":
			s.mode.PipesAsConcat = true
		case "NO_AUTO_VALUE_ON_ZERO":
			s.keepZeroID = true
		default:
			if word != "" && !harmlessModes[word] && s.foreignMode != noEscapes {
				s.foreignMode = word
			}
		}
	}
	s.manualCommit, s.noForeignKeys = !s.on("autocommit"), !s.on("foreign_key_checks")
	return s.deriveZone()
}

// noEscapes is the one part of sql_mode that changes where a string ends.
const noEscapes = "NO_BACKSLASH_ESCAPES"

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
				a.value, a.reset = &expr.Literal{Value: systemDefaults[a.variable.Name]}, true
			}
		}
		list[i] = a
	}
	return list
}
