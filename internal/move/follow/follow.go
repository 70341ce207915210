package follow

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/move/follow/mysql"
	"github.com/relkey/relkey/internal/move/follow/postgres"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
)

// DefaultLease is how long a follower that stands by waits after the other has died.
const DefaultLease = 5 * time.Second

// The bounds of the pause after a failure. A run as long as the longest starts them again.
const (
	firstPause   = 100 * time.Millisecond
	longestPause = 15 * time.Second
)

// How often in the time of one lease its holder renews it, and a follower that stands by tries for it.
const (
	renewalsPerLease = 5
	claimsPerLease   = 20
)

const positionLost = "the position is lost"

// asFollower lets a schema change reach a followed table.
var asFollower = catalog.Options{Follower: true, Unchecked: true}

// Options tune a follower. The zero value follows every table.
type Options struct {
	// Name tells the followers of one namespace apart. The default is the source database's.
	Name   string
	Filter stage.Filter
	// Replace lets the follower take the place of tables that exist.
	Replace bool
	Lease   time.Duration
	Log     *slog.Logger
}

// Follower copies one database.
type Follower struct {
	Options
	db     *core.DB
	source feed.Source
	// address names the source in messages.
	address    string
	checkpoint *checkpoint
	status     status
}

func open(url string) (feed.Source, error) {
	switch scheme, _, _ := strings.Cut(url, "://"); scheme {
	case "mysql", "mariadb":
		return mysql.New(url, transfer.SourceName(url))
	case "postgres", "postgresql":
		return postgres.New(url, transfer.SourceName(url))
	}
	return nil, fault.New(fault.ErrInvalid, "the source must be a mysql:// or postgres:// URL")
}

// New returns a follower of the database at url. It does not connect yet.
func New(db *core.DB, url string, o Options) (*Follower, error) {
	source, err := open(url)
	if err != nil {
		return nil, err
	}
	o.Name, o.Lease = cmp.Or(o.Name, source.Database()), cmp.Or(o.Lease, DefaultLease)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler)).With("follower", o.Name)
	f := &Follower{Options: o, db: db, source: source, address: transfer.SourceName(url)}
	f.checkpoint = newCheckpoint(db, o.Name, o.Lease)
	return f, nil
}

// Run follows until ctx ends, and then returns nil. It tries again after any
// failure that may pass, and returns one that will not, with the copy marked stale.
func (f *Follower) Run(ctx context.Context) error {
	defer f.checkpoint.release(ctx)
	for failures := 1; ; failures++ {
		began := time.Now()
		err := f.term(ctx)
		if ctx.Err() != nil {
			f.Log.Info("stopped", "position", f.checkpoint.position.String())
			return nil
		}
		f.status.enter(connecting)
		f.status.lag.fail(err)
		if _, resync := errors.AsType[*feed.ResyncError](err); !resync {
			f.status.errors.Add(1)
		}
		if final(err) {
			f.abandon(ctx, err)
			return err
		}
		if time.Since(began) > longestPause {
			failures = 1
		}
		pause := wait.Backoff(failures, firstPause, longestPause).Round(time.Millisecond)
		f.Log.Warn("starting again", "cause", err.Error(), "in", pause)
		_ = wait.Sleep(ctx, pause) // The next term reads the error.
	}
}

// abandon marks the copy stale. A slot that no position refers to would only fill
// the source's disk, so it goes.
func (f *Follower) abandon(ctx context.Context, cause error) {
	if f.checkpoint.position.at == "" {
		// The hash was never read, so nothing is known of it.
		return
	}
	err := f.checkpoint.move(ctx, f.checkpoint.position, "the follower has stopped: "+cause.Error())
	if err == nil && !f.checkpoint.hasPosition() {
		_ = f.source.Drop(ctx, f.checkpoint.id) // The cause matters more.
	}
}

