package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// handwritten is careful go-redis code: WATCH and MULTI for writes, two steps for
// reads by an index, and no reflection. It keeps only the keys that its operations
// need, so it has no list of all rows.
type handwritten struct {
	// client has a connection for each caller, which WATCH needs.
	client *redis.Client
	// reader reads users, and may pipeline its callers' commands.
	reader redis.Cmdable
}

func startHandwritten(t testing.TB, w workload) *peer {
	server := startRedis(t)
	client := server.goRedis()
	p, h := server.peer("handwritten"), handwritten{client, client}
	p.loadUsers = func(users []user) error { return inChunks(users, h.loadUsers) }
	p.loadBooks = func(books []book, _ []string) error { return inChunks(books, h.loadBooks) }
	p.traceUsers(h.find)
	for way, reader := range server.goRedisWays() {
		h := handwritten{client, reader}
		p.addWay("get", way, func(n int64, out *answer) error { return h.get(itoa(w.id(n)), out) })
		p.addWay("cached", way, func(n int64, out *answer) error { return h.get(itoa(w.hotID(n)), out) })
		p.addWay("unique", way, func(n int64, out *answer) error { return h.find(w.name(n), out) })
		p.addWay("top10", way, h.top)
	}
	p.add("login", func(n int64, _ *answer) error { return h.login(w.name(n), moment(n)) })
	p.add("insert", h.insert)
	p.add("tags", h.tagged(overlapping))
	p.add("disjoint", h.tagged(disjoint))
	return p
}

func readUser(cmd *redis.SliceCmd) (user, error) {
	values, err := cmd.Result()
	if err != nil {
		return user{}, err
	}
	var fields [5]string
	for i, v := range values {
		fields[i], _ = v.(string) // A missing row fails to parse.
	}
	return parseUser(fields[:])
}

func (h handwritten) get(id string, out *answer) error {
	u, err := readUser(h.reader.HMGet(ctx, userKey(id), userFields...))
	note(out, u)
	return err
}

func (h handwritten) find(name string, out *answer) error {
	id, err := h.reader.Get(ctx, nameKey(name)).Result()
	if err != nil {
		return err
	}
	return h.get(id, out)
}

func (h handwritten) top(_ int64, out *answer) error {
	ids, err := h.reader.ZRangeArgs(ctx, redis.ZRangeArgs{Key: loginsKey, Start: 0, Stop: topRows - 1, Rev: true}).Result()
	if err != nil {
		return err
	}
	pipe, cmds := h.reader.Pipeline(), make([]*redis.SliceCmd, len(ids))
	for i, id := range ids {
		cmds[i] = pipe.HMGet(ctx, userKey(id), userFields...)
	}
	_, err = pipe.Exec(ctx)
	users := make([]user, len(ids))
	for i := 0; err == nil && i < len(ids); i++ {
		users[i], err = readUser(cmds[i])
	}
	note(out, users...)
	return err
}

// guarded reads a key under WATCH, and sends what write queues in MULTI, until
// nothing has changed the key in between. Unlike Client.Watch, it sends WATCH and
// the read together, and no UNWATCH after EXEC, so it takes two round trips.
func (h handwritten) guarded(key string, write func(pipe redis.Pipeliner, value string, found bool) error) error {
	conn := h.client.Conn()
	defer conn.Close()
	for {
		pipe := conn.Pipeline()
		pipe.Do(ctx, "WATCH", key)
		read := pipe.Get(ctx, key)
		if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
		pipe = conn.TxPipeline()
		if err := write(pipe, read.Val(), read.Err() == nil); err != nil {
			return errors.Join(err, conn.Do(ctx, "UNWATCH").Err())
		}
		if _, err := pipe.Exec(ctx); !errors.Is(err, redis.TxFailedErr) {
			return err
		}
	}
}

// login watches the name, so that it cannot bring back part of a deleted row.
func (h handwritten) login(name string, now time.Time) error {
	return h.guarded(nameKey(name), func(pipe redis.Pipeliner, id string, found bool) error {
		if !found {
			return fmt.Errorf("no user is named %s", name)
		}
		key := userKey(id)
		pipe.HIncrBy(ctx, key, "logins", 1)
		pipe.HSet(ctx, key, "seen", now.Format(timeLayout))
		pipe.ZIncrBy(ctx, loginsKey, 1, id)
		pipe.ZAdd(ctx, seenKey, redis.Z{Score: timeScore(now), Member: id})
		return nil
	})
}

func (h handwritten) insert(n int64, out *answer) (err error) {
	u := newcomer(n)
	if u.ID, err = h.client.Incr(ctx, sequenceKey).Result(); err != nil {
		return err
	}
	note(out, u.ID)
	return h.guarded(nameKey(u.Name), func(pipe redis.Pipeliner, _ string, taken bool) error {
		if taken {
			return fmt.Errorf("the name %s is taken", u.Name)
		}
		queueInsert(pipe, u)
		return nil
	})
}

func queueInsert(pipe redis.Pipeliner, u user) {
	id := itoa(u.ID)
	pipe.Set(ctx, nameKey(u.Name), id, 0)
	pipe.HSet(ctx, userKey(id), "id", id, "name", u.Name, "city", u.City, "logins", u.Logins, "seen", u.Seen.Format(timeLayout))
	pipe.SAdd(ctx, cityKey(u.City), id)
	pipe.ZAdd(ctx, loginsKey, redis.Z{Score: float64(u.Logins), Member: id})
	pipe.ZAdd(ctx, seenKey, redis.Z{Score: timeScore(u.Seen), Member: id})
}

// tagged intersects two sets, sorts the ids and reads the first rows.
func (h handwritten) tagged(pair tagPair) call {
	return func(n int64, out *answer) error {
		a, b := pair(n)
		members, err := h.client.SInter(ctx, tagKey(a), tagKey(b)).Result()
		ids := make([]int64, len(members))
		for i := 0; err == nil && i < len(ids); i++ {
			ids[i], err = strconv.ParseInt(members[i], 10, 64)
		}
		if err != nil {
			return err
		}
		slices.Sort(ids)
		books, err := h.books(ids[:min(len(ids), pageRows)])
		note(out, books...)
		return err
	}
}

func (h handwritten) books(ids []int64) ([]book, error) {
	pipe, cmds := h.client.Pipeline(), make([]*redis.SliceCmd, len(ids))
	for i, id := range ids {
		cmds[i] = pipe.HMGet(ctx, bookKey(id), "title", "tags")
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	books := make([]book, len(ids))
	for i, cmd := range cmds {
		title, _ := cmd.Val()[0].(string)
		tags, _ := cmd.Val()[1].(string)
		books[i] = book{ids[i], title, strings.Split(tags, ",")}
	}
	return books, nil
}

func (h handwritten) loadUsers(users []user) error {
	pipe := h.client.Pipeline()
	pipe.IncrBy(ctx, sequenceKey, int64(len(users)))
	for _, u := range users {
		queueInsert(pipe, u)
	}
	_, err := pipe.Exec(ctx)
	return err
}

func (h handwritten) loadBooks(books []book) error {
	pipe := h.client.Pipeline()
	for _, b := range books {
		pipe.HSet(ctx, bookKey(b.ID), "title", b.Title, "tags", strings.Join(b.Tags, ","))
		for _, tag := range b.Tags {
			pipe.SAdd(ctx, tagKey(tag), b.ID)
		}
	}
	_, err := pipe.Exec(ctx)
	return err
}
