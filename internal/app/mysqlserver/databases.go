package mysqlserver

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/keys"
)

// unnamedDatabase stands for the unnamed namespace.
const unnamedDatabase = "relkey"

// databases shows namespaces as databases. A namespace is one if it has tables, or if
// CREATE DATABASE has registered it. That of root, the home database, always is.
type databases struct {
	root     *core.DB
	home     frontend.Database
	registry catalog.Registry
	// searched is set once the keyspace has been searched for other programs' namespaces.
	searched atomic.Bool

	mu     sync.Mutex
	others map[string]openDatabase
}

type openDatabase struct {
	db     *core.DB
	engine *frontend.Engine
}

func newDatabases(root *core.DB) *databases {
	name := cmp.Or(root.Space().Namespace(), unnamedDatabase)
	return &databases{
		root: root, home: frontend.Database{Name: name, Engine: frontend.NewEngine(root)},
		registry: root.Catalog().Registry(), others: map[string]openDatabase{},
	}
}

// serves reports whether a database of that name could be served.
func (d *databases) serves(name string) bool {
	_, err := keys.NewSpace(name)
	return name == d.home.Name || err == nil && name != "" && d.root.Options().Namespace == ""
}

func (d *databases) Home() frontend.Database { return d.home }

func (d *databases) Database(ctx context.Context, name string) (*frontend.Database, error) {
	if !d.serves(name) {
		return nil, nil
	}
	collation, registered, err := d.registry.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	if name == d.home.Name {
		return &frontend.Database{Name: name, Collation: collation, Engine: d.home.Engine}, nil
	}
	space, _ := keys.NewSpace(name) // serves has checked the name.
	if !registered {
		view, err := catalog.New(d.root.Conn(), space).Refresh(ctx)
		if err != nil {
			return nil, err
		}
		if len(view.Names())+len(view.SQLViews()) == 0 {
			d.forget(name)
			return nil, nil
		}
	}
	return &frontend.Database{Name: name, Collation: collation, Engine: d.engine(space)}, nil
}

func (d *databases) engine(space keys.Space) *frontend.Engine {
	d.mu.Lock()
	defer d.mu.Unlock()
	open, ok := d.others[space.Namespace()]
	if !ok {
		open.db = d.root.In(space)
		open.engine = frontend.NewEngine(open.db)
		d.others[space.Namespace()] = open
	}
	return open.engine
}

func (d *databases) forget(name string) {
	d.mu.Lock()
	open, ok := d.others[name]
	delete(d.others, name)
	d.mu.Unlock()
	if ok {
		_ = open.db.Close() // Only closing the root can fail.
	}
}

func (d *databases) opened() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.others))
}

func (d *databases) close() {
	for _, name := range d.opened() {
		d.forget(name)
	}
}

func (d *databases) Databases(ctx context.Context, search bool) ([]frontend.Database, error) {
	names, err := d.registry.Names(ctx)
	if err != nil {
		return nil, err
	}
	search = d.root.Options().Namespace == "" && (search || !d.searched.Load())
	if search {
		found, err := keyspace.Namespaces(ctx, d.root.Conn())
		if err != nil {
			return nil, err
		}
		names = append(names, found...)
	}
	names = append(append(names, d.home.Name), d.opened()...)
	slices.Sort(names)
	var list []frontend.Database
	for _, name := range slices.Compact(names) {
		database, err := d.Database(ctx, name)
		if err != nil {
			return nil, err
		}
		if database != nil {
			list = append(list, *database)
		}
	}
	d.searched.CompareAndSwap(false, search)
	return list, nil
}

func (d *databases) Register(ctx context.Context, name, collation string) error {
	if !d.serves(name) {
		return fault.New(fault.ErrInvalid, "only the database %q is served", d.home.Name).
			Numbered(mysql.ER_DBACCESS_DENIED_ERROR)
	}
	return d.registry.Set(ctx, name, collation)
}

func (d *databases) Unregister(ctx context.Context, name string) error {
	defer d.forget(name)
	return d.registry.Remove(ctx, name)
}
