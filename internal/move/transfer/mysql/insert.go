package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/storage/store"
)

// target is a table as its definition stands, ready for INSERT statements.
type target struct {
	resolved *schema.Table
	shapes   map[shapeKey]*stage.Shape
}

type shapeKey struct {
	source, columns string
	duplicates      stage.Duplicates
	expiring        bool
	author          schema.Author
	zone            value.Zone
}

func (r *Reader) target(ctx context.Context, t *stage.Table) (*target, error) {
	if r.targets[t] == nil {
		next, err := r.work.NextID(ctx, t)
		if err != nil {
			return nil, err
		}
		t.NextID = max(t.NextID, next)
		def := t.Def.Clone()
		for i := 0; i < len(def.Columns) && !t.Borrowed; i++ {
			addEmptyMember(&def.Columns[i].Type)
		}
		resolved, err := schema.Resolve(def)
		if err != nil {
			return nil, err
		}
		r.targets[t] = &target{resolved, map[shapeKey]*stage.Shape{}}
	}
	return r.targets[t], nil
}

// shape returns the shape of a statement's rows.
func (r *Reader) shape(t *stage.Table, into *target, insert *frontend.Insert, expiring bool) *stage.Shape {
	key := shapeKey{source: r.source, columns: strings.Join(insert.Columns, "\x00"), expiring: expiring}
	key.author, key.zone = insert.Author()
	if r.ending.borrowsZone() {
		key.author = schema.Copier
	}
	if insert.Replace {
		key.duplicates = stage.Overwrite
	} else if insert.Ignore {
		key.duplicates = stage.Ignore
	}
	if into.shapes[key] == nil {
		names := t.ColumnNames()
		for i, name := range names {
			if insert.Columns == nil || slices.ContainsFunc(insert.Columns, func(given string) bool { return strings.EqualFold(given, name) }) {
				continue
			}
			// An upsert must leave the column alone.
			if t.Computes(name) || t.Borrowed && !insert.Replace {
				names[i] = ""
			}
		}
		if expiring {
			names = append(names, "")
		}
		into.shapes[key] = t.NewShape(stage.Shape{
			Expiring: expiring, Author: key.author, Zone: key.zone,
			Source: r.source, Columns: names, Decode: stage.Stored, Duplicates: key.duplicates, Format: insertFormatter(into.resolved),
		})
	}
	return into.shapes[key]
}

func (r *Reader) insert(ctx context.Context, insert *frontend.Insert, st script.Statement) error {
	name := r.name(insert.Table)
	if !r.set.Wants(name) {
		return nil
	}
	if r.set.Find(name) == nil && r.set.Live(name.Table) == nil || r.dump.IsTemporary(insert.Table) {
		return r.runWhole(ctx, st, insert.Table)
	}
	t, err := r.set.Target(name)
	if err != nil {
		return stage.AtLine(st.Line, err)
	}
	needsRows, err := r.needsRows(ctx, t, insert)
	if err != nil {
		return stage.AtLine(st.Line, err)
	}
	if needsRows {
		return r.runWhole(ctx, st, insert.Table)
	}
	if err := r.settleID(ctx, st.Text); err != nil {
		return stage.AtLine(st.Line, err)
	}
	into, err := r.target(ctx, t)
	if err != nil {
		return stage.AtLine(st.Line, err)
	}
	before := t.Count()
	firstID, err := r.stageRows(ctx, t, into, insert)
	rows := t.Count() - before
	if rest, ok := errors.AsType[*frontend.RestError](err); ok {
		if err := r.run(ctx, rest.Rest); err != nil || rows == 0 {
			return err
		}
	} else if err != nil {
		return err
	}
	r.dump.Inserted(rows, firstID)
	r.unknownCount = insert.Ignore || insert.Replace
	if firstID != 0 {
		r.foreseen, r.unknownID = nil, insert.Ignore
	}
	if firstID != 0 && t.Borrowed {
		r.foreseen = t
	}
	return nil
}

// needsRows reports whether an INSERT is for the engine, since its effect depends on other rows.
// The stage knows duplicates only once the script has ended, and foreign keys not at all.
func (r *Reader) needsRows(ctx context.Context, t *stage.Table, insert *frontend.Insert) (bool, error) {
	if insert.Ignore && !r.dump.Restores() {
		return r.work.Affords(ctx, t, r.dump.Text())
	}
	if !insert.Cascades() {
		return false, nil
	}
	return r.work.HasChildren(ctx, t)
}

