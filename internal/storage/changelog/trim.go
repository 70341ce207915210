package changelog

import (
	"context"
	"embed"
	"math"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/redis/conn"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// Library is the Lua with which a table's script appends to its log.
//
//go:embed lua/append.lua
var Library string

var upkeepScript = conn.NewScript(conn.MustLua(luaFiles, "lua/upkeep"))

// Trim removes the old entries of all logs, from the server and from the process. Writers trim
// too, so this is for tables that nobody writes any more.
func (k *Keeper) Trim(ctx context.Context) error {
	for clock, logs := range k.logs {
		states, err := k.read(ctx, clock)
		for i := 0; err == nil && i < len(logs); i++ {
			logs[i].forgetAll()
			state, absent := states[i].ToString()
			if absent == nil && !strings.HasSuffix(state, " 0 0") {
				err = logs[i].trim(ctx)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// trim first makes sure of the definition, since a later one may keep more.
func (l *Log) trim(ctx context.Context) error {
	if _, err := l.Read(ctx); err != nil {
		return err
	}
	return l.upkeep(ctx, "trim")
}

func (l *Log) forgetAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forgetUpTo(math.MaxInt64)
}

// Break leaves a gap in the log, for a change that it cannot describe. Earlier snapshots are then outrun.
func (l *Log) Break(ctx context.Context) error { return l.upkeep(ctx, "break") }

// Reload makes Replay fail for all copies of the table, which may lack what other programs have written
// to its keys. Snapshots and watchers go on. During a large write it does nothing, and reports false.
func (l *Log) Reload(ctx context.Context) (done bool, _ error) {
	reply, err := l.run(ctx, "reload")
	if err != nil {
		return false, err
	}
	return reply.AsBool()
}

// Remove removes the log of a table that has been dropped or replaced.
func (l *Log) Remove(ctx context.Context) error { return l.upkeep(ctx, "remove") }

func (l *Log) upkeep(ctx context.Context, task string) error {
	_, err := l.run(ctx, task)
	return err
}

func (l *Log) run(ctx context.Context, task string) (rueidis.RedisMessage, error) {
	args := append([]string{task, l.Clock, l.Field, l.Keys.Log()}, l.Settings()...)
	// Like a table's scripts, it declares a key that never exists; see keys.Space.Guards.
	return l.Conn.Run(ctx, upkeepScript, l.Keys.Space().Guards(), args)
}
