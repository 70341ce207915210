package catalog

import (
	"context"
	"embed"
	"errors"
	"maps"
	"sync/atomic"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/resident"
	"github.com/relkey/relkey/internal/storage/store"
)

//go:embed lua/*.lua
var luaFiles embed.FS

var (
	loadScript   = conn.NewReadScript(conn.MustLua(luaFiles, "lua/load"))
	leaseScript  = conn.NewScript(conn.MustLua(luaFiles, "lua/lease"))
	holderScript = conn.NewReadScript(conn.MustLua(luaFiles, "lua/lease_holder"))
)

// maxAttempts bounds how often one call starts again because the schema changed under it.
const maxAttempts = 200

// Catalog is the tables of one namespace. It is safe for concurrent use.
type Catalog struct {
	conn    *conn.Conn
	space   keys.Space
	current atomic.Pointer[snapshot]
	// loading is held by the one caller that reads the catalog for all.
	loading chan struct{}
	// loads numbers those readings as they start. loaded, which loading guards, is the latest that the primary has answered.
	loads  atomic.Uint64
	loaded uint64
	// resident is nil if no rows are kept in the process.
	resident *resident.Tables
}

// Options adjust a change of the catalog.
type Options struct {
	// Unchecked skips what FOREIGN_KEY_CHECKS=0 skips in MySQL.
	Unchecked bool
	// NextID is the least AUTO_INCREMENT value that the table hands out afterwards.
	NextID uint64
	// ExactID lets NextID lower the counter too, though not below the ids that rows have.
	ExactID bool
	// KeepZeroID leaves a 0 as it is in a column that becomes AUTO_INCREMENT.
	KeepZeroID bool
	// Zone is the session's. It applies where a TIMESTAMP becomes another type or the reverse,
	// and to the time that a new column gets.
	Zone value.Zone
	// Follower allows any change of a followed table.
	Follower bool
}

// New returns the catalog of a namespace. It is first read when it is first needed.
func New(c *conn.Conn, space keys.Space) *Catalog {
	return &Catalog{conn: c, space: space, loading: make(chan struct{}, 1)}
}

// KeepResident lets queries keep the tables that they read often in the process. Call it before the catalog is shared.
func (c *Catalog) KeepResident(all *resident.Tables) { c.resident = all }

// Resident returns what KeepResident was given, or nil.
func (c *Catalog) Resident() *resident.Tables { return c.resident }

// Do calls fn with the current tables. It calls fn again if that fails because a
// definition has changed or a table is busy, so fn must be repeatable.
func (c *Catalog) Do(ctx context.Context, fn func(*store.View) error) error {
	s := c.current.Load()
	var err error
	if s == nil {
		if s, err = c.reload(ctx, nil, true); err != nil {
			return err
		}
	}
	for range maxAttempts {
		if err = fn(s.view); err == nil || !s.mayExplain(err) {
			return err
		}
		next, failure := c.recover(ctx, s, err)
		if failure != nil {
			return failure
		}
		s = next
	}
	return err
}

// WithTable is Do for one table.
func (c *Catalog) WithTable(ctx context.Context, name string, fn func(*store.View, *schema.Table) error) error {
	return c.Do(ctx, func(v *store.View) error {
		t, err := v.Table(name)
		if err != nil {
			return err
		}
		return fn(v, t)
	})
}

// mayExplain reports whether a call could have failed because the snapshot is out of date.
func (s *snapshot) mayExplain(err error) bool {
	for _, refusal := range s.entries.refusals() {
		if errors.Is(err, refusal) {
			return true
		}
	}
	return store.Retryable(err) || store.MayBeOutdated(err) || s.refusedByBuild(err) != nil
}

// recover returns a snapshot with which a call that failed may succeed.
func (c *Catalog) recover(ctx context.Context, seen *snapshot, cause error) (*snapshot, error) {
	if busy, ok := errors.AsType[*store.BusyError](cause); ok {
		if err := c.await(ctx, busy.Stored); err != nil {
			return nil, err
		}
		return c.fresh(ctx)
	}
	if errors.Is(cause, store.ErrOldFormat) {
		return c.upgrade(ctx)
	}
	if t := seen.refusedByBuild(cause); t != nil {
		return c.giveUpDeadBuild(ctx, seen, t, cause)
	}
	if !errors.Is(cause, store.ErrStale) {
		s, err := c.fresh(ctx)
		if err == nil && s.version == seen.version {
			err = cause
		}
		return s, err
	}
	s, err := c.reload(ctx, seen, true)
	if err == nil && s.version == seen.version && maps.Equal(s.revisions, seen.revisions) {
		return c.restore(ctx, s)
	}
	return s, err
}

// Refresh returns the tables as they are now.
func (c *Catalog) Refresh(ctx context.Context) (*store.View, error) {
	s, err := c.fresh(ctx)
	if err != nil {
		return nil, err
	}
	return s.view, nil
}

// Sweep removes the expired rows of every table, and the temporary tables of dead
// processes, if the catalog has been read.
func (c *Catalog) Sweep(ctx context.Context) error {
	if c.current.Load() == nil {
		return nil
	}
	return c.Do(ctx, func(v *store.View) error {
		failures := []error{c.dropOrphans(ctx)}
		for _, t := range v.Tables() {
			if t.Def.Options.Expires {
				failures = append(failures, v.Writer().Sweep(ctx, t))
			}
		}
		return errors.Join(failures...)
	})
}

// Tidy is store.Upkeep.Tidy, if the catalog has been read.
func (c *Catalog) Tidy(ctx context.Context) error {
	if c.current.Load() == nil {
		return nil
	}
	return c.Do(ctx, func(v *store.View) error { return v.Upkeep().Tidy(ctx) })
}

func (c *Catalog) fresh(ctx context.Context) (*snapshot, error) { return c.reload(ctx, nil, false) }

// reload asks the server for the catalog, whole or only if its version has moved.
// A caller that found seen stale is content with what another has loaded since, and any other
// with a reading that has started while it waited.
func (c *Catalog) reload(ctx context.Context, seen *snapshot, whole bool) (*snapshot, error) {
	before := c.loads.Load()
	select {
	case c.loading <- struct{}{}:
		defer func() { <-c.loading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s, known := c.current.Load(), "?"
	if whole && s != seen || !whole && c.loaded > before {
		return s, nil
	} else if !whole && s != nil {
		known = s.version
	}
	number := c.loads.Add(1)
	s, err := c.load(ctx, s, known)
	if err == nil && !c.conn.MayLag(ctx) {
		c.loaded = number
	}
	return s, err
}

// load reads the catalog unless its version is the known one, and then returns s.
func (c *Catalog) load(ctx context.Context, s *snapshot, known string) (*snapshot, error) {
	reply, err := c.conn.Run(ctx, loadScript, c.scriptKeys(), []string{known})
	if conn.Code(err) == "WRONGTYPE" {
		return nil, fault.New(fault.ErrDamaged, "key %q or %q is not a hash", c.space.Catalog(), c.space.Version())
	} else if err != nil {
		return nil, err
	}
	parts, err := reply.ToArray()
	if err != nil || len(parts) == 1 {
		return s, err
	}
	denied, err := c.conn.Denied(ctx, c.space.Catalog(), store.Commands())
	if err != nil {
		return nil, err
	}
	next, err := c.readSnapshot(parts, denied)
	if err != nil {
		return nil, err
	}
	next.rewinds = rewindsTo(next, s)
	c.current.Store(next)
	c.resident.Follow(next.view)
	return next, nil
}

func (c *Catalog) scriptKeys() []string { return append(c.space.Guards(), c.space.Catalog()) }
