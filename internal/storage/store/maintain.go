package store

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/script"
)

// Sweep removes a table's expired rows and their index entries.
func (v Writer) Sweep(ctx context.Context, t *schema.Table) error {
	own, err := v.bound(t)
	if err == nil && own.parts != nil && t.Def.Options.Expires {
		return own.eachPart(ctx, func(ctx context.Context, part *table) error { return v.Sweep(ctx, part.Table) })
	}
	for more := t.Def.Options.Expires; err == nil && more; {
		b := v.newBatch(1)
		b.begin(script.OpSweep, own, 0)
		b.putStep(t, len(t.Indexes))
		replies, err := b.runOwn(ctx, nil)
		if err != nil {
			return err
		}
		more, _ = replies[0].AsBool()
	}
	return err
}

// TTLs returns how long each row has left by the server's clock: Forever for one
// with no deadline, and zero for one that has expired. Rows need only their key columns.
func (v Reader) TTLs(ctx context.Context, t *schema.Table, rows []schema.Row) ([]time.Duration, error) {
	own, err := v.bound(t)
	left := slices.Repeat([]time.Duration{Forever}, len(rows))
	if err != nil || len(rows) == 0 || !t.Def.Options.Expires {
		return left, err
	}
	if own.parts != nil {
		return spread(ctx, rows, own.partOf, func(ctx context.Context, part *table, share []schema.Row) ([]time.Duration, error) {
			return v.TTLs(ctx, part.Table, share)
		})
	}
	scores := v.conn.B().Zmscore().Key(own.keys.Expiry()).Member(mapped(rows, own.keys.ID)...).Build()
	replies, err := v.Read(ctx, t, scores, v.conn.B().Time().Build())
	if err != nil {
		return nil, err
	}
	deadlines, _ := replies[0].ToArray()
	clock, err := replies[1].AsIntSlice()
	for i := 0; err == nil && i < len(deadlines); i++ {
		if millis, absent := deadlines[i].AsFloat64(); absent == nil {
			left[i] = max(0, time.UnixMilli(int64(millis)).Sub(time.Unix(clock[0], clock[1]*int64(time.Microsecond))))
		}
	}
	return left, err
}

// TTL returns how long the row with a primary key has left, or Forever. It fails
// with fault.ErrNotFound if there is no such row.
func (v Reader) TTL(ctx context.Context, t *schema.Table, key schema.Row) (time.Duration, error) {
	rows, err := v.Get(ctx, t, t.Primary, []schema.Row{key})
	if err != nil {
		return 0, err
	}
	if rows[0] != nil {
		left, err := v.TTLs(ctx, t, rows)
		if err != nil {
			return 0, err
		} else if left[0] != 0 {
			return left[0], nil
		}
	}
	return 0, fault.New(fault.ErrNotFound, "no such row").InTable(t.Name())
}

func (v *View) unlink(ctx context.Context, t *table, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	b := v.newBatch(len(names))
	for _, name := range names {
		b.begin(script.OpUnlink, t, 0)
		b.put(name)
	}
	_, err := b.runOwn(ctx, nil)
	return err
}

// FillPending gives every row the values of the table's pending columns, which new rows get by
// themselves. It may be run again, and beside another run.
func (v Upkeep) FillPending(ctx context.Context, t *schema.Table) error {
	own, err := v.bound(t)
	if err != nil || len(t.Pending) == len(t.KeptPending) {
		return err
	}
	return v.walkWith(ctx, own, tableScan{routine: script.OpFillPending})
}

// Pad writes a column's stored values with all the digits of its scale, after that
// has grown. It may be run again, and beside another run.
func (v Upkeep) Pad(ctx context.Context, t *schema.Table, column int) error {
	own, err := v.bound(t)
	if err != nil {
		return err
	}
	return v.walkWith(ctx, own, tableScan{routine: script.OpPad, args: []string{strconv.Itoa(column + 1), strconv.Itoa(t.Columns[column].Type.Scale)}})
}

