package embedded

// changes has the keys that may have changed, each with the members that may
// have, or with nil if any part may have. Too many is harmless.
type changes map[string]map[string]bool

// note adds what a command that is not read-only may write to.
func (c changes) note(name string, args []string) {
	switch name {
	case "EVAL", "EVALSHA", "SCRIPT", "PING", "ECHO", "HELLO", "CLIENT", "PUBLISH", "SUBSCRIBE", "UNSUBSCRIBE":
	case "DEL", "UNLINK", "RENAME", "RENAMENX", "COPY", "MSET", "MSETNX", "BITOP", "SMOVE",
		"LMOVE", "RPOPLPUSH", "LMPOP", "ZMPOP", "GEORADIUS", "GEORADIUSBYMEMBER", "XGROUP", "XREADGROUP":
		for _, key := range args {
			c[key] = nil
		}
	case "HSET", "HMSET", "HSETNX", "HDEL", "HINCRBY", "HINCRBYFLOAT", "SADD", "SREM", "ZADD", "ZREM", "ZINCRBY", "GEOADD":
		if len(args) > 0 {
			c.noteMembers(args[0], args[1:]...)
		}
	default:
		if len(args) > 0 {
			c[args[0]] = nil
		}
	}
}

func (c changes) noteMembers(key string, members ...string) {
	named, known := c[key]
	if !known {
		named = make(map[string]bool, len(members))
		c[key] = named
	}
	if named == nil {
		return
	}
	for _, member := range members {
		named[member] = true
	}
}

// add takes in one key of other changes.
func (c changes) add(key string, named map[string]bool) {
	if named == nil {
		c[key] = nil
	}
	for member := range named {
		c.noteMembers(key, member)
	}
}
