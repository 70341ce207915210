package script

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// quote returns any bytes as a Lua string.
func quote(s string) string {
	var out strings.Builder
	out.WriteByte('\'')
	for _, b := range []byte(s) {
		if b < ' ' || b == '\'' || b == '\\' {
			fmt.Fprintf(&out, `\%03d`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String() + "'"
}

func luaList(items []string) string { return "{" + strings.Join(items, ", ") + "}" }

func luaColumns(columns []int) string {
	return luaList(each(columns, func(column int) string { return strconv.Itoa(column + 1) }))
}

func each[T any](items []T, format func(T) string) []string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = format(item)
	}
	return out
}

// encoding is the Lua that turns a stored text into a key segment and into a field
// of a sorted member, and that turns the field back.
type encoding struct{ segment, field, decode string }

func encodingOf(t value.Type) encoding {
	if t.Kind() == value.KindText && t.Collation.HasTable() {
		return weighedEncoding(t.Collation)
	}
	return encodings[keys.ClassOf(t)]
}

var encodings = map[keys.Class]encoding{
	keys.ClassInteger: {"%s", "order_integer(%s)", "number_of(%s)"},
	keys.ClassDecimal: {"trim_fraction(%s)", "order_number(trim_fraction(%s))", "number_of(%s)"},
	keys.ClassFloat:   {"float_text(%s)", "order_float(%s)", "suffix_of(%s)"},
	keys.ClassDate:    {"escape(trim_fraction(%s))", "trim_fraction(%s)", "%s"},
	keys.ClassTime:    {"escape(trim_fraction(%s))", "order_time(%s)", "suffix_of(%s)"},
	keys.ClassBinary:  {"escape(%s)", "order_text(%s)", "text_of(%s)"},
	keys.ClassPadded:  {"escape(trim_spaces(%s))", "order_padded(trim_spaces(%s))", "text_of(%s)"},
	keys.ClassFolded:  {"fold(%s)", "order_padded(recase(%s, string.upper, 1))", "text_of(%s)"},
}

// operand is a Lua expression for one value.
type operand struct {
	// stored is false for NULL, and text is the value's own text otherwise.
	stored, text string
	encoding
	// present is set when the value is known not to be NULL.
	present bool
}

// operands finds the expression for each column of a key.
type operands func(column int) operand

// in returns the operands of a Lua row variable. Key columns are never NULL there.
func (t *Table) in(row string) operands {
	return func(column int) operand {
		o := operand{stored: fmt.Sprintf("%s[%d]", row, column+1), encoding: encodingOf(t.Def.Columns[column].Type)}
		if o.text = o.stored; t.base64(column) {
			o.text = "unbase64(" + o.stored + ")"
		}
		for _, key := range t.Def.Key {
			o.present = o.present || key == column
		}
		return o
	}
}

// known returns operands for a place where their values have been tested.
func (get operands) known() operands {
	return func(column int) operand {
		o := get(column)
		o.present = true
		return o
	}
}

// as returns operands that stand for the columns `to` of another table.
func (get operands) as(from, to []int) operands {
	return func(column int) operand {
		for i := range to {
			if to[i] == column {
				column = from[i]
				break
			}
		}
		return get.known()(column)
	}
}

func (o operand) encode(format, null string) string {
	text := fmt.Sprintf(format, o.text)
	if o.present {
		return text
	}
	return "(" + o.stored + " and " + text + " or " + quote(null) + ")"
}

func (get operands) given(columns []int) string {
	return strings.Join(each(columns, func(column int) string { return get(column).stored }), " and ")
}

func (get operands) segments(columns []int) string {
	return strings.Join(each(columns, func(column int) string {
		return get(column).encode(get(column).segment, keys.Null)
	}), " .. ',' .. ")
}

func (get operands) fields(columns []int) string {
	return strings.Join(each(columns, func(column int) string {
		return get(column).encode(get(column).field, "\x00") + ` .. '\t'`
	}), " .. ")
}

func (get operands) key(pattern keys.Pattern) string {
	return strings.Join(each(pattern.Parts(), func(part schema.Part) string {
		if !part.IsValue() {
			return quote(part.Literal)
		}
		o := get(part.Column)
		format := o.segment
		if inner, escaped := strings.CutPrefix(format, "escape"); escaped && part.Raw {
			format = inner
		}
		return o.encode(format, keys.Null)
	}), " .. ")
}

// probe returns Lua statements that read a member of an index and return a row
// with its key columns. For a set index, named has the values in the key's name.
func (t *Table) probe(ix *schema.Index, member string, named operands) string {
	columns := t.Def.Key
	if ix.Kind != schema.Score {
		columns = t.Keys.Order(ix)
	}
	cells := map[int]string{}
	for _, column := range ix.NamedColumns() {
		cells[column] = named(column).text
	}
	ordered := ix.Traits().Order == schema.ByMember
	prelude := fmt.Sprintf("local part = split(%s, ',') ", member)
	if ordered {
		prelude = fmt.Sprintf(`local part = split(%s, '\t') `, member)
	}
	for i, column := range columns {
		part, typ := fmt.Sprintf("part[%d]", i+1), t.Def.Columns[column].Type
		switch {
		case !ordered && len(columns) == 1:
			prelude, part = "", member
		case ordered && slices.Equal(t.Def.Key, columns[i:]) && len(t.Def.Key) == 1 && len(t.Keys.ExactTextColumns()) == 0:
			prelude, part = "", "last_field("+member+")"
		}
		switch {
		case ordered:
			part = fmt.Sprintf(encodingOf(typ).decode, part)
		case keys.ClassOf(typ) != keys.ClassInteger:
			part = "unescape(" + part + ")"
		}
		cells[column] = part
	}
	if ix.Kind == schema.Primary {
		for i, column := range t.Keys.ExactTextColumns() {
			cells[column] = fmt.Sprintf("text_of(part[%d])", len(columns)+i+1)
		}
	}
	var items []string
	for _, column := range t.Def.Key {
		if cell, found := cells[column]; found {
			items = append(items, fmt.Sprintf("[%d] = %s", column+1, t.asStored(column, cell)))
		}
	}
	return prelude + "return " + luaList(items)
}

// asStored turns Lua for a value's text into Lua for what the layout stores.
func (t *Table) asStored(column int, text string) string {
	if t.base64(column) {
		return "base64(" + text + ")"
	}
	return text
}

func (t *Table) base64(column int) bool { return t.Def.Layout.Base64(&t.Def.Columns[column].Type) }

func storedName(c schema.Column) string { return quote(c.Stored) }
