package exec

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/store"
)

// The rows of RETURNING are computed before the write commits, so that a failure undoes it.

const returning = "collect the rows of RETURNING"

// returnFrame adds a row to the result, if the statement has RETURNING.
func (w *writer) returnFrame(frame schema.Row) error {
	if w.Returning == nil {
		return nil
	}
	row := make(schema.Row, len(w.Returning.Columns))
	if err := w.evaluate(w.Returning.Columns, frame, row); err != nil {
		return err
	}
	w.result.rows = append(w.result.rows, row)
	return w.hold(returning).Add(index.RowSize(row))
}

// returnOnlyDeleted drops from the result the rows that a DELETE has passed over.
func (w *writer) returnOnlyDeleted(results []store.Result) {
	if w.Returning == nil {
		return
	}
	kept := w.result.rows[:0]
	for i, result := range results {
		if result.Outcome == store.Deleted {
			kept = append(kept, w.result.rows[i])
		}
	}
	w.result.rows = kept
}

// returnInserted replaces the stored rows, which the result of an INSERT holds so far, with those of RETURNING.
func (w *writer) returnInserted() error {
	stored := w.result.rows
	if w.Returning.Picks != nil {
		// The write may have committed, so nothing must fail here, not even for lack of memory.
		for i, row := range stored {
			stored[i] = schema.Pick(row, w.Returning.Picks)
		}
		return nil
	}
	w.result.rows = nil
	for _, row := range stored {
		seed := make(schema.Row, w.width)
		copy(seed, row[:len(w.Table.Columns)])
		s := &seeds{rows: []schema.Row{seed}}
		if err := w.each(w.Returning.Prepare, s, func(f frame) error { return w.returnFrame(f.row) }); err != nil {
			return err
		}
	}
	return nil
}
