// Package sqldriver is relkey's driver for database/sql. It speaks MariaDB's
// dialect, with ? as the placeholder.
//
//	import _ "github.com/relkey/relkey/sqldriver"
//
//	db, err := sql.Open("relkey", "redis://localhost:6379?namespace=shop")
//
// The data source name is a URL as for relkey.Open, which may have the parameters
// namespace and time_zone. The URLs mem: and file:PATH work once the package embedded is
// imported. All connections of one sql.DB are sessions over one relkey client,
// so they are cheap, and they see the same mem: database.
//
// Arguments are never spliced into the text of a statement. Errors match the
// kinds in package relkey with errors.Is. Transactions are serializable unless they ask
// for less. Their writes and locking reads wait for each other. After a deadlock, or a
// change to what was read without a lock, they fail with relkey.ErrConflict and change nothing.
//
// A statement whose context comes from relkey.DB.Transact joins that transaction, and
// BeginTx with such a context is a savepoint in it. The sql.DB must come from
// [NewConnector], or have the same URL and namespace; any other refuses the statement.
package sqldriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"sync"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
)

func init() { sql.Register("relkey", relkeyDriver{}) }

// NewConnector returns a connector, for sql.OpenDB, to a database that is open
// already. Closing the sql.DB leaves db open. The hook of [relkey.WithHook] sees its statements.
func NewConnector(db *relkey.DB) driver.Connector {
	c := &connector{}
	c.attach((*core.DB)(db))
	return c
}

type relkeyDriver struct{}

// Open serves callers that bypass database/sql. Its connection has a client of its own.
func (d relkeyDriver) Open(name string) (driver.Conn, error) {
	c, err := newConnector(name)
	if err != nil {
		return nil, err
	}
	session, err := c.connect(context.Background())
	if err != nil {
		return nil, err
	}
	session.release = c.Close
	return session, nil
}

func (relkeyDriver) OpenConnector(name string) (driver.Connector, error) { return newConnector(name) }

// connector shares one database among the connections of a sql.DB.
type connector struct {
	// url is empty if the database belongs to the caller.
	url string

	mu     sync.Mutex
	db     *core.DB
	engine *frontend.Engine
	closed bool
}

// newConnector connects only when the first connection is asked for.
func newConnector(name string) (*connector, error) {
	if name == "" {
		return nil, fault.New(fault.ErrInvalid,
			"the data source name is empty; give a URL such as redis://localhost:6379")
	}
	return &connector{url: name}, nil
}

func (c *connector) attach(db *core.DB) { c.db, c.engine = db, frontend.NewEngine(db) }

func (c *connector) Driver() driver.Driver { return relkeyDriver{} }

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	session, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return session, nil
}

func (c *connector) connect(ctx context.Context) (*conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, sql.ErrConnDone
	}
	if c.db == nil {
		db, err := core.Open(ctx, c.url, core.Options{})
		if err != nil {
			return nil, err
		}
		c.attach(db)
	}
	return &conn{db: c.db, session: c.engine.Session()}, nil
}

// Close is called by sql.DB.Close.
func (c *connector) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.url == "" || c.closed {
		return nil
	}
	c.closed = true
	if c.db == nil {
		return nil
	}
	return c.db.Close()
}
