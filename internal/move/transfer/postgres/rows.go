package postgres

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// These stand for the types behind the JSON and DATETIME columns of a live table.
const (
	unknownJSON = "json or array"
	unknownTime = "timestamp or timestamptz"
)

// rowShape stages the rows that name the same columns.
type rowShape struct {
	set   *stage.Set
	table *table
	*stage.Shape
	// columns are the given ones, then those that a sequence or the clock fills.
	columns []*column
	given   int
	// positions are the columns' places in the definition.
	positions []int
	sequences map[string]uint64
	zones     *zones
	cells     []stage.Cell
}

// shape returns nil for rows that are left out.
func (r *Reader) shape(name stage.Name, names []string) (*rowShape, error) {
	t, err := r.target(name)
	if err != nil || !t.root().staged {
		return nil, err
	}
	if names == nil {
		for _, col := range t.columns {
			names = append(names, col.name)
		}
	}
	t = t.root()
	key := r.source + "\x00" + strings.Join(names, "\x00")
	if t.shapes[key] == nil {
		t.shapes[key], err = r.newShape(t, names)
	}
	return t.shapes[key], err
}

func (r *Reader) newShape(t *table, names []string) (*rowShape, error) {
	s := &rowShape{set: r.set, table: t, given: len(names), sequences: r.sequences, zones: &r.zones}
	for _, name := range names {
		col := t.column(name)
		if col == nil || slices.Contains(s.columns, col) {
			return nil, fault.New(fault.ErrSchema, "unknown or repeated column %q", name).InTable(t.Def.Name)
		}
		s.columns = append(s.columns, col)
	}
	for _, col := range t.columns {
		if (col.sequence != "" || col.initial.now) && !t.Borrowed && !slices.Contains(s.columns, col) {
			s.columns = append(s.columns, col)
		}
	}
	shape := stage.Shape{Source: r.source, Decode: s.decode, Format: s.format, Numbered: r.lexer == nil}
	for _, col := range s.columns {
		s.positions, shape.Columns = append(s.positions, slices.Index(t.columns, col)), append(shape.Columns, col.name)
	}
	s.Shape = t.NewShape(shape)
	return s, nil
}

func (s *rowShape) decode(position int, cell stage.Cell, c *schema.Column) (value.Value, error) {
	typ := s.columns[position].typ
	if typ.Name == unknownJSON {
		typ.Array = !json.Valid([]byte(cell.Text))
	}
	return typ.Value(cell.Text, c.Type)
}

// format writes a row as an INSERT, which can stand by itself.
func (s *rowShape) format(cells []stage.Cell) string {
	var names, values []string
	for i, cell := range cells[:min(len(cells), len(s.columns))] {
		literal := map[stage.Kind]string{stage.Absent: "DEFAULT", stage.Null: "NULL"}[cell.Kind]
		if literal == "" {
			literal = "E" + quoteWith("'", copyEscaper.Replace(cell.Text))
		}
		names, values = append(names, quoteWith(`"`, s.columns[i].name)), append(values, literal)
	}
	return "INSERT INTO public." + quoteWith(`"`, s.table.Def.Name) + " (" + strings.Join(names, ", ") + ") VALUES (" + strings.Join(values, ", ") + ");"
}

// put stages s.cells, or rejects them as the text that rowText returns.
func (s *rowShape) put(line int, rowText func() string) error {
	if len(s.cells) != s.given {
		return s.reject(line, rowText(), fault.New(fault.ErrInvalid, "the row has %d values for %d columns", len(s.cells), s.given))
	}
	s.table.Withhold(s.Shape, s.cells)
	for i, col := range s.columns {
		if i >= s.given {
			s.cells = append(s.cells, stage.Cell{})
		}
		switch cell := &s.cells[i]; {
		case s.dependsOnZone(col, *cell) && s.table.Borrowed:
			return s.reject(line, rowText(), fault.New(fault.ErrUnsupported,
				"only its CREATE TABLE tells whether the time zone applies to column %s; name that file first", col.name))
		case s.table.Borrowed && cell.Kind == stage.Text:
			s.table.addPlaces(col, &s.table.Def.Columns[s.positions[i]].Type, cell.Text)
		case s.table.Borrowed:
		case cell.Kind == stage.Text:
			if s.dependsOnZone(col, *cell) {
				cell.Text = convertTime(cell.Text, "", col.typ.Name, s.zones.current())
			}
			s.widen(col, &s.table.Def.Columns[s.positions[i]].Type, cell.Text)
		case cell.Kind == stage.Absent && col.initial.now:
			*cell = col.initial.cell(col.typ, s.zones.current())
		case cell.Kind == stage.Absent && col.sequence != "":
			next := max(s.sequences[col.sequence], 1)
			*cell, s.sequences[col.sequence] = stage.Cell{Kind: stage.Text, Text: strconv.FormatUint(next, 10)}, next+1
		}
	}
	return s.table.Add(s.Shape, line, s.cells)
}

