package transfer

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"sync"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/store"
)

type applyFunc func(context.Context, ...store.Op) ([]store.Result, error)

// viewFunc calls use with the table that a writer fills.
type viewFunc func(ctx context.Context, use func(*store.View, *schema.Table) error) error

// writer sends the batches of one table, and counts what became of their rows.
type writer struct {
	*converter
	apply applyFunc
	view  viewFunc
	// explained counts the duplicates whose key was looked up.
	explained int
	// insert, if set, is the quicker way to add rows that must all be new.
	insert func(context.Context, []schema.Row) error
	// ordered says that the result depends on the order of the batches, or that insert cannot write them.
	ordered         bool
	upsert, skipBad bool

	mu      sync.Mutex
	summary *TableSummary
}

func (im *importer) newWriter(j *job, c *converter, apply applyFunc, view viewFunc) *writer {
	w := &writer{converter: c, apply: apply, view: view, upsert: im.Existing == Upsert, skipBad: im.SkipBad != "", summary: &j.TableSummary}
	w.ordered = w.upsert || w.skipBad || j.Action == Increase ||
		slices.ContainsFunc(j.source.Shapes(), func(shape *stage.Shape) bool {
			return shape.Duplicates != stage.Refuse || shape.Expiring
		})
	return w
}

// send writes a batch. A row that is refused is rejected, and if that is no
// error, the batch goes again without it.
func (w *writer) send(ctx context.Context, items []item) error {
	for len(items) > 0 {
		err := w.try(ctx, items)
		failed, ok := errors.AsType[*store.OpError](err)
		if !ok || !errors.Is(err, fault.ErrDuplicate) && !errors.Is(err, fault.ErrInvalid) && !errors.Is(err, fault.ErrConstraint) {
			return err
		}
		if err := w.reject(w.badRow(items[failed.Op], failed.Err)); err != nil {
			return err
		}
		items = slices.Delete(items, failed.Op, failed.Op+1)
	}
	return nil
}

func (w *writer) try(ctx context.Context, items []item) error {
	if w.insert != nil {
		rows := make([]schema.Row, len(items))
		for i := range items {
			rows[i] = items[i].row
		}
		w.mu.Lock()
		w.summary.Rows += int64(len(rows))
		w.mu.Unlock()
		return w.insert(ctx, rows)
	}
	var ops []store.Op
	// itemOf has the item of each operation.
	var itemOf []int
	for i, it := range items {
		for _, op := range w.operations(it) {
			ops, itemOf = append(ops, op), append(itemOf, i)
		}
	}
	results, err := w.apply(ctx, ops...)
	if failed, ok := errors.AsType[*store.OpError](err); ok {
		return &store.OpError{Op: itemOf[failed.Op], Err: failed.Err}
	}
	replaced := -1
	for i := 0; err == nil && i < len(results); i++ {
		switch it := items[itemOf[i]]; {
		case results[i].Outcome == store.Deleted:
			replaced = itemOf[i]
		case ops[i].Kind == store.Delete:
		case results[i].Outcome == store.Inserted && replaced != itemOf[i]:
			w.summary.Rows++
		case results[i].Outcome == store.Inserted, ops[i].OnDuplicate == store.Merge:
			w.summary.Rows++
			w.summary.Updated++
		case it.record.Shape.Duplicates == stage.Ignore:
			w.summary.Ignored++
		default:
			err = w.reject(w.badRow(it, w.duplicate(ctx, it.row)))
		}
	}
	return err
}

// uniqueValues yields the primary and unique keys in which a row can meet another, with its values there.
func uniqueValues(t *schema.Table, row schema.Row) iter.Seq2[*schema.Index, schema.Row] {
	return func(yield func(*schema.Index, schema.Row) bool) {
		if len(t.Computed) > 0 {
			// Keys on prefixes and expressions are on hidden columns. The write reports what cannot be computed.
			row = slices.Clone(row)
			_ = t.Generate(row, schema.Writing{Author: schema.Copier})
		}
		for _, ix := range append([]*schema.Index{t.Primary}, t.Indexes...) {
			if !ix.Traits().Unique {
				continue
			}
			tuple := ix.Tuple(row)
			if !slices.ContainsFunc(tuple, value.Value.IsNull) && !yield(ix, tuple) {
				return
			}
		}
	}
}

// duplicate names the key for which a row was passed over, as long as the summary will show it.
func (w *writer) duplicate(ctx context.Context, row schema.Row) error {
	var cause error = fault.New(fault.ErrDuplicate, "another row has its primary key or a unique value").InTable(w.table.Name())
	if w.explained++; w.explained > shownBadRows {
		return cause
	}
	// The rows are written by now, so a failed look-up must not fail the import.
	_ = w.view(ctx, func(v *store.View, t *schema.Table) error {
		for ix, tuple := range uniqueValues(t, row) {
			holders, err := v.Reader().Get(ctx, t, ix, []schema.Row{tuple})
			if err != nil {
				return err
			} else if holders[0] != nil {
				cause = store.DuplicateError(t, ix, row)
				break
			}
		}
		return nil
	})
	return cause
}

// operations returns what writes a row. A REPLACE first deletes every row that has one of its keys.
func (w *writer) operations(it item) (ops []store.Op) {
	if it.record.Shape.Duplicates == stage.Overwrite && !w.upsert {
		for ix, tuple := range uniqueValues(w.table, it.row) {
			op := store.Op{Kind: store.Delete, Table: w.table, Key: tuple}
			if ix != w.table.Primary {
				op.By = ix
			}
			ops = append(ops, op)
		}
	}
	return append(ops, w.insertion(it))
}

func (w *writer) insertion(it item) store.Op {
	op := store.Op{Kind: store.Insert, Table: w.table, Row: it.row, Author: schema.Copier}
	if cells := it.record.Cells; it.record.Shape.Expiring && cells[len(cells)-1].Kind != stage.Absent {
		millis, _ := strconv.ParseInt(cells[len(cells)-1].Text, 10, 64)
		op.ExpireAt(store.Deadline(millis))
	}
	switch {
	case w.upsert:
		op.OnDuplicate = store.Merge
		if rules := w.table.Rules(); rules != nil && len(rules.Generated) > 0 {
			// An update computes the generated columns, so it is made as the row's own writer would.
			if writing, found := w.table.Retrace(it.row, it.record.Shape.Zone); found && (rules.Zoned || writing.Lax) {
				op.Author, op.Now = writing.Author, writing.Now
			}
		}
		for _, column := range w.given(it) {
			op.Set = append(op.Set, store.Assignment{Column: column, Value: it.row[column]})
		}
	case w.skipBad || it.record.Shape.Duplicates == stage.Ignore:
		// A refusal would send the batch again for each duplicate.
		op.OnDuplicate = store.Skip
	}
	return op
}

// numbering gives rows their ids in the source's order, which the server would
// not keep with several batches in flight.
type numbering struct {
	table      *schema.Table
	auto, rows uint64
}

func (n *numbering) assign(row schema.Row) {
	if column := n.table.Auto(); column >= 0 && row[column].IsNull() {
		n.auto++
		row[column] = value.Uint(n.auto)
	} else if column >= 0 && row[column].Sign() > 0 {
		n.auto = max(n.auto, row[column].Uint64())
	}
	if n.table.Keyless() && n.table.Layout != schema.Link {
		n.rows++
		row[n.table.Visible()] = value.Int(int64(n.rows))
	}
}
