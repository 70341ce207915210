// Package base is what every pattern is built on: its name, keys and errors, its
// scripts, the server's clock, and waiting for other clients.
package base

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/pattern/internal/check"
)

// Handle is one named use of a pattern. Its methods start their errors with the
// pattern's kind and name. It is safe for concurrent use.
type Handle struct {
	Conn *conn.Conn

	db         *core.DB
	space      keys.Space
	kind, name string
	channel    string
	// skew is how many nanoseconds the server's clock was last seen to be ahead.
	skew atomic.Int64
}

// New returns a handle, or the first failure among its own checks and the given ones.
func New(db *relkey.DB, kind, name string, checks ...error) (*Handle, error) {
	h := &Handle{kind: kind, name: name}
	state := (*core.DB)(db)
	opened := check.That(state != nil && state.Conn() != nil, "db must be an open database")
	if err := h.Check(opened, check.NotEmpty("name", name), cmp.Or(checks...)); err != nil {
		return nil, err
	}
	h.db, h.Conn, h.space = state, state.Conn(), state.Space()
	h.channel = h.Tag().Key()
	return h, nil
}

// Tag returns the start of the keys for the given subjects.
func (h *Handle) Tag(subjects ...string) keys.Tag {
	return h.space.Pattern(h.kind, h.name, subjects...)
}

// Check returns the first of errs that is not nil.
func (h *Handle) Check(errs ...error) error { return h.Wrap(cmp.Or(errs...)) }

// Errorf returns an error that matches kind.
func (h *Handle) Errorf(kind error, format string, args ...any) error {
	return h.Wrap(fault.New(kind, format, args...))
}

// Wrap puts the pattern's kind and name before err. It leaves nil alone, and an
// error that it has wrapped already.
func (h *Handle) Wrap(err error) error {
	if named, ok := err.(*namedError); err == nil || ok && named.h == h { //nolint:errorlint // Only the outermost counts.
		return err
	}
	return &namedError{h, err}
}

type namedError struct {
	h   *Handle
	err error
}

func (e *namedError) Error() string { return fmt.Sprintf("%s %q: %v", e.h.kind, e.h.name, e.err) }
func (e *namedError) Unwrap() error { return e.err }
