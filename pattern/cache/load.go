package cache

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
)

//go:embed lua/*.lua
var lua embed.FS

var (
	claimScript = base.Script(lua, "claim")
	fillScript  = base.Script(lua, "fill")
)

// load is one run of a loader. Callers join it by the claim that they read on the
// server, not by its key, so nobody joins a load that was invalidated.
type load struct {
	claim string
	done  chan struct{}
	// These are set before done is closed. If both are empty, the claim was not
	// granted and nothing was loaded.
	entry string
	err   error
}

// GetOrLoad returns the cached value. If there is none, it calls loader and stores
// the result, or waits for the caller who does. A hit takes one round trip. Each
// caller gets its own decoded copy of the value, and a stored value that is not a
// T is loaded afresh.
//
// loader runs on its own goroutine. Its context has the values of ctx and ends
// after LoadTimeout, not with ctx, because others may be waiting for the result.
// It carries no transaction, so what is not committed is never cached.
// Its error, or its panic as an error, goes to the callers that share this Cache
// and is not stored, except for relkey.ErrNotFound under MissTTL.
//
// If the server cannot be reached or is full, GetOrLoad fails instead of loading.
func (c *Cache[T]) GetOrLoad(ctx context.Context, key string, loader func(context.Context) (T, error)) (_ T, err error) {
	ctx, call := c.h.Begin(ctx, "GetOrLoad")
	defer call.End(&err)
	var value T
	if loader == nil {
		return value, c.h.Errorf(fault.ErrInvalid, "loader must not be nil")
	}
	var joined *load
	try := func() (done bool, retryIn time.Duration, err error) {
		value, joined, done, err = c.look(ctx, key, loader)
		return done || joined != nil, base.PollInterval, err
	}
	for {
		if err := c.h.Await(ctx, key, try); err != nil || joined == nil {
			return value, err
		}
		select {
		case <-ctx.Done():
			return value, c.h.Wrap(ctx.Err())
		case <-joined.done:
		}
		if joined.err != nil {
			return value, joined.err
		}
		if joined.entry != "" {
			return c.decode(key, joined.entry)
		}
	}
}

// look returns the final answer, or a load of this Cache to wait for, or neither
// if the load is another's.
func (c *Cache[T]) look(ctx context.Context, key string, loader func(context.Context) (T, error)) (value T, _ *load, answered bool, _ error) {
	entry, err := c.read(ctx, key)
	if err != nil {
		return value, nil, false, err
	}
	if strings.HasPrefix(entry, claimMark) {
		running, _ := c.loads.Load(entry)
		joined, _ := running.(*load)
		return value, joined, false, nil
	}
	if entry != "" {
		value, err = c.decode(key, entry)
		if err == nil || !strings.HasPrefix(entry, valueMark) {
			return value, nil, true, err
		}
	}
	l := &load{claim: claimMark + base.NewID(), done: make(chan struct{})}
	c.loads.Store(l.claim, l)
	go func() {
		defer close(l.done)
		defer c.loads.Delete(l.claim)
		l.entry, l.err = c.run(base.Outside(context.WithoutCancel(ctx)), key, entry, l.claim, loader)
	}()
	return value, l, false, nil
}

// run claims the entry, and loads and stores it if the claim is granted.
func (c *Cache[T]) run(ctx context.Context, key, unusable, claim string, loader func(context.Context) (T, error)) (string, error) {
	keys := []string{c.key(key)}
	current, _, err := c.h.Text(c.h.Run(ctx, claimScript, keys, unusable, claim, base.Millis(c.opts.LoadTimeout)))
	if err != nil || current != claim {
		return "", err
	}
	entry, err := c.call(ctx, key, loader)
	stored, life := entry, c.life()
	if errors.Is(err, fault.ErrNotFound) && c.opts.MissTTL > 0 {
		stored, life = missMark, base.CeilMillis(c.opts.MissTTL)
	}
	// The result is good whether or not it can be stored.
	_, _ = c.h.Run(ctx, fillScript, keys, claim, stored, base.Int(life), c.h.Channel(), key)
	return entry, err
}

// call returns the entry for the loader's value. It does not wait for a loader
// that ignores the end of its context.
func (c *Cache[T]) call(ctx context.Context, key string, loader func(context.Context) (T, error)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, c.opts.LoadTimeout)
	defer cancel()
	var payload string
	returned := make(chan error, 1)
	go func() {
		returned <- base.Protect(func() error {
			value, err := loader(base.ForCaller(ctx))
			if err == nil {
				payload, err = base.Encode(value)
			}
			return err
		})
	}()
	var err error
	select {
	case err = <-returned:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return "", c.h.Wrap(fmt.Errorf("loading %q: %w", key, err))
	}
	return valueMark + payload, nil
}
