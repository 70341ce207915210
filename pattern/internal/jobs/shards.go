package jobs

// A timer lies in the shard that its id hashes to, so all who use a name must agree on
// the number of shards. Each shard stores that number, and a script that looks for an
// id checks the caller's against it. The stored numbers expire. The next call that needs
// one then works it out from where the timers lie, and stores it again. So
// nothing lasts beyond the timers, and a lost number does no harm.

import (
	"context"
	"hash/crc32"
	"slices"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

const (
	// MaxShards is the most shards that a set of timers has.
	MaxShards = 256
	// keepShards is how long the number of shards is stored.
	keepShards = time.Hour
)

// The positions of some of a shard's keys, as in job.lua. The last is the list of a
// queue, or the number of shards of a set of timers.
const (
	dataKey  = 3
	stateKey = 4
	lastKey  = 5
)

func (s *Store[T]) isQueue() bool { return s.config.Shards == 0 }

func (s *Store[T]) keysOf(shard int) []string {
	if s.queueKeys != nil {
		return s.queueKeys
	}
	tag, last := s.Tag(), "ready"
	if !s.isQueue() {
		tag, last = s.Tag(base.Int(shard)), "shards"
	}
	return []string{tag.Key("due"), tag.Key("taken"), tag.Key("dead"), tag.Key("data"), tag.Key("state"), tag.Key(last)}
}

// pushKeys returns the keys of push.lua.
func (s *Store[T]) pushKeys() []string { return []string{s.queueKeys[dataKey], s.queueKeys[lastKey]} }

// shardOf is part of the stored format: other programs find a timer the same way.
func shardOf(id string, shards int) int {
	return int(int64(crc32.ChecksumIEEE([]byte(id))) % int64(shards))
}

// runOnJob runs a script that includes shards.lua on the shard of an id.
func (s *Store[T]) runOnJob(
	ctx context.Context, script *conn.Script, id string, args ...string,
) (rueidis.RedisMessage, error) {
	return s.onShardOf(ctx, id, script == putScript, func(shard int, assumed string) (rueidis.RedisMessage, error) {
		return s.Run(ctx, script, s.keysOf(shard), append(slices.Clip(args), assumed)...)
	})
}

// onShardOf calls run until it has the shard of an id. adds says that the id may be a new one.
func (s *Store[T]) onShardOf(
	ctx context.Context, id string, adds bool, run func(shard int, assumed string) (rueidis.RedisMessage, error),
) (reply rueidis.RedisMessage, err error) {
	if err := s.Check(check.NotEmpty("id", id)); err != nil {
		return reply, err
	}
	if s.isQueue() {
		return run(0, "")
	}
	const attempts = 10
	for range attempts {
		shards, agreements := int(s.shards.Load()), s.agreements.Load()
		reply, err = run(shardOf(id, shards), base.Int(shards))
		if err != nil || !reply.IsInt64() {
			return reply, err
		}
		code, _ := reply.ToInt64()
		if code >= 0 {
			return reply, nil
		}
		if stored := -1 - code; stored > 0 {
			s.shards.Store(stored)
			continue
		}
		agreed, err := s.agree(base.Outside(ctx), agreements)
		if agreed {
			continue
		}
		// Only a new timer needs the number stored. A full server, for one, refuses that.
		if err != nil && adds {
			return reply, err
		}
		holders, err := s.shardsWhere(ctx, func(keys []string) rueidis.Completed {
			return s.Conn.B().Hexists().Key(keys[stateKey]).Field(id).Build()
		})
		if err != nil {
			return reply, err
		}
		if len(holders) == 0 {
			return run(shardOf(id, shards), "")
		}
		return run(holders[0], "")
	}
	return reply, s.Errorf(fault.ErrConflict, "the shards do not agree on their number")
}

// agree stores the number of shards in each shard, unless this Store has done so since
// s.agreements was seen. It reports false if the timers lie as no one number would have it.
func (s *Store[T]) agree(ctx context.Context, seen int64) (bool, error) {
	select {
	case s.agreeing <- struct{}{}:
		defer func() { <-s.agreeing }()
	case <-ctx.Done():
		return false, s.Wrap(ctx.Err())
	}
	if s.agreements.Load() != seen {
		return true, nil
	}
	proposal, err := s.survey(ctx)
	if err != nil || proposal == 0 {
		return false, err
	}
	// The first shard decides between processes that race.
	shards, err := s.RunInt(ctx, proposeScript, s.keysOf(0), base.Int(proposal), base.Millis(keepShards))
	if err != nil {
		return false, err
	}
	writes := make([]rueidis.Completed, shards)
	for shard := range writes {
		writes[shard] = s.Conn.B().Set().Key(s.keysOf(shard)[lastKey]).Value(base.Int(shards)).Px(keepShards).Build()
	}
	if err := s.WriteMany(ctx, writes); err != nil {
		return false, err
	}
	s.shards.Store(shards)
	s.agreements.Add(1)
	return true, nil
}

// survey returns the number of shards that some shard has stored, or else one that fits
// where the timers lie, or else zero. It prefers the configured number.
func (s *Store[T]) survey(ctx context.Context) (int, error) {
	used, err := s.usedShards(ctx)
	if err != nil {
		return 0, err
	}
	replies, err := s.askShards(ctx, surveyScript, used)
	if err != nil {
		return 0, err
	}
	samples := map[int][]string{}
	for i, reply := range replies {
		words, err := s.Strings(reply, nil)
		if err != nil {
			return 0, err
		}
		if words[0] != "0" {
			return strconv.Atoi(words[0])
		}
		samples[used[i]] = words[1:]
	}
	if fits(samples, s.config.Shards) {
		return s.config.Shards, nil
	}
	for shards := 1; shards <= MaxShards; shards++ {
		if fits(samples, shards) {
			return shards, nil
		}
	}
	return 0, nil
}

// fits reports whether each id lies in the shard that it hashes to.
func fits(idsByShard map[int][]string, shards int) bool {
	for shard, ids := range idsByShard {
		if slices.ContainsFunc(ids, func(id string) bool { return shardOf(id, shards) != shard }) {
			return false
		}
	}
	return true
}

// usedShards returns the shards that hold a job or the number of shards, in rising order.
func (s *Store[T]) usedShards(ctx context.Context) ([]int, error) {
	if s.isQueue() {
		return []int{0}, nil
	}
	return s.shardsWhere(ctx, func(keys []string) rueidis.Completed {
		return s.Conn.B().Exists().Key(keys...).Build()
	})
}

// shardsWhere asks every possible shard in one round trip, and returns those whose answer is not zero.
func (s *Store[T]) shardsWhere(ctx context.Context, ask func(keys []string) rueidis.Completed) ([]int, error) {
	questions := make([]rueidis.Completed, MaxShards)
	for shard := range questions {
		questions[shard] = ask(s.keysOf(shard))
	}
	replies, err := s.ReadMany(ctx, questions)
	var found []int
	for shard, reply := range replies {
		if n, _ := reply.ToInt64(); n > 0 {
			found = append(found, shard)
		}
	}
	return found, err
}

func (s *Store[T]) askShards(ctx context.Context, script *conn.Script, shards []int) ([]rueidis.RedisMessage, error) {
	if len(shards) == 0 {
		return nil, nil
	}
	calls := make([]conn.Call, len(shards))
	for i, shard := range shards {
		calls[i] = conn.Call{Script: script, Keys: s.keysOf(shard)}
	}
	return s.RunMany(ctx, calls)
}
