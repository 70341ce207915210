package schema

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Part is a piece of a key template: literal text, a column's value, or, in the
// columns layout, a column's name.
type Part struct {
	Literal string
	// Column is the position of the column whose value goes here, unless Literal or Field is set.
	Column int
	// Raw leaves the value neither escaped nor folded.
	Raw bool
	// Field stands for <column>.
	Field bool
	// Chunk stands for the number of the bitmap chunk that holds the value.
	Chunk bool
}

// IsValue reports whether the part is a column's value.
func (p Part) IsValue() bool { return p.Literal == "" && !p.Field }

// ParseTemplate reads a template such as "user:<id>:hset", which must hold each of
// the given columns once, and <column> if field is set.
func (t *Table) ParseTemplate(text string, columns []int, field bool) ([]Part, error) {
	parts, problem := t.splitTemplate(text, field)
	if problem == "" {
		problem = t.templateProblem(parts, columns, field)
	}
	if problem != "" {
		return nil, fault.New(fault.ErrInvalid, "key template %q %s", text, problem).InTable(t.Name())
	}
	return parts, nil
}

func (t *Table) splitTemplate(text string, field bool) (parts []Part, problem string) {
	for text != "" {
		literal, rest, opened := strings.Cut(text, "<")
		if strings.ContainsAny(literal, "#{}> \t\r\n") {
			return nil, "holds a space or one of # { } >, which are reserved"
		}
		if literal != "" {
			parts = append(parts, Part{Literal: literal})
		}
		if !opened {
			break
		}
		name, rest, closed := strings.Cut(rest, ">")
		if !closed {
			return nil, "has a < with no >"
		}
		text = rest
		if field && name == "column" {
			parts = append(parts, Part{Field: true})
			continue
		}
		name, raw := strings.CutSuffix(name, ":raw")
		column := slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Stored, name) })
		if column < 0 {
			return nil, "names the unknown column " + name
		}
		parts = append(parts, Part{Column: column, Raw: raw})
	}
	return parts, ""
}

func (t *Table) templateProblem(parts []Part, columns []int, field bool) string {
	if parts[0].Literal == "" {
		return "must start with fixed text"
	}
	var held []int
	fields, separated := 0, true
	for _, p := range parts {
		switch {
		case p.Literal != "":
			separated = separated || strings.ContainsAny(p.Literal, ":,")
			continue
		case !separated:
			return "needs a : or , between its placeholders"
		case p.Raw && len(columns) > 1:
			return "can use :raw only when the key has one column"
		case p.Field:
			fields++
		default:
			held = append(held, p.Column)
		}
		separated = false
	}
	if field && fields != 1 {
		return "must hold <column> once, since the layout is columns, unless a row is one NOT NULL value beside its key"
	}
	if len(columns) == 0 && len(held) > 0 {
		return "names one key, so it takes no placeholder"
	}
	if len(held) != len(columns) || !leads(held, columns) {
		return "must hold exactly <" + strings.Join(t.StoredNames(columns), ">, <") + ">"
	}
	return ""
}

// A definition's templates hold stored names, so that a rename leaves them alone. SQL
// shows and takes the present names, so that a dump can be read back.

var placeholder = regexp.MustCompile(`<([^<>]*?)(:raw)?>`)

// renamePlaceholders gives each placeholder that has a renamed column's one name the other.
func (d *Definition) renamePlaceholders(template string, names func(c *Column) (from, to string)) string {
	return placeholder.ReplaceAllStringFunc(template, func(whole string) string {
		found := placeholder.FindStringSubmatch(whole)
		for i := range d.Columns {
			c := &d.Columns[i]
			from, to := names(c)
			if c.Stored != "" && c.Stored != c.Name && whole != "<column>" && strings.EqualFold(found[1], from) {
				return "<" + to + found[2] + ">"
			}
		}
		return whole
	})
}

// StoredTemplate returns a template from SQL as the definition keeps it.
func (d *Definition) StoredTemplate(template string) string {
	return d.renamePlaceholders(template, func(c *Column) (string, string) { return c.Name, c.Stored })
}

// Shown returns a copy of the definition whose templates are as SQL shows them.
func (d *Definition) Shown() Definition {
	shown := func(template string) string {
		return d.renamePlaceholders(template, func(c *Column) (string, string) { return c.Stored, c.Name })
	}
	out := d.Clone()
	out.Options.Row = shown(d.Options.Row)
	for i, ix := range d.Indexes {
		out.Indexes[i].Template, out.Indexes[i].Member = shown(ix.Template), shown(ix.Member)
		out.Indexes[i].MirrorKey = shown(ix.MirrorKey)
	}
	return out
}

// NamedColumns returns the columns whose values are part of an index's key names.
func (ix *Index) NamedColumns() []int {
	if ix.Traits().PerValue {
		return ix.Columns
	}
	return ix.mirrorNames()
}

// checkTemplates parses every template. A column that appears raw is not folded
// in keys, so its collation becomes binary: else answers would depend on the index.
func (t *Table) checkTemplates(*Table) error {
	check := func(text string, columns []int, field bool) error {
		if text == "" {
			return nil
		}
		parts, err := t.ParseTemplate(text, columns, field)
		for _, p := range parts {
			if p.Raw {
				t.makeBinary(p.Column)
			}
		}
		return err
	}
	if err := check(t.Def.Options.Row, t.Key, t.Layout == Columns && !t.SingleValued()); err != nil {
		return err
	}
	for _, ix := range t.Indexes {
		if err := cmp.Or(check(ix.Template, ix.NamedColumns(), false), check(ix.Member, t.MemberColumns(ix), false)); err != nil {
			return err
		}
	}
	return check(t.Def.Options.Seq, nil, false)
}

func (t *Table) makeBinary(column int) {
	if !t.Columns[column].Hidden {
		t.Def.Columns[column].Type.Collation = value.Binary
		t.Columns[column].Type.Collation = value.Binary
	}
}
