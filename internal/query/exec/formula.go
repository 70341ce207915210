package exec

import (
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/store"
)

// fill completes a formula, which may be nil. It reports false if the row must be read after all.
// A transaction reads it in any case, to foresee the write.
func (w *writer) fill(f *plan.Formula, admit func(*plan.Expr) (value.Value, error)) (store.Formula, bool) {
	if f == nil || w.tx != nil {
		return nil, f == nil
	}
	defer w.setStrict(w.setStrict(true))
	return f.Fill(&w.env, admit)
}

// computed returns the assignment of a value that the server works out from the row.
func (w *writer) computed(a plan.Assignment, held *hold) (store.Assignment, bool) {
	mode := w.env.Mode
	if w.Table.Columns[a.Column].Type.Kind().IsTemporal() && (mode.NoZeroDate || mode.NoZeroInDate) {
		return store.Assignment{}, false
	}
	f, ok := w.fill(a.Formula, func(e *plan.Expr) (value.Value, error) {
		return w.newValue(w.Table, plan.Assignment{Column: a.Column, Value: e}, nil, held)
	})
	return store.Assignment{Column: a.Column, Formula: f}, ok
}
