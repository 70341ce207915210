package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/script"
)

// A batch within these bounds, with no cascade, may share its call with others.
const (
	smallArgs  = 128
	smallBytes = 16 << 10
)

// Apply runs the operations in order, in one round trip. They take effect all
// together or not at all, and so must lie in one hash slot. The failure of one is an *OpError.
// If other transactions have locked any of the rows, it waits for them.
func (v Writer) Apply(ctx context.Context, ops ...Op) ([]Result, error) {
	ops, generated, err := v.place(ctx, ops)
	if err != nil {
		return nil, err
	}
	results, err := v.applyInTurn(ctx, ops)
	return withIDs(results, generated), err
}

// applyChecked tries again if a Check fails only for the format of a row's values.
func (v *View) applyChecked(ctx context.Context, ops []Op) ([]Result, error) {
	results, err := v.apply(ctx, ops, nil)
	if errors.Is(err, errReformatted) {
		digests, err := v.storedDigests(ctx, ops)
		if err != nil {
			return nil, err
		}
		return v.apply(ctx, ops, digests)
	}
	return results, err
}

// errReformatted fails a Check on a row that has the expected values in another
// format, such as 1.5 from before its column was widened to 1.50.
var errReformatted = fault.New(fault.ErrConflict, "a row was written again after it was read")

func (v *View) apply(ctx context.Context, ops []Op, digests map[int]string) ([]Result, error) {
	b := v.newBatch(len(ops))
	for i := range ops {
		err := b.add(i, &ops[i])
		if err != nil && ops[i].HasFormula() {
			// The row may not meet the condition, and then there is no error.
			return nil, ErrUndecided
		} else if err != nil {
			return nil, &OpError{i, err}
		}
		digest, found := digests[i]
		if found {
			b.args[len(b.args)-1] = digest
		}
		if b.size > MaxBatchBytes {
			return nil, &TooLargeError{fault.New(fault.ErrLimit, "one call carries at most %d MiB", MaxBatchBytes>>20)}
		}
	}
	results := make([]Result, len(ops))
	if len(b.sent) == 0 {
		return results, nil
	}
	for _, place := range b.sent {
		t := v.tables[ops[place].Table]
		if t.Frozen && !ops[place].onlyChecks() {
			return nil, t.busy()
		}
	}
	if op := &ops[b.sent[0]]; b.ops == 1 && b.tables[0].plainUpdate(op) {
		b.markExpress()
		if len(op.If) > 0 {
			b.uses |= script.Formulas
		}
	}
	replies, err := b.run(ctx, nil)
	failed, refused := errors.AsType[*refusal](err)
	if refused {
		place := b.sent[min(failed.op, len(b.sent)-1)]
		return nil, &OpError{place, failed.explain(&ops[place])}
	} else if err != nil {
		return nil, err
	}
	for i, place := range b.sent {
		t := v.tables[ops[place].Table]
		results[place], err = t.result(&replies[i])
		if err != nil {
			// The write has happened, so this must not read as a refusal.
			return nil, fault.New(fault.ErrOutcomeUnknown, "the write was applied, but its row cannot be read: %v", err)
		}
		auto := t.Table.Auto()
		if ops[place].Kind == Reserve && auto >= 0 && results[place].Row[auto].Sign() > 0 {
			t.count(results[place].Row[auto].Uint64())
		}
	}
	return results, nil
}

// run sends the batch and returns a reply for each operation, or a *refusal.
func (b *batch) run(ctx context.Context, only *schema.Index) ([]rueidis.RedisMessage, error) {
	if len(b.tables) > script.MaxSlots {
		return nil, fault.New(fault.ErrLimit, "one atomic write names at most %d tables", script.MaxSlots)
	}
	s, err := b.view.script(b.tables, b.uses, only)
	if err != nil {
		return nil, err
	}
	onRows := b.uses &^ script.Scheduling
	err = cmp.Or(b.view.checkRights(s.tables, onRows), b.checkEviction(ctx), b.view.checkFormat(onRows))
	if err != nil {
		return nil, err
	}
	b.args[0] = strconv.Itoa(len(b.args) - 1)
	reply, err := b.send(ctx, s)
	if errors.Is(err, ErrStale) {
		return b.runAgain(ctx, s, only)
	} else if err != nil {
		return nil, err
	}
	var replies []rueidis.RedisMessage
	if reply.IsArray() {
		replies, _ = reply.ToArray()
	}
	if isRefusal(replies) {
		refused := readRefusal(s, replies)
		if refused.cause == "stale" {
			return b.runAgain(ctx, s, only)
		}
		if s.outgrownBy(refused) {
			return b.run(ctx, only)
		}
		return nil, refused
	}
	if b.ops == 1 {
		return []rueidis.RedisMessage{reply}, nil
	}
	return replies, nil
}

