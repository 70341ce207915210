package store

// A write that is too large for one call goes in steps, between which Redis serves others:
//
//  1. Its owner locks the tables whole. One call then makes the transaction's checks and closes
//     the tables: it puts the owner's token behind their revisions. Every call compares a revision,
//     so all other readers and writers of those tables now wait.
//  2. Each step applies some operations, and saves the old rows in the tables' ##undo.
//  3. The last call opens all the tables and drops ##undo. That is the commit.
//
// So a closed table is one whose write has not committed. If a step fails, its owner undoes the
// steps. If the owner dies, its lease runs out, and whoever waits for the table does that. Each
// call names the number of steps before it, and so notices if a failover has lost any.

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/script"
)

const (
	// CallRows is the most rows that users' writes change in one call. More make a large write.
	CallRows = 1000
	// A step has about stepEntries rows and index entries, and stepBytes of new values.
	stepEntries = 1000
	stepBytes   = 256 << 10
	// longestClosure is how long a call waits for a closed table.
	longestClosure = 10 * time.Minute
)

var (
	errInterrupted = fault.New(fault.ErrConflict,
		"a large write has lost its connection, its locks or some of its steps, so nothing was changed; try again")
	// errClosed refuses to undo the write of an owner who is alive.
	errClosed = errors.New("the table is closed by a running write")
)

// largeWrite is the state of ApplyLarge.
type largeWrite struct {
	Writer
	// written are the tables or partitions that it closes, and steps the number that it has made.
	written []*schema.Table
	steps   int
}

// ApplyLarge is Apply for any number of operations, behind checks that may lie in other tables.
// The writer's owner must have locked the PartsOf both. No operation may cascade far.
func (v Writer) ApplyLarge(ctx context.Context, checks, ops []Op) (results []Result, _ error) {
	written, err := v.PartsOf(ops)
	if err != nil {
		return nil, err
	}
	w := &largeWrite{Writer: v, written: written}
	// On an embedded file, this saves once.
	err = v.conn.Bulk(ctx, func(ctx context.Context) (err error) {
		results, err = w.run(ctx, checks, ops)
		for i := 0; err != nil && i < len(written); i++ {
			// Whatever this cannot undo, others will.
			_ = v.undoLarge(context.WithoutCancel(ctx), v.tables[written[i]], v.owner.Token(), true)
		}
		return err
	})
	return results, err
}

func (w *largeWrite) run(ctx context.Context, checks, ops []Op) ([]Result, error) {
	if _, err := w.step(ctx, "", checks, "close", ""); err != nil {
		return nil, Shift(err, -len(checks))
	}
	// No undo would take back the messages for the outbox, so it goes with the commit.
	ops, post := cutPost(ops)
	results := make([]Result, 0, len(ops)+len(post))
	for len(results) < len(ops) {
		rest := ops[len(results):]
		more, err := w.step(ctx, strconv.Itoa(w.steps), rest[:w.stepSize(rest)], "save", strconv.Itoa(w.steps+1))
		if err != nil {
			return nil, Shift(err, len(results))
		}
		results = append(results, more...)
		w.steps++
	}
	_, err := w.applyChecked(ctx, slices.Concat(w.each("check", strconv.Itoa(w.steps)), post, w.each("open", "")))
	return append(results, make([]Result, len(post))...), Shift(err, -2*len(w.written)-len(post))
}

// each returns a task of large.lua for each table.
func (w *largeWrite) each(task, argument string) []Op {
	return mapped(w.written, func(t *schema.Table) Op {
		return controlOp(t, script.OpLarge, w.owner.Token(), task, argument)
	})
}

// step sends operations between a check of the steps so far and a task.
func (w *largeWrite) step(ctx context.Context, steps string, ops []Op, task, argument string) ([]Result, error) {
	ops, generated, err := w.place(ctx, ops)
	if err != nil {
		return nil, err
	}
	n := len(w.written)
	results, err := w.applyChecked(ctx, slices.Concat(w.each("check", steps), ops, w.each(task, argument)))
	switch {
	case errors.Is(err, fault.ErrOutcomeUnknown) && ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, fault.ErrOutcomeUnknown):
		// Whatever has become of the step, the write will not commit.
		return nil, errInterrupted
	case err != nil:
		if failed, ok := errors.AsType[*OpError](err); ok && failed.Op >= n+len(ops) {
			return nil, failed.Err
		}
		return nil, Shift(err, -n)
	}
	return withIDs(results[n:n+len(ops)], generated), nil
}

