// Package ratelimit limits how often each subject may do something, across all
// the processes that share a server.
//
// A decision is one atomic step on the server's clock. A refused hit is not
// counted. A restart or failover that loses recent writes forgets those hits.
package ratelimit

import (
	"cmp"
	"context"
	"embed"
	"strconv"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// Algorithm is a way of counting hits.
type Algorithm int

// The algorithms.
const (
	// SlidingWindow admits at most Limit hits in any interval of length Window.
	// It stores each hit, in about 10 bytes, so Limit is at most 100,000.
	SlidingWindow Algorithm = iota
	// FixedWindow admits Limit hits in a Window that the first of them opens. It
	// stores one number. Nearly twice the limit can pass around a window's end.
	FixedWindow
	// LeakyBucket, also known as GCRA, admits Burst hits at once, and then one
	// for each Window/Limit that passes. It stores two numbers.
	LeakyBucket
)

//go:embed lua/*.lua
var lua embed.FS

// Limits stay far enough below 2^53 for a script to count exactly.
var algorithms = [...]struct {
	script   *conn.Script
	suffix   string
	maxLimit int64
}{
	SlidingWindow: {base.Script(lua, "slide"), "sliding", 100_000},
	FixedWindow:   {base.Script(lua, "count"), "fixed", 1e15},
	LeakyBucket:   {base.Script(lua, "leak"), "bucket", 1e15},
}

const (
	maxWindow = 10 * 365 * 24 * time.Hour
	// roundingMargin is how much the scripts' rounding can add to the life of a key.
	roundingMargin = 2 * time.Millisecond
	// subjectKeys is how many of the keys of decide.lua belong to the subject alone.
	subjectKeys = 2
)

// Options configures a Limiter. Limit and Window are required. Limit and Burst
// may be changed while a name is in use, or differ from subject to subject. Each
// Window and Algorithm of a name counts apart.
type Options struct {
	// Limit is the number of hits for each Window.
	Limit int64
	// Window is from a millisecond to ten years.
	Window time.Duration
	// Algorithm is SlidingWindow by default.
	Algorithm Algorithm
	// Burst is the capacity of a LeakyBucket. The default is Limit.
	Burst int64
}

func (o Options) check() error {
	if o.Algorithm < SlidingWindow || o.Algorithm > LeakyBucket {
		return check.That(false, "Algorithm must be one of the package's constants, got %d", o.Algorithm)
	}
	most := algorithms[o.Algorithm].maxLimit
	return cmp.Or(
		check.Between("Limit", o.Limit, 1, most),
		check.Between("Window", o.Window, time.Millisecond, maxWindow),
		check.That(o.Burst == 0 || o.Algorithm == LeakyBucket, "Burst needs the LeakyBucket algorithm"),
		check.Between("Burst", o.Burst, 0, most),
		check.That(float64(o.Burst)*float64(o.Window) <= float64(o.Limit)*float64(maxWindow),
			"Burst of %d would take more than ten years to leak out", o.Burst),
	)
}

// Result is a decision and the subject's state after it.
type Result struct {
	// Allowed tells whether the hits were admitted.
	Allowed bool
	// Remaining is how many more hits would be admitted now.
	Remaining int64
	// RetryAfter is how long until the same request would be admitted, if no other
	// comes first. It is zero when Allowed.
	RetryAfter time.Duration
	// ResetAfter is how long until the subject has its whole allowance again.
	ResetAfter time.Duration
}

// Limiter applies one limit to each subject separately.
type Limiter struct {
	h *base.Handle
	// expiring gives keys a TTL. lasting lists their deadlines instead, for a server
	// that may evict a key with a TTL.
	expiring, lasting *conn.KeyBatcher
	suffix, window    string
	capacity          int64
}

// New returns the limiter with the given name.
func New(db *relkey.DB, name string, opts Options) (*Limiter, error) {
	h, err := base.New(db, "ratelimit", name, opts.check())
	if err != nil {
		return nil, err
	}
	algorithm, capacity := algorithms[opts.Algorithm], cmp.Or(opts.Burst, opts.Limit)
	window := base.Millis(opts.Window)
	pace, life := window, opts.Window
	if opts.Algorithm == LeakyBucket {
		perHit := float64(opts.Window) / float64(opts.Limit)
		pace = strconv.FormatFloat(perHit/float64(time.Microsecond), 'f', -1, 64)
		life = time.Duration(perHit * float64(capacity))
	}
	batcher := func(evicts bool) *conn.KeyBatcher {
		longest := base.Millis(life + roundingMargin)
		return h.Conn.KeyBatcher(algorithm.script, base.Int(capacity), pace, longest, base.Flag(evicts))
	}
	return &Limiter{
		h: h, suffix: algorithm.suffix, window: window, capacity: capacity,
		expiring: batcher(false), lasting: batcher(true),
	}, nil
}

// Allow admits and counts one hit, if the limit has room for it. A refusal is not
// an error.
func (l *Limiter) Allow(ctx context.Context, subject string) (_ Result, err error) {
	ctx, call := l.h.Begin(ctx, "Allow")
	defer call.End(&err)
	return l.decide(ctx, subject, 1, true)
}

// AllowN admits and counts n hits, or none. An n that could never be admitted is
// an error.
func (l *Limiter) AllowN(ctx context.Context, subject string, n int64) (_ Result, err error) {
	ctx, call := l.h.Begin(ctx, "AllowN")
	defer call.End(&err)
	return l.decide(ctx, subject, n, true)
}

// Peek tells whether one hit would be admitted, and counts nothing.
func (l *Limiter) Peek(ctx context.Context, subject string) (_ Result, err error) {
	ctx, call := l.h.Begin(ctx, "Peek")
	defer call.End(&err)
	return l.decide(ctx, subject, 1, false)
}

// Wait returns when one hit has been admitted and counted, or when ctx ends.
// Waiters are served in no order.
func (l *Limiter) Wait(ctx context.Context, subject string) (err error) {
	ctx, call := l.h.Begin(ctx, "Wait")
	defer call.End(&err)
	for {
		result, err := l.Allow(ctx, subject)
		if err != nil || result.Allowed {
			return err
		}
		if err := wait.Sleep(ctx, result.RetryAfter); err != nil {
			return l.h.Wrap(err)
		}
	}
}

// Reset forgets the subject's hits.
func (l *Limiter) Reset(ctx context.Context, subject string) (err error) {
	ctx, call := l.h.Begin(ctx, "Reset")
	defer call.End(&err)
	if err := l.h.Check(check.NotEmpty("subject", subject)); err != nil {
		return err
	}
	return l.h.Unlink(ctx, l.keys(subject)[:subjectKeys]...)
}

// keys returns the keys of decide.lua.
func (l *Limiter) keys(subject string) []string {
	tag := l.h.Tag(subject)
	plain := tag.Key(l.suffix)
	return []string{plain + ":" + l.window, plain, l.h.Shared("ratelimit", tag).Key("deadlines")}
}

func (l *Limiter) decide(ctx context.Context, subject string, n int64, record bool) (Result, error) {
	if err := l.h.Check(check.NotEmpty("subject", subject), check.Between("n", n, 1, l.capacity)); err != nil {
		return Result{}, err
	}
	if !record {
		ctx, n = base.Outside(ctx), -n
	} else if err := l.h.CheckStore(ctx); err != nil {
		return Result{}, err
	}
	script := l.expiring
	if l.h.Conn.Eviction(ctx) != conn.EvictsNothing {
		script = l.lasting
	}
	reply, err := l.h.RunBatched(ctx, script, l.keys(subject), base.Int(n))
	if err != nil {
		return Result{}, err
	}
	return Result{
		Allowed:    reply[1] == 0,
		Remaining:  reply[0],
		RetryAfter: time.Duration(reply[1]) * time.Millisecond,
		ResetAfter: time.Duration(reply[2]) * time.Millisecond,
	}, nil
}