// runAgain is for a batch that was turned away for a revision. That may have been by a replica, or during a large write.
func (b *batch) runAgain(ctx context.Context, s *linkedScript, only *schema.Index) ([]rueidis.RedisMessage, error) {
	tables := slices.Clone(s.tables)
	for _, t := range s.tables {
		tables = append(tables, b.view.neighbours(t)...)
	}
	if err := b.view.confirmStale(ctx, tables...); err != nil {
		return nil, err
	}
	return b.run(conn.FromPrimary(ctx), only)
}

// checkEviction refuses new rows on a server that can evict them. The catalog sees to
// hidden tables, since rows that have begun to move must arrive.
func (b *batch) checkEviction(ctx context.Context) error {
	if b.uses&(script.OpInsert|script.OpMerge|script.OpReserve) == 0 || b.tables[0].Hidden {
		return nil
	}
	unsafe, what := UnsafeEviction(mapped(b.tables, func(t *table) *schema.Table { return t.Table })...)
	return b.view.conn.RefuseEviction(ctx, unsafe, what)
}

// UnsafeEviction returns the least scope of eviction that reaches keys of some tables, and what to call those.
func UnsafeEviction(tables ...*schema.Table) (scope conn.EvictionScope, what string) {
	if slices.ContainsFunc(tables, func(t *schema.Table) bool { return t.Def.Options.RedisExpiry }) {
		return conn.EvictsExpiring, "tables with expiry=redis"
	}
	return conn.EvictsAll, "tables"
}

// send runs the batch's script: as a job's step, in a call that others may share, or alone.
func (b *batch) send(ctx context.Context, s *linkedScript) (rueidis.RedisMessage, error) {
	// A Verify would not see the changes of earlier batches in its own call.
	small := len(b.args) <= smallArgs && b.size <= smallBytes &&
		b.uses&(script.Stepwise|script.OpVerify|script.OpLarge) == 0 && len(s.tables) == len(b.tables)
	switch job := b.view.job; {
	case job != nil && b.uses.Writes():
		return job.step(ctx, b.tables[0], s.Alone, b.args)
	case small:
		return s.Run(ctx, b.args)
	}
	return s.Alone(ctx, b.args)
}

// runOwn is run for operations that the store makes itself.
func (b *batch) runOwn(ctx context.Context, only *schema.Index) ([]rueidis.RedisMessage, error) {
	replies, err := b.run(ctx, only)
	failed, refused := errors.AsType[*refusal](err)
	if refused {
		return nil, failed.explain(&Op{Table: b.tables[0].Table})
	}
	return replies, err
}

func (t *table) result(reply *rueidis.RedisMessage) (result Result, err error) {
	text, ok := packed(reply)
	if ok {
		return t.unpack(text)
	}
	outcome, id := reply, reply
	if reply.IsArray() {
		parts, _ := reply.ToArray()
		outcome, id = &parts[0], &parts[1]
		result.Row, err = t.decodeCellTexts(parts[2:])
		if err != nil {
			return result, err
		}
	}
	if id.IsString() {
		text, _ := id.ToString()
		result.ID, err = t.Table.Columns[t.Table.Auto()].Type.Parse(text)
	}
	result.Outcome = Inserted
	if outcome.IsInt64() {
		n, _ := outcome.AsInt64()
		result.Outcome = Outcome(n)
	}
	return result, err
}

// storedDigests reads the rows that ops check, and returns the digest of each as
// it is stored, provided that all have the expected values.
func (v *View) storedDigests(ctx context.Context, ops []Op) (map[int]string, error) {
	b := v.newBatch(len(ops))
	for i := range ops {
		op := &ops[i]
		if op.Kind != Check || op.Row == nil {
			continue
		}
		key, _ := ExactKey(op.Table, op.Index(), op.Key)
		if key != nil {
			t := v.tables[op.Table].partFor(op.Index(), key)
			b.begin(script.OpRead, t, 0)
			b.putTarget(t, op.Index(), key)
			b.sent = append(b.sent, i)
		}
	}
	replies, err := b.runOwn(ctx, nil)
	if err != nil {
		return nil, err
	}
	digests := map[int]string{}
	for i, place := range b.sent {
		op := &ops[place]
		row, err := v.tables[op.Table].decodeTexts(&replies[i])
		if err != nil || !slices.Equal(row, op.Row) {
			return nil, &OpError{place, ConflictError(op.Table)}
		}
		texts, _ := replies[i].ToArray()
		digests[place] = digest(len(texts), func(column int) (string, bool) {
			text, err := texts[column].ToString()
			return text, err == nil
		})
	}
	return digests, nil
}
