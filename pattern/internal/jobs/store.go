// Package jobs is the engine behind queues and timers: jobs that are leased to a
// worker, retried when it fails or dies, and kept as dead letters in the end.
package jobs

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// ErrNoRetry marks a failure that another attempt would not mend.
var ErrNoRetry = errors.New("do not retry")

//go:embed lua/*.lua
var lua embed.FS

var (
	pushScript    = base.Script(lua, "push")
	offerScript   = base.Script(lua, "offer")
	putScript     = base.Script(lua, "put")
	moveScript    = base.Script(lua, "move")
	clearScript   = base.Script(lua, "clear")
	emptyScript   = base.Script(lua, "empty")
	pauseScript   = base.Script(lua, "pause")
	takeScript    = base.Script(lua, "take")
	finishScript  = base.Script(lua, "finish")
	failScript    = base.Script(lua, "fail")
	extendScript  = base.Script(lua, "extend")
	proposeScript = base.Script(lua, "propose")
	surveyScript  = base.ReadScript(lua, "survey")
	peekScript    = base.ReadScript(lua, "peek")
	countScript   = base.ReadScript(lua, "count")
	readScript    = base.ReadScript(lua, "read")
)

// Config has the options of a queue or of timers. Those packages document them.
type Config struct {
	Lease, Backoff, MaxBackoff time.Duration
	MaxAttempts, MaxDead       int
	OnError                    func(error)
	// Shards is zero for a queue, which has one shard and a list.
	Shards int
	Stack  bool
}

// Store holds the jobs of one name. Its errors start with the kind and the name.
type Store[T any] struct {
	*base.Handle

	db         *core.DB
	kind, name string
	config     Config
	// queueKeys are the keys of a queue's one shard.
	queueKeys []string

	// relayed is when the outboxes were last looked at, as the time since started.
	relayed atomic.Int64

	// shards is the number of shards that timers were last seen to have.
	shards atomic.Int64
	// agreeing is held during a call of agree, and agreements counts those that succeeded.
	agreeing   chan struct{}
	agreements atomic.Int64
}

// New returns a store, with defaults in place of the zero options.
func New[T any](db *relkey.DB, kind, name string, c Config, checks ...error) (*Store[T], error) {
	c.Lease = cmp.Or(c.Lease, 30*time.Second)
	c.MaxAttempts = cmp.Or(c.MaxAttempts, 10)
	c.Backoff = cmp.Or(c.Backoff, min(time.Second, cmp.Or(max(c.MaxBackoff, 0), time.Second)))
	c.MaxBackoff = cmp.Or(c.MaxBackoff, max(10*time.Minute, c.Backoff))
	if c.OnError == nil {
		c.OnError = func(err error) { slog.Warn("relkey: " + err.Error()) }
	}
	h, err := base.New(db, kind, name, cmp.Or(checks...), check.Lease(c.Lease),
		check.Positive("MaxAttempts", c.MaxAttempts), check.NotNegative("MaxDead", c.MaxDead), check.Positive("Backoff", c.Backoff),
		check.That(c.MaxBackoff >= c.Backoff, "MaxBackoff must be at least Backoff, got %v", c.MaxBackoff))
	if err != nil {
		return nil, err
	}
	s := &Store[T]{Handle: h, db: (*core.DB)(db), kind: kind, name: name, config: c, agreeing: make(chan struct{}, 1)}
	s.shards.Store(int64(c.Shards))
	if s.isQueue() {
		s.queueKeys = s.keysOf(0)
	}
	return s, nil
}

// change runs a script on one job, and reports whether it applied.
func (s *Store[T]) change(ctx context.Context, script *conn.Script, id string, args ...string) (bool, error) {
	n, err := s.Integer(s.runOnJob(ctx, script, id, append([]string{s.Channel(), id}, args...)...))
	return n == 1, err
}

// Push adds all the values to a queue, or none, and returns their ids.
func (s *Store[T]) Push(ctx context.Context, values []T) ([]string, error) {
	if err := s.Check(check.Batch("values", len(values))); err != nil || len(values) == 0 {
		return nil, err
	}
	if err := s.CheckStore(ctx); err != nil {
		return nil, err
	}
	ids := make([]string, len(values))
	args := append(make([]string, 0, 1+2*len(values)), s.Channel())
	for i, value := range values {
		payload, err := base.Encode(value)
		if err != nil {
			return nil, s.Wrap(err)
		}
		ids[i] = base.NewID()
		args = append(args, ids[i], payload)
	}
	var err error
	if inTransaction(ctx) {
		err = s.post(ctx, pushVerb, args[1:])
	} else {
		_, err = s.Run(ctx, pushScript, s.pushKeys(), args...)
	}
	if err != nil {
		return nil, err
	}
	return ids, nil
}

