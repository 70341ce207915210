package transfer

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/stored"
	"github.com/relkey/relkey/internal/sql/frontend"
)

// Condition is what a filter asks of the rows of one table.
type Condition struct {
	*schema.Formula
	table string
	now   time.Time
}

// NewCondition returns nil if the filter keeps every row of the table that its source calls name.
func NewCondition(filter stage.Filter, name stage.Name, table *schema.Table) (*Condition, error) {
	texts := filter.Conditions(name)
	if texts == nil {
		return nil, nil //nolint:nilnil // see above
	}
	c := &Condition{table: table.Name(), now: time.Now()}
	var parts []expr.Expr
	for _, text := range texts {
		part, err := frontend.ParseCondition(text)
		if err != nil {
			return nil, c.place(err)
		}
		parts = append(parts, part)
	}
	whole, err := stored.New(&expr.Is{X: expr.AllOf(parts...), Test: expr.IsTrue})
	if err != nil {
		return nil, c.place(err)
	}
	c.Formula, err = table.Compile(whole.Tree, "the copied columns", false)
	return c, c.place(err)
}

func (c *Condition) place(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("--where for table %s: %w", c.table, err)
}

// Holds reports whether a row meets the condition.
func (c *Condition) Holds(row schema.Row) (bool, error) {
	v, err := c.Eval(row, schema.Writing{Now: c.now})
	return err == nil && v.Sign() != 0, c.place(err)
}

// KeepRows forgets the staged records that, as rows of table, do not meet the filter's conditions.
func KeepRows(source *stage.Table, table *schema.Table, filter stage.Filter) error {
	condition, err := NewCondition(filter, source.Name, table)
	if condition == nil || err != nil {
		return err
	}
	c, err := newConverter(source, table, nil)
	if err != nil {
		return err
	}
	row := make(schema.Row, len(c.defaults))
	holders := newKeyHolders(source, table)
	return source.Keep(func(record stage.Record) (bool, error) {
		copy(row, c.defaults)
		if good := c.fill(item{row, record}) == nil; !good {
			return true, nil // It is rejected when its turn comes.
		}
		keep, err := condition.Holds(row)
		if err == nil && !holders.admit(row, record.Shape.Duplicates, keep) {
			err = condition.place(stage.At(record.Shape.Source, stage.AtLine(record.Line, errTwoVersions)))
		}
		return keep, err
	})
}

var errTwoVersions = fault.New(fault.ErrUnsupported, "the source has two rows with this key, and only the one that it "+
	"discards meets the condition; import all rows, and then DELETE the others")

// keyHolders remembers, by a hash of each unique value, whether the row that holds it meets
// the condition. A row that REPLACE or INSERT IGNORE discards must not take its place.
type keyHolders struct {
	table *schema.Table
	// kept is nil if the source discards no row.
	kept map[uint64]bool
}

func newKeyHolders(source *stage.Table, table *schema.Table) *keyHolders {
	h := &keyHolders{table: table}
	if slices.ContainsFunc(source.Shapes(), func(shape *stage.Shape) bool { return shape.Duplicates != stage.Refuse }) {
		h.kept = map[uint64]bool{}
	}
	return h
}

// admit takes the next row. It reports false if a discarded row would be imported.
func (h *keyHolders) admit(row schema.Row, duplicates stage.Duplicates, keep bool) bool {
	if h.kept == nil {
		return true
	}
	for ix, tuple := range uniqueValues(h.table, row) {
		key := h.hash(ix, tuple)
		holderKept, taken := h.kept[key]
		switch {
		case taken && duplicates == stage.Ignore && keep && !holderKept,
			taken && duplicates == stage.Overwrite && !keep && holderKept:
			return false
		case !taken || duplicates != stage.Ignore:
			h.kept[key] = keep
		}
	}
	return true
}

func (h *keyHolders) hash(ix *schema.Index, tuple schema.Row) uint64 {
	parts := []string{ix.Name}
	for i, column := range ix.Columns {
		typ := h.table.Columns[column].Type
		text := string(typ.AppendFormat(nil, tuple[i]))
		if typ.IsText() {
			text = typ.Collation.Fold(text)
		}
		parts = append(parts, text)
	}
	return maphash.String(seed, strings.Join(parts, "\x00"))
}
