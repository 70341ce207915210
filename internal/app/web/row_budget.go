package web

import (
	"io"

	"github.com/relkey/relkey/internal/base/value"
)

// fewestRows are given whatever their size: one to show, and one to tell that a page follows.
const fewestRows = 2

// rowBudget is how many more bytes of rows an answer may hold.
type rowBudget struct {
	left int
}

// spend counts a row, of whose values up to most bytes each are held.
func (b *rowBudget) spend(row []value.Value, most int) {
	for _, v := range row {
		b.left -= min(v.Size(), most)
	}
}

// budgetedRows ends a source early once a budget is spent.
type budgetedRows struct {
	rowSource
	budget *rowBudget
	// most is how many bytes of each value the reader holds.
	most  int
	given int
	// cut says that the source had more rows.
	cut bool
}

func (r *budgetedRows) Next() ([]value.Value, error) {
	row, err := r.rowSource.Next()
	if err != nil {
		return nil, err
	}
	if r.budget.left <= 0 && r.given >= fewestRows {
		r.cut = true
		return nil, io.EOF
	}
	r.given++
	r.budget.spend(row, r.most)
	return row, nil
}
