package store

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/script"
)

// The usual scripts only notice that a table has locks. The batch is then sent again in the name
// of an owner, to a longer script that tells whether one of them is in its way.

// errLocks is the refusal of the usual script.
var errLocks = errors.New("the table has locks")

// lockedError is the refusal of a batch that must first get a lock, or wait for the owner of a range.
type lockedError struct {
	key     string
	request lock.Request
	// blockers are set if the request has been made already, and for a range, which has no request.
	blockers []string
}

func (*lockedError) Error() string { return "a row is locked" }

// expectLocksFor is how long after meeting locks the writes of a table go straight to the longer script.
const expectLocksFor = time.Second

var started = time.Now()

func (t *table) lockedLately(d time.Duration) bool {
	at := time.Duration(t.lockedAt.Load())
	return at != 0 && time.Since(started)-at < d
}

// NewOwner returns an owner of locks in the view's namespace.
func (v *View) NewOwner() *lock.Owner { return lock.NewOwner(v.conn, v.space) }

// InLockOrder returns tables or partitions in an order that all processes agree on, which spares them deadlocks.
func (v *View) InLockOrder(parts iter.Seq[*schema.Table]) []*schema.Table {
	return slices.SortedFunc(parts, func(a, b *schema.Table) int { return cmp.Compare(v.Keys(a).Locks(), v.Keys(b).Locks()) })
}

// LockTables locks some tables or partitions whole.
func (v *View) LockTables(ctx context.Context, owner *lock.Owner, modes map[*schema.Table]lock.Mode) error {
	for _, part := range v.InLockOrder(maps.Keys(modes)) {
		if err := owner.Acquire(ctx, v.Keys(part).Locks(), lock.Request{Name: lock.Whole, Mode: modes[part]}); err != nil {
			return err
		}
	}
	return nil
}

// As returns a writer that the locks of an owner do not hold up. The owner may be nil.
func (v Writer) As(owner *lock.Owner) Writer {
	v.owner = owner
	return v
}

// ApplyLast is Apply for the last call of the writer's owner, which is to be closed next.
// If the batch succeeds, it also frees the locks that lie in its hash slot.
func (v Writer) ApplyLast(ctx context.Context, ops ...Op) ([]Result, error) {
	v.last = true
	return v.Apply(ctx, ops...)
}

// applyInTurn is applyChecked that waits for the locks of others.
func (v Writer) applyInTurn(ctx context.Context, ops []Op) ([]Result, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	first := v.tables[ops[0].Table]
	expected := v.owner != nil || first != nil && first.lockedLately(expectLocksFor)
	if !expected || ops[0].mark != nil || ops[0].Kind == Reserve {
		results, err := v.applyChecked(ctx, ops)
		if !errors.Is(err, errLocks) {
			return results, err
		}
		first.lockedAt.Store(int64(time.Since(started)))
	}
	if v.owner != nil {
		return v.applyOwned(ctx, ops)
	}
	for {
		v.owner, v.last = v.NewOwner(), true
		results, err := v.applyOwned(ctx, ops)
		v.owner.Close(ctx)
		// A batch that has read nothing loses nothing by starting again.
		if !errors.Is(err, lock.ErrDeadlock) && !errors.Is(err, lock.ErrLost) {
			return results, err
		}
	}
}

func (v Writer) applyOwned(ctx context.Context, ops []Op) (results []Result, _ error) {
	parts, err := v.PartsOf(ops)
	if err != nil || len(parts) == 0 {
		return v.applyChecked(ctx, ops)
	}
	owner := v.owner
	for {
		err := owner.Await(ctx, func() (_ []string, err error) {
			results, err = v.applyAsOwner(ctx, parts[0], ops)
			if locked, ok := errors.AsType[*lockedError](err); ok && len(locked.blockers) > 0 {
				return locked.blockers, nil
			}
			return nil, err
		})
		locked, ok := errors.AsType[*lockedError](err)
		switch {
		case !ok:
			return results, err
		case owner.Holds(locked.key, locked.request):
			return nil, lock.ErrLost
		}
		if err := owner.Acquire(ctx, locked.key, locked.request); err != nil {
			return nil, err
		}
	}
}

// applyAsOwner makes one attempt at operations in the hash slot of a table or partition.
func (v Writer) applyAsOwner(ctx context.Context, part *schema.Table, ops []Op) ([]Result, error) {
	var freed []lock.Holding
	if v.last {
		freed = v.owner.Holdings(v.Keys(part).Space().Prefix())
	}
	owned := append(make([]Op, 0, 1+len(ops)+len(freed)), controlOp(part, script.OpOwn, v.owner.Token()))
	owned = append(owned, ops...)
	for _, h := range freed {
		words := appendList([]string{h.Key}, h.Names)
		owned = append(owned, controlOp(part, script.OpUnlock, words...))
	}
	results, err := v.applyChecked(ctx, owned)
	if failed, ok := errors.AsType[*OpError](err); ok && failed.Op > len(ops) {
		return nil, failed.Err
	} else if err != nil {
		return nil, Shift(err, -1)
	}
	v.owner.Left(freed)
	return results[1 : 1+len(ops)], nil
}

// lockedError explains the refusals "locked", "waiting" and "ranged".
func (r *refusal) lockedError() error {
	words, _ := r.detail.AsStrSlice()
	if r.cause == "ranged" {
		return &lockedError{blockers: words}
	}
	return &lockedError{key: words[2], request: lock.Request{Name: words[0], Mode: lock.Mode(words[1])}, blockers: words[3:]}
}
