package embedded

import (
	"bufio"
	"bytes"
	"net"
	"regexp"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
)

// engine is miniredis behind a front server that runs one command at a time,
// keeps the clock, and notes which keys change. So it cannot take a command that
// waits, such as BLPOP, and relkey sends none.
type engine struct {
	front *server.Server
	redis *miniredis.Miniredis
	inner *server.Server

	mu sync.Mutex
	// now is the clock, in Unix milliseconds, as of the command that is running.
	now int64
	// deadlines has each key that expires. Miniredis's own clock would sort all
	// keys for every command.
	deadlines map[string]int64
	// touched has the keys that the running command or transaction may have changed.
	touched changes
	// unsaved collects the same since the last save. It is nil without a file.
	unsaved changes
	queued  map[*server.Peer]changes // those of each open MULTI
	// limit is nil unless memory is watched.
	limit *limit
}

func newEngine() (*engine, error) {
	e := &engine{
		front:     server.NewServerConn(),
		redis:     miniredis.NewMiniRedis(),
		deadlines: map[string]int64{},
		touched:   changes{},
		queued:    map[*server.Peer]changes{},
	}
	// The first connection makes miniredis build its server, without a port.
	first, err := e.redis.Dial()
	if err != nil {
		return nil, err
	}
	e.inner = e.redis.Server()
	e.inner.SetPreHook(e.observe)
	e.front.SetPreHook(e.serve)
	return e, first.Close()
}

// Dial returns a connection through memory.
func (e *engine) Dial() (net.Conn, error) {
	if e.redis.Ctx.Err() != nil {
		return nil, net.ErrClosed
	}
	client, served := net.Pipe()
	e.front.ServeConn(served)
	return client, nil
}

// Close stops the engine and waits for its connections to end.
func (e *engine) Close() error {
	e.redis.Close()
	e.front.Close()
	return nil
}

func (e *engine) serve(peer *server.Peer, name string, args ...string) bool {
	words := append([]string{name}, args...)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tick()
	e.inner.Dispatch(peer, words)
	e.followTransaction(peer, name)
	e.settle()
	e.checkLimit()
	return true
}

// observe sees every command that reaches miniredis, those from scripts too.
func (e *engine) observe(peer *server.Peer, name string, args ...string) bool {
	switch name {
	case "SELECT", "SWAPDB", "MOVE":
		peer.WriteError("ERR the embedded engine has only one database")
		return true
	case "FLUSHDB", "FLUSHALL":
		for _, key := range e.redis.Keys() {
			e.touched[key] = nil
		}
	}
	if !e.inner.IsReadOnlyCommand(name) {
		e.touched.note(name, args)
		e.limit.noteWrite(args)
	}
	return false
}

// followTransaction counts the keys of queued commands as touched by their EXEC.
func (e *engine) followTransaction(peer *server.Peer, name string) {
	keys, open := e.queued[peer]
	switch {
	case name == "MULTI" && !open:
		e.queued[peer] = changes{}
	case name == "EXEC" || name == "DISCARD":
		for key, named := range keys {
			e.touched.add(key, named)
		}
		delete(e.queued, peer)
	case open:
		for key, named := range e.touched {
			keys.add(key, named)
		}
	}
}

// tick moves the clock to the present and expires what is due.
func (e *engine) tick() {
	now := time.Now()
	e.redis.SetTime(now)
	if now.UnixMilli() == e.now {
		return
	}
	e.now = now.UnixMilli()
	for key, deadline := range e.deadlines {
		if deadline > e.now {
			e.redis.SetTTL(key, time.Duration(deadline-e.now)*time.Millisecond)
			continue
		}
		e.redis.Del(key)
		delete(e.deadlines, key)
		e.noteUnsaved(key, nil)
	}
}

// transient matches the keys that serve only running statements. A file has one process at a time.
var transient = regexp.MustCompile(`(^|:)##(locks|waits|names)$`)

// settle takes note of what the last command did.
func (e *engine) settle() {
	if len(e.touched) == 0 {
		return
	}
	for key, named := range e.touched {
		if ttl := e.redis.TTL(key); ttl > 0 {
			e.deadlines[key] = e.now + (ttl - 1).Milliseconds() + 1
		} else {
			delete(e.deadlines, key)
		}
		e.noteUnsaved(key, named)
	}
	// A cleared map keeps its size, and would slow every later command.
	e.touched = changes{}
}

func (e *engine) noteUnsaved(key string, named map[string]bool) {
	if e.unsaved != nil && !transient.MatchString(key) {
		e.unsaved.add(key, named)
	}
}

// do runs a command for the engine itself and returns its raw reply.
func (e *engine) do(words []string) []byte {
	var reply bytes.Buffer
	peer := server.NewPeer(bufio.NewWriterSize(&reply, 64))
	e.inner.Dispatch(peer, words)
	peer.Flush()
	return reply.Bytes()
}
