package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/script"
)

// advance is the operation that ends a follower's batch.
const advance Kind = 255

var (
	// ErrOvertaken means that another process holds the follower's lease, or that
	// the stored position is not the expected one. Nothing was written.
	ErrOvertaken = errors.New("the lease or the position in Redis is no longer this follower's")
	// ErrAstray means that a row to change is not in the table as described. Nothing was written.
	ErrAstray = fmt.Errorf("a row that the source changed is not in the copy: %w", fault.ErrNotFound)
)

// Mark is a follower's step from one position in its source to the next.
type Mark struct {
	// Key is the follower's hash, which must name Holder and be at From.
	Key, Holder, From, To string
	// Stale says why the tables match no moment of the source afterwards, or is empty.
	Stale string
	// Exact makes an outcome of Missing or Unmatched fail the batch with ErrAstray.
	Exact bool
}

// Advance is Apply for followed tables: the operations, of which there is at
// least one, and the new position take effect together or not at all.
func (v Writer) Advance(ctx context.Context, m Mark, ops []Op) error {
	ops = append(ops, Op{Kind: advance, Table: ops[0].Table})
	for i := range ops {
		ops[i].mark = &m
	}
	_, err := v.Apply(ctx, ops...)
	return err
}

// Prepared is the operations of an Advance, encoded ahead of their turn.
type Prepared struct {
	batch *batch
	table *schema.Table
}

// Prepare does the work of Advance that needs no server, so that it can overlap the
// write before. It returns nil if there is an obstacle, which Advance then names.
func (v Writer) Prepare(ops []Op) *Prepared {
	b, mark := v.newBatch(len(ops)+1), &Mark{}
	for i := range ops {
		ops[i].mark = mark
		if b.add(i, &ops[i]) != nil || b.size > MaxBatchBytes {
			return nil
		}
	}
	if len(b.tables) == 0 || slices.ContainsFunc(b.tables, func(t *table) bool { return t.Frozen }) {
		return nil
	}
	return &Prepared{b, ops[0].Table}
}

// Advance sends the operations, once, and reports whether they are known to have taken
// effect. If not, Writer.Advance with the same mark says why, and cannot apply them twice.
func (p *Prepared) Advance(ctx context.Context, m Mark) bool {
	err := p.batch.add(p.batch.ops, &Op{Kind: advance, Table: p.table, mark: &m})
	if err == nil {
		_, err = p.batch.run(ctx, nil)
	}
	return err == nil
}

func (b *batch) addAdvance(t *table, m *Mark) {
	b.begin(script.OpAdvance, t, 0)
	b.put(m.Key, m.Holder, m.From, m.To, m.Stale, strconv.FormatBool(m.Exact))
}

// guard keeps all but its follower from writing a followed table. A hidden one is
// a copy that the catalog is making.
func (t *table) guard(op *Op) error {
	if t.Table.Def.Options.Follow == "" || t.Hidden || op.mark != nil || op.onlyChecks() {
		return nil
	}
	return FollowedError(t.Table)
}

// FollowedError says that only its follower may change a table.
func FollowedError(t *schema.Table) error {
	return fault.New(fault.ErrUnsupported,
		"it is a copy that relkey follow keeps of %q; change the source, or end that with relkey follow --drop",
		t.Def.Options.Follow).InTable(t.Name())
}
