package store

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// A partition is a table of its own, in its own hash slot, that shares the whole
// table's columns and indexes. The whole table keeps only the id counter. Given the
// whole table, the view's methods find the partitions themselves, except Read.

// partsAtOnce bounds the partitions that one call works on at the same time.
const partsAtOnce = 64

// Parts returns a table's partitions, or the table alone.
func (v *View) Parts(t *schema.Table) []*schema.Table {
	var out []*schema.Table
	for _, k := range v.Keys(t).Parts() {
		out = append(out, k.Table())
	}
	return out
}

// PartOf returns the partition that holds a row, or the table itself if it has
// none. It looks only at the columns of Table.PartitionKey.
func (v *View) PartOf(t *schema.Table, row schema.Row) *schema.Table {
	return v.tables[t].partOf(row).Table
}

func (t *table) partOf(row schema.Row) *table {
	if t.parts == nil {
		return t
	}
	return t.parts[t.keys.PartOf(row)]
}

// partFor is partOf for the values of a primary or unique key.
func (t *table) partFor(ix *schema.Index, key schema.Row) *table {
	if t.parts == nil {
		return t
	}
	return t.partOf(t.keys.Spread(ix.Columns, key))
}

// eachPart calls fn for all partitions of a table, several at a time.
func (t *table) eachPart(ctx context.Context, fn func(context.Context, *table) error) error {
	if t.parts == nil {
		return fn(ctx, t)
	}
	return together(ctx, t.parts, fn)
}

// together lets every call that has started run to its end, since a write that is
// cut short has an unknown outcome.
func together[T any](ctx context.Context, items []T, fn func(context.Context, T) error) error {
	var group errgroup.Group
	group.SetLimit(partsAtOnce)
	for _, item := range items {
		group.Go(func() error { return fn(ctx, item) })
	}
	return group.Wait()
}

// spread hands each partition its share of the items, and puts the results back in the items' order.
func spread[In, Out any](ctx context.Context, items []In, partOf func(In) *table,
	fn func(context.Context, *table, []In) ([]Out, error)) ([]Out, error) {
	places := map[*table][]int{}
	var parts []*table
	for i, item := range items {
		part := partOf(item)
		if places[part] == nil {
			parts = append(parts, part)
		}
		places[part] = append(places[part], i)
	}
	out := make([]Out, len(items))
	return out, together(ctx, parts, func(ctx context.Context, part *table) error {
		share := make([]In, len(places[part]))
		for i, place := range places[part] {
			share[i] = items[place]
		}
		results, err := fn(ctx, part, share)
		if failed, ok := errors.AsType[*OpError](err); ok {
			return &OpError{places[part][failed.Op], failed.Err}
		}
		for i := 0; err == nil && i < len(results); i++ {
			out[places[part][i]] = results[i]
		}
		return err
	})
}

func spanError(t *schema.Table, why, remedy string) error {
	return fault.New(fault.ErrUnsupported,
		"%s, and an atomic write stays in one hash slot, so nothing was changed; %s", why, remedy).InTable(t.Name())
}

// apartError names two tables in one order, since a transaction's reads come in none.
func apartError(a, b *schema.Table) error {
	if a.Stored == b.Stored {
		return spanError(a, "the rows that are written or read lie in different partitions",
			"write the rows of each partition key on their own, and read others before a transaction begins; relkey import loads any number, and TRUNCATE removes all")
	} else if a.Name() < b.Name() {
		a, b = b, a
	}
	return spanError(a, "a row that is written or read lies apart from one of table "+b.Name(),
		"use separate transactions, or give both tables the same group and partitioning")
}

// target returns the table or partition that an operation goes to. That is nil
// for a key that no row can have, or while a partition column awaits its id.
func (v *View) target(op *Op) (*table, error) {
	t, err := v.bound(op.Table)
	if err != nil || t.parts == nil || op.Kind == Reserve {
		return t, err
	}
	var row schema.Row
	if op.Kind == Insert {
		row, err = v.Writer().AdmitRow(op.Table, op.Row)
		if err != nil || slices.ContainsFunc(schema.Pick(row, t.partitionKey), value.Value.IsNull) {
			return nil, err
		}
	} else if key, err := ExactKey(op.Table, op.Index(), op.Key); key == nil {
		return nil, err
	} else {
		row = t.keys.Spread(op.Index().Columns, key)
	}
	part := t.partOf(row)
	for _, a := range op.Set {
		if !slices.Contains(t.partitionKey, a.Column) {
			continue
		}
		row[a.Column], err = op.Table.Columns[a.Column].Type.Coerce(a.Value)
		if err == nil && (a.Add || t.partOf(row) != part) {
			return nil, spanError(op.Table, "changing column "+op.Table.Columns[a.Column].Name+" would move the row to another partition",
				"insert the new row, then delete the old")
		}
	}
	return part, nil
}

// spansSlots refuses operations that lie, or may come to lie, in different slots.
func (v *View) spansSlots(ops []Op) error {
	var first *table
	for i := range ops {
		t, err := v.target(&ops[i])
		switch {
		case err != nil:
		case t == nil && ops[i].Kind == Insert && len(ops) > 1:
			err = spanError(ops[i].Table, "a generated id chooses the row's partition", "insert one row at a time")
		case first == nil:
			first = t
		case t != nil && t.guards[0] != first.guards[0]:
			err = apartError(t.Table, first.Table)
		}
		if err != nil {
			return &OpError{i, err}
		}
	}
	return nil
}

