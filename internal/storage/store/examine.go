package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/script"
)

// FlawKind says what is wrong with a stored row.
type FlawKind uint8

// The kinds of flaw.
const (
	// FlawType is a key of the wrong Redis type.
	FlawType FlawKind = iota
	// FlawValue is a text that its column cannot hold, or none in a NOT NULL column.
	FlawValue
	// FlawFormat is a good value in a format that the scripts would misread.
	FlawFormat
)

// Flaw is one fault of a stored row.
type Flaw struct {
	Kind FlawKind
	// Column is -1 for a flaw of the whole row.
	Column       int
	Key, Message string
}

// Specimen is a row as it is stored, however damaged.
type Specimen struct {
	// Row is nil if there is no such row, or it is Opaque.
	Row schema.Row
	// Opaque is set when the row's key holds something that is no row.
	Opaque bool
	Flaws  []Flaw
	// Reformat rewrites the values that have a FlawFormat.
	Reformat []Command
	// Spelled has, by column, the texts such as True that stand for numbers.
	Spelled map[int]string
	// Quoted lists the number columns whose values are JSON strings.
	Quoted []int
	// Expiring says that the row's key has a Redis TTL, in a table that keeps those. Retime
	// makes the deadline and the copy of such a row agree with it.
	Expiring bool
	Retime   []Command
	// cells are the stored texts.
	cells []Cell
}

// Knows reports whether the values of some columns, or the row's absence, are certain.
func (s *Specimen) Knows(columns []int) bool {
	return !s.Opaque && !slices.ContainsFunc(s.Flaws, func(f Flaw) bool {
		return f.Kind != FlawFormat && slices.Contains(columns, f.Column)
	})
}

// RowReads returns the reads that Examine needs for the row with probe's key. In
// a link table, a NULL copy number stands for any copy.
func (v Upkeep) RowReads(t *schema.Table, probe schema.Row) []Command {
	own := v.tables[t]
	return append(own.contentReads(probe), own.lifetimeReads(probe)...)
}

// NewHash returns the command that stores a row of the hash layout.
func (v Upkeep) NewHash(t *schema.Table, row schema.Row) Command {
	own := v.tables[t]
	words := Command{"HSET", own.keys.Row().Key(row)}
	for column, field := range own.fields {
		if !row[column].IsNull() {
			words = append(words, field, own.wire(column, row[column]))
		}
	}
	return words
}

func (t *table) contentReads(probe schema.Row) []Command {
	def, k := t.Table, t.keys
	rows := k.Index(def.Primary, nil)
	var reads []Command
	switch {
	case def.Layout == schema.Hash:
		return []Command{append(Command{"HMGET", k.Row().Key(probe)}, t.fields...)}
	case def.Layout == schema.JSON:
		return []Command{{"GET", k.Row().Key(probe)}}
	case def.Layout == schema.Columns:
		for _, key := range t.cellKeys(probe) {
			reads = append(reads, Command{"GET", key})
		}
	case def.RepeatsPairs() || len(k.ExactTextColumns()) > 0:
		prefix := k.Prefix(def.Primary, slices.DeleteFunc(def.KeyOf(probe), value.Value.IsNull))
		return []Command{{"ZRANGEBYLEX", rows, "[" + prefix, "(" + keys.After(prefix), "LIMIT", "0", "1"}}
	}
	return append(reads, Command{"ZSCORE", rows, k.Member(def.Primary, probe)})
}

// RowKey names the key that holds a row, with * for the column in the columns layout.
func (v Upkeep) RowKey(t *schema.Table, probe schema.Row) string {
	k := v.Keys(t)
	if t.Layout == schema.Link {
		return k.Index(t.Primary, nil)
	}
	return k.Row().WithField("*").Key(probe)
}

