package mysql

import (
	"encoding/binary"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

// doubtful matches what means different things by the session's modes and character
// set, or by the server: MySQL rounds a fraction of a second, and MariaDB cuts it off.
var doubtful = regexp.MustCompile(`[^\x00-~]|["\\]|:\d\d\.\d`)

// computed matches a default that is no plain string or number. What x'31' is in an INT
// depends on the server, and what it is in text on the column's character set.
var computed = regexp.MustCompile(`(?i)\bDEFAULT\b[-+\s]*(\(|/\*|0[xb]|[a-z_]\w*\s*'|_|[.\d]+e)`)

// oddModes are the bits of sql_mode that change a column's type or default: ORACLE,
// MAXDB, and from bit 32 on such as EMPTY_STRING_IS_NULL.
const oddModes uint64 = 1<<9 | 1<<12 | 0xFFFFFFFF<<32

// plainModes reports whether a statement ran without oddModes. Its status variables
// start with the session's flags (code 0, 4 bytes) and sql_mode (code 1, 8 bytes).
func plainModes(e *replication.QueryEvent) bool {
	vars := e.StatusVars
	return len(vars) >= 14 && vars[0] == 0 && vars[5] == 1 && binary.LittleEndian.Uint64(vars[6:])&oddModes == 0
}

// inPlace returns a table's definition after a statement, if that only adds and
// drops columns and indexes, and leaves no doubt about what the rows then hold.
func inPlace(w words, e *replication.QueryEvent, old *schema.Definition) (schema.Definition, bool) {
	def := old.Clone()
	if doubtful.Match(e.Query) || !plainModes(e) || w.index("IGNORE", "PARTITION", "TABLESPACE", "RENAME", "CHANGE", "MODIFY",
		"CONVERT", "ENGINE", "FOREIGN", "REFERENCES", "CONSTRAINT", "VERSIONING", "AS", "REAL", "COMPRESSED") >= 0 {
		return def, false
	}
	step, _ := frontend.NewDump().Translate(script.Text(string(e.Query)))
	alter, ok := step.(*frontend.AlterTable)
	for i := range def.Columns {
		// A stored name tells a column that stays from one that is dropped and added again.
		def.Columns[i].Stored = def.Columns[i].Name
	}
	if !ok || len(alter.Notices) > 0 || alter.Apply(&def) != nil || !slices.Equal(def.PrimaryKey, old.PrimaryKey) {
		return def, false
	}
	def.Options = old.Options
	for i := range def.Columns {
		c := &def.Columns[i]
		at := slices.IndexFunc(old.Columns, func(was schema.Column) bool { return strings.EqualFold(was.Name, c.Name) })
		if at < 0 && !predictable(c, computed.Match(e.Query)) || at >= 0 && (c.Stored == "" || !reflect.DeepEqual(c.Type, old.Columns[at].Type)) {
			return def, false
		}
		c.Stored = ""
	}
	return def, true
}

// predictable reports whether a new column's definition says what the rows get.
func predictable(c *schema.Column, computed bool) bool {
	if computed && c.Default != nil && c.Type.Base != value.TypeBit && c.Type.Kind() != value.KindBytes {
		return false
	}
	switch c.Type.Base {
	case value.TypeTimestamp:
		// That depends on the session's zone, and on explicit_defaults_for_timestamp.
		return false
	case value.TypeJSON, value.TypePoint:
		// MariaDB fills these with an empty string, which is no value of theirs.
		return !c.NotNull || c.Default != nil
	}
	return !c.Auto && !c.DefaultNow && c.DefaultExpression == nil
}
