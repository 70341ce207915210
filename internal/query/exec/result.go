package exec

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/store"
)

// Column describes one column of a result.
type Column struct {
	Name     string
	Type     value.Type
	Nullable bool
	Origin   plan.Origin
}

// Statement returns what p was prepared from.
func (p *Prepared) Statement() query.Statement {
	if p.explain != nil {
		return p.explain
	}
	return p.statement
}

// Result is the outcome of a statement. It serves one goroutine.
type Result struct {
	// Columns is nil for a write without RETURNING. It is shared, and must not be changed.
	Columns []Column
	// Affected counts rows as MySQL does: those that changed, and twice those that
	// replaced or were merged into another. Matched also counts the unchanged ones.
	Affected, Matched int64
	// Records counts the rows that an INSERT was given, and Unchanged the duplicates that
	// ON DUPLICATE KEY UPDATE left as they were.
	Records, Unchanged int64
	// LastInsertID is the first id generated, or the value given to LAST_INSERT_ID(n), or 0.
	LastInsertID uint64
	// InsertID is what MySQL tells its clients: LastInsertID, or else the id of the
	// last row that an INSERT stored or changed.
	InsertID uint64

	rows []schema.Row
	// outcome waits for the commit, if the statement has ended by the time that it returns.
	outcome Outcome
	ended   bool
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
		res.rows, res.err, ok = res.more()
		if !ok || res.err != nil {
			res.Close()
		}
	}
	return res.err
}

// readRest reads all that is left into memory. A failure is kept for the next call of Borrow.
func (res *Result) readRest(held *hold) {
	for res.err == nil {
		rows, err, ok := res.more()
		if !ok {
			return
		}
		for _, row := range rows {
			err = cmp.Or(err, held.Add(index.RowSize(row)))
		}
		res.rows, res.err = append(res.rows, rows...), err
	}
	res.Close()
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
	if p.point != nil {
		return res, r.ended(p, res, r.point(p, res))
	}
	r.expect(p)
	if r.reader.Locks() {
		return res, r.ended(p, res, r.readAll(p, res))
	}
	if p.lengths.short() || r.short(p.Root) {
		if err := r.readAtOnce(p, res); !errors.Is(err, errStopped) {
			p.lengths.note(len(res.rows))
			return res, r.ended(p, res, err)
		}
		p.lengths.note(everything)
	}
	return res, r.stream(p, res)
}

// stream runs a query as its result is read.
func (r *run) stream(p *prepared, res *Result) error {
	res.more, res.stop = iter.Pull2(func(yield func([]schema.Row, error) bool) {
		defer r.reader.Stream(func() { res.readRest(r.hold("keep the rows of an open result")) })()
		open, given := true, 0
		err := r.rows(p, func(rows []schema.Row, _ int) bool {
			given += len(rows)
			open = open && yield(rows, nil)
			return open || p.Exhaustive
		})
		if err == nil || given > batchSize {
			p.lengths.note(given)
		}
		failed := err != nil && !errors.Is(err, errStopped)
		if failed && open {
			yield(nil, err)
		} else if !failed && r.finisher != nil {
			r.finisher.Finished(r.outcome(p, given))
		}
	})
	return res.refill()
}

// readAll puts all rows in the result, since none may be shown before all are locked.
func (r *run) readAll(p *prepared, res *Result) error {
	held := r.hold("hold the locked rows")
	var tooMany error
	err := r.rows(p, func(rows []schema.Row, size int) bool {
		res.rows, tooMany = append(res.rows, rows...), held.Add(size)
		return tooMany == nil
	})
	return cmp.Or(tooMany, err)
}

// readAtOnce puts all rows in the result. If they prove too large for that, it returns
// errStopped with the run as it was, for the query to start again and stream them.
func (r *run) readAtOnce(p *prepared, res *Result) error {
	before, total := r.env.Effects, 0
	err := r.rows(p, func(rows []schema.Row, size int) bool {
		if total >= roundBytes {
			return false
		}
		total += size
		if res.rows != nil {
			rows = append(res.rows, rows...)
		}
		res.rows = rows
		return true
	})
	if errors.Is(err, errStopped) {
		res.rows, r.kept, r.memory.used, r.env.Effects = nil, nil, 0, before
		r.env.LockCalls = 0
		r.clearWarnings()
	} else if r.env.SetsInsertID {
		res.LastInsertID = r.env.LastInsertID
	}
	return err
}

// rows hands the result to yield in batches, each with its size.
func (r *run) rows(p *prepared, yield func(rows []schema.Row, size int) bool) error {
	seed := r.oneSeed()
	seed.borrows = true
	return r.exec(p.Root, seed, func(frames []frame) error {
		for len(frames) > 0 {
			rows, size, err := r.project(p.Columns, frames)
			if err != nil {
				return err
			}
			frames = frames[len(rows):]
			if !yield(rows, size) {
				return errStopped
			}
		}
		return nil
	})
}

// project computes the result's rows for as many leading frames as make a batch.
func (r *run) project(columns []plan.Column, frames []frame) (rows []schema.Row, size int, err error) {
	width := len(columns)
	frames = frames[:min(len(frames), roundBytes/(entrySize*(width+1))+1)]
	rows = r.arena.Rows(len(frames))[:0]
	cells := r.arena.Row(len(frames) * width)
	for i := 0; i < len(frames) && size < roundBytes; i++ {
		row := cells[i*width : (i+1)*width : (i+1)*width]
		err = r.evaluate(columns, frames[i].row, row)
		if err != nil {
			return nil, 0, err
		}
		rows = append(rows, row)
		size += index.RowSize(row)
	}
	if size > largeRow*len(rows) {
		r.retire()
	}
	return rows, size, nil
}

func (r *run) evaluate(columns []plan.Column, from, into schema.Row) (err error) {
	size := 0
	for i := 0; err == nil && i < len(columns); i++ {
		into[i], err = columns[i].Value.Eval(&r.env, from)
		if err == nil {
			err = r.charge(&size, columns[i].Value, into[i])
		}
	}
	return err
}
