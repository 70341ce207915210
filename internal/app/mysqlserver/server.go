package mysqlserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
)

// The defaults of Options.
const (
	DefaultMaxConnections = 1000
	defaultLoginTimeout   = 10 * time.Second
	defaultDrainTimeout   = 20 * time.Second
)

// acceptPause follows a failure to accept, such as for lack of file descriptors.
const acceptPause = 100 * time.Millisecond

// Options configure a Server. User and Password are required.
type Options struct {
	User, Password string
	// ReadOnly refuses every statement that would change something.
	ReadOnly bool
	// TLS, if set, is offered to clients. RequireTLS turns away those that decline.
	TLS        *tls.Config
	RequireTLS bool

	MaxConnections int
	LoginTimeout   time.Duration
	// DrainTimeout is how long statements and transactions may go on once Serve is told to stop.
	DrainTimeout time.Duration

	// Log may be nil. It gets each statement that takes SlowQuery or longer, unless that is 0.
	Log       *slog.Logger
	SlowQuery time.Duration
}

// Server serves the namespaces of one Redis as MySQL's databases.
type Server struct {
	options   Options
	databases *databases
	// settings are set before the first connection.
	settings map[string]value.Value
	counters counters
	started  time.Time
	draining atomic.Bool

	mu     sync.Mutex
	conns  map[uint32]*conn
	lastID uint32
}

// New returns a server for db's namespace, if it was opened with one, and otherwise for all.
func New(db *core.DB, o Options) (*Server, error) {
	if o.User == "" || o.Password == "" {
		return nil, fault.New(fault.ErrInvalid, "a server needs a user and a password")
	}
	o.MaxConnections = cmp.Or(o.MaxConnections, DefaultMaxConnections)
	o.LoginTimeout = cmp.Or(o.LoginTimeout, defaultLoginTimeout)
	o.DrainTimeout = cmp.Or(o.DrainTimeout, defaultDrainTimeout)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	s := &Server{options: o, databases: newDatabases(db), started: time.Now(), conns: map[uint32]*conn{}}
	// Ids start at random, so that a KILL which reaches the wrong one of several servers finds nobody.
	s.lastID = rand.Uint32N(1 << 30)
	return s, nil
}

// Serve accepts connections until ctx ends. It then closes the listener, lets running
// statements and open transactions finish, and returns when all connections are closed.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	defer s.databases.close()
	s.settings = s.describe(listener.Addr())
	stop := context.AfterFunc(ctx, func() { _ = listener.Close() })
	defer stop()
	var running sync.WaitGroup
	for {
		socket, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		}
		if err != nil {
			s.options.Log.Error("cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		if c := s.add(context.WithoutCancel(ctx), socket); c != nil {
			running.Go(c.serve)
		}
	}
	s.drain(&running)
}

// describe returns the system variables that tell of the server.
func (s *Server) describe(address net.Addr) map[string]value.Value {
	settings := map[string]value.Value{
		"local_infile": value.Bool(true), "max_connections": value.Int(int64(s.options.MaxConnections)),
	}
	if tcp, ok := address.(*net.TCPAddr); ok {
		settings["port"] = value.Int(int64(tcp.Port))
	}
	if name, err := os.Hostname(); err == nil {
		settings["hostname"] = value.Text(name)
	}
	if s.options.TLS != nil {
		settings["have_ssl"] = value.Text("YES")
	}
	return settings
}

// add registers a new connection, or turns it away and returns nil.
func (s *Server) add(ctx context.Context, socket net.Conn) *conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counters.connections.Add(1)
	if len(s.conns) >= s.options.MaxConnections {
		s.counters.refused.Add(1)
		// So few bytes fit a new socket's buffer, and the write does not wait.
		_ = newWire(socket).send(errorPacket(fault.ReportOf(errTooManyConnections, ""), utf8mb4))
		_ = socket.Close()
		return nil
	}
	s.lastID++
	for s.lastID == 0 || s.conns[s.lastID] != nil {
		s.lastID++
	}
	c := newConn(ctx, s, s.lastID, socket)
	s.conns[c.id] = c
	return c
}

func (s *Server) remove(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c.id)
}

// connections returns the open connections, oldest first.
func (s *Server) connections() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.conns), func(a, b *conn) int { return cmp.Compare(a.id, b.id) })
}

func (s *Server) drain(running *sync.WaitGroup) {
	s.draining.Store(true)
	open := s.connections()
	s.options.Log.Info("draining", "connections", len(open))
	for _, c := range open {
		c.closeIfIdle()
	}
	deadline := time.AfterFunc(s.options.DrainTimeout, func() {
		for _, c := range s.connections() {
			c.log.Warn("closing a connection that is still at work")
			c.close()
		}
	})
	defer deadline.Stop()
	running.Wait()
	s.options.Log.Info("stopped")
}
