package conn

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
)

// ErrClosed is returned by calls made after Close.
var ErrClosed = errors.New("the database is closed")

// callError is a failed call, worded for people. It matches its kind, if it has
// one, and its cause.
type callError struct {
	text        string
	kind, cause error
}

func (e *callError) Error() string { return e.text }

func (e *callError) Unwrap() []error {
	if e.kind == nil {
		return []error{e.cause}
	}
	return []error{e.kind, e.cause}
}

// dialError marks a failure to connect: no command has been sent.
type dialError struct {
	addr  string // empty if unknown
	cause error
}

func (e *dialError) Error() string { return e.cause.Error() }
func (e *dialError) Unwrap() error { return e.cause }

// explanations words the server's refusals, by code.
var explanations = map[string]string{
	"NOAUTH":      "the server wants a password; give it in the URL, as redis://USER:PASSWORD@HOST",
	"WRONGPASS":   "wrong user name or password",
	"NOPERM":      "the user lacks a permission",
	"OOM":         "the server is full (maxmemory) and refuses writes",
	"WRONGTYPE":   "a key holds a value of the wrong type",
	"READONLY":    "the server is a read-only replica; connect to its primary",
	"LOADING":     "the server is still loading its data",
	"BUSY":        "the server is busy with another client's script",
	"TRYAGAIN":    "the keys are moving between Cluster nodes",
	"MOVED":       "the keys are moving between Cluster nodes",
	"ASK":         "the keys are moving between Cluster nodes",
	"NOREPLICAS":  "the primary has too few replicas (min-replicas-to-write) and refuses writes",
	"CLUSTERDOWN": "the Cluster is down",
	"MASTERDOWN":  "the replica has lost its primary",
	"CROSSSLOT":   "the keys of one call lie in different Cluster slots",
}

// Reply returns the text of the server's error reply behind err, without a
// leading "ERR ". It reports false for any other failure.
func Reply(err error) (string, bool) {
	if reply, ok := errors.AsType[*rueidis.RedisError](err); ok {
		return reply.Error(), true
	}
	return "", false
}

// Code returns the upper-case word that starts the server's error reply, such
// as "WRONGTYPE". It is empty for a plain ERR and for any other failure.
func Code(err error) string {
	text, _ := Reply(err)
	// The embedded engine puts its own words before an error raised in a script.
	if strings.HasPrefix(text, "Error compiling script") && strings.Contains(text, ": WRONGTYPE ") {
		return "WRONGTYPE"
	}
	word, _, _ := strings.Cut(text, " ")
	if strings.Trim(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") != "" {
		return ""
	}
	return word
}

// describe puts a client or server error on one line, after the address.
func (c *Conn) describe(err error) error {
	e := &callError{cause: err}
	reply, fromServer := Reply(err)
	_, dialing := errors.AsType[*dialError](err)
	switch {
	case fromServer:
		e.text = explain(Code(err), reply)
		if Code(err) == "WRONGTYPE" {
			e.kind = fault.ErrDamaged
		}
	case dialing:
		e.text = "cannot connect: " + networkReason(err)
	case errors.Is(err, rueidis.ErrClosing) && c.closed.Load():
		return ErrClosed
	default:
		e.text = networkReason(err)
	}
	e.text = c.place(err) + ": " + strings.Join(strings.Fields(e.text), " ")
	return e
}

// place names the server that failed. On Cluster and under Sentinel that need not be
// the one in the URL, and only some errors tell which it is.
func (c *Conn) place(err error) string {
	if dial, ok := errors.AsType[*dialError](err); ok && dial.addr != "" {
		return dial.addr
	}
	if !c.failsOver {
		return c.addr
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Addr != nil {
		return op.Addr.String()
	}
	if c.Cluster() {
		return "a node of the Cluster at " + c.addr
	}
	return "the primary of the Sentinel at " + c.addr
}

func explain(code, reply string) string {
	// An unknown command is echoed with its arguments, and HELLO's hold the password.
	reply, _, _ = strings.Cut(reply, ", with args beginning with")
	text, known := explanations[code]
	switch {
	case strings.HasPrefix(reply, "unknown command 'SENTINEL'"):
		return "the server is no Sentinel; give a Sentinel's address, or leave out master_set"
	case strings.HasPrefix(reply, "SELECT is not allowed in cluster mode"), strings.HasPrefix(reply, "DB index is out of range"):
		return "the server has no database of that number; leave it out of the URL, and use a namespace"
	case !known:
		return reply
	case code == "NOPERM":
		return text + ":" + strings.TrimPrefix(reply, code)
	default:
		return text
	}
}

func networkReason(err error) string {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the server closed the connection"
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return strings.TrimPrefix(op.Err.Error(), "connect: ")
	}
	return err.Error()
}

// unsent reports whether a failure shows that the command did not leave, or was
// answered with an error.
func unsent(err error) bool {
	_, dialing := errors.AsType[*dialError](err)
	_, answered := Reply(err)
	return dialing || answered || errors.Is(err, rueidis.ErrNoSlot)
}

// ready refuses a call that cannot start, before its outcome is in any doubt.
func (c *Conn) ready(ctx context.Context) error {
	if c.closed.Load() {
		return ErrClosed
	}
	return ctx.Err()
}

// readResult turns a nil reply into a message, and words an error.
func (c *Conn) readResult(ctx context.Context, result rueidis.RedisResult) (rueidis.RedisMessage, error) {
	message, err := result.ToMessage()
	switch {
	case err == nil || rueidis.IsRedisNil(err):
		return message, nil
	case ctx.Err() != nil && result.NonRedisError() != nil:
		return message, ctx.Err()
	default:
		return message, c.describe(err)
	}
}

// writeResult is readResult for a command that may have changed something.
func (c *Conn) writeResult(ctx context.Context, result rueidis.RedisResult) (rueidis.RedisMessage, error) {
	message, err := c.readResult(ctx, result)
	if lost := result.NonRedisError(); lost != nil && !unsent(lost) {
		return message, c.lostWrite(lost, err)
	}
	return message, err
}

// lostWrite is the error of a write that was sent, and whose reply is missing for a reason.
func (c *Conn) lostWrite(reason, cause error) error {
	text := "a write was sent and no reply came (" + networkReason(reason) + ")"
	if _, ran := errors.AsType[*unconfirmedError](reason); ran {
		text = "the primary ran a write that was not confirmed (" + reason.Error() + ")"
	}
	return &callError{text: c.place(reason) + ": outcome unknown: " + text, kind: fault.ErrOutcomeUnknown, cause: cause}
}
