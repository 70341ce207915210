package mysqlserver

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/sql/frontend"
)

// watchAfter is how long a command runs before the server looks whether its client is still there.
const watchAfter = 100 * time.Millisecond

// activity is what a connection is doing, for the process list, KILL and draining.
type activity struct {
	mu      sync.Mutex
	process frontend.Process
	// interrupt is nil between commands.
	interrupt     context.CancelCauseFunc
	inTransaction bool
	// closed keeps a command that has just arrived from starting.
	closed bool
}

func (a *activity) connect(id uint32, address string) {
	client := frontend.Client{ID: id, User: "unauthenticated user", Address: address}
	a.process = frontend.Process{Client: client, Command: "Connect", Since: time.Now()}
}

// begin notes the start of a command, and reports whether it may run.
func (a *activity) begin(command byte, interrupt context.CancelCauseFunc) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.interrupt, a.process.Since = interrupt, time.Now()
	a.process.Command = "Query"
	if command == mysql.COM_STMT_EXECUTE {
		a.process.Command = "Execute"
	}
	return !a.closed
}

func (a *activity) setStatement(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.process.Statement = text
}

// rest sends the last command's answer, and reports whether to wait for another.
func (c *conn) rest() bool {
	if c.wire.flush() != nil {
		return false
	}
	a := &c.activity
	a.mu.Lock()
	defer a.mu.Unlock()
	a.interrupt, a.inTransaction = nil, c.session.InTransaction()
	a.process.User, a.process.Database = c.server.options.User, c.session.Database()
	a.process.Command, a.process.Statement, a.process.Since = "Sleep", "", time.Now()
	return a.inTransaction || !c.server.draining.Load()
}

// closeIfIdle ends a connection that has no command and no transaction under way.
func (c *conn) closeIfIdle() {
	a := &c.activity
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.interrupt == nil && !a.inTransaction {
		a.closed = true
		c.close()
	}
}

// watch closes a connection if its client leaves during a long command, which may hold locks or wait for them.
type watch struct {
	timer *time.Timer
	// ended gets a value each time that the timer's function ends.
	ended chan struct{}
	on    bool
}

func (c *conn) startWatching() {
	w := &c.watch
	w.on = true
	if w.timer != nil {
		w.timer.Reset(watchAfter)
		return
	}
	w.ended = make(chan struct{}, 1)
	w.timer = time.AfterFunc(watchAfter, func() {
		if _, err := c.wire.in.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			c.close()
		}
		w.ended <- struct{}{}
	})
}

// stopWatching must be called before a command reads from the wire.
func (c *conn) stopWatching() {
	w := &c.watch
	fired := w.on && !w.timer.Stop()
	w.on = false
	if !fired {
		return
	}
	// These fail only on a closed socket, whose read has ended too.
	_ = c.socket.SetReadDeadline(time.Now())
	<-w.ended
	_ = c.socket.SetReadDeadline(time.Time{})
}

func (s *Server) processes() []frontend.Process {
	var list []frontend.Process
	for _, c := range s.connections() {
		c.activity.mu.Lock()
		list = append(list, c.activity.process)
		c.activity.mu.Unlock()
	}
	return list
}

// kill ends a connection, or only the command that it is running.
func (s *Server) kill(id uint64, queryOnly bool) error {
	s.mu.Lock()
	c := s.conns[uint32(id)]
	s.mu.Unlock()
	if c == nil || uint64(c.id) != id {
		return noSuchThread(id)
	}
	if !queryOnly {
		c.log.Info("connection killed")
		c.close()
		return nil
	}
	c.activity.mu.Lock()
	defer c.activity.mu.Unlock()
	if c.activity.interrupt != nil {
		c.activity.interrupt(errInterrupted)
	}
	return nil
}
