package infoschema

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/sqltext"
)

func (m *maker) columnsOf(o object) error {
	if o.view != nil {
		outline, err := m.outline(o)
		for i := 0; outline != nil && i < len(outline.Columns); i++ {
			m.column(o, i, &outline.Columns[i], "")
		}
		return err
	}
	if o.table == nil {
		return nil
	}
	keys := listedKeys(o.table)
	for i := range o.table.Def.Columns {
		c := &o.table.Def.Columns[i]
		m.column(o, i, c, keyMark(o.table, keys, c.Name))
	}
	return nil
}

func (m *maker) column(o object, position int, c *schema.Column, key string) {
	c = new(c.InZone(m.server.Zone()))
	t := c.Type
	if isJSON(t) {
		t = value.Type{Base: value.TypeText, Collation: value.PadBinary}
	}
	var characterSet, collation value.Value
	if sqltext.HasCollation(t) {
		characterSet, collation = value.Text(characterSetOf(t.Collation.String())), value.Text(t.Collation.String())
	}
	text := sqltext.Type(t)
	name := text[:strings.IndexAny(text+" ", "( ")]
	characters, octets := lengths(t, name)
	precision, scale := digits(t)
	var fraction value.Value
	if t.Kind() == value.KindTime || t.Kind() == value.KindDateTime {
		fraction = number(t.Scale)
	}
	var generation value.Value
	if c.Generated != nil {
		generation = value.Text(c.Generated.Text)
	}
	m.add(catalogName, o.database, o.name, c.Name, position+1, listedDefault(c), choose(c.NotNull, "NO", "YES"), name,
		characters, octets, precision, scale, fraction, characterSet, collation, text, key, extra(c),
		"select,insert,update,references", c.Comment, choose(c.Generated != nil, "ALWAYS", "NEVER"), generation, shownDefault(c))
}

// isJSON reports whether MariaDB would have a LONGTEXT with a check for valid JSON.
func isJSON(t value.Type) bool { return t.Base == value.TypeJSON || t.Base == value.TypeList }

func number(n int) value.Value { return value.Uint(uint64(n)) }

// largeSizes are the bytes that the TEXT and BLOB types hold, by the start of their names.
var largeSizes = map[string]uint64{"tiny": math.MaxUint8, "": math.MaxUint16, "medium": 1<<24 - 1, "long": math.MaxUint32}

// lengths returns the most characters and bytes of a string type, given its name.
func lengths(t value.Type, name string) (characters, octets value.Value) {
	const widest = utf8.UTFMax
	switch {
	case strings.HasSuffix(name, "text"), strings.HasSuffix(name, "blob"):
		size := value.Uint(largeSizes[name[:len(name)-len("text")]])
		return size, size
	case t.IsText():
		return number(t.Length), number(widest * t.Length)
	case t.Base == value.TypeBinary, t.Base == value.TypeVarBinary:
		return number(t.Length), number(t.Length)
	case t.Base == value.TypeSet:
		length := utf8.RuneCountInString(strings.Join(t.Members, ","))
		return number(length), number(widest * length)
	case t.Base == value.TypeEnum:
		length := 0
		for _, member := range t.Members {
			length = max(length, utf8.RuneCountInString(member))
		}
		return number(length), number(widest * length)
	}
	return characters, octets
}

// digits returns the precision and scale of a numeric type.
func digits(t value.Type) (precision, scale value.Value) {
	switch {
	case t.Base == value.TypeBit:
		return number(max(t.Length, 1)), scale
	case t.Base == value.TypeMediumInt:
		return number(7), number(0)
	case t.IsInteger():
		_, greatest := t.Range()
		return number(len(strconv.FormatUint(greatest, 10))), number(0)
	case t.Base == value.TypeDecimal, t.Kind() == value.KindFloat && t.Length > 0:
		return number(t.Length), number(t.Scale)
	case t.Base == value.TypeFloat:
		return number(12), scale
	case t.Base == value.TypeDouble:
		return number(22), scale
	}
	return precision, scale
}

// listedDefault returns a default as SQL, or NULL for a column that needs a value.
func listedDefault(c *schema.Column) value.Value {
	switch text := sqltext.Default(c); {
	case c.Default != nil && c.Type.Kind() == value.KindBytes && utf8.ValidString(*c.Default):
		return value.Text(value.Text(*c.Default).SQL())
	case text != "":
		return value.Text(text)
	case c.NotNull:
		return value.Value{}
	}
	return value.Text("NULL")
}

// shownDefault returns a default as SHOW COLUMNS prints it, which is mostly without quotes.
func shownDefault(c *schema.Column) value.Value {
	switch {
	case c.DefaultExpression != nil:
		return value.Text(sqltext.Default(c))
	case c.Default == nil && !c.DefaultNow:
		return value.Value{}
	case c.DefaultNow, c.Type.Kind().IsNumber(), c.Type.Base == value.TypeText, c.Type.Kind() == value.KindBytes:
		return value.Text(sqltext.Default(c))
	}
	return value.Text(*c.Default)
}

func extra(c *schema.Column) string {
	switch {
	case c.Auto:
		return "auto_increment"
	case c.Generated != nil:
		return sqltext.Storage(c) + " GENERATED"
	case c.OnUpdateNow:
		return "on update " + sqltext.Now(c.Type)
	}
	return ""
}

// keyMark says how a column is indexed. Where there is no primary key, the first unique
// key without NULLs stands for it.
func keyMark(t *schema.Table, keys []schema.IndexDef, column string) string {
	primary := slices.IndexFunc(keys, func(ix schema.IndexDef) bool {
		return ix.Kind.Traits().Unique && !ix.IsComputed() &&
			!slices.ContainsFunc(ix.Columns, func(name string) bool { return nullable(t, name) })
	})
	if primary >= 0 && slices.Contains(keys[primary].Columns, column) {
		return "PRI"
	}
	mark := ""
	for _, ix := range keys {
		switch {
		case ix.Columns[0] != column:
		case ix.Kind == schema.Unique && len(ix.Columns) == 1 && ix.Where == nil:
			return "UNI"
		default:
			mark = "MUL"
		}
	}
	return mark
}

func nullable(t *schema.Table, column string) bool {
	i, found := t.Column(column)
	return !found || !t.Columns[i].NotNull
}
