package main

import (
	_ "embed"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/rueidis"
)

var (
	//go:embed lua/unique.lua
	uniqueLua string
	//go:embed lua/top.lua
	topLua string
	//go:embed lua/login.lua
	loginLua string

	uniqueScript = rueidis.NewLuaScriptReadOnly(uniqueLua)
	topScript    = rueidis.NewLuaScriptReadOnly(topLua)
	loginScript  = rueidis.NewLuaScript(loginLua)
)

// bare sends through rueidis the commands that read and write relkey's keys. It
// checks nothing, is not atomic, and in a timed call decodes no row. Where one
// command needs another's reply, it has two ways: a script, and two round trips.
type bare struct {
	rueidis.Client

	// last is the highest id. Knowing it saves an insert a round trip.
	last atomic.Int64
}

func startBare(t testing.TB, w workload) *peer {
	server := startRedis(t)
	p, b := server.peer("bare"), &bare{Client: server.rueidis()}
	b.last.Store(int64(w))
	p.loadUsers = func(users []user) error { return inChunks(users, b.load) }
	p.traceUsers(b.find)
	p.loadShop = func() error { return addBareShop(p, b) }

	get := func(n int64, out *answer) error { return noteReply(out, b.Do(ctx, b.read(itoa(w.id(n))))) }
	p.add("get", get)
	p.add("sqlget", get)
	p.addWay("unique", "commands", func(n int64, out *answer) error { return b.find(w.name(n), out) })
	p.addWay("unique", "script", func(n int64, out *answer) error {
		return noteReply(out, uniqueScript.Exec(ctx, b.Client, []string{nameKey(w.name(n))}, nil))
	})
	p.addWay("top10", "commands", b.top)
	p.addWay("top10", "script", b.topByScript)
	p.addWay("login", "commands", func(n int64, _ *answer) error { return b.login(w.name(n), moment(n)) })
	p.addWay("login", "script", func(n int64, _ *answer) error {
		now := moment(n)
		args := []string{now.Format(timeLayout), strconv.FormatFloat(timeScore(now), 'f', -1, 64)}
		return loginScript.Exec(ctx, b.Client, []string{nameKey(w.name(n))}, args).Error()
	})
	p.add("insert", func(n int64, out *answer) error {
		u := newcomer(n)
		u.ID = b.last.Add(1)
		note(out, u.ID)
		cmds := append(make([]rueidis.Completed, 0, 7), b.B().Incr().Key(sequenceKey).Build())
		return b.send(b.appendInsert(cmds, u)...)
	})
	return p
}

func (b *bare) read(id string) rueidis.Completed {
	return b.B().Hmget().Key(userKey(id)).Field(userFields...).Build()
}

func (b *bare) send(cmds ...rueidis.Completed) error {
	for _, result := range b.DoMulti(ctx, cmds...) {
		if err := result.Error(); err != nil {
			return err
		}
	}
	return nil
}

func (b *bare) idOf(name string) (string, error) {
	return b.Do(ctx, b.B().Get().Key(nameKey(name)).Build()).ToString()
}

func (b *bare) find(name string, out *answer) error {
	id, err := b.idOf(name)
	if err != nil {
		return err
	}
	return noteReply(out, b.Do(ctx, b.read(id)))
}

func (b *bare) top(_ int64, out *answer) error {
	ids, err := b.Do(ctx, b.B().Zrevrange().Key(loginsKey).Start(0).Stop(topRows-1).Build()).AsStrSlice()
	if err != nil {
		return err
	}
	cmds := make([]rueidis.Completed, len(ids))
	for i, id := range ids {
		cmds[i] = b.read(id)
	}
	for _, result := range b.DoMulti(ctx, cmds...) {
		if err := noteReply(out, result); err != nil {
			return err
		}
	}
	return nil
}

func (b *bare) topByScript(_ int64, out *answer) error {
	rows, err := topScript.Exec(ctx, b.Client, []string{loginsKey}, nil).ToArray()
	for i := 0; err == nil && i < len(rows); i++ {
		err = noteReply(out, &rows[i])
	}
	return err
}

func (b *bare) login(name string, now time.Time) error {
	id, err := b.idOf(name)
	if err != nil {
		return err
	}
	key := userKey(id)
	return b.send(
		b.B().Hincrby().Key(key).Field("logins").Increment(1).Build(),
		b.B().Hset().Key(key).FieldValue().FieldValue("seen", now.Format(timeLayout)).Build(),
		b.B().Zincrby().Key(loginsKey).Increment(1).Member(id).Build(),
		b.B().Zadd().Key(seenKey).ScoreMember().ScoreMember(timeScore(now), id).Build(),
	)
}

func (b *bare) appendInsert(cmds []rueidis.Completed, u user) []rueidis.Completed {
	id := itoa(u.ID)
	return append(cmds,
		b.B().Set().Key(nameKey(u.Name)).Value(id).Build(),
		b.B().Hset().Key(userKey(id)).FieldValue().FieldValue("id", id).FieldValue("name", u.Name).FieldValue("city", u.City).
			FieldValue("logins", itoa(u.Logins)).FieldValue("seen", u.Seen.Format(timeLayout)).Build(),
		b.B().Zadd().Key(rowsKey).ScoreMember().ScoreMember(0, ordered(u.ID)).Build(),
		b.B().Sadd().Key(cityKey(u.City)).Member(id).Build(),
		b.B().Zadd().Key(loginsKey).ScoreMember().ScoreMember(float64(u.Logins), id).Build(),
		b.B().Zadd().Key(seenKey).ScoreMember().ScoreMember(timeScore(u.Seen), id).Build(),
	)
}

func (b *bare) load(users []user) error {
	cmds := []rueidis.Completed{b.B().Incrby().Key(sequenceKey).Increment(int64(len(users))).Build()}
	for _, u := range users {
		cmds = b.appendInsert(cmds, u)
	}
	return b.send(cmds...)
}

type reply interface {
	Error() error
	AsStrSlice() ([]string, error)
}

// noteReply decodes a user's fields only if they are being checked.
func noteReply[R reply](out *answer, r R) error {
	if out == nil {
		return r.Error()
	}
	fields, err := r.AsStrSlice()
	if err != nil {
		return err
	}
	u, err := parseUser(fields)
	note(out, u)
	return err
}