// dependsOnZone reports whether a cell may be a timestamptz that lacks its offset from UTC.
func (s *rowShape) dependsOnZone(col *column, cell stage.Cell) bool {
	zoned := !col.typ.Array && (col.typ.Name == "timestamptz" || col.typ.Name == unknownTime)
	if !zoned || cell.Kind != stage.Text || s.zones.current() == time.UTC {
		return false
	}
	_, _, found := cutOffset(cell.Text)
	return !found
}

func (s *rowShape) widen(col *column, typ *value.Type, text string) {
	wider := col.typ.Widen(*typ, text, &col.whole)
	if wider.Base != typ.Base {
		s.set.Note("%s is text, because %s cannot hold %s", s.table.place(col.name), typ.Base, value.Text(text).Brief())
	}
	*typ = wider
}

func (s *rowShape) reject(line int, text string, err *fault.Error) error {
	return s.set.Reject(&stage.RowError{Shape: s.Shape, Line: line, Text: text, Err: err.InTable(s.table.Def.Name)})
}

// copyIn reads COPY ... FROM stdin with the rows that follow it.
func (r *Reader) copyIn(c *cursor) error {
	name, names := r.tableName(c), c.names()
	if !c.accept("from stdin") {
		return errNotRun
	}
	if !c.done() {
		return fault.New(fault.ErrUnsupported, "COPY is read in its plain text form only, without %.40q", c.String())
	}
	if t := r.tables[name]; names == nil && t != nil {
		for _, col := range t.columns {
			if t.rules.Generated[col.name] == "" {
				names = append(names, col.name)
			}
		}
	}
	shape, err := r.shape(name, names)
	if err != nil {
		return err
	}
	for r.lexer.readLine(); ; {
		number := r.lexer.line
		line, ended := r.lexer.readLine()
		switch {
		case line == `\.`:
			return nil
		case !ended:
			return r.cutOff()
		case shape != nil:
			if err := shape.copyRow(number, line); err != nil {
				return err
			}
		}
	}
}

func (s *rowShape) copyRow(number int, line string) error {
	s.cells = s.cells[:0]
	for field := range strings.SplitSeq(line, "\t") {
		if field == `\N` {
			s.cells = append(s.cells, stage.Cell{Kind: stage.Null})
		} else if s.given > 0 {
			s.cells = append(s.cells, stage.Cell{Kind: stage.Text, Text: unescape(field, false)})
		}
	}
	return s.put(number, func() string { return "-- " + line })
}

// insert reads an INSERT a row at a time, since one may hold a whole table.
func (r *Reader) insert(first token) error {
	head, last, err := r.readUntil(nil, first, func(t token) bool { return t.is("values") || t.is(";") })
	if err != nil {
		return err
	}
	c := &cursor{head}
	c.accept("insert into")
	name, names := r.tableName(c), c.names()
	c.acceptAny("overriding system value", "overriding user value")
	if c.accept("default") {
		names = []string{}
	}
	if !c.done() || last.is(";") {
		return r.refuse(&cursor{head})
	}
	shape, err := r.shape(name, names)
	if err != nil {
		return err
	}
	next := r.lexer.next()
	if names != nil && len(names) == 0 && shape != nil {
		shape.cells = shape.cells[:0]
		err = shape.put(last.line, c.String)
	}
	for row := []token(nil); err == nil && next.is("("); {
		if row, _, err = r.readUntil(row[:0], r.lexer.next(), func(t token) bool { return t.is(")") }); err == nil && shape != nil {
			err = shape.insertRow(next.line, row, names == nil)
		}
		if next = r.lexer.next(); next.is(",") {
			next = r.lexer.next()
		}
	}
	if err != nil {
		return err
	}
	return r.insertTail(next, shape)
}

func (r *Reader) insertTail(first token, shape *rowShape) error {
	c, err := r.statement(first)
	switch {
	case err != nil:
		return err
	case c.done(), c.accept("returning"), shape == nil:
	case c.peek().is("on") && c.has("do nothing"):
		shape.Duplicates = stage.Ignore
	case c.peek().is("on"):
		return fault.New(fault.ErrUnsupported, "ON CONFLICT DO UPDATE is not read; remove it and give --upsert")
	default:
		return c.unexpected()
	}
	return nil
}

// insertRow stages the values of one bracket. With short, the last columns may be left out.
func (s *rowShape) insertRow(line int, row []token, short bool) error {
	rowText := func() string { return "-- (" + strings.ReplaceAll((&cursor{row}).String(), "\n", `\n`) + ")" }
	s.cells = s.cells[:0]
	for c := (cursor{row}); !c.done(); c.take() {
		item := c.until(",")
		result, ok := evaluate(item.rest, 0)
		if !ok {
			return s.reject(line, rowText(), fault.New(fault.ErrUnsupported, "%.40q is not a constant", item.String()))
		}
		var to Type
		if len(s.cells) < s.given {
			to = s.columns[len(s.cells)].typ
		}
		s.cells = append(s.cells, result.cell(to, s.zones.current()))
	}
	for short && len(s.cells) < s.given {
		s.cells = append(s.cells, stage.Cell{})
	}
	return s.put(line, rowText)
}