// PartsOf returns the tables and partitions that operations go to, each once. They must share a hash slot.
func (v *View) PartsOf(ops []Op) (parts []*schema.Table, _ error) {
	if v.scattered {
		if err := v.spansSlots(ops); err != nil {
			return nil, err
		}
	}
	for i := range ops {
		t, err := v.target(&ops[i])
		if err != nil {
			return nil, &OpError{i, err}
		}
		if t != nil && !slices.Contains(parts, t.Table) {
			parts = append(parts, t.Table)
		}
	}
	return parts, nil
}

// place readies a batch for tables outside the namespace's own slot.
func (v *View) place(ctx context.Context, ops []Op) ([]Op, []Result, error) {
	if !v.scattered {
		return ops, nil, nil
	}
	if err := v.spansSlots(ops); err != nil {
		return nil, nil, err
	}
	return v.number(ctx, ops)
}

// number gets the ids of a partitioned table's new rows from its counter, or lifts
// the counter to them. That is a round trip of its own, to another slot, so a write
// that is then refused leaves a gap in the ids.
func (v *View) number(ctx context.Context, ops []Op) ([]Op, []Result, error) {
	var reserve []Op
	var places []int
	for i := range ops {
		op, t := &ops[i], v.tables[ops[i].Table]
		if t == nil || t.parts == nil || op.Table.Auto() < 0 {
			continue
		}
		if id, given := op.autoValue(); given && (id.IsNull() || id.Sign() > 0 && id.Uint64() > t.counted.Load()) {
			row := make(schema.Row, len(op.Table.Columns))
			row[op.Table.Auto()] = id
			reserve, places = append(reserve, Op{Kind: Reserve, Table: op.Table, Row: row}), append(places, i)
		}
	}
	if len(reserve) == 0 {
		return ops, nil, nil
	}
	ids, err := v.Writer().Scatter(ctx, reserve...)
	if failed, ok := errors.AsType[*OpError](err); ok {
		return nil, nil, &OpError{places[failed.Op], failed.Err}
	} else if err != nil {
		return nil, nil, err
	}
	ops, generated := slices.Clone(ops), make([]Result, len(ops))
	for i, place := range places {
		if op := &ops[place]; !ids[i].ID.IsNull() {
			op.Row = slices.Clone(op.Row)
			op.Row[op.Table.Auto()], generated[place] = ids[i].ID, ids[i]
		}
	}
	return ops, generated, nil
}

// autoValue returns what an operation gives the AUTO_INCREMENT column, if anything.
func (op *Op) autoValue() (id value.Value, given bool) {
	auto := op.Table.Auto()
	if op.Kind == Insert && auto < len(op.Row) {
		id, given = op.Row[auto], true
	}
	for _, a := range op.Set {
		if op.Kind == Update && a.Column == auto && !a.Add && !a.Value.IsNull() {
			id, given = a.Value, true
		}
	}
	return id, given
}

// count notes that a table's counter has reached an id.
func (t *table) count(id uint64) {
	for known := t.counted.Load(); id > known && !t.counted.CompareAndSwap(known, id); {
		known = t.counted.Load()
	}
}

func withIDs(results, generated []Result) []Result {
	for i := range min(len(results), len(generated)) {
		if results[i].Outcome == Inserted {
			results[i].ID = generated[i].ID
		}
	}
	return results
}

// Scatter is Apply for operations that may lie in several hash slots. Only those of
// one slot are atomic. If some are refused, the rows that others have inserted are
// removed again, which is sound where nobody else writes.
func (v Writer) Scatter(ctx context.Context, ops ...Op) ([]Result, error) {
	if !v.scattered {
		return v.Apply(ctx, ops...)
	}
	ops, generated, err := v.number(ctx, ops)
	if err != nil {
		return nil, err
	}
	targets, bySlot := make(map[*Op]*table, len(ops)), map[string]*table{}
	pointers := make([]*Op, len(ops))
	for i := range ops {
		t, err := v.target(&ops[i])
		if err != nil {
			return nil, &OpError{i, err}
		}
		pointers[i] = &ops[i]
		if t != nil {
			if bySlot[t.guards[0]] == nil {
				bySlot[t.guards[0]] = t
			}
			targets[&ops[i]] = bySlot[t.guards[0]]
		}
	}
	results, err := spread(ctx, pointers, func(op *Op) *table { return targets[op] },
		func(ctx context.Context, _ *table, share []*Op) ([]Result, error) {
			own := make([]Op, len(share))
			for i, op := range share {
				own[i] = *op
			}
			return v.applyInTurn(ctx, own)
		})
	if err != nil {
		return nil, errors.Join(err, v.retract(ctx, ops, results))
	}
	return withIDs(results, generated), nil
}

func (v *View) retract(ctx context.Context, ops []Op, results []Result) error {
	var deletes []Op
	for i, result := range results {
		if op := ops[i]; result.Outcome == Inserted {
			row, _ := v.Writer().AdmitRow(op.Table, op.Row)
			deletes = append(deletes, Op{Kind: Delete, Table: op.Table, Key: op.Table.KeyOf(row), Unchecked: true})
		}
	}
	if len(deletes) == 0 {
		return nil
	}
	_, err := v.Writer().Scatter(context.WithoutCancel(ctx), deletes...)
	return err
}