// final reports whether trying again is of no use.
func final(err error) bool {
	kinds := []error{fault.ErrInvalid, fault.ErrUnsupported, fault.ErrSchema, fault.ErrDuplicate, fault.ErrConstraint, fault.ErrDamaged, fault.ErrLimit}
	return !full(err) && slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

// full reports whether Redis is out of memory, the one limit that may pass.
func full(err error) bool {
	return errors.Is(err, fault.ErrLimit) && strings.Contains(err.Error(), "(maxmemory)")
}

// term waits for the lease and then works until something fails.
func (f *Follower) term(parent context.Context) error {
	if err := f.db.Conn().RefuseEvictionNow(parent, conn.EvictsAll, "tables"); err != nil {
		return err
	}
	if err := f.await(parent, nil); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(parent)
	var keeper sync.WaitGroup
	defer keeper.Wait()
	defer cancel(nil)
	keeper.Go(func() {
		for wait.Sleep(ctx, f.Lease/renewalsPerLease) == nil {
			// Any other failure shows in the next write, and should not end a long snapshot.
			if err := f.checkpoint.renew(ctx, &f.status); errors.Is(err, store.ErrOvertaken) {
				cancel(err)
			}
		}
	})
	err := f.work(ctx)
	if resync, ok := errors.AsType[*feed.ResyncError](err); ok {
		err = cmp.Or(f.checkpoint.forgetPosition(ctx, resync.Reason), err)
	}
	return cmp.Or(context.Cause(ctx), err)
}

// await takes the lease, or fails with store.ErrOvertaken once it is time to give up.
func (f *Follower) await(ctx context.Context, giveUp <-chan time.Time) error {
	for {
		if err := f.checkpoint.claim(ctx); !errors.Is(err, store.ErrOvertaken) {
			f.status.enter(connecting)
			return err
		}
		if f.status.enter(standby) {
			f.status.lag.reset()
			f.Log.Info("standing by: another follower holds the lease")
		}
		select {
		case <-time.After(f.Lease / claimsPerLease):
		case <-giveUp:
			return store.ErrOvertaken
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *Follower) work(ctx context.Context) error {
	reason, err := f.snapshotReason(ctx)
	if reason != "" {
		err = f.snapshot(ctx, reason)
	}
	for err == nil {
		err = f.stream(ctx)
		if redefined, ok := errors.AsType[*feed.RedefinedError](err); ok {
			err = f.redefine(ctx, redefined)
		}
	}
	return err
}

// snapshotReason says why the stream cannot go on from the stored position, or returns "".
func (f *Follower) snapshotReason(ctx context.Context) (string, error) {
	m := &f.checkpoint.manifest
	switch {
	case m.Source == "":
		return "the first snapshot is not complete", nil
	case !f.checkpoint.hasPosition():
		return cmp.Or(f.checkpoint.stale, positionLost), nil
	case m.Source != f.address:
		f.warnOfFormerSlot()
		return "the source was " + m.Source, nil
	case !m.Equal(f.Filter):
		return "other tables, columns or rows are selected", nil
	}
	owned, err := f.owned(ctx)
	if err == nil && len(owned) != len(m.Tables) {
		return "a table of the copy is gone", nil
	}
	return "", err
}

// warnOfFormerSlot names a slot that the follower can no longer reach, and that would fill a disk.
func (f *Follower) warnOfFormerSlot() {
	if was := f.checkpoint.manifest.Source; was != f.address && strings.HasPrefix(was, "postgres") {
		f.Log.Warn("drop the slot in the former source, unless that is the same database",
			"source", was, "slot", postgres.SlotName(f.checkpoint.id))
	}
}

// owned returns the follower's tables as Redis has them.
func (f *Follower) owned(ctx context.Context) ([]*schema.Table, error) {
	v, err := f.db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(v.Tables(), func(t *schema.Table) bool { return t.Def.Options.Follow != f.Name }), nil
}

func (f *Follower) alter(ctx context.Context, name string, edit func(*schema.Definition)) error {
	return f.db.Catalog().Alter(f.checkpoint.fenced(ctx), name, asFollower, func(def *schema.Definition) error {
		edit(def)
		return nil
	})
}

// Drop ends following for good. The tables stay, as ordinary ones, and it returns their number.
func (f *Follower) Drop(ctx context.Context) (int, error) {
	if err := f.await(ctx, time.After(f.Lease+f.Lease/renewalsPerLease)); errors.Is(err, store.ErrOvertaken) {
		return 0, fault.New(fault.ErrConflict, "the follower %q is running; stop it first", f.Name)
	} else if err != nil {
		return 0, err
	}
	defer f.checkpoint.release(ctx)
	f.warnOfFormerSlot()
	owned, err := f.owned(ctx)
	if err == nil {
		err = f.checkpoint.forgetPosition(ctx, "following has ended")
	}
	for i := 0; err == nil && i < len(owned); i++ {
		err = f.alter(ctx, owned[i].Name(), func(def *schema.Definition) { def.Options.Follow = "" })
	}
	if err == nil {
		err = stage.At(f.address, f.source.Drop(ctx, f.checkpoint.id))
	}
	if err == nil {
		_, err = f.db.Conn().Write(ctx, f.db.Conn().B().Unlink().Key(f.checkpoint.key).Build())
	}
	return len(owned), err
}
