// Package sqltext prints names, values and table definitions as SQL that both
// relkey and MariaDB read.
package sqltext

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Name returns an identifier in backquotes.
func Name(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func quote(text string) string { return value.Text(text).SQL() }

// AppendLiteral appends a literal that gives v when it is put into a column of type t.
func AppendLiteral(dst []byte, t value.Type, v value.Value) []byte {
	if t.Base == value.TypePoint && !v.IsNull() {
		if p, err := v.Point(); err == nil {
			v = value.Bytes(p.Bytes())
		}
	}
	switch kind := v.Kind(); {
	case kind.IsNumber():
		return t.AppendFormat(dst, v)
	case kind == value.KindBytes:
		return append(hex.AppendEncode(append(dst, "x'"...), []byte(v.String())), '\'')
	default:
		return append(dst, v.SQL()...)
	}
}

// Type returns a type as MariaDB shows it, without its collation.
func Type(t value.Type) string {
	text := portable(t).String()
	end := strings.IndexAny(text+" ", "( ")
	name, rest := strings.ToLower(text[:end]), text[end:]
	if t.Base == value.TypeEnum || t.Base == value.TypeSet {
		return name + rest
	}
	if (t.IsInteger() || t.Base == value.TypeYear) && !strings.HasPrefix(rest, "(") {
		name += fmt.Sprintf("(%d)", t.DisplayWidth())
	}
	if t.Zerofill {
		rest += " zerofill"
	}
	return name + strings.ToLower(rest)
}

// portable returns the TEXT or BLOB type in place of a VARCHAR or VARBINARY
// that is too long for MariaDB.
func portable(t value.Type) value.Type {
	switch {
	case t.Base == value.TypeVarChar && (t.Length == 0 || t.Length > 16383):
		t.Base, t.Length = value.TypeText, 4*t.Length
	case t.Base == value.TypeVarBinary && (t.Length == 0 || t.Length > 65532):
		t.Base = value.TypeBlob
	}
	return t
}

// HasCollation reports whether a column of type t is declared with a collation.
func HasCollation(t value.Type) bool {
	return t.IsText() || t.Base == value.TypeEnum || t.Base == value.TypeSet
}

// Now returns the SQL for the current time for a column of type t.
func Now(t value.Type) string {
	if t.Scale > 0 {
		return fmt.Sprintf("current_timestamp(%d)", t.Scale)
	}
	return "current_timestamp()"
}

// Default returns the literal or expression that is a column's default, or "" if it has none.
func Default(c *schema.Column) string {
	switch {
	case c.DefaultNow:
		return Now(c.Type)
	case c.DefaultExpression != nil:
		return defaultExpression(c.DefaultExpression)
	case c.Default == nil:
		return ""
	}
	v, err := c.Type.Parse(*c.Default)
	switch {
	case err != nil:
		return quote(*c.Default)
	case c.Type.Zerofill:
		return c.Type.Filled(v).String()
	case c.Type.Kind() == value.KindFloat && c.Type.Length > 0:
		return v.String()
	case c.Type.Base == value.TypeBit:
		return "b'" + strconv.FormatUint(v.Uint64(), 2) + "'"
	}
	return string(AppendLiteral(nil, c.Type, v))
}
