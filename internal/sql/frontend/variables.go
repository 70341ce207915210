package frontend

import (
	"math"
	"runtime"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
	"github.com/relkey/relkey/internal/storage/lock"
)

// access says what SET may do with a system variable.
type access uint8

const (
	// settable variables are followed, or change no answer here.
	settable access = iota
	// fixed variables would change answers, so they take only the value that they have.
	fixed
	readOnly
)

// sysvar describes a system variable.
type sysvar struct {
	initial value.Value
	access  access
	// isSwitch is set if it is on or off, which is kept as 1 or 0.
	isSwitch bool
}

func textVar(initial string, a access) sysvar { return sysvar{initial: value.Text(initial), access: a} }
func intVar(initial int64, a access) sysvar   { return sysvar{initial: value.Int(initial), access: a} }
func switchVar(initial bool, a access) sysvar {
	return sysvar{initial: value.Bool(initial), access: a, isSwitch: true}
}

// systemVariables are all that @@name reads, SET takes and SHOW VARIABLES lists.
var systemVariables = map[string]sysvar{
	// Sessions follow these.
	"autocommit":               switchVar(true, settable),
	"character_set_connection": textVar("utf8mb4", settable),
	"collation_connection":     textVar("utf8mb4_general_ci", settable),
	"foreign_key_checks":       switchVar(true, settable),
	"group_concat_max_len":     intVar(value.MaxSize, settable),
	"max_execution_time":       intVar(0, settable),
	"max_recursive_iterations": intVar(1000, settable),
	"max_statement_time":       {initial: value.FixedFloat(0, 6)},
	"sql_mode":                 textVar("STRICT_TRANS_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION", settable),
	"sql_notes":                switchVar(true, settable),
	"sql_select_limit":         {initial: value.Uint(math.MaxUint64)},
	"time_zone":                textVar("+00:00", settable),
	"tx_isolation":             textVar("SERIALIZABLE", settable),
	"innodb_lock_wait_timeout": intVar(int64(lock.DefaultPatience/time.Second), settable),
	"lock_wait_timeout":        intVar(86400, settable),
	"tx_read_only":             switchVar(false, settable),

	// A server follows these.
	"character_set_client":           textVar("utf8mb4", settable),
	"character_set_results":          textVar("utf8mb4", settable),
	"session_track_system_variables": textVar("autocommit,character_set_client,character_set_connection,character_set_results,time_zone", settable),
	"wait_timeout":                   intVar(28800, settable),

	// A server says what these are.
	"have_ssl":        textVar("DISABLED", readOnly),
	"hostname":        textVar("localhost", readOnly),
	"local_infile":    switchVar(false, readOnly),
	"max_connections": intVar(0, readOnly),
	"port":            intVar(0, readOnly),

	// Dumps and drivers set these, to no effect.
	"character_set_database":     textVar("utf8mb4", settable),
	"default_storage_engine":     textVar("InnoDB", settable),
	"default_tmp_storage_engine": textVar("InnoDB", settable),
	"gtid_purged":                textVar("", settable),
	"innodb_strict_mode":         switchVar(true, settable),
	"interactive_timeout":        intVar(28800, settable),
	"max_heap_table_size":        intVar(16<<20, settable),
	"net_read_timeout":           intVar(30, settable),
	"net_write_timeout":          intVar(60, settable),
	"note_verbosity":             textVar("basic", settable),
	"optimizer_search_depth":     intVar(62, settable),
	"optimizer_switch":           textVar("", settable),
	"profiling":                  switchVar(false, settable),
	"query_cache_type":           textVar("OFF", settable),
	"session_track_schema":       switchVar(true, settable),
	"session_track_state_change": switchVar(false, settable),
	"sort_buffer_size":           intVar(2<<20, settable),
	"sql_big_selects":            switchVar(true, settable),
	"sql_buffer_result":          switchVar(false, settable),
	"sql_log_bin":                switchVar(false, settable),
	"sql_warnings":               switchVar(false, settable),
	"storage_engine":             textVar("InnoDB", settable),
	"tmp_table_size":             intVar(16<<20, settable),
	"unique_checks":              switchVar(true, settable),

	"auto_increment_increment":        intVar(1, fixed),
	"auto_increment_offset":           intVar(1, fixed),
	"character_set_filesystem":        textVar("binary", fixed),
	"character_set_server":            textVar("utf8mb4", fixed),
	"check_constraint_checks":         switchVar(true, fixed),
	"collation_database":              textVar("utf8mb4_general_ci", fixed),
	"collation_server":                textVar("utf8mb4_general_ci", fixed),
	"completion_type":                 textVar("NO_CHAIN", fixed),
	"default_week_format":             intVar(0, fixed),
	"div_precision_increment":         intVar(4, fixed),
	"explicit_defaults_for_timestamp": switchVar(true, fixed),
	"lc_messages":                     textVar("en_US", fixed),
	"lc_time_names":                   textVar("en_US", fixed),
	"max_join_size":                   {initial: value.Uint(math.MaxUint64), access: fixed},
	"sql_auto_is_null":                switchVar(false, fixed),
	"sql_quote_show_create":           switchVar(true, fixed),
	"sql_safe_updates":                switchVar(false, fixed),

	// Installers check these before they make their tables. Words have InnoDB's lengths under any ENGINE.
	"ft_max_word_len":           intVar(84, readOnly),
	"ft_min_word_len":           intVar(3, readOnly),
	"innodb_default_row_format": textVar("dynamic", readOnly),
	"innodb_file_per_table":     switchVar(true, readOnly),
	"innodb_ft_enable_stopword": switchVar(true, fixed),
	"innodb_ft_max_token_size":  intVar(84, readOnly),
	"innodb_ft_min_token_size":  intVar(3, readOnly),

	"character_set_system":    textVar("utf8mb3", readOnly),
	"error_count":             intVar(0, readOnly),
	"have_query_cache":        textVar("NO", readOnly),
	"identity":                intVar(0, readOnly),
	"in_transaction":          intVar(0, readOnly),
	"init_connect":            textVar("", readOnly),
	"innodb_read_only":        switchVar(false, readOnly),
	"last_insert_id":          intVar(0, readOnly),
	"license":                 textVar("MIT", readOnly),
	"log_bin":                 switchVar(false, readOnly),
	"lower_case_file_system":  switchVar(false, readOnly),
	"lower_case_table_names":  intVar(0, readOnly),
	"max_allowed_packet":      intVar(script.MaxStatement, readOnly),
	"max_error_count":         intVar(fault.MaxWarnings, readOnly),
	"max_prepared_stmt_count": intVar(mostPrepared, readOnly),
	"net_buffer_length":       intVar(16<<10, readOnly),
	"performance_schema":      switchVar(false, readOnly),
	"protocol_version":        intVar(10, readOnly),
	"query_cache_size":        intVar(0, readOnly),
	"read_only":               switchVar(false, readOnly),
	"secure_file_priv":        {access: readOnly},
	"server_id":               intVar(1, readOnly),
	"socket":                  {access: readOnly},
	"system_time_zone":        textVar("UTC", readOnly),
	"version":                 textVar(ServerVersion, readOnly),
	"version_comment":         textVar("relkey", readOnly),
	"version_compile_machine": textVar(runtime.GOARCH, readOnly),
	"version_compile_os":      textVar(runtime.GOOS, readOnly),
	"warning_count":           intVar(0, readOnly),
}