// Unbuild removes the entries of an index that is Dropping.
func (v Upkeep) Unbuild(ctx context.Context, t *schema.Table, ix *schema.Index) error {
	own, err := v.bound(t)
	switch {
	case err != nil:
		return err
	case ix.NamedColumns() == nil:
		return own.eachPart(ctx, func(ctx context.Context, part *table) error { return v.unlink(ctx, part, part.keys.Index(ix, nil)) })
	}
	return v.walkWith(ctx, own, tableScan{routine: script.OpUnindex, only: ix})
}

// Purge removes all keys of a table that nobody writes to any more. It finds them
// through the rows, so it touches no other key. It may be run again, and beside another run.
func (v Upkeep) Purge(ctx context.Context, t *schema.Table) error {
	own, err := v.bound(t)
	if err != nil {
		return err
	}
	if err := v.unlink(ctx, own, own.wholeKeys()...); err != nil {
		return err
	}
	if err := own.log.Remove(ctx); err != nil {
		return err
	}
	if own.parts != nil {
		return own.eachPart(ctx, func(ctx context.Context, part *table) error { return v.Purge(ctx, part.Table) })
	}
	return v.purgeRows(ctx, own)
}

// wholeKeys returns the keys that a purge removes without going through the rows.
func (t *table) wholeKeys() []string {
	whole := []string{t.keys.Steps()}
	for _, ix := range t.physical.Table.Indexes {
		if ix.NamedColumns() == nil && t.parts == nil {
			whole = append(whole, t.physical.keys.Index(ix, nil))
		}
	}
	for _, entry := range t.keys.Bookkeeping() {
		whole = append(whole, entry.Key)
	}
	return whole
}

// NoRows returns the facts that hold if a table has no rows.
func (v Upkeep) NoRows(t *schema.Table) []Fact {
	var facts []Fact
	for _, part := range v.Parts(t) {
		facts = append(facts, Fact{Key: v.Keys(part).Index(part.Primary, nil)})
	}
	return facts
}

// WholeKeys returns the keys of a table and its partitions that belong to no one row, but for ##rows.
func (v Upkeep) WholeKeys(t *schema.Table) []string {
	own := v.tables[t]
	whole := own.wholeKeys()
	for _, part := range own.parts {
		whole = append(whole, part.wholeKeys()...)
	}
	return whole
}

// Purged returns the facts that hold once a table's purge is complete.
func (v Upkeep) Purged(t *schema.Table) []Fact {
	facts := v.NoRows(t)
	for _, key := range v.WholeKeys(t) {
		facts = append(facts, Fact{Key: key})
	}
	return facts
}

// NextID returns the AUTO_INCREMENT value that the next insert would get.
func (v Reader) NextID(ctx context.Context, t *schema.Table) (uint64, error) {
	own, err := v.bound(t)
	if err != nil || t.Auto() < 0 {
		return 1, err
	}
	replies, err := v.read(ctx, []*table{own}, v.conn.B().Get().Key(own.keys.Seq()).Build())
	if err != nil || replies[0].IsNil() {
		return 1, err
	}
	last, err := replies[0].AsUint64()
	if err != nil {
		return 0, fault.New(fault.ErrDamaged, "key %q does not hold a number", own.keys.Seq()).InTable(t.Name())
	}
	return max(last, last+1), nil
}

// MoveCounter raises the id counter of target to that of source, and removes the latter, in one step.
func (v Writer) MoveCounter(ctx context.Context, source, target *schema.Table) error {
	next, err := v.Reader().NextID(ctx, source)
	if err != nil || source.Auto() < 0 {
		return err
	}
	b := v.newBatch(2)
	b.begin(script.OpRaise, v.tables[target], 0)
	b.put(strconv.FormatUint(next-1, 10))
	b.begin(script.OpUnlink, v.tables[source], 0)
	b.put(v.Keys(source).Seq())
	_, err = b.runOwn(ctx, nil)
	return err
}

// RaiseNextID makes the next AUTO_INCREMENT value at least next.
func (v Writer) RaiseNextID(ctx context.Context, t *schema.Table, next uint64) error {
	own, err := v.bound(t)
	if err != nil || t.Auto() < 0 || next <= 1 {
		return err
	}
	b := v.newBatch(1)
	b.begin(script.OpRaise, own, 0)
	b.put(strconv.FormatUint(next-1, 10))
	if _, err = b.runOwn(ctx, nil); err == nil {
		own.count(next - 1)
	}
	return err
}
