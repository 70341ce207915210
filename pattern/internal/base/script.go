package base

import (
	"context"
	"embed"
	"io/fs"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/redis/conn"
)

//go:embed lua/*.lua
var includes embed.FS

// withIncludes is a package's scripts, with the shared includes behind them.
type withIncludes struct{ own fs.FS }

func (w withIncludes) Open(name string) (fs.File, error) {
	if file, err := w.own.Open(name); err == nil {
		return file, nil
	}
	return includes.Open(name)
}

// Source returns lua/NAME.lua from embedded files, with its includes. It panics if a file is missing.
func Source(files fs.FS, name string) string { return conn.MustLua(withIncludes{files}, "lua/"+name) }

// Script returns a Source as a script.
func Script(files fs.FS, name string) *conn.Script { return conn.NewScript(Source(files, name)) }

// ReadScript is Script for one that writes nothing, and so may be retried.
func ReadScript(files fs.FS, name string) *conn.Script {
	return conn.NewReadScript(Source(files, name))
}

// Run runs a script. A nil reply is not an error.
func (h *Handle) Run(ctx context.Context, s *conn.Script, keys []string, args ...string) (rueidis.RedisMessage, error) {
	if err := h.checkScript(ctx, s); err != nil {
		return rueidis.RedisMessage{}, err
	}
	reply, err := h.Conn.Run(ctx, s, keys, args)
	return reply, h.scriptError(err)
}

func (h *Handle) checkScript(ctx context.Context, s *conn.Script) error {
	if s.ReadOnly() {
		return nil
	}
	return h.CheckWrite(ctx)
}

// RunInt runs a script that replies with an integer.
func (h *Handle) RunInt(ctx context.Context, s *conn.Script, keys []string, args ...string) (int64, error) {
	return h.Integer(h.Run(ctx, s, keys, args...))
}

// RunBatched runs a script that includes parts.lua, in a call that others may share, and
// returns the integers that it has for this caller.
func (h *Handle) RunBatched(ctx context.Context, j *conn.KeyBatcher, keys []string, args ...string) (numbers [3]int64, _ error) {
	if err := h.CheckWrite(ctx); err != nil {
		return numbers, err
	}
	reply, err := j.Run(ctx, keys, args)
	for i := 0; err == nil && i < len(reply); i++ {
		numbers[i], err = h.Integer(reply[i], nil)
	}
	return numbers, h.Wrap(err)
}

// RunMany runs scripts in one round trip, and returns the first error if any fails.
func (h *Handle) RunMany(ctx context.Context, calls []conn.Call) ([]rueidis.RedisMessage, error) {
	for _, call := range calls {
		if err := h.checkScript(ctx, call.Script); err != nil {
			return nil, err
		}
	}
	replies := make([]rueidis.RedisMessage, len(calls))
	for i, result := range h.Conn.RunMany(ctx, calls...) {
		if result.Err != nil {
			return nil, h.scriptError(result.Err)
		}
		replies[i] = result.Reply
	}
	return replies, nil
}
