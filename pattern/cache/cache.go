// Package cache keeps the results of slow loads in Redis.
//
// However many callers in however many processes miss one key, one of them loads
// it and the others wait. A call that starts after Invalidate or Set has returned
// never gets a value whose load began before. A restart or failover that loses
// recent writes can bring an invalidated entry back until its TTL ends.
package cache

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// An entry is a string that starts with one of these.
const (
	valueMark = "=" // then the payload
	missMark  = "-"
	claimMark = "?" // then the id of the load
)

// Options configures a Cache.
type Options struct {
	// TTL is how long a value is kept. It is required.
	TTL time.Duration
	// Jitter adds a random time up to this much to each TTL, so that values stored
	// together do not expire together.
	Jitter time.Duration
	// MissTTL is how long it is remembered that a loader returned
	// relkey.ErrNotFound. By default it is not.
	MissTTL time.Duration
	// LoadTimeout bounds a load, and so also the wait for a process that died
	// while loading. The default is 10 seconds.
	LoadTimeout time.Duration
}

// Cache holds values of type T by key.
type Cache[T any] struct {
	h    *base.Handle
	opts Options
	// loads maps the claims of this Cache's running loads to their *load.
	loads sync.Map
}

// New returns the cache with the given name.
func New[T any](db *relkey.DB, name string, opts Options) (*Cache[T], error) {
	opts.LoadTimeout = cmp.Or(opts.LoadTimeout, 10*time.Second)
	h, err := base.New(db, "cache", name, check.Positive("TTL", opts.TTL), check.NotNegative("Jitter", opts.Jitter),
		check.NotNegative("MissTTL", opts.MissTTL), check.Positive("LoadTimeout", opts.LoadTimeout))
	if err != nil {
		return nil, err
	}
	return &Cache[T]{h: h, opts: opts}, nil
}

// Get returns the cached value, or relkey.ErrNotFound. It neither loads nor waits.
func (c *Cache[T]) Get(ctx context.Context, key string) (_ T, err error) {
	ctx, call := c.h.Begin(ctx, "Get")
	defer call.End(&err)
	entry, err := c.read(ctx, key)
	if err != nil {
		var zero T
		return zero, err
	}
	return c.decode(key, entry)
}

// Set stores a value. A load that is running will not replace it.
func (c *Cache[T]) Set(ctx context.Context, key string, value T) (err error) {
	ctx, call := c.h.Begin(ctx, "Set")
	defer call.End(&err)
	payload, err := base.Encode(value)
	if err := c.h.Check(check.NotEmpty("key", key), err); err != nil {
		return err
	}
	_, err = c.h.Write(ctx, c.h.Conn.B().Set().Key(c.key(key)).Value(valueMark+payload).PxMilliseconds(c.life()).Build())
	return err
}

// Invalidate removes up to 1,000 entries, each on its own, and keeps their running
// loads from being stored. Call it after the source has changed.
func (c *Cache[T]) Invalidate(ctx context.Context, keys ...string) (err error) {
	ctx, call := c.h.Begin(ctx, "Invalidate")
	defer call.End(&err)
	if err := c.h.Check(check.Batch("keys", len(keys))); err != nil || len(keys) == 0 {
		return err
	}
	commands := make([]rueidis.Completed, len(keys))
	for i, key := range keys {
		if err := c.h.Check(check.NotEmpty("key", key)); err != nil {
			return err
		}
		commands[i] = c.h.Conn.B().Unlink().Key(c.key(key)).Build()
	}
	return c.h.WriteMany(ctx, commands)
}

func (c *Cache[T]) key(key string) string { return c.h.Tag(key).Key() }

// life returns a value's TTL with jitter, in milliseconds.
func (c *Cache[T]) life() int64 {
	return base.CeilMillis(c.opts.TTL) + rand.Int64N(base.CeilMillis(c.opts.Jitter)+1)
}

// read returns the key's entry, or "" if there is none.
func (c *Cache[T]) read(ctx context.Context, key string) (string, error) {
	if err := c.h.Check(check.NotEmpty("key", key)); err != nil {
		return "", err
	}
	entry, _, err := c.h.Text(c.h.Read(ctx, c.h.Conn.B().Get().Key(c.key(key)).Build()))
	return entry, err
}

func (c *Cache[T]) decode(key, entry string) (T, error) {
	if payload, ok := strings.CutPrefix(entry, valueMark); ok {
		value, err := base.Decode[T](payload)
		return value, c.h.Wrap(err)
	}
	var zero T
	if entry == "" || entry == missMark || strings.HasPrefix(entry, claimMark) {
		return zero, c.h.Errorf(fault.ErrNotFound, "%q is not found", key)
	}
	return zero, c.h.Errorf(fault.ErrDamaged, "%q holds something other than a cache entry", key)
}
