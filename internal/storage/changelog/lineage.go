package changelog

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
)

// formerShapes is how many changes of a table's columns a Lineage remembers.
const formerShapes = 16

// Lineage is what it takes to read a table's log across changes of its definition. The catalog keeps it.
//
// A shape lists the cells of a logged row by their columns' stored names. A cell that is no
// column's now, such as a deadline or that of a dropped column, has an empty name.
type Lineage struct {
	// Origin is a token that changes when the table's rows are replaced without a word in the log.
	Origin string `json:"origin,omitempty"`
	// Shape numbers the present shape, and Former are those before it, the latest last.
	Shape  int        `json:"shape,omitempty"`
	Former [][]string `json:"former,omitempty"`
	// Added has the text that each added column was given in the older rows, unless that was NULL.
	Added map[string]string `json:"added,omitempty"`
}

func shapeOf(t *schema.Table) (shape []string) {
	for _, c := range t.Columns {
		shape = append(shape, c.Stored)
	}
	if t.Def.Options.Expires {
		shape = append(shape, "")
	}
	return shape
}

// Altered returns the lineage after a change in place. filling gives a new column's text in the older rows, or nil.
func (g Lineage) Altered(old, next *schema.Table, filling func(schema.Column) *string) Lineage {
	if slices.Equal(shapeOf(old), shapeOf(next)) {
		return g
	}
	out := Lineage{Origin: g.Origin, Shape: g.Shape + 1, Added: map[string]string{}}
	former := append(slices.Clip(g.Former), shapeOf(old))
	for _, shape := range former[max(len(former)-formerShapes, 0):] {
		shape = slices.Clone(shape)
		for i, name := range shape {
			if next.Position(name) < 0 {
				shape[i] = ""
			}
		}
		out.Former = append(out.Former, shape)
	}
	for _, c := range next.Columns {
		if text, found := g.Added[c.Stored]; found {
			out.Added[c.Stored] = text
		}
		if old.Position(c.Stored) >= 0 {
			continue
		}
		if text := filling(c); text != nil {
			out.Added[c.Stored] = *text
		}
	}
	return out
}

// decoder returns the number of cells in the rows of a shape, and a function that makes
// them a row of the present definition.
func (l *Log) decoder(number int) (width int, _ func([]Cell) (schema.Row, error), _ error) {
	t := l.Keys.Table()
	back := l.Lineage.Shape - number
	switch {
	case back == 0:
		width = len(t.Columns)
		if t.Def.Options.Expires {
			width++
		}
		return width, func(cells []Cell) (schema.Row, error) { return l.Decode(cells[:len(t.Columns)]) }, nil
	case back < 0 || back > len(l.Lineage.Former):
		return 0, nil, errUnknownShape
	}
	shape := l.Lineage.Former[len(l.Lineage.Former)-back]
	return len(shape), func(cells []Cell) (schema.Row, error) { return l.decodeFormer(shape, cells) }, nil
}

func (l *Log) decodeFormer(shape []string, cells []Cell) (schema.Row, error) {
	t := l.Keys.Table()
	moved := make([]Cell, len(t.Columns))
	for i, name := range shape {
		if name != "" {
			moved[t.Position(name)] = cells[i]
		}
	}
	row, err := l.Decode(moved)
	for i := 0; err == nil && i < len(t.Columns); i++ {
		c := &t.Columns[i]
		if text, found := l.Lineage.Added[c.Stored]; found && !slices.Contains(shape, c.Stored) {
			row[i], err = c.Type.Parse(text)
		}
	}
	return row, err
}
