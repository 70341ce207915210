package frontend

import (
	"context"
	"io"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/infoschema"
)

// Host is the server that a session runs in. A session without one has a single
// database, and knows of no other session.
type Host interface {
	// Home returns the database that always exists.
	Home() Database
	// Database returns the database of that name, or nil.
	Database(ctx context.Context, name string) (*Database, error)
	// Databases returns them all, by name. Without search, which reads every key's name,
	// it may miss one that another program has made lately.
	Databases(ctx context.Context, search bool) ([]Database, error)
	// Register makes a database exist, or changes its collation.
	Register(ctx context.Context, name, collation string) error
	// Unregister ends a database that has no tables left.
	Unregister(ctx context.Context, name string) error

	// Settings returns the system variables that describe the server. The caller must not change them.
	Settings() map[string]value.Value
	// Processes returns what each connection is doing.
	Processes() []Process
	// Kill ends a connection, or only its running statement.
	Kill(id uint64, queryOnly bool) error
	// ClientFile has the session's client send a file.
	ClientFile(name string) (io.ReadCloser, error)
}

// Database is a namespace under its name in SQL.
type Database struct {
	Name string
	// Collation is the default of new tables, or empty for the usual one.
	Collation string
	Engine    *Engine
}

type (
	// Client is who a session serves.
	Client = infoschema.Client
	// Process is one line of SHOW PROCESSLIST.
	Process = infoschema.Process
)

// Connect starts a session of a server, with no database selected. It does no I/O.
func Connect(host Host, client Client) *Session {
	home := host.Home()
	s := home.Engine.Session()
	s.host, s.client, s.visited = host, client, home
	s.settings, _ = s.settings.with(isolationVariable, s.defaultIsolation())
	return s
}
