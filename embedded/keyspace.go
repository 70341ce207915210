package embedded

import (
	"maps"
	"slices"
	"strconv"
)

// keyspace is the keys as the file has them. A save appends how the engine differs
// from it, and a save that fails is undone from it.
type keyspace map[string]*content

// content is the value of one key.
type content struct {
	// kind is the command that creates such a key.
	kind string
	// members has a hash's values, a sorted set's scores, and the empty text for a set.
	members map[string]string
	// items is a list, or a string as its only item.
	items []string
	// deadline is in Unix milliseconds, or 0.
	deadline int64
}

// removers has the command that takes members from each kind of key that has any.
var removers = map[string]string{"HSET": "HDEL", "SADD": "SREM", "ZADD": "ZREM"}

// memberWords adds the arguments by which the key's command sets a member.
func (c *content) memberWords(words []string, member, value string) []string {
	switch c.kind {
	case "HSET":
		return append(words, member, value)
	case "ZADD":
		return append(words, value, member)
	}
	return append(words, member)
}

// appendTo adds the commands that create the key, the same for the same content.
func (c *content) appendTo(b []byte, key string) []byte {
	words := c.items
	for _, member := range slices.Sorted(maps.Keys(c.members)) {
		words = c.memberWords(words, member, c.members[member])
	}
	b = appendCommands(b, c.kind, key, words)
	if c.deadline != 0 {
		b = appendCommand(b, "PEXPIREAT", key, strconv.FormatInt(c.deadline, 10))
	}
	return b
}

func (c *content) expired(now int64) bool { return c.deadline != 0 && c.deadline <= now }

// size returns about how many bytes a snapshot of the keys takes.
func (k keyspace) size() (size int64) {
	const perWord = len("$10\r\n\r\n")
	for key, c := range k {
		bytes := len(key) + 3*perWord
		for member, value := range c.members {
			bytes += len(member) + len(value) + 2*perWord
		}
		for _, item := range c.items {
			bytes += len(item) + perWord
		}
		size += int64(bytes)
	}
	return size
}

// apply runs a file's commands as Redis would, except that no key expires.
func (k keyspace) apply(commands []byte) error {
	return eachCommand(commands, func(words []string) error {
		switch {
		case len(words) == 1 && (words[0] == "MULTI" || words[0] == "EXEC"):
		case len(words) == 2 && words[0] == "DEL":
			delete(k, words[1])
		case len(words) == 3 && words[0] == "SET":
			k[words[1]] = &content{kind: "SET", items: words[2:]}
		case len(words) < 3 || !k.change(words[0], words[1], words[2:]):
			return errMalformed
		}
		return nil
	})
}

// change reports whether the command is one that a save writes for such a key.
func (k keyspace) change(name, key string, args []string) bool {
	c := k[key]
	switch {
	case c != nil:
	case name == "RPUSH":
		c = &content{kind: name}
	case removers[name] != "":
		c = &content{kind: name, members: map[string]string{}}
	default:
		return false
	}
	k[key] = c
	switch {
	case name == "PEXPIREAT":
		deadline, err := strconv.ParseInt(args[0], 10, 64)
		c.deadline = deadline
		return err == nil
	case c.kind == "RPUSH":
		return c.changeList(name, args)
	}
	return c.members != nil && c.changeMembers(name, args)
}

func (c *content) changeMembers(name string, args []string) bool {
	switch {
	case name == removers[c.kind]:
		for _, member := range args {
			delete(c.members, member)
		}
	case name != c.kind || name != "SADD" && len(args)%2 != 0:
		return false
	case name == "SADD":
		for _, member := range args {
			c.members[member] = ""
		}
	case name == "HSET":
		for pair := range slices.Chunk(args, 2) {
			c.members[pair[0]] = pair[1]
		}
	default:
		for pair := range slices.Chunk(args, 2) {
			c.members[pair[1]] = pair[0]
		}
	}
	return true
}

func (c *content) changeList(name string, args []string) bool {
	switch {
	case name == "RPUSH":
		c.items = append(c.items, args...)
	case name == "LPUSH":
		slices.Reverse(args)
		c.items = slices.Insert(c.items, 0, args...)
	case name == "LTRIM" && len(args) == 2:
		first, firstErr := strconv.Atoi(args[0])
		last, lastErr := strconv.Atoi(args[1])
		if firstErr != nil || lastErr != nil || first < 0 || first > last || last >= len(c.items) {
			return false
		}
		c.items = c.items[first : last+1]
	default:
		return false
	}
	return true
}
