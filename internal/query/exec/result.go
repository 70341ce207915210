package exec

import (
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/store"
	"github.com/relkey/relkey/internal/value"
)

// Column describes one column of a result.
type Column struct {
	Name     string
	Type     value.Type
	Nullable bool
}

// Result is the outcome of a statement. It serves one goroutine.
type Result struct {
	// Columns is nil for a write. It is shared, and must not be changed.
	Columns []Column
	// Affected counts rows as MySQL does: those that changed, and twice those that
	// replaced or were merged into another. Matched also counts the unchanged ones.
	Affected, Matched int64
	// LastInsertID is the first id generated, or the value given to LAST_INSERT_ID(n), or 0.
	LastInsertID uint64
	// InsertID is what MySQL tells its clients: LastInsertID, or else the id of the
	// last row that an INSERT stored or changed.
	InsertID uint64

	rows []schema.Row
	// run owns the memory of the rows. It is nil unless it is to be recycled.
	run *run
	// more reads the next batch. It is nil once there is none.
	more func() ([]schema.Row, error, bool)
	stop func()
	err  error
}

// Next returns the next row, which the caller may keep, or io.EOF.
func (res *Result) Next() ([]value.Value, error) {
	row, err := res.Borrow()
	return slices.Clone(row), err
}

// Borrow is Next without a copy. The slice is good until the next call of any method;
// its values are good for ever.
func (res *Result) Borrow() ([]value.Value, error) {
	if err := res.refill(); err != nil {
		// Rows have been delivered, so the statement cannot simply be run again.
		if store.Retryable(err) {
			err = fault.New(fault.ErrConflict, "a table's definition changed while its rows were read")
		}
		return nil, err
	}
	if len(res.rows) == 0 {
		return nil, io.EOF
	}
	row := res.rows[0]
	res.rows = res.rows[1:]
	return row, nil
}

func (res *Result) refill() error {
	for len(res.rows) == 0 && res.more != nil {
		var ok bool
		if res.rows, res.err, ok = res.more(); !ok || res.err != nil {
			res.Close()
		}
	}
	return res.err
}

// Close stops the query. It may be called more than once.
func (res *Result) Close() {
	if res.more != nil {
		res.stop()
	}
	if res.run != nil {
		res.run.recycle()
	}
	res.rows, res.more, res.run = nil, nil, nil
}

// errStopped unwinds a query whose result has been closed.
var errStopped = errors.New("the result was closed")

// query starts a query, and reads its first rows so that a stale schema shows here.
func (r *run) query(p *prepared) (*Result, error) {
	res := &Result{Columns: p.columns}
	if r.pooled {
		res.run = r
	}
	if p.point != nil {
		return res, r.point(p, res)
	}
	if r.short(p.Root) {
		before := r.env.LastInsertID
		err := r.rows(p, func(rows []schema.Row) bool {
			if res.rows != nil {
				rows = append(res.rows, rows...)
			}
			res.rows = rows
			return true
		})
		if r.env.LastInsertID != before {
			res.LastInsertID = r.env.LastInsertID
		}
		return res, err
	}
	res.more, res.stop = iter.Pull2(func(yield func([]schema.Row, error) bool) {
		if err := r.rows(p, func(rows []schema.Row) bool { return yield(rows, nil) }); err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	})
	return res, res.refill()
}

// short reports whether a node yields at most a batch. Such a result is read at
// once, which is cheaper than suspending its query.
func (r *run) short(node plan.Node) bool {
	switch n := node.(type) {
	case nil, *plan.Count:
		return true
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.Limit:
		count, _ := r.amount(n.Count, everything)
		return count <= batchSize
	case *plan.Compute:
		return r.short(n.Input)
	case *plan.Scan:
		return lookupsOnly(n) && len(n.Paths) == 1 && len(n.Paths[0].Equal) == 1 && len(n.Paths[0].Equal[0]) <= batchSize
	}
	return false
}

func (r *run) rows(p *prepared, yield func([]schema.Row) bool) error {
	return r.exec(p.Root, r.oneSeed(), func(frames []frame) error {
		rows, err := r.project(p.Columns, frames)
		if err == nil && !yield(rows) {
			return errStopped
		}
		return err
	})
}

func (r *run) project(columns []plan.Column, frames []frame) (rows []schema.Row, err error) {
	rows = r.arena.Rows(len(frames))
	cells := r.arena.Row(len(frames) * len(columns))
	for i, f := range frames {
		rows[i], cells = cells[:len(columns):len(columns)], cells[len(columns):]
		if err = r.evaluate(columns, f.row, rows[i]); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (r *run) evaluate(columns []plan.Column, from, into schema.Row) (err error) {
	for i := 0; err == nil && i < len(columns); i++ {
		into[i], err = columns[i].Value.Eval(&r.env, from)
	}
	return err
}
