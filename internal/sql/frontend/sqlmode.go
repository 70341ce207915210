package frontend

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// modeNames are the parts of sql_mode, in the order of their bits.
var modeNames = strings.Fields(`REAL_AS_FLOAT PIPES_AS_CONCAT ANSI_QUOTES IGNORE_SPACE IGNORE_BAD_TABLE_OPTIONS
	ONLY_FULL_GROUP_BY NO_UNSIGNED_SUBTRACTION NO_DIR_IN_CREATE POSTGRESQL ORACLE MSSQL DB2 MAXDB NO_KEY_OPTIONS
	NO_TABLE_OPTIONS NO_FIELD_OPTIONS MYSQL323 MYSQL40 ANSI NO_AUTO_VALUE_ON_ZERO NO_BACKSLASH_ESCAPES
	STRICT_TRANS_TABLES STRICT_ALL_TABLES NO_ZERO_IN_DATE NO_ZERO_DATE ALLOW_INVALID_DATES ERROR_FOR_DIVISION_BY_ZERO
	TRADITIONAL NO_AUTO_CREATE_USER HIGH_NOT_PRECEDENCE NO_ENGINE_SUBSTITUTION PAD_CHAR_TO_FULL_LENGTH
	EMPTY_STRING_IS_NULL SIMULTANEOUS_ASSIGNMENT TIME_ROUND_FRACTIONAL`)

// impliedModes lists what each combination stands for.
var impliedModes = map[string]string{
	"ANSI": "REAL_AS_FLOAT PIPES_AS_CONCAT ANSI_QUOTES IGNORE_SPACE",
	"TRADITIONAL": `STRICT_TRANS_TABLES STRICT_ALL_TABLES NO_ZERO_IN_DATE NO_ZERO_DATE ERROR_FOR_DIVISION_BY_ZERO
		NO_AUTO_CREATE_USER NO_ENGINE_SUBSTITUTION`,
	"MYSQL323": "HIGH_NOT_PRECEDENCE",
	"MYSQL40":  "HIGH_NOT_PRECEDENCE",
}

// noEscapes is the one part of sql_mode that changes where a string ends.
const noEscapes = "NO_BACKSLASH_ESCAPES"

// refusedModes would change answers, and relkey does not follow them.
var refusedModes = strings.Fields(noEscapes + ` NO_UNSIGNED_SUBTRACTION POSTGRESQL ORACLE MSSQL DB2 MAXDB
	PAD_CHAR_TO_FULL_LENGTH EMPTY_STRING_IS_NULL SIMULTANEOUS_ASSIGNMENT TIME_ROUND_FRACTIONAL`)

// sqlMode is a value of sql_mode: its parts in MariaDB's order, and then any words that are none.
type sqlMode []string

// spellMode returns what is given for sql_mode, a list of names or a number, as @@sql_mode shows it.
func spellMode(v value.Value) value.Value {
	if !v.Kind().IsInteger() || v.Uint64()>>len(modeNames) != 0 {
		return value.Text(strings.Join(parseMode(v.String()), ","))
	}
	var names []string
	for bit, name := range modeNames {
		if v.Uint64()>>bit&1 == 1 {
			names = append(names, name)
		}
	}
	return spellMode(value.Text(strings.Join(names, ",")))
}

// parseMode reads a list of names, and spells out the combinations among them.
func parseMode(list string) sqlMode {
	words := strings.FieldsFunc(strings.ToUpper(list), func(r rune) bool { return r == ',' || r == ' ' })
	given := map[string]bool{}
	for _, word := range words {
		for name := range strings.FieldsSeq(word + " " + impliedModes[word]) {
			given[name] = true
		}
	}
	known := slices.DeleteFunc(slices.Clone(modeNames), func(name string) bool { return !given[name] })
	return append(known, slices.DeleteFunc(words, isModeName)...)
}

func isModeName(word string) bool { return slices.Contains(modeNames, word) }

func (m sqlMode) has(name string) bool { return slices.Contains(m, name) }

// check refuses a mode that a session cannot run under. A dump may set any.
func (m sqlMode) check() error {
	for _, word := range m {
		if !isModeName(word) {
			return fault.New(fault.ErrInvalid, "%s is no sql_mode", value.Text(word).Brief()).Numbered(fault.BadVariableValue)
		}
		if slices.Contains(refusedModes, word) {
			return syntax.Unsupported("sql_mode %s", value.Text(word).Brief())
		}
	}
	return nil
}

// syntax returns the parts that change how text is read.
func (m sqlMode) syntax() syntax.Mode {
	return syntax.Mode{
		ANSIQuotes:    m.has("ANSI_QUOTES"),
		PipesAsConcat: m.has("PIPES_AS_CONCAT"),
		RealAsFloat:   m.has("REAL_AS_FLOAT"),
		HighNot:       m.has("HIGH_NOT_PRECEDENCE"),
	}
}

// rules returns the parts that change how a statement runs.
func (m sqlMode) rules() expr.Mode {
	return expr.Mode{
		Lax:           !m.has("STRICT_TRANS_TABLES") && !m.has("STRICT_ALL_TABLES"),
		QuietDivision: !m.has("ERROR_FOR_DIVISION_BY_ZERO"),
		NoZeroDate:    m.has("NO_ZERO_DATE"),
		NoZeroInDate:  m.has("NO_ZERO_IN_DATE"),
		InvalidDates:  m.has("ALLOW_INVALID_DATES"),
		FullGroupBy:   m.has("ONLY_FULL_GROUP_BY"),
	}
}
