package follow

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/storage/store"
)

// rowIDs finds the rows of a table without a key by their values, which is all that
// the source says of them. It is only a hint: a cascade changes rows behind its
// back, so each write also has the values checked.
type rowIDs struct {
	byDigest map[uint64][]int64
	last     int64
}

func newRowIDs() *rowIDs { return &rowIDs{byDigest: map[uint64][]int64{}} }

func (r *rowIDs) read(ctx context.Context, v *store.View, t *schema.Table) error {
	for rows, err := range v.Reader().Walk(ctx, t) {
		if err != nil {
			return err
		}
		for _, row := range rows {
			r.add(transfer.Digest(t, row), row[t.Visible()].Int64())
		}
	}
	return nil
}

func (r *rowIDs) add(sum uint64, id int64) {
	r.byDigest[sum], r.last = append(r.byDigest[sum], id), max(r.last, id)
}

func (r *rowIDs) locate(op *store.Op, c *feed.Change) error {
	t := op.Table
	if c.Kind == feed.Insert {
		r.add(transfer.Digest(t, c.New), r.last+1)
		op.Row = append(slices.Clip(c.New), value.Int(r.last))
		return nil
	}
	sum := transfer.Digest(t, c.Old)
	ids := r.byDigest[sum]
	if len(ids) == 0 {
		return store.ErrAstray
	}
	// Of equal rows the latest is the least likely to have gone in a cascade.
	id := ids[len(ids)-1]
	r.byDigest[sum] = ids[:len(ids)-1]
	if len(ids) == 1 {
		delete(r.byDigest, sum)
	}
	if c.Kind == feed.Update {
		r.add(transfer.Digest(t, c.New), id)
	}
	op.Key = schema.Row{value.Int(id)}
	for i, v := range c.Old {
		op.If = append(op.If, store.Condition{Column: i, Value: v})
	}
	return nil
}
