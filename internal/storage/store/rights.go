package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/script"
)

// The commands that tables need, as conn.Denied takes them. docs/operations.md grants
// exactly these, and those of the connection.
var (
	// undoCommands may be needed to take back a write to any table; a kind of index may add
	// its own. Were one refused, the write would stay half done.
	undoCommands = []string{
		"EXISTS K", "UNLINK K", "GET K", "MGET K", "SET K v", "INCR K", "DECR K",
		"HMGET K f", "HGETALL K", "HSET K f v", "HDEL K f", "SADD K m", "SREM K m",
		"GETBIT K 0", "SETBIT K 0 0", "BITCOUNT K", "ZADD K 0 m", "ZREM K m", "ZREVRANGEBYLEX K + -",
	}
	// otherCommands fail only the call that needs them.
	otherCommands = []string{
		"EVAL s 1 K", "EVALSHA s 1 K", "EVAL_RO s 1 K", "EVALSHA_RO s 1 K", "WATCH K", "UNWATCH", "MULTI", "EXEC",
		"TIME", "SCAN 0", "TYPE K", "PTTL K", "PERSIST K", "EXPIRE K 1", "PEXPIRE K 1",
		"MSET K v", "INCRBY K 1", "GETRANGE K 0 0", "STRLEN K", "HGET K f", "HKEYS K",
		"SCARD K", "SISMEMBER K m", "SMISMEMBER K m", "SMEMBERS K", "SRANDMEMBER K", "SSCAN K 0",
		"SINTER K", "SUNION K", "SDIFF K",
		"ZCARD K", "ZCOUNT K 0 1", "ZLEXCOUNT K - +", "ZSCORE K m", "ZMSCORE K m", "ZRANK K m", "ZSCAN K 0",
		"ZRANGE K 0 1", "ZRANGEBYLEX K - +", "ZRANGEBYSCORE K 0 1", "ZREVRANGE K 0 1",
	}
)

// Commands lists every command that tables need, as conn.Denied takes them.
func Commands() []string {
	return slices.Concat(undoCommands, index.AllUpkeepCommands(), otherCommands)
}

// checkRights refuses a script that could not undo its writes to the tables.
func (v *View) checkRights(tables []*table, uses script.Routine) error {
	if len(v.denied) == 0 || !uses.Writes() {
		return nil
	}
	needed := undoCommands
	// Dropping a table or an index adds no entry, and is never undone.
	if uses&(script.OpPurge|script.OpUnindex|script.OpUnlink) == 0 {
		definitions := mapped(tables, func(t *table) *schema.Table { return t.Table })
		needed = slices.Concat(needed, index.UpkeepCommands(definitions...))
	}
	var missing []string
	for _, command := range needed {
		name, _, _ := strings.Cut(command, " ")
		if slices.Contains(v.denied, strings.ToLower(name)) {
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return nil
	}
	return fmt.Errorf("nothing was written: to write table %s, the server's ACL must allow this user %s",
		tables[0].Table.Name(), strings.Join(missing, ", "))
}
