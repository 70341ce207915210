package conn

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
)

// Engine is a server inside this process.
type Engine interface {
	// Dial returns a new connection to it.
	Dial() (net.Conn, error)
	// Limit has it call exceeded, once, when its keys take more than about so many bytes of memory.
	Limit(bytes int64, exceeded func())
	// Close stops it.
	Close() error
}

// DurableEngine is an Engine that keeps its data when it stops.
type DurableEngine interface {
	Engine
	// Save makes every change so far durable. If it cannot, it undoes them all.
	Save() error
}

// Engine returns the embedded engine, or nil on a server.
func (c *Conn) Engine() Engine { return c.engine }

// Starter starts an engine for the part of a URL after the scheme's colon.
type Starter func(ctx context.Context, rest string) (Engine, error)

var starters = map[string]Starter{}

// Register makes Open accept the scheme "mem" or "file". Call it from init.
func Register(scheme string, start Starter) { starters[scheme] = start }

func openEngine(ctx context.Context, scheme, rest string) (*Conn, error) {
	start, ok := starters[scheme]
	if !ok {
		return nil, fault.New(fault.ErrUnsupported, `%s: URLs need the embedded engine: import _ "github.com/relkey/relkey/embedded"`, scheme)
	}
	engine, err := start(ctx, rest)
	if err != nil {
		return nil, err
	}
	c := &Conn{addr: scheme + ":" + rest, engine: engine}
	if durable, ok := engine.(DurableEngine); ok {
		c.saving = &saver{engine: durable}
	}
	const buffer = 32 << 10
	err = c.connect(ctx, &rueidis.ClientOption{
		InitAddress:         []string{c.addr},
		DialCtxFn:           func(context.Context, string, *net.Dialer, *tls.Config) (net.Conn, error) { return engine.Dial() },
		ForceSingleClient:   true,
		DisableCache:        true,
		ClientSetInfo:       rueidis.DisableClientSetInfo,
		ReadBufferEachConn:  buffer,
		WriteBufferEachConn: buffer,
		// The engine can be slow, but it cannot vanish.
		Dialer:           net.Dialer{Timeout: time.Hour},
		ConnWriteTimeout: time.Hour,
	})
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return c, nil
}

// saver lets writes reach a durable engine one at a time, so that a failed save
// undoes only the write that is told so, and any open Bulk.
type saver struct {
	engine DurableEngine
	mu     sync.Mutex
	bulks  map[*bulk]bool
}

// bulk is one open call of Bulk. Its err is the failed save that undid its writes.
type bulk struct{ err error }

type bulkKey struct{ saver *saver }

// after calls write, then saves unless ctx is inside an open Bulk.
func (s *saver) after(ctx context.Context, write func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	b, _ := ctx.Value(bulkKey{s}).(*bulk)
	if !s.bulks[b] {
		write()
		return s.save()
	}
	if b.err == nil {
		write()
	}
	return b.err
}

func (s *saver) save() error {
	err := s.engine.Save()
	if err != nil {
		for b := range s.bulks {
			b.err = err
		}
	}
	return err
}

// Bulk calls fn. On a file, writes under the context given to fn are saved once,
// when fn returns, whether or not it failed; they are not durable before that.
// On other servers Bulk adds nothing. Calls may nest.
func (c *Conn) Bulk(ctx context.Context, fn func(context.Context) error) (err error) {
	s := c.saving
	if s == nil || ctx.Value(bulkKey{s}) != nil {
		return fn(ctx)
	}
	b := &bulk{}
	s.mu.Lock()
	if s.bulks == nil {
		s.bulks = map[*bulk]bool{}
	}
	s.bulks[b] = true
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		// A lost save outranks fn's error, since it undid what fn had finished.
		if s.save() != nil || b.err != nil {
			err = b.err
		}
		delete(s.bulks, b)
	}()
	return fn(context.WithValue(ctx, bulkKey{s}, b))
}