// stepSize returns how many leading operations make a step, which is at least one.
func (w *largeWrite) stepSize(ops []Op) (n int) {
	for entries, size := 0, 0; n < len(ops) && entries < stepEntries && size < stepBytes; n++ {
		op := &ops[n]
		entries += 2 + len(op.Table.Indexes)
		size += rowBytes(op.Row)
		for _, a := range op.Set {
			size += a.Value.Size()
		}
		// The old row is read, logged and saved.
		if old := int(w.tables[op.Table].rowBytes.Load()); op.Kind != Insert && old > smallRow {
			size += old
		}
	}
	return n
}

// undoLarge takes back what a large write has done to a table, and opens it. Unless it is
// done by the owner, it does nothing while the owner is alive.
func (v *View) undoLarge(ctx context.Context, t *table, closer string, byOwner bool) error {
	// A hidden table's script would not log the changes.
	for more := !t.Hidden; more; {
		undo := controlOp(t.Table, script.OpLarge, closer, "undo", strconv.FormatBool(byOwner))
		results, err := v.apply(ctx, []Op{undo}, nil)
		if errors.Is(err, errClosed) {
			return nil
		} else if err != nil {
			return err
		}
		more = results[0].Outcome == Updated
	}
	return nil
}

// awaitOpen returns once a large write no longer has a table closed.
func (v *View) awaitOpen(ctx context.Context, t *table, closer string) error {
	const firstPause, longestPause, lookEvery = time.Millisecond, 50 * time.Millisecond, 10
	ctx = conn.FromPrimary(ctx)
	began := time.Now()
	for attempt := 1; time.Since(began) < longestClosure; attempt++ {
		if attempt%lookEvery == 0 {
			// A user who cannot write leaves this to others.
			_ = v.undoLarge(ctx, t, closer, false)
		}
		reply, err := v.conn.Read(ctx, v.revisionCommand(t))
		if _, still := readRevision(&reply); err != nil || still != closer {
			return err
		}
		if err := wait.Sleep(ctx, wait.Backoff(attempt, firstPause, longestPause)); err != nil {
			return err
		}
	}
	return lock.ErrTimeout
}

// AwaitOpen returns once the large writes that have closed any table have ended.
func (v Upkeep) AwaitOpen(ctx context.Context) error {
	closed, err := v.closedTables(ctx)
	for t, closer := range closed {
		if err == nil {
			err = v.awaitOpen(ctx, t, closer)
		}
	}
	return err
}

// closedTables returns the tables and partitions that are closed, each with its closer.
func (v *View) closedTables(ctx context.Context) (map[*table]string, error) {
	var tables []*table
	for _, t := range v.named {
		tables = append(append(tables, t), t.parts...)
	}
	if len(tables) == 0 {
		return nil, nil
	}
	replies, err := v.conn.ReadMany(conn.FromPrimary(ctx), mapped(tables, v.revisionCommand)...)
	closed := map[*table]string{}
	for i := 0; err == nil && i < len(tables); i++ {
		if _, closer := readRevision(&replies[i]); closer != "" {
			closed[tables[i]] = closer
		}
	}
	return closed, err
}

// confirmStale is for a call that a script has turned away for a revision. It fails with ErrStale
// if the primary agrees. It returns nil once the call may be sent again, to the primary.
func (v *View) confirmStale(ctx context.Context, tables ...*table) error {
	if slices.ContainsFunc(tables, func(t *table) bool { return t.Revision == "" }) {
		// The server has lost the revision, which only the catalog can give back.
		return ErrStale
	}
	_, err := v.read(withSnapshot(conn.FromPrimary(ctx), nil), tables)
	return err
}