// convert returns a value as the variable keeps it.
func (v sysvar) convert(name string, to value.Value) (value.Value, error) {
	switch text := strings.ToUpper(to.String()); {
	case v.isSwitch && (text == "1" || text == "ON"):
		return value.Bool(true), nil
	case v.isSwitch && (text == "0" || text == "OFF"):
		return value.Bool(false), nil
	case v.isSwitch:
		return to, fault.New(fault.ErrInvalid, "%s must be ON or OFF, not %s", name, to.Brief()).Numbered(1231)
	case name == isolationVariable.Name:
		return isolationName(to)
	case name == "sql_mode":
		return spellMode(to), nil
	case v.initial.Kind().IsNumber() && !to.Kind().IsNumber():
		return to, fault.New(fault.ErrInvalid, "%s must be a number, not %s", name, to.Brief()).Numbered(1232)
	}
	return to, nil
}

// check refuses a converted value that a session could not follow.
func (v sysvar) check(name string, to value.Value) error {
	same := strings.EqualFold(to.String(), v.initial.String())
	if v.initial.Kind().IsNumber() {
		same = to.Float64() == v.initial.Float64()
	}
	switch {
	case v.access == readOnly:
		return fault.New(fault.ErrInvalid, "the variable %s is read-only", name).Numbered(1238)
	case v.access == fixed && !same:
		return syntax.Unsupported("a value of %s other than %s", name, v.show(v.initial))
	}
	return nil
}

// show returns a value as SHOW VARIABLES prints it.
func (v sysvar) show(current value.Value) string {
	switch {
	case current.IsNull():
		return ""
	case !v.isSwitch:
		return current.String()
	case current.Sign() == 0:
		return "OFF"
	}
	return "ON"
}

// unknownVariable refuses the use of a variable, with the number by which clients know that a server lacks one.
func unknownVariable(use string) error {
	return fault.New(fault.ErrUnsupported, "%s is not supported", use).Numbered(fault.UnknownVariable)
}
