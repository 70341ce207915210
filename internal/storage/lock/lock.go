package lock

import (
	"context"
	"embed"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
)

//go:embed lua/*.lua
var luaFiles embed.FS

var (
	//go:embed lua/queue.lua
	queueSource string
	//go:embed lua/edit.lua
	editSource string
)

// Library is the Lua with which a table's script looks at locks, takes them and frees them.
var Library = queueSource + editSource

var (
	acquireScript    = conn.NewScript(conn.MustLua(luaFiles, "lua/acquire"))
	releaseScript    = conn.NewScript(conn.MustLua(luaFiles, "lua/release"))
	leaveScript      = conn.NewScript(conn.MustLua(luaFiles, "lua/leave"))
	sweepScript      = conn.NewScript(conn.MustLua(luaFiles, "lua/sweep"))
	waitScript       = conn.NewScript(conn.MustLua(luaFiles, "lua/wait"))
	sweepWaitsScript = conn.NewScript(conn.MustLua(luaFiles, "lua/sweep_waits"))
	holdersScript    = conn.NewReadScript(conn.MustLua(luaFiles, "lua/holders"))
)

// Mode says whom a lock keeps out.
type Mode string

// The modes. Intentions are for Whole, and conflict only with a lock on all of it.
const (
	IntendShared    Mode = "r"
	IntendExclusive Mode = "w"
	Shared          Mode = "S"
	Exclusive       Mode = "X"
)

// Whole names the lock on all that a hash guards.
const Whole = "table"

// Ranges lists an owner among those who have a note or a wish. It never waits.
var Ranges = Request{"ranges", IntendShared}

// ownFields are the first words of the fields that belong to one owner.
var ownFields = []string{"until", "note", "wish", "rows"}

// Request is a lock in a mode. Its name must not start with one of ownFields.
type Request struct {
	Name string
	Mode Mode
}

// Row requests the lock of a row, by keys.Table.ID.
func Row(id string, mode Mode) Request { return Request{"row " + id, mode} }

// Value requests the lock of a value in a unique index, by the name of its key.
func Value(key string, mode Mode) Request { return Request{"key " + key, mode} }

// intention returns what must be held of Whole before r.
func (r Request) intention() Request {
	if r.Mode == Exclusive || r.Mode == IntendExclusive {
		return Request{Whole, IntendExclusive}
	}
	return Request{Whole, IntendShared}
}

// Holders returns the tokens of the owners that hold a lock or wait for it, in order.
func Holders(ctx context.Context, c *conn.Conn, key, name string) ([]string, error) {
	reply, err := c.Run(conn.FromPrimary(ctx), holdersScript, []string{key}, []string{name})
	if err != nil {
		return nil, err
	}
	return reply.AsStrSlice()
}

// Sweep removes from a hash what dead owners have left. No lock depends on that.
func Sweep(ctx context.Context, c *conn.Conn, key string) error {
	_, err := c.Run(ctx, sweepScript, []string{key}, nil)
	return err
}

// SweepWaits is Sweep for a namespace's list of waiters.
func SweepWaits(ctx context.Context, c *conn.Conn, space keys.Space) error {
	_, err := c.Run(ctx, sweepWaitsScript, []string{space.Waits()}, nil)
	return err
}