// Examine judges the readings of RowReads.
func (v Upkeep) Examine(t *schema.Table, probe schema.Row, seen []Reading) *Specimen {
	e := &examiner{view: v.View, table: v.tables[t], probe: probe}
	e.cells = make([]Cell, len(t.Columns))
	seen, life := e.table.cutLifetime(seen)
	var exists bool
	switch t.Layout {
	case schema.Link:
		return e.link(seen[0])
	case schema.Columns:
		exists = e.readColumns(seen)
	default:
		exists = e.readWhole(seen[0])
	}
	vanished := !exists && !e.Opaque && life.standsIn()
	if vanished {
		e.cells = e.table.unpackCopy(life.copy.Text)
	}
	if exists || vanished {
		e.Row = make(schema.Row, len(t.Columns))
		for column := range t.Columns {
			e.unspell(column)
			e.judge(column)
		}
		e.judgeRow()
	}
	if exists {
		e.judgeLifetime(life)
	}
	return &e.Specimen
}

type examiner struct {
	Specimen
	view  *View
	table *table
	probe schema.Row
	// document is the row's text in the json layout.
	document string
}

func (e *examiner) key(column int) string {
	for _, cell := range e.table.keys.Cells() {
		if cell.Column == column {
			return cell.Pattern.Key(e.probe)
		}
	}
	return e.view.Upkeep().RowKey(e.table.Table, e.probe)
}

func (e *examiner) flaw(kind FlawKind, column int, format string, args ...any) {
	e.Flaws = append(e.Flaws, Flaw{kind, column, e.key(column), fmt.Sprintf(format, args...)})
	e.Opaque = e.Opaque || column < 0
}

func (e *examiner) link(r Reading) *Specimen {
	t := e.table
	switch {
	case r.WrongType:
		e.Opaque = true
	case !r.First().Present:
	case t.Table.RepeatsPairs() || len(t.keys.ExactTextColumns()) > 0:
		var err error
		e.Row, err = t.keys.Locate(t.Table.Primary, nil, r.First().Text)
		e.Opaque = err != nil
	default:
		e.Row = e.probe
	}
	return &e.Specimen
}

func (e *examiner) readColumns(seen []Reading) (exists bool) {
	required := false
	for i, cell := range e.table.keys.Cells() {
		if e.cells[cell.Column] = seen[i].First(); seen[i].WrongType {
			e.flaw(FlawType, cell.Column, "the key is not a string")
		}
		exists = exists || seen[i].WrongType || seen[i].First().Present
		required = required || e.table.Table.Columns[cell.Column].NotNull
	}
	// A row whose values are all NULL has nothing but its member of ##rows.
	return exists || !required && seen[len(seen)-1].First().Present
}

func (e *examiner) readWhole(r Reading) bool {
	hash := e.table.Table.Layout == schema.Hash
	switch {
	case r.WrongType && hash:
		e.flaw(FlawType, -1, "the key is not a hash")
	case r.WrongType:
		e.flaw(FlawType, -1, "the key is not a string")
	case hash:
		e.cells = slices.Clone(r.Cells)
		return slices.ContainsFunc(r.Cells, func(c Cell) bool { return c.Present })
	case !r.First().Present:
	case !json.Valid([]byte(r.First().Text)) || !strings.HasPrefix(strings.TrimLeft(r.First().Text, jsonSpace), "{"):
		e.flaw(FlawValue, -1, "the key does not hold a JSON object")
	default:
		e.document = r.First().Text
		e.eachMember(func(column int, token string, _ int) {
			e.cells[column].Text, e.cells[column].Present, _ = e.table.tokenText(column, token)
			if e.table.Table.MaySpell(column) && e.cells[column].Text != "" && strings.Contains(token, `"`) {
				e.Quoted = append(e.Quoted, column)
			}
		})
		return true
	}
	return false
}

// eachMember visits the document's members that are columns, with the offset of each value.
func (e *examiner) eachMember(visit func(column int, token string, offset int)) {
	eachMember(e.document, func(name, token string, offset int) {
		if column := slices.Index(e.table.fields, name); column >= 0 {
			visit(column, token, offset)
		}
	})
}

