package lock

import (
	"context"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

var (
	joinScript  = base.Script(lua, "join")
	stayScript  = base.Script(lua, "stay")
	leaveScript = base.Script(lua, "leave")
)

// The roles with which owners start, and the member that stands for a waiting writer; see holders.lua.
const (
	reader    = "r"
	writer    = "w"
	semaphore = "s"
	waiting   = "q"
)

// NewSemaphore returns a family of locks, each of which up to limit holders may have at once.
func NewSemaphore(db *relkey.DB, name string, limit int, opts Options) (*Locker, error) {
	l, err := newLocker(db, "semaphore", name, opts, check.Positive("limit", limit))
	if err != nil {
		return nil, err
	}
	return l.sharedAs(semaphore, limit), nil
}

// RW is a family of read-write locks, one for each subject. A writer that waits keeps new
// readers out, so a holder must not acquire the same subject again, in either way.
type RW struct {
	// Read admits any number of holders at once, and Write one while there is no other.
	Read, Write *Locker
}

// NewRW returns the family of read-write locks with the given name.
func NewRW(db *relkey.DB, name string, opts Options) (*RW, error) {
	l, err := newLocker(db, "rwlock", name, opts)
	if err != nil {
		return nil, err
	}
	return &RW{Read: l.sharedAs(reader, 0), Write: l.sharedAs(writer, 0)}, nil
}

// sharedAs returns a locker whose owners join a set of holders.
func (l *Locker) sharedAs(role string, limit int) *Locker {
	c, lease := l.h.Conn, base.Millis(l.lease)
	return &Locker{
		h: l.h, kind: l.kind, lease: l.lease, role: role, renew: stayScript,
		try:     c.KeyBatcher(joinScript, lease, base.Flag(false), base.Int(limit)),
		await:   c.KeyBatcher(joinScript, lease, base.Flag(true), base.Int(limit)),
		release: c.KeyBatcher(leaveScript, l.h.Channel()),
	}
}

// stopWaiting lets readers in again after a writer has given up. Any other writer that waits
// is woken, and says so anew.
func (l *Locker) stopWaiting(ctx context.Context, subject string) {
	mark := l.newLock(subject, l.h.Tag(subject))
	mark.owner = waiting
	_, _ = mark.free(ctx) // If this fails, the mark runs out.
}
