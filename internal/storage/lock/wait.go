package lock

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/wait"
)

// DefaultPatience is how long a lock is waited for: InnoDB's 50 seconds.
const DefaultPatience = 50 * time.Second

const (
	// A waiter pauses for pausePerBlocker times the length of its queue, and longer while that stands still.
	pausePerBlocker = 300 * time.Microsecond
	longestPause    = 25 * time.Millisecond
	// Most waits end before lookAfter, and need no search for a deadlock.
	lookAfter = 20 * time.Millisecond
)

var (
	// ErrTimeout means that a lock was not granted in time.
	ErrTimeout = fault.New(fault.ErrConflict, "another transaction holds a lock, and the time to wait for it is over").
			Numbered(fault.LockWaitTimeout)
	// ErrDeadlock means that the owner would wait for itself. The others go on once it is closed.
	ErrDeadlock = fault.New(fault.ErrConflict, "deadlock: transactions wait for each other's locks; try this one again")
)

type patienceKey struct{}

// WithPatience returns a context under which each lock is waited for no longer than d, which may be 0.
func WithPatience(ctx context.Context, d time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, d)
}

// Patience returns how long a lock is waited for under a context.
func Patience(ctx context.Context) time.Duration {
	if d, set := ctx.Value(patienceKey{}).(time.Duration); set {
		return d
	}
	return DefaultPatience
}

type ownerKey struct{}

// WithOwner returns a context whose writes are those of an owner who has locked tables whole.
func WithOwner(ctx context.Context, o *Owner) context.Context {
	return context.WithValue(ctx, ownerKey{}, o)
}

// OwnerOf returns that owner, or nil.
func OwnerOf(ctx context.Context) *Owner {
	o, _ := ctx.Value(ownerKey{}).(*Owner)
	return o
}

// Await calls try until that names no owner who is in its way. It fails with ErrTimeout or ErrDeadlock.
func (o *Owner) Await(ctx context.Context, try func() (blockers []string, err error)) error {
	blockers, err := try()
	if err != nil || len(blockers) == 0 {
		return err
	}
	w := waiter{Owner: o, began: time.Now(), moved: time.Now()}
	defer w.leave(ctx)
	for err == nil && len(blockers) > 0 {
		err = w.pause(ctx, blockers)
		if err == nil {
			blockers, err = try()
		}
	}
	return err
}

// waiter is the state of one call of Await.
type waiter struct {
	*Owner
	began time.Time
	// ahead is the number of blockers, which last changed when the queue moved.
	ahead int
	moved time.Time
	// published are the blockers that ##waits has had since publishedAt.
	published   []string
	publishedAt time.Time
}

func (w *waiter) pause(ctx context.Context, blockers []string) error {
	left := Patience(ctx) - time.Since(w.began)
	if left <= 0 {
		return ErrTimeout
	}
	if err := w.lookForDeadlock(ctx, blockers); err != nil {
		return err
	}
	if len(blockers) != w.ahead {
		w.ahead, w.moved = len(blockers), time.Now()
	}
	pause := max(time.Duration(w.ahead)*pausePerBlocker, time.Since(w.moved)/8)
	released := releaseOf(blockers[len(blockers)-1])
	if released != nil {
		pause = longestPause
	}
	return wait.For(ctx, released, min(pause, longestPause, left))
}

// releaseOf returns what signals that an owner of this process lets go, or nil for another process's.
func releaseOf(token string) <-chan struct{} {
	o := Local(token)
	if o == nil {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.released
}

func (w *waiter) lookForDeadlock(ctx context.Context, blockers []string) error {
	delay := lookAfter
	if w.fickle {
		// Others may not have noticed yet that they no longer wait for this owner.
		delay = renewEvery
	}
	isNew := func(token string) bool { return !slices.Contains(w.published, token) }
	if time.Since(w.began) < delay || time.Since(w.publishedAt) < renewEvery && !slices.ContainsFunc(blockers, isNew) {
		return nil
	}
	w.published, w.publishedAt = blockers, time.Now()
	reply, err := w.run(ctx, waitScript, w.waits, []string{w.token, leaseText, " " + strings.Join(blockers, " ")})
	if err != nil {
		return err
	}
	if cycle, _ := reply.AsBool(); cycle {
		w.published = nil
		return ErrDeadlock
	}
	return nil
}

// leave takes the waiter out of ##waits. If that fails, its entry runs out.
func (w *waiter) leave(ctx context.Context) {
	if w.published == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Lease)
	defer cancel()
	_, _ = w.run(ctx, waitScript, w.waits, []string{w.token, leaseText, ""})
}
