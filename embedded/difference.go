package embedded

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

// creators has the command that creates each type of key that a file holds.
var creators = map[string]string{"string": "SET", "list": "RPUSH", "set": "SADD", "hash": "HSET", "zset": "ZADD"}

// appendDifference adds the commands that turn a key's saved content, which may be nil,
// into what the engine has. If named is not nil, no other members can have changed.
func (e *engine) appendDifference(b []byte, key string, saved *content, named map[string]bool) ([]byte, error) {
	if saved != nil && saved.expired(e.now) {
		saved = nil
	}
	typ := e.redis.Type(key)
	kind, known := creators[typ]
	switch {
	case typ == "" && saved == nil:
		return b, nil
	case typ == "":
		return appendCommand(b, "DEL", key), nil
	case !known:
		return nil, fmt.Errorf("the key %q is a %s, which a file cannot hold", key, typ)
	}
	current := &content{kind: kind, deadline: e.deadlines[key]}
	alike := saved != nil && saved.kind == kind && saved.deadline == current.deadline
	// A key that expires is always written whole: to a server that loads the file, its earlier commands may have expired.
	partly := alike && current.deadline == 0
	if partly && named != nil && saved.members != nil {
		e.readMembers(current, key, named)
		return appendMembers(b, key, saved, current, slices.Sorted(maps.Keys(named))), nil
	}
	if err := e.read(current, key); err != nil {
		return nil, err
	}
	switch {
	case alike && maps.Equal(saved.members, current.members) && slices.Equal(saved.items, current.items):
		return b, nil
	case partly && saved.members != nil:
		return appendMembers(b, key, saved, current, changedMembers(saved, current)), nil
	case partly && kind == "RPUSH":
		if from, to, length := sharedRun(saved.items, current.items); length > 0 {
			return appendEnds(b, key, from, current.items[:to], length, current.items[to+length:]), nil
		}
	}
	if kind != "SET" {
		b = appendCommand(b, "DEL", key)
	}
	return current.appendTo(b, key), nil
}

func changedMembers(saved, current *content) (changed []string) {
	for member := range saved.members {
		if _, kept := current.members[member]; !kept {
			changed = append(changed, member)
		}
	}
	for member, value := range current.members {
		if old, had := saved.members[member]; !had || old != value {
			changed = append(changed, member)
		}
	}
	slices.Sort(changed)
	return changed
}

// appendMembers adds before it removes, so that the key never vanishes.
func appendMembers(b []byte, key string, saved, current *content, members []string) []byte {
	var set, removed []string
	for _, member := range members {
		old, had := saved.members[member]
		value, has := current.members[member]
		if has && (!had || old != value) {
			set = current.memberWords(set, member, value)
		} else if had && !has {
			removed = append(removed, member)
		}
	}
	return appendCommands(appendCommands(b, current.kind, key, set), removers[current.kind], key, removed)
}

// sharedRun finds the items that a list has kept if it has changed only at its
// ends, and where they start in each version.
func sharedRun(saved, current []string) (from, to, length int) {
	for _, start := range [][2]int{{slices.Index(saved, current[0]), 0}, {0, slices.Index(current, saved[0])}} {
		if start[0] < 0 || start[1] < 0 {
			continue
		}
		a, b, n := saved[start[0]:], current[start[1]:], 0
		for n < min(len(a), len(b)) && a[n] == b[n] {
			n++
		}
		if n > length {
			from, to, length = start[0], start[1], n
		}
	}
	return from, to, length
}

func appendEnds(b []byte, key string, from int, front []string, length int, back []string) []byte {
	b = appendCommand(b, "LTRIM", key, strconv.Itoa(from), strconv.Itoa(from+length-1))
	front = slices.Clone(front)
	slices.Reverse(front)
	return appendCommands(appendCommands(b, "LPUSH", key, front), "RPUSH", key, back)
}

// read fills in the whole content of a key.
func (e *engine) read(c *content, key string) error {
	var names []string
	var err error
	switch c.kind {
	case "SET":
		text, err := e.redis.Get(key)
		c.items = []string{text}
		return err
	case "RPUSH":
		c.items, err = e.redis.List(key)
		return err
	case "ZADD":
		scores, err := e.redis.SortedSet(key)
		c.members = make(map[string]string, len(scores))
		for member, score := range scores {
			c.members[member] = formatScore(score)
		}
		return err
	case "SADD":
		names, err = e.redis.Members(key)
	default:
		names, err = e.redis.HKeys(key)
	}
	c.members = make(map[string]string, len(names))
	for _, name := range names {
		c.members[name] = e.redis.HGet(key, name) // That is empty for a set.
	}
	return err
}

// readMembers fills in those of the named members that a key of the content's kind has.
func (e *engine) readMembers(c *content, key string, named map[string]bool) {
	c.members = map[string]string{}
	for member := range named {
		var value string
		var has bool
		switch c.kind {
		case "SADD":
			has, _ = e.redis.IsMember(key, member) // The key is a set.
		case "HSET":
			value = e.redis.HGet(key, member)
			has = value != "" || string(e.do([]string{"HEXISTS", key, member})) == ":1\r\n"
		default:
			score, _ := e.redis.ZScore(key, member) // The key is a sorted set.
			value = formatScore(score)
			has = score != 0 || string(e.do([]string{"ZSCORE", key, member})) != "$-1\r\n"
		}
		if has {
			c.members[member] = value
		}
	}
}

func formatScore(score float64) string { return strconv.FormatFloat(score, 'g', -1, 64) }

// restore gives a key its saved content, which may be nil.
func (e *engine) restore(key string, saved *content) (err error) {
	e.redis.Del(key)
	delete(e.deadlines, key)
	if saved == nil || saved.expired(e.now) {
		return nil
	}
	switch saved.kind {
	case "SET":
		err = e.redis.Set(key, saved.items[0])
	case "RPUSH":
		_, err = e.redis.Push(key, saved.items...)
	}
	for member, value := range saved.members {
		err = cmp.Or(err, e.addMember(saved.kind, key, member, value))
	}
	if saved.deadline != 0 {
		e.deadlines[key] = saved.deadline
		e.redis.SetTTL(key, time.Duration(saved.deadline-e.now)*time.Millisecond)
	}
	return err
}

func (e *engine) addMember(kind, key, member, value string) error {
	switch kind {
	case "HSET":
		e.redis.HSet(key, member, value)
		return nil
	case "SADD":
		_, err := e.redis.SetAdd(key, member)
		return err
	}
	score, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return errMalformed
	}
	_, err = e.redis.ZAdd(key, score, member)
	return err
}
