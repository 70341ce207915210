package transfer

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// A batch ends at whichever limit it reaches first. It keeps Redis busy for a few milliseconds.
const (
	batchRows  = 500
	batchBytes = 1 << 20
)

// item is a row on its way to Redis.
type item struct {
	row schema.Row
	// record is the row as the source had it, for messages.
	record stage.Record
}

// converter turns staged records into the rows of a table.
type converter struct {
	table    *schema.Table
	defaults schema.Row
	// positions gives, for each shape, the column of each cell, or -1.
	positions map[*stage.Shape][]int
	reject    func(*stage.RowError) error
}

func newConverter(source *stage.Table, table *schema.Table, reject func(*stage.RowError) error) (*converter, error) {
	c := &converter{table: table, defaults: table.NewRow(time.Now()), positions: map[*stage.Shape][]int{}, reject: reject}
	for _, shape := range source.Shapes() {
		for _, name := range shape.Columns {
			position, found := table.Column(name)
			if !found && name != "" {
				return nil, stage.At(shape.Source, fault.New(fault.ErrSchema, "unknown column %q", name).InTable(table.Name()))
			} else if !found {
				position = -1
			}
			c.positions[shape] = append(c.positions[shape], position)
		}
	}
	return c, nil
}

// batches yields the source's good rows, and rejects the others.
func (c *converter) batches(source *stage.Table) iter.Seq2[[]item, error] {
	return func(yield func([]item, error) bool) {
		var (
			batch  []item
			values []value.Value
			cells  []stage.Cell
			bytes  int
		)
		width := len(c.defaults)
		for record, err := range source.Records() {
			if batch == nil {
				room := int(min(batchRows, source.Count(), int64(batchBytes/32/width+1)))
				batch, values, cells = make([]item, 0, room), make([]value.Value, 0, room*width), make([]stage.Cell, 0, room*len(record.Cells))
			}
			values, cells = append(values, c.defaults...), append(cells, record.Cells...)
			next := item{slices.Clip(values[len(values)-width:]), record}
			next.record.Cells = cells[len(cells)-len(record.Cells):]
			if err == nil {
				if failure := c.fill(next); failure != nil {
					err = c.reject(c.badRow(next, failure))
				} else {
					batch = append(batch, next)
				}
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, v := range next.row {
				bytes += v.Size()
			}
			if len(batch) == batchRows || bytes >= batchBytes {
				if !yield(batch, nil) {
					return
				}
				batch, bytes = nil, 0
			}
		}
		if len(batch) > 0 {
			yield(batch, nil)
		}
	}
}

// fill puts the record's values into the row.
func (c *converter) fill(it item) error {
	shape := it.record.Shape
	for i, position := range c.positions[shape][:len(it.record.Cells)] {
		cell := it.record.Cells[i]
		if position < 0 || cell.Kind == stage.Absent {
			continue
		}
		column := &c.table.Columns[position]
		var v value.Value
		if cell.Kind != stage.Null {
			var err error
			v, err = shape.Decode(i, cell, column)
			if err != nil && column.Generated != nil {
				continue
			} else if err != nil {
				return schema.PlaceError(err, c.table.Name(), column.Name)
			}
		}
		// An empty field takes the default of a column that cannot be NULL.
		if !v.IsNull() || cell.Kind != stage.Blank || !column.NotNull {
			it.row[position] = v
		}
	}
	if err := c.complete(it); err != nil {
		return err
	}
	for i := range c.table.Visible() {
		if column := &c.table.Columns[i]; it.row[i].IsNull() && column.NotNull && !column.Auto {
			return fault.New(fault.ErrConstraint, "cannot be NULL").InColumn(c.table.Name(), column.Name)
		}
	}
	return nil
}

// complete computes what a record leaves to the table's expressions. The generated values
// that it has stand, if they may be right.
func (c *converter) complete(it item) error {
	if c.table.Rules() == nil {
		return nil
	}
	shape := it.record.Shape
	absent := func(column int) bool {
		// People write NULL for a generated column to have it computed.
		asked := c.table.Columns[column].Generated != nil && it.row[column].IsNull() && !shape.Author.Copies
		return asked || !c.gives(it, column)
	}
	w := schema.Writing{Author: shape.Author, Now: shape.Zone.Now()}
	w.Lax = w.Lax || w.Copies
	if err := c.table.CompleteAs(w, it.row, absent); err != nil || w.Copies {
		return err
	}
	return c.table.CheckRow(it.row, w)
}

// badRow gives an error about a row its place in the source.
func (c *converter) badRow(it item, err error) *stage.RowError {
	shape := it.record.Shape
	bad := &stage.RowError{Shape: shape, Line: it.record.Line, Err: err}
	if cause, ok := errors.AsType[*fault.Error](err); ok && shape.Positional {
		if name := cmp.Or(cause.Column, c.firstColumn(cause.Index)); name != "" {
			bad.Column = slices.Index(shape.Columns, name) + 1
		}
	}
	if shape.Format != nil {
		bad.Text = shape.Format(it.record.Cells)
	} else {
		bad.Text = formatJSON(it.record)
	}
	return bad
}

func (c *converter) firstColumn(index string) string {
	for _, ix := range append([]*schema.Index{c.table.Primary}, c.table.Indexes...) {
		if ix.Name == index {
			return c.table.Columns[ix.Columns[0]].Name
		}
	}
	return ""
}

// formatJSON writes a row of a source that has no text of its own.
func formatJSON(record stage.Record) string {
	text := []byte{'{'}
	for i, cell := range record.Cells {
		if i > 0 {
			text = append(text, ',')
		}
		if text = append(value.AppendJSONString(text, record.Shape.Columns[i]), ':'); cell.Kind == stage.Null {
			text = append(text, "null"...)
		} else {
			text = value.AppendJSONString(text, cell.Text)
		}
	}
	return string(text) + "}"
}

// gives reports whether a record has a value for a column. An empty field is none where NULL cannot be.
func (c *converter) gives(it item, column int) bool {
	i := slices.Index(c.positions[it.record.Shape], column)
	if i < 0 || i >= len(it.record.Cells) {
		return false
	}
	kind := it.record.Cells[i].Kind
	return kind != stage.Absent && (kind != stage.Blank || !it.row[column].IsNull() || !c.table.Columns[column].NotNull)
}

// given returns the columns that a record has a say about.
func (c *converter) given(it item) []int {
	var columns []int
	for i, position := range c.positions[it.record.Shape][:len(it.record.Cells)] {
		if position < 0 || c.table.Columns[position].Generated != nil {
			continue
		}
		if it.record.Cells[i].Kind != stage.Absent && (position != c.table.Auto() || !it.row[position].IsNull()) {
			columns = append(columns, position)
		}
	}
	return columns
}
