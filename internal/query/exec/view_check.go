package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/store"
)

// passesView applies a view's CHECK OPTION to a frame, with some assignments made. Under
// IGNORE a row that fails is only warned of, and must be skipped.
func (w *writer) passesView(t *plan.Target, found schema.Row, set []store.Assignment) (passes bool, err error) {
	if t.Check == nil {
		return true, nil
	}
	row, err := w.withNewRow(t, found, set)
	if err != nil {
		return false, err
	}
	err = w.each(t.Check.Prepare, &seeds{rows: []schema.Row{row}}, func(f frame) (err error) {
		passes, err = t.Check.Cond.Holds(&w.env, f.row)
		return err
	})
	if passes || err != nil {
		return passes, err
	}
	err = fault.New(fault.ErrConstraint, "the view would not show the row, which its CHECK OPTION demands").InTable(t.Check.View).
		Numbered(1369).Worded("CHECK OPTION failed `%s`.`%s`", fault.Database, t.Check.View)
	// MariaDB does not excuse the only row of an INSERT.
	if !w.Ignore || w.OneRow && set == nil {
		return false, err
	}
	w.env.Report(fault.LevelWarning, err)
	return false, nil
}

// withNewRow returns a copy of a frame that has the target's row as it would be stored.
func (w *writer) withNewRow(t *plan.Target, frame schema.Row, set []store.Assignment) (schema.Row, error) {
	row := newRow(t, frame, set)
	if auto := t.Table.Auto(); auto >= 0 && row[auto].IsNull() {
		// As in MariaDB, an id that is yet to be generated counts as 0.
		row[auto] = t.Table.Columns[auto].Type.Zero()
	}
	err := t.Table.Generate(row, w.writing())
	frame = slices.Clone(frame)
	for column, slot := range t.Slots {
		frame[slot] = row[column]
	}
	return frame, err
}
