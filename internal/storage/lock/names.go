package lock

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
)

// MaxNames is how many named locks one session can hold.
const MaxNames = 10000

// idEnd follows the session's id in its owner's token. The random rest has no lower-case letter.
const idEnd = "x"

// Names are the locks that a session takes by name, as with GET_LOCK. They guard nothing of
// relkey's, and outlast transactions. It serves one goroutine at a time.
type Names struct {
	conn    *conn.Conn
	space   keys.Space
	session uint64
	// owner is nil while the session holds nothing.
	owner *Owner
	// counts says how often each name has been taken and not released.
	counts map[string]int
}

// NewNames returns the named locks of the session with an id. It sends nothing.
func NewNames(c *conn.Conn, space keys.Space, session uint64) *Names {
	return &Names{conn: c, space: space, session: session, counts: map[string]int{}}
}

func named(name string) Request { return Request{"name " + name, Exclusive} }

// Take takes a lock, or takes it once more. It waits as Owner.Await does.
func (n *Names) Take(ctx context.Context, name string) error {
	held, err := n.holds(ctx, name)
	if err == nil && !held {
		err = n.acquire(ctx, name)
	}
	if errors.Is(err, ErrLost) {
		// The session's other names are gone, which need not keep it from this one.
		n.Close(ctx)
		err = n.acquire(ctx, name)
	}
	if err == nil {
		n.counts[name]++
	}
	return err
}

func (n *Names) acquire(ctx context.Context, name string) error {
	if len(n.counts) == MaxNames {
		return fault.New(fault.ErrLimit, "a session holds at most %d named locks", MaxNames)
	}
	if n.owner == nil {
		n.owner = NewOwner(n.conn, n.space)
		n.owner.token = strconv.FormatUint(n.session, 10) + idEnd + n.owner.token
	}
	err := n.owner.Acquire(ctx, n.space.Names(), named(name))
	if err != nil {
		// The request may have arrived all the same. If this fails too, Close sees to it.
		_ = n.giveUp(ctx, name)
	}
	return err
}

// holds asks the server about a name that the session has taken, since its lease may have run out.
func (n *Names) holds(ctx context.Context, name string) (bool, error) {
	if n.counts[name] == 0 {
		return false, nil
	}
	token, err := n.holderToken(ctx, name)
	if err != nil {
		return false, err
	}
	if token != n.owner.token {
		n.Close(ctx)
		return false, nil
	}
	return true, nil
}

func (n *Names) holderToken(ctx context.Context, name string) (string, error) {
	tokens, err := Holders(ctx, n.conn, n.space.Names(), named(name).Name)
	if len(tokens) == 0 {
		return "", err
	}
	return tokens[0], nil
}

// Holder returns the id of the session that holds a lock, in any process.
func (n *Names) Holder(ctx context.Context, name string) (session uint64, held bool, err error) {
	token, err := n.holderToken(ctx, name)
	id, _, held := strings.Cut(token, idEnd)
	session, _ = strconv.ParseUint(id, 10, 64)
	return session, held, err
}

// Release takes back one Take. It reports false if the session does not hold the lock.
func (n *Names) Release(ctx context.Context, name string) (bool, error) {
	held, err := n.holds(ctx, name)
	if !held {
		return false, err
	}
	if n.counts[name] > 1 {
		n.counts[name]--
		return true, nil
	}
	return true, n.giveUp(ctx, name)
}

func (n *Names) giveUp(ctx context.Context, name string) error {
	if len(n.counts) == 0 || len(n.counts) == 1 && n.counts[name] > 0 {
		n.Close(ctx)
		return nil
	}
	err := n.owner.Release(ctx, n.space.Names(), named(name))
	if err == nil {
		delete(n.counts, name)
	}
	return err
}

// Close releases every lock, and returns how many Takes that took back. More may follow.
func (n *Names) Close(ctx context.Context) (released int) {
	if n.owner == nil {
		return 0
	}
	for _, count := range n.counts {
		released += count
	}
	clear(n.counts)
	n.owner.Close(ctx)
	n.owner = nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Lease)
	defer cancel()
	// Nobody else looks after this hash. What a failure leaves, the next session removes.
	_ = Sweep(ctx, n.conn, n.space.Names())
	return released
}