func eachMember(document string, visit func(name, token string, offset int)) {
	_, rest, ok := strings.Cut(document, "{")
	for ok {
		start := len(document) - len(rest)
		var label, token string
		if label, token, rest, ok = cutMember(rest); ok {
			name, _, _ := jsonText(label)
			visit(name, token, start+len(label)+1)
		}
	}
}

func (e *examiner) unspell(column int) {
	cell := e.cells[column]
	plain, spelled := e.table.Table.Unspell(column, cell.Text)
	if !spelled || !cell.Present {
		return
	}
	if e.Spelled == nil {
		e.Spelled = map[int]string{}
	}
	e.Spelled[column], e.cells[column] = cell.Text, Cell{plain, plain != ""}
}

func (e *examiner) judge(column int) {
	t, cell := e.table.Table, e.cells[column]
	c, inKey := &t.Columns[column], slices.Contains(t.Key, column)
	if inKey {
		e.Row[column] = e.probe[column]
	}
	if !cell.Present {
		switch {
		case !e.Knows([]int{column}):
		case inKey && keys.ClassOf(c.Type) == keys.ClassFolded:
			e.flaw(FlawValue, column, "only the key's name has the value, and that does not keep its case; store it in the row, or write <%s:raw> in the template", c.Stored)
		case !inKey && c.NotNull:
			e.flaw(FlawValue, column, "the NOT NULL column has no value")
		}
		return
	}
	v, err := e.table.readExactly(column, cell.Text)
	if err != nil {
		e.flaw(FlawValue, column, "%s", message(err))
		return
	}
	proper := e.table.wire(column, v)
	fit := e.table.tolerates(column, cell.Text, proper)
	if inKey && (!fit || keys.Segment(c.Type, v) != keys.Segment(c.Type, e.probe[column])) {
		e.flaw(FlawValue, column, "the stored %s is not what the key's name says", value.Text(cell.Text).Brief())
		return
	}
	if e.Row[column] = v; !fit {
		e.flaw(FlawFormat, column, "%s must be spelled %s", value.Text(cell.Text).Brief(), value.Text(proper).Brief())
		e.reformat(column, proper)
		e.cells[column].Text = proper
	}
}

// judgeRow applies the limits that indexes and templates put on values.
func (e *examiner) judgeRow() {
	t := e.table.Table
	for _, ix := range t.Indexes {
		if err := index.Check(t, ix, e.Row); err != nil {
			e.flaw(FlawValue, ix.Columns[0], "%s", message(err))
		}
	}
	if collision, ok := errors.AsType[*fault.Error](e.view.registry.CheckRow(t, e.Row)); ok {
		column, _ := t.Column(collision.Column)
		e.flaw(FlawValue, column, "%s", collision.Message)
	}
}

func (e *examiner) reformat(column int, proper string) {
	t := e.table.Table
	switch t.Layout {
	case schema.Hash:
		e.Reformat = append(e.Reformat, Command{"HSET", e.key(column), e.table.fields[column], proper})
	case schema.JSON:
		if script.Shape(t, t.Columns[column].Type) == script.ShapeString {
			proper = string(value.AppendJSONString(nil, proper))
		}
		document := e.document
		e.eachMember(func(at int, token string, offset int) {
			if at == column {
				document = e.document[:offset] + proper + e.document[offset+len(token):]
			}
		})
		e.document, e.Reformat = document, []Command{{"SET", e.key(column), document, "KEEPTTL"}}
	default:
		e.Reformat = append(e.Reformat, Command{"SET", e.key(column), proper, "KEEPTTL"})
	}
}

// message returns an error's text without its place.
func message(err error) string {
	if placed, ok := errors.AsType[*fault.Error](err); ok {
		return placed.Message
	}
	return err.Error()
}