// Schedule says when a timer fires: at At, or else Delay from now, and then after
// each Interval if that is not zero.
type Schedule struct {
	At              time.Time
	Delay, Interval time.Duration
	// extras are as in job.lua.
	extras string
}

// Put sets a timer.
func (s *Store[T]) Put(ctx context.Context, id string, when Schedule, value T) error {
	payload, err := base.Encode(value)
	if err := s.CheckStore(ctx, err, check.NotEmpty("id", id)); err != nil {
		return err
	}
	at := ""
	if !when.At.IsZero() {
		at = base.UnixMillis(when.At)
	}
	args := []string{payload, at, base.Millis(when.Delay), base.Millis(when.Interval), when.extras}
	if inTransaction(ctx) {
		return s.post(ctx, putVerb, append([]string{id}, args...))
	}
	_, err = s.change(ctx, putScript, id, args...)
	return err
}

// Scope says which jobs Move and Remove may touch.
type Scope bool

// The scopes.
const (
	AnyTimer Scope = false
	DeadOnly Scope = true
)

// Move makes a job due at the given time, with all its attempts, and reports
// whether the job exists.
func (s *Store[T]) Move(ctx context.Context, id string, scope Scope, at time.Time) (bool, error) {
	return s.move(ctx, id, scope, base.UnixMillis(at))
}

// Remove deletes a job, and reports whether it existed.
func (s *Store[T]) Remove(ctx context.Context, id string, scope Scope) (bool, error) {
	return s.move(ctx, id, scope, "")
}

// move runs move.lua. For AnyTimer in a transaction it does so at the commit, and reports whether the timer is set now.
func (s *Store[T]) move(ctx context.Context, id string, scope Scope, at string) (bool, error) {
	if scope == DeadOnly || !inTransaction(ctx) {
		return s.change(ctx, moveScript, id, base.Flag(bool(scope)), at)
	}
	found, err := s.described(s.runOnJob(ctx, readScript, id, id))
	if err == nil {
		err = s.post(ctx, moveVerb, []string{id, base.Flag(bool(scope)), at})
	}
	return err == nil && len(found) > 0, err
}

// Pause stops or starts the taking of a queue's jobs.
func (s *Store[T]) Pause(ctx context.Context, paused bool) error {
	_, err := s.Run(ctx, pauseScript, s.queueKeys, s.Channel(), base.Flag(paused))
	return err
}

// Paused reports whether a queue is paused.
func (s *Store[T]) Paused(ctx context.Context) (bool, error) {
	n, err := s.ReadInt(ctx, s.Conn.B().Hexists().Key(s.queueKeys[stateKey]).Field("").Build())
	return n == 1, err
}

// Clear deletes every job, one shard at a time.
func (s *Store[T]) Clear(ctx context.Context) error {
	if err := s.CheckWrite(ctx); err != nil {
		return err
	}
	used, err := s.usedShards(ctx)
	if err != nil {
		return err
	}
	for _, shard := range used {
		if err := s.clearShard(ctx, s.keysOf(shard)); err != nil {
			return err
		}
	}
	return nil
}

// clearShard keeps the leases of running timers, since their ids can be set again.
func (s *Store[T]) clearShard(ctx context.Context, keys []string) error {
	if s.isQueue() {
		_, err := s.Run(ctx, emptyScript, keys)
		return err
	}
	// Meanwhile workers take timers that are due, and those that fail become due or dead.
	for _, set := range []string{"due", "taken", "due", "dead"} {
		if err := s.clearSet(ctx, keys, set); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store[T]) clearSet(ctx context.Context, keys []string, set string) error {
	const start = "0"
	for cursor := start; ; {
		next, _, err := s.Text(s.Run(ctx, clearScript, keys, s.Channel(), set, cursor))
		if err != nil || next == start {
			return err
		}
		cursor = next
	}
}
