// Package core holds the state behind relkey.DB, shared by the public packages.
package core

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/outbox"
	"github.com/relkey/relkey/internal/storage/read"
	"github.com/relkey/relkey/internal/storage/resident"
)

// clusterNamespace keeps all tables in one slot when the caller names no namespace.
const clusterNamespace = "relkey"

const (
	sweepEvery    = time.Second
	sweepsPerTidy = 5
)

// Options say how to open a database. The zero value is ready to use.
type Options struct {
	conn.Options
	// Namespace is the hash tag in front of every key. The default is the URL's, or else
	// none, except on Cluster.
	Namespace string
	// Hook, if set, is told of each call of the typed API, of sqldriver and of the patterns.
	Hook Hook
	// NoFullScan and MemoryLimit bound the typed API's queries, as in exec.Env.
	NoFullScan  bool
	MemoryLimit int64
	Resident    resident.Options
	// OneShot says that the process soon ends, so no table becomes resident unless that is asked for.
	OneShot bool
}

// DB is an open database. It is safe for concurrent use.
type DB struct {
	url     string
	conn    *conn.Conn
	space   keys.Space
	options Options
	zone    value.Zone
	// guest is set if conn belongs to another DB.
	guest bool

	catalog  *catalog.Catalog
	outboxes *outbox.Registry
	stop     context.CancelFunc
	stopped  chan struct{}
}

// Open connects to the server at url.
func Open(ctx context.Context, url string, o Options) (*DB, error) {
	url, named, err := cutNamespace(url)
	if err != nil {
		return nil, err
	}
	o.Namespace = cmp.Or(o.Namespace, named)
	space, err := keys.NewSpace(o.Namespace)
	if err != nil {
		return nil, err
	}
	url, zone, err := cutZone(url)
	if err != nil {
		return nil, err
	}
	url, o.Resident, err = cutResident(url, o.Resident, o.OneShot)
	if err != nil {
		return nil, err
	}
	c, err := conn.Open(ctx, url, o.Options)
	if err != nil {
		return nil, err
	}
	if o.Namespace == "" && c.Cluster() {
		space, err = keys.NewSpace(clusterNamespace)
		if err != nil {
			_ = c.Close()
			return nil, err
		}
	}
	db := &DB{url: url, conn: c, space: space, options: o, zone: zone}
	db.outboxes = outbox.NewRegistry(c, space)
	db.start(resident.NewBudget(o.Resident))
	return db, nil
}

// In opens another namespace over db's connection. Closing it leaves the connection open.
func (db *DB) In(space keys.Space) *DB {
	other := &DB{url: db.url, conn: db.conn, space: space, options: db.options, zone: db.zone, guest: true}
	other.outboxes = outbox.NewRegistry(db.conn, space)
	other.options.Namespace = space.Namespace()
	other.start(db.Resident().Budget())
	return other
}

func (db *DB) start(budget *resident.Budget) {
	db.catalog, db.stopped = catalog.New(db.conn, db.space), make(chan struct{})
	db.catalog.KeepResident(resident.New(budget, read.OpenForLoad))
	var background context.Context
	background, db.stop = context.WithCancel(context.Background())
	go db.sweep(background)
}

// sweep frees the memory of expired rows and of old changes. No read or write depends on it, so a
// failure, such as on a read-only connection, only waits for the next turn.
func (db *DB) sweep(ctx context.Context) {
	defer close(db.stopped)
	for turn := 1; wait.Sleep(ctx, sweepEvery) == nil; turn++ {
		db.Resident().Tend(ctx)
		_ = db.catalog.Sweep(ctx)
		if turn%sweepsPerTidy == 0 {
			_ = db.catalog.Tidy(ctx)
		}
	}
}

// sameDatabase reports whether two clients are sure to have the same tables, and the
// same user. Each mem: is a database of its own.
func (db *DB) sameDatabase(other *DB) bool {
	return db.url == other.url && !strings.HasPrefix(strings.ToLower(db.url), "mem:") &&
		db.space.Namespace() == other.space.Namespace() && db.options.MasterSet == other.options.MasterSet &&
		db.options.Credentials == nil && other.options.Credentials == nil &&
		db.options.Dial == nil && other.options.Dial == nil
}

// Catalog returns the namespace's tables.
func (db *DB) Catalog() *catalog.Catalog { return db.catalog }

// Options returns what the database was opened with. The caller must not change them.
func (db *DB) Options() *Options { return &db.options }

// Conn returns the connection.
func (db *DB) Conn() *conn.Conn { return db.conn }

// Space returns the namespace's key names.
func (db *DB) Space() keys.Space { return db.space }

// Close ends the connection.
func (db *DB) Close() error {
	db.stop()
	<-db.stopped
	db.Resident().Close()
	if db.guest {
		return nil
	}
	return db.conn.Close()
}
