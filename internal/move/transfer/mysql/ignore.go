package mysql

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/sql/frontend"
)

// siftedRows is how many rows of an INSERT IGNORE have their keys looked up together.
const siftedRows = 500

// Ignoring is an INSERT IGNORE whose rows are being staged.
type Ignoring struct {
	Table *stage.Table
	// ForeignKeys says that they are checked, and Restores that the statement is part of a dump.
	ForeignKeys, Restores bool
	// Unsure is set by Sift if it may have kept duplicates, which the writer then skips.
	Unsure bool

	reader *Reader
	insert *frontend.Insert
	// firstID is the first id that a row has got.
	firstID uint64
	// InnoDB sets aside an id for each row when the first asks for one, and again for the rows
	// that are left if a given id leaps beyond those. setAside is where the statement's ids would
	// then have begun, or 0, and tried counts the rows since the first that asked.
	setAside, tried uint64
}

// BreaksCheck reports whether an error is that of a CHECK constraint.
func BreaksCheck(err error) bool {
	cause, ok := errors.AsType[*fault.Error](err)
	return ok && cause.Number == fault.CheckFailed
}

// Resolve returns a table's definition as it stands. It is the same pointer until that changes.
func (in *Ignoring) Resolve(t *stage.Table) (*schema.Table, error) { return in.reader.resolve(t) }

// IsOneRow reports whether the statement has just one row, which fails it by breaking a check.
func (in *Ignoring) IsOneRow() bool { return in.insert.IsOneRow() }

// Keep stages a row.
func (in *Ignoring) Keep(record stage.Record) error {
	in.draw(record)
	id, err := in.reader.addNumbered(in.Table, record)
	in.firstID = cmp.Or(in.firstID, id)
	return err
}

// Skip warns of a row that is left out. tried says that it has come as far as the keys.
func (in *Ignoring) Skip(record stage.Record, why error, tried bool) {
	if tried {
		in.draw(record)
	}
	in.reader.warn(record.Line, 1, why)
}

func (in *Ignoring) draw(record stage.Record) {
	if auto := in.reader.targets[in.Table].resolved.Auto(); auto >= 0 && record.Cells[auto].Kind == stage.Null {
		next := max(in.Table.NextID, 1)
		in.setAside = max(in.setAside, next-min(in.tried, next))
	}
	if in.setAside != 0 {
		in.tried++
	}
}

// stageIgnoring is stageRows for INSERT IGNORE.
func (r *Reader) stageIgnoring(ctx context.Context, t *stage.Table, insert *frontend.Insert) (outcome, error) {
	in := &Ignoring{Table: t, ForeignKeys: insert.ChecksForeignKeys(), Restores: r.dump.Restores(), reader: r, insert: insert}
	var (
		batch []stage.Record
		end   error
	)
	sift := func() error {
		defer func() { batch = batch[:0] }()
		return stage.AtLine(insert.Line(), r.work.Sift(ctx, in, batch))
	}
	for record, err := range r.records(ctx, t, insert) {
		if end = err; end != nil {
			break
		}
		record.Cells = slices.Clone(record.Cells)
		batch = append(batch, record)
		if len(batch) < siftedRows {
			continue
		}
		if err := sift(); err != nil {
			return outcome{}, err
		}
	}
	if err := sift(); err != nil {
		return outcome{}, err
	}
	// A script may count on the ids that follow.
	if in.setAside != 0 && !t.Borrowed {
		t.NextID = max(t.NextID, in.setAside+uint64(insert.Count()))
	}
	warnings, first := insert.Warnings()
	r.warn(insert.Line(), warnings, first)
	return outcome{firstID: in.firstID, unsure: in.Unsure}, end
}
