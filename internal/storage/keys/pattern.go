package keys

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// Pattern is a key template with its namespace in front.
type Pattern struct {
	table *schema.Table
	parts []schema.Part
}

// Parts returns the pieces of the pattern. No two literals are neighbours.
func (p Pattern) Parts() []schema.Part { return p.parts }

func (p Pattern) literal(text string) Pattern { return p.with(schema.Part{Literal: text}) }

func (p Pattern) values(columns []int) Pattern {
	for i, column := range columns {
		if i > 0 {
			p = p.literal(",")
		}
		p = p.with(schema.Part{Column: column})
	}
	return p
}

func (p Pattern) with(parts ...schema.Part) Pattern {
	out := append(make([]schema.Part, 0, len(p.parts)+len(parts)), p.parts...)
	for _, part := range parts {
		if last := len(out) - 1; last >= 0 && part.Literal != "" && out[last].Literal != "" {
			out[last].Literal += part.Literal
		} else {
			out = append(out, part)
		}
	}
	return Pattern{p.table, out}
}

// WithField replaces <column> by a text.
func (p Pattern) WithField(text string) Pattern {
	out := Pattern{table: p.table}
	for _, part := range p.parts {
		if part.Field {
			part = schema.Part{Literal: text}
		}
		out = out.with(part)
	}
	return out
}

// Key fills the pattern from a row.
func (p Pattern) Key(row schema.Row) string {
	if len(p.parts) == 1 && !p.parts[0].IsValue() {
		return p.parts[0].Literal
	}
	return string(p.AppendKey(make([]byte, 0, 96), row))
}

// AppendKey appends what Key returns.
func (p Pattern) AppendKey(key []byte, row schema.Row) []byte {
	for _, part := range p.parts {
		switch {
		case !part.IsValue():
			key = append(key, part.Literal...)
		case part.Chunk:
			key = strconv.AppendInt(key, BitOf(row[part.Column]).Chunk, 10)
		case row[part.Column].Kind().IsInteger():
			key = row[part.Column].AppendText(key)
		case part.Raw && !row[part.Column].IsNull():
			key = append(key, plain(p.table.Columns[part.Column].Type, row[part.Column])...)
		default:
			key = append(key, Segment(p.table.Columns[part.Column].Type, row[part.Column])...)
		}
	}
	return key
}

// String returns the template as a user would write it.
func (p Pattern) String() string {
	return p.render(func(literal string) string { return literal }, func(part schema.Part) string {
		if part.Chunk {
			return "<chunk>"
		} else if part.Raw {
			return "<" + p.table.Columns[part.Column].Stored + ":raw>"
		}
		return "<" + p.table.Columns[part.Column].Stored + ">"
	})
}

// Glob returns a SCAN pattern that matches every key of the template, and maybe others.
func (p Pattern) Glob() string {
	return p.render(QuoteGlob, func(schema.Part) string { return "*" })
}

// Regexp returns an expression that matches exactly the keys that parse under the
// template, with a group for each value.
func (p Pattern) Regexp() *regexp.Regexp {
	return regexp.MustCompile("(?s)^" + p.render(regexp.QuoteMeta, func(part schema.Part) string {
		switch c := p.table.Columns[part.Column]; {
		case ClassOf(c.Type) == ClassInteger && c.NotNull:
			return "(0|-?[1-9][0-9]*)"
		case ClassOf(c.Type) == ClassInteger:
			return "(0|-?[1-9][0-9]*|" + Null + ")"
		case part.Raw:
			return "(.*)"
		default:
			return "([^:,#{}]*)"
		}
	}) + "$")
}

func (p Pattern) render(literal func(string) string, placeholder func(schema.Part) string) string {
	var out strings.Builder
	for _, part := range p.parts {
		switch {
		case part.Field:
			out.WriteString("<column>")
		case part.IsValue():
			out.WriteString(placeholder(part))
		default:
			out.WriteString(literal(part.Literal))
		}
	}
	return out.String()
}