// stageRows returns the first id that it has generated, or 0.
func (r *Reader) stageRows(ctx context.Context, t *stage.Table, into *target, insert *frontend.Insert) (firstID uint64, _ error) {
	deadlines, err := insert.Deadlines()
	if err != nil {
		return 0, stage.AtLine(insert.Line(), err)
	}
	shape, table := r.shape(t, into, insert, len(deadlines) > 0), into.resolved
	cells := make([]stage.Cell, len(shape.Columns))
	for row, err := range insert.Rows(ctx, table) {
		if shape.Expiring {
			cells[len(cells)-1], deadlines = nextDeadline(deadlines)
		}
		if bad, ok := errors.AsType[*frontend.RowError](err); ok {
			err = r.set.Reject(&stage.RowError{Shape: shape, Line: bad.Line, Text: asStatement(insert, bad.Text), Err: fmt.Errorf("row %d of the statement: %w", bad.Row, bad.Err)})
		} else if err == nil {
			firstID = cmp.Or(firstID, number(t, row, table.Auto()))
			for i := range table.Visible() {
				cells[i] = stage.StoredCell(table.Columns[i].Type, row[i])
			}
			err = r.add(t, shape, insert.Line(), cells)
		}
		if err != nil {
			return firstID, err
		}
	}
	return firstID, nil
}

// number returns the id that a row gets, or 0 if it needs none. For a table that exists that is
// only a forecast: its own counter gives the id, when the row gets there.
func number(t *stage.Table, row schema.Row, auto int) uint64 {
	if auto < 0 {
		return 0
	}
	if !row[auto].IsNull() {
		t.Observe(row[auto])
		return 0
	}
	id := t.Generate()
	if !t.Borrowed {
		row[auto] = value.Uint(id)
	}
	return id
}

func nextDeadline(deadlines []store.Deadline) (_ stage.Cell, rest []store.Deadline) {
	if len(deadlines) == 0 {
		return stage.Cell{Kind: stage.Absent}, nil
	}
	return stage.Cell{Kind: stage.Text, Text: fmt.Sprint(deadlines[0])}, deadlines[1:]
}

// add stages a row. Outside strict mode MySQL stores a value that an ENUM does
// not list as the empty text, which then has to become a member.
func (r *Reader) add(t *stage.Table, shape *stage.Shape, line int, cells []stage.Cell) error {
	for i, cell := range cells {
		if cell == (stage.Cell{Kind: stage.Text}) && addEmptyMember(&t.Def.Columns[i].Type) {
			r.set.List("ENUM columns that get the member '', which their rows hold", t.Def.Name+"."+t.Def.Columns[i].Name)
		}
	}
	return t.Add(shape, line, cells)
}

func addEmptyMember(typ *value.Type) bool {
	if typ.Base != value.TypeEnum || slices.Contains(typ.Members, "") {
		return false
	}
	typ.Members, typ.Blank = append(slices.Clip(typ.Members), ""), true
	return true
}

func insertHead(table string, columns []string) string {
	head := "INSERT INTO " + sqltext.Name(table)
	if columns != nil {
		quoted := slices.Clone(columns)
		for i, column := range quoted {
			quoted[i] = sqltext.Name(column)
		}
		head += " (" + strings.Join(quoted, ", ") + ")"
	}
	return head + " VALUES "
}

// asStatement makes a statement of one row's text.
func asStatement(insert *frontend.Insert, row string) string {
	if !strings.HasPrefix(row, "(") {
		return row + ";"
	}
	return insertHead(insert.Table, insert.Columns) + row + ";"
}

// insertFormatter returns the function that writes stored cells of the table as an INSERT.
func insertFormatter(table *schema.Table) func([]stage.Cell) string {
	return func(cells []stage.Cell) string {
		text := []byte(insertHead(table.Name(), nil) + "(")
		for i, cell := range cells[:table.Visible()] {
			if i > 0 {
				text = append(text, ',')
			}
			var v value.Value
			if cell.Kind == stage.Text {
				v, _ = table.Columns[i].Type.Parse(cell.Text)
			}
			text = sqltext.AppendLiteral(text, table.Columns[i].Type, v)
		}
		return string(text) + ");"
	}
}
