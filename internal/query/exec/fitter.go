package exec

import (
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
)

// Fitter makes values fit a table as INSERT IGNORE does, for a caller that writes the rows itself.
type Fitter struct{ w *writer }

// NewFitter returns the Fitter of one statement, which adds to warnings what it changes.
func NewFitter(t *schema.Table, mode expr.Mode, now time.Time, warnings *fault.Warnings) *Fitter {
	env := expr.Env{Now: now, Mode: mode, Warnings: warnings, Ignore: true}
	return &Fitter{&writer{run: &run{env: env}, Write: &plan.Write{Target: &plan.Target{Table: t}, Ignore: true}}}
}

// NextRow is called before each row, since warnings name it.
func (f *Fitter) NextRow() { f.w.row++ }

// Fit returns what a column stores when it is given v.
func (f *Fitter) Fit(column int, v value.Value) (value.Value, error) {
	return f.w.admit(f.w.Table, column, v)
}

// Default returns what a NOT NULL column without a default stores when it is given nothing.
func (f *Fitter) Default(column int) (value.Value, error) {
	_, lack := plan.DefaultOf(f.w.Table, column, f.w.env.Now)
	return f.w.implicitDefault(column, lack, f.w.row == 1)
}
