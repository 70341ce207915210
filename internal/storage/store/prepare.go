package store

import (
	"slices"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/script"
)

// CanAdd reports whether the server can add delta to a column of type t, with the
// result that SQL's col = col + delta has.
func CanAdd(t value.Type, delta value.Value) bool {
	kind := delta.Kind()
	switch {
	case !kind.IsNumber() || t.Base == value.TypeBit:
		return false
	case t.Kind() == value.KindFloat:
		return t.Length == 0
	case kind == value.KindFloat:
		return false
	case t.IsInteger():
		return delta.Scale() == 0
	default:
		return t.Kind() == value.KindDecimal && delta.Scale() <= t.Scale
	}
}

// Admit converts a value for a column, and refuses what the column or its indexes cannot hold.
func Admit(t *schema.Table, column int, v value.Value) (value.Value, error) {
	if t.Columns[column].Generated != nil {
		return v, refuseGenerated(t, column, v)
	}
	return convert(t, column, v)
}

// convert is Admit for a value that is stored or has been generated.
func convert(t *schema.Table, column int, v value.Value) (value.Value, error) {
	c := &t.Columns[column]
	if v.IsNull() {
		if c.NotNull {
			return v, fault.New(fault.ErrConstraint, "cannot be NULL").InColumn(t.Name(), c.Name).
				Numbered(fault.NullValue).Worded("Column '%s' cannot be null", c.Name)
		}
		return v, nil
	}
	v, err := c.Type.Coerce(v)
	if err == nil && c.Type.Base == value.TypePoint {
		err = checkPoint(t, column, v)
	}
	if err != nil {
		return v, schema.PlaceError(err, t.Name(), c.Name)
	}
	if t.Layout == schema.JSON && script.Shape(t, c.Type) == script.ShapeSpaced {
		v = value.Text(strings.Trim(v.String(), jsonSpace))
	}
	return v, nil
}

func checkPoint(t *schema.Table, column int, v value.Value) error {
	if _, err := v.Point(); err != nil {
		return err
	}
	return index.CheckPoint(t, column, v)
}

// AdmitRow is Admit for a row that has been completed. The columns that count up may be NULL.
// It computes the generated columns and applies the checks, as one who copies the row does.
func (v Writer) AdmitRow(t *schema.Table, row schema.Row) (schema.Row, error) {
	return v.AdmitInsert(&Op{Kind: Insert, Table: t, Row: row, Author: schema.Copier})
}

// AdmitInsert is AdmitRow for the row and the author of an Insert. Of a Reserve, it leaves
// out all but the columns that count up.
func (v Writer) AdmitInsert(op *Op) (schema.Row, error) {
	t, row, idsOnly := op.Table, op.Row, op.Kind == Reserve
	if len(row) > len(t.Columns) || len(row) < t.Visible() {
		return nil, fault.New(fault.ErrInvalid, "a row has %d values for %d columns", len(row), t.Visible()).InTable(t.Name())
	}
	out := make(schema.Row, len(t.Columns))
	for i, cell := range row {
		counts := t.Columns[i].Auto || t.Columns[i].Hidden
		if counts && cell.IsNull() || !counts && idsOnly {
			continue
		}
		if t.Columns[i].Generated != nil {
			out[i] = cell
			continue
		}
		var err error
		out[i], err = Admit(t, i, cell)
		if err != nil {
			return nil, err
		}
	}
	if t.Rules() != nil && !idsOnly {
		if err := t.Obey(out, op.writing()); err != nil {
			return nil, err
		}
	}
	return out, v.registry.CheckRow(t, out)
}

// Touched returns the columns that ON UPDATE CURRENT_TIMESTAMP sets when op changes a row.
func (op *Op) Touched() []Assignment {
	var out []Assignment
	for i := range op.Table.Columns {
		c := &op.Table.Columns[i]
		if !c.OnUpdateNow || slices.ContainsFunc(op.Set, func(a Assignment) bool { return a.Column == i }) {
			continue
		}
		now := op.Now
		if now.IsZero() {
			now = time.Now()
		}
		out = append(out, Assignment{Column: i, Value: c.Type.Now(now)})
	}
	return out
}

// Index returns the index that op finds its row by.
func (op *Op) Index() *schema.Index {
	if op.By == nil {
		return op.Table.Primary
	}
	return op.By
}

// ExactKey converts the values of a primary or unique key to their columns' types.
// It returns nil if no row can have them. A link table's copy number may be left out.
func ExactKey(t *schema.Table, ix *schema.Index, tuple schema.Row) (schema.Row, error) {
	anyCopy := t.Layout == schema.Link && t.Keyless()
	if anyCopy && len(tuple) == len(ix.Columns)-1 {
		tuple = append(slices.Clip(tuple), value.Value{})
	}
	if len(tuple) != len(ix.Columns) || !ix.Traits().Unique {
		return nil, fault.New(fault.ErrInvalid, "%d values do not identify a row", len(tuple)).InIndex(t.Name(), ix.Name)
	}
	shared := true
	for i, column := range ix.Columns {
		c := &t.Columns[column]
		if anyCopy && c.Hidden && tuple[i].IsNull() {
			continue
		}
		exact, ok := c.Type.Exact(tuple[i])
		if !ok || exact.IsNull() {
			return nil, nil
		}
		if exact != tuple[i] && shared {
			tuple, shared = slices.Clone(tuple), false
		}
		if !shared {
			tuple[i] = exact
		}
	}
	return tuple, nil
}

// CheckTTL refuses a time to live that op's table cannot take.
func (op *Op) CheckTTL() error {
	switch {
	case op.TTL < 0 && op.TTL != Forever:
		return fault.New(fault.ErrInvalid, "the time to live is negative: %v", op.TTL).InTable(op.Table.Name())
	case op.TTL > 0 && !op.Table.Def.Options.Expires:
		return fault.New(fault.ErrInvalid, "rows cannot expire unless the table has the ttl option").InTable(op.Table.Name())
	}
	return nil
}
