package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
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

// resolve returns a table's definition as it stands.
func (r *Reader) resolve(t *stage.Table) (*schema.Table, error) {
	if r.targets[t] == nil {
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
	return r.targets[t].resolved, nil
}

// prepare makes a table a target.
func (r *Reader) prepare(ctx context.Context, t *stage.Table) error {
	if _, err := r.resolve(t); err != nil || len(r.targets[t].shapes) > 0 {
		return err
	}
	next, err := r.work.NextID(ctx, t)
	t.NextID = max(t.NextID, next)
	return err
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
		keepsDefaults := insert.Replace || insert.Ignore && !r.work.Upserts()
		for i, name := range names {
			if insert.Columns == nil || slices.ContainsFunc(insert.Columns, func(given string) bool { return strings.EqualFold(given, name) }) {
				continue
			}
			// An upsert must leave the column alone.
			if t.Computes(name) || t.Borrowed && !keepsDefaults {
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
	if err := r.prepare(ctx, t); err != nil {
		return stage.AtLine(st.Line, err)
	}
	before := t.Count()
	staged, err := r.stageRows(ctx, t, insert)
	rows := t.Count() - before
	if rest, ok := errors.AsType[*frontend.RestError](err); ok {
		if err := r.run(ctx, rest.Rest); err != nil || rows == 0 {
			return err
		}
	} else if err != nil {
		return err
	}
	r.dump.Inserted(rows, staged.firstID)
	r.unknownCount = staged.unsure || insert.Replace
	if staged.firstID != 0 {
		r.foreseen, r.unknownID = nil, staged.unsure
	}
	if staged.firstID != 0 && t.Borrowed {
		r.foreseen = t
	}
	return nil
}

// needsRows reports whether an INSERT is for the engine. The stage runs no subquery and no action of
// a foreign key, and cannot leave the gaps of skipped rows in the ids of a table that exists.
func (r *Reader) needsRows(ctx context.Context, t *stage.Table, insert *frontend.Insert) (bool, error) {
	ignores := insert.Ignore && !r.dump.Restores()
	switch {
	case ignores && mentions(r.dump.Text(), "SELECT"):
		return true, nil
	case ignores && t.Borrowed:
		return r.work.Affords(ctx, t, r.dump.Text())
	case insert.Replace && insert.ChecksForeignKeys():
		return r.work.HasChildren(ctx, t)
	}
	return false, nil
}

// outcome is what staging has made of a statement's rows.
type outcome struct {
	// firstID is the first id that it has generated, or 0.
	firstID uint64
	// unsure says that some may yet be skipped as duplicates.
	unsure bool
}

func (r *Reader) stageRows(ctx context.Context, t *stage.Table, insert *frontend.Insert) (staged outcome, _ error) {
	if insert.Ignore {
		return r.stageIgnoring(ctx, t, insert)
	}
	for record, err := range r.records(ctx, t, insert) {
		if err != nil {
			return staged, err
		}
		id, err := r.addNumbered(t, record)
		if err != nil {
			return staged, err
		}
		staged.firstID = cmp.Or(staged.firstID, id)
	}
	return staged, nil
}

// records yields the good rows of a statement, and rejects the others. It reuses the cells.
func (r *Reader) records(ctx context.Context, t *stage.Table, insert *frontend.Insert) iter.Seq2[stage.Record, error] {
	return func(yield func(stage.Record, error) bool) {
		deadlines, err := insert.Deadlines()
		if err != nil {
			yield(stage.Record{}, stage.AtLine(insert.Line(), err))
			return
		}
		shape, table := r.shape(t, r.targets[t], insert, len(deadlines) > 0), r.targets[t].resolved
		cells := make([]stage.Cell, len(shape.Columns))
		for row, err := range insert.Rows(ctx, table) {
			if shape.Expiring {
				cells[len(cells)-1], deadlines = nextDeadline(deadlines)
			}
			if err != nil {
				if err := r.reject(shape, insert, err); err != nil {
					yield(stage.Record{}, err)
					return
				}
				continue
			}
			for i := range table.Visible() {
				cells[i] = stage.StoredCell(table.Columns[i].Type, row[i])
			}
			if !yield(stage.Record{Shape: shape, Line: insert.Line(), Cells: cells}, nil) {
				return
			}
		}
	}
}

// reject returns an error, unless it is that of one row which can be set aside.
func (r *Reader) reject(shape *stage.Shape, insert *frontend.Insert, err error) error {
	bad, ok := errors.AsType[*frontend.RowError](err)
	if !ok {
		return err
	}
	// To MariaDB, text that is not JSON breaks a check.
	if insert.Ignore && BreaksCheck(bad.Err) && !insert.IsOneRow() {
		r.warn(bad.Line, 1, bad.Err)
		return nil
	}
	return r.set.Reject(&stage.RowError{
		Shape: shape, Line: bad.Line, Text: asStatement(insert, bad.Text),
		Err: fmt.Errorf("row %d of the statement: %w", bad.Row, bad.Err),
	})
}

// number returns the id that a row gets, or 0 if it needs none. For a table that exists that is
// only a forecast: its own counter gives the id, when the row gets there.
func number(t *stage.Table, column *schema.Column, cell *stage.Cell) uint64 {
	if cell.Kind != stage.Null {
		given, _ := column.Type.Parse(cell.Text) // It has just been formatted.
		t.Observe(given)
		return 0
	}
	id := t.Generate()
	if !t.Borrowed {
		*cell = stage.StoredCell(column.Type, value.Uint(id))
	}
	return id
}

func nextDeadline(deadlines []store.Deadline) (_ stage.Cell, rest []store.Deadline) {
	if len(deadlines) == 0 {
		return stage.Cell{Kind: stage.Absent}, nil
	}
	return stage.Cell{Kind: stage.Text, Text: fmt.Sprint(deadlines[0])}, deadlines[1:]
}

// addNumbered stages a row, and returns the id that it generates, or 0.
func (r *Reader) addNumbered(t *stage.Table, record stage.Record) (id uint64, _ error) {
	table := r.targets[t].resolved
	if auto := table.Auto(); auto >= 0 {
		id = number(t, &table.Columns[auto], &record.Cells[auto])
	}
	return id, r.add(t, record.Shape, record.Line, record.Cells)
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
