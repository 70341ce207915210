package mysqlserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime/debug"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

// maxPacket is what max_allowed_packet says.
const maxPacket = script.MaxStatement

// conn is one client's connection. Other goroutines use only its activity and close.
type conn struct {
	server *Server
	id     uint32
	log    *slog.Logger
	socket net.Conn
	wire   *wire
	// ctx ends with the connection.
	ctx    context.Context
	cancel context.CancelFunc

	// These come from the login.
	capabilities uint32
	collation    uint16
	scramble     []byte

	session    *frontend.Session
	statements statements
	activity   activity
	tracker    tracker
	watch      watch
	headings   headings
	// packet and cell are buffers for a result's row, and for one of its values.
	packet, cell [512]byte
}

func newConn(ctx context.Context, s *Server, id uint32, socket net.Conn) *conn {
	c := &conn{server: s, id: id, socket: socket, wire: newWire(socket)}
	c.log = s.options.Log.With("connection", id, "client", socket.RemoteAddr().String())
	c.ctx, c.cancel = context.WithCancel(ctx)
	c.activity.connect(id, socket.RemoteAddr().String())
	return c
}

func (c *conn) can(capability uint32) bool { return c.capabilities&capability != 0 }

// close ends the connection and whatever it runs.
func (c *conn) close() {
	_ = c.socket.Close()
	c.cancel()
}

func (c *conn) serve() {
	defer c.server.remove(c)
	defer c.close()
	defer func() {
		// A bug that one client meets must not end the others' connections.
		if cause := recover(); cause != nil {
			c.log.Error("internal error", "error", cause, "stack", string(debug.Stack()))
		}
	}()
	defer c.endSession()
	if err := c.login(); err != nil {
		c.server.counters.refused.Add(1)
		c.hangUp("login failed", err)
		return
	}
	for c.rest() {
		if err := c.serveCommand(); err != nil {
			c.hangUp("connection aborted", err)
			return
		}
	}
}

// hangUp tells the log, and the client if it can still hear, why the connection ends.
func (c *conn) hangUp(event string, err error) {
	if errors.Is(err, fault.ErrOutcomeUnknown) {
		// An error would say that the write has failed. A lost connection says that it may have.
		c.log.Error("a write's outcome is unknown", "error", err)
		return
	}
	if errors.Is(err, io.EOF) || errors.Is(err, net.ErrClosed) {
		return
	}
	c.log.Warn(event, "error", err)
	_ = c.wire.send(errorPacket(fault.ReportOf(err, ""), utf8mb4))
}

// serveCommand reads and answers one command. An error ends the connection.
func (c *conn) serveCommand() error {
	c.wire.sequence = 0
	packet, err := c.wire.readWithin(c.session.IdleTimeout())
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// Clients would take an error packet for the answer to their next command.
		c.log.Info("closing an idle connection")
		return net.ErrClosed
	}
	if err != nil {
		return err
	}
	if len(packet) == 0 {
		return errMalformed
	}
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	if !c.activity.begin(packet[0], cancel) {
		return net.ErrClosed
	}
	c.startWatching()
	defer c.stopWatching()
	err = c.dispatch(ctx, packet[0], &payload{rest: packet[1:]})
	if err == nil || endsConnection(err) {
		return err
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	c.server.counters.errors.Add(1)
	return c.wire.write(errorPacket(c.session.Report(err), c.resultCharset()))
}

// dispatch runs a command and writes its answer, unless that is an error.
func (c *conn) dispatch(ctx context.Context, command byte, p *payload) error {
	switch command {
	case mysql.COM_QUIT:
		return fatal(io.EOF)
	case mysql.COM_QUERY:
		return c.query(ctx, string(p.rest))
	case mysql.COM_STMT_PREPARE:
		return c.prepare(ctx, string(p.rest))
	case mysql.COM_STMT_EXECUTE:
		return c.execute(ctx, p)
	case mysql.COM_STMT_SEND_LONG_DATA:
		c.statements.addLongData(p)
		return nil
	case mysql.COM_STMT_CLOSE:
		c.statements.close(uint32(p.integer(4)))
		return nil
	case mysql.COM_STMT_RESET:
		return c.acknowledge(c.statements.reset(uint32(p.integer(4))))
	case mysql.COM_STMT_FETCH:
		// An execution sends all its rows and opens no cursor, which clients see from its status.
		return noCursor(uint32(p.integer(4)))
	case mysql.COM_PING:
		return c.acknowledge(nil)
	case mysql.COM_INIT_DB:
		return c.acknowledge(c.use(ctx, string(p.rest)))
	case mysql.COM_RESET_CONNECTION:
		return c.acknowledge(fatal(c.startSession(c.session.Database())))
	case mysql.COM_CHANGE_USER:
		return c.changeUser(p)
	case mysql.COM_PROCESS_KILL:
		return c.acknowledge(c.server.kill(p.integer(4), false))
	case mysql.COM_FIELD_LIST:
		return c.listFields(ctx, p.terminated())
	case mysql.COM_SET_OPTION:
		return c.setOption(p)
	case mysql.COM_STATISTICS:
		return c.wire.write([]byte(c.server.statistics()))
	}
	return errUnknownCommand
}

// acknowledge answers a command that gives no result, if it has succeeded.
func (c *conn) acknowledge(err error) error {
	if err != nil {
		return err
	}
	return c.writeOK(&frontend.Result{}, 0)
}

func (c *conn) use(ctx context.Context, name string) error {
	name, err := c.clientCharset().Decode(name)
	if err != nil {
		return err
	}
	return c.session.Use(ctx, name)
}

func (c *conn) setOption(p *payload) error {
	const multiStatementsOn, multiStatementsOff = 0, 1
	switch option := p.integer(2); {
	case p.short:
		return errMalformed
	case option == multiStatementsOn:
		c.capabilities |= mysql.CLIENT_MULTI_STATEMENTS
	case option == multiStatementsOff:
		c.capabilities &^= mysql.CLIENT_MULTI_STATEMENTS
	default:
		return errUnknownCommand
	}
	return c.writeEOF(0, nil)
}

// startSession replaces the session with a new one, in a database unless the name is empty.
func (c *conn) startSession(database string) error {
	c.endSession()
	options := &c.server.options
	client := frontend.Client{ID: c.id, User: options.User, Address: c.socket.RemoteAddr().String()}
	c.session = frontend.Connect(host{c.server.databases, c}, client)
	if options.ReadOnly {
		c.session.RefuseWrites(errReadOnly)
	}
	if name := namesOf(c.collation); name != utf8mb4.Name {
		if _, err := c.session.Run(c.ctx, script.Text("SET NAMES "+name)); err != nil {
			return fmt.Errorf("the client's character set: %w", err)
		}
	}
	if database == "" {
		return nil
	}
	return c.session.Use(c.ctx, database)
}

// endSession rolls back, and frees the session's locks and statements.
func (c *conn) endSession() {
	if c.session != nil {
		c.session.Close()
	}
	c.session, c.statements = nil, statements{lastID: c.statements.lastID}
}
