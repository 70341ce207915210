package transfer

import (
	"fmt"
	"time"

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
	return source.Keep(func(record stage.Record) (bool, error) {
		copy(row, c.defaults)
		if c.fill(item{row, record}) == nil {
			return condition.Holds(row)
		}
		// A bad row is rejected when its turn comes.
		return true, nil
	})
}
