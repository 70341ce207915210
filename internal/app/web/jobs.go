package web

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/pattern/queue"
	"github.com/relkey/relkey/pattern/timer"
)

const (
	// listedJobs is how many jobs are shown of each list.
	listedJobs = 50
	// mostShards is the highest timer.Options.Shards.
	mostShards = 256
)

type jobsRequest struct {
	// Kind is "queue" or "timer".
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type jobsReport struct {
	Ready   int64 `json:"ready"`
	Waiting int64 `json:"waiting"`
	Taken   int64 `json:"taken"`
	Dead    int64 `json:"dead"`
	// Now is the server's time, in Unix milliseconds like all times here.
	Now  int64 `json:"now"`
	Jobs []job `json:"jobs"`
}

type job struct {
	// State is "ready", "waiting", "taken" or "dead".
	State   string `json:"state"`
	ID      *cell  `json:"id"`
	Payload *cell  `json:"payload"`
	// At is when the job is due or its lease ends, or 0.
	At       int64 `json:"at"`
	Attempts int64 `json:"attempts"`
	Interval int64 `json:"interval"`
	Failure  *cell `json:"failure"`

	id    string
	shard keys.Tag
}

// jobs reads a queue or a set of timers, and takes nothing from it.
func (s *server) jobs(ctx context.Context, in jobsRequest) (jobsReport, error) {
	name, err := unescape(in.Name)
	if err != nil {
		return jobsReport{}, err
	}
	shards, stats, err := s.countJobs(ctx, in.Kind, name)
	if err != nil {
		return jobsReport{}, err
	}
	out := jobsReport{Ready: stats.Ready, Waiting: stats.Waiting, Taken: stats.Taken, Dead: stats.Dead, Jobs: []job{}}
	clock, err := s.db.Conn().Read(ctx, s.db.Conn().B().Time().Build())
	if err != nil {
		return out, err
	}
	if now, _ := clock.AsIntSlice(); len(now) == 2 {
		out.Now = now[0]*1000 + now[1]/1000
	}
	for _, list := range []string{"taken", "due", "ready", "dead"} {
		jobs, err := s.listJobs(ctx, shards, list, out.Now)
		if err != nil {
			return out, err
		}
		out.Jobs = append(out.Jobs, jobs...)
	}
	return out, s.describeJobs(ctx, out.Jobs)
}

// countJobs also returns the tags of the shards that hold jobs.
func (s *server) countJobs(ctx context.Context, kind, name string) (shards []keys.Tag, stats queue.Stats, err error) {
	switch kind {
	case "queue":
		q, err := queue.New[string](s.public(), name, queue.Options{})
		if err == nil {
			stats, err = q.Stats(ctx)
		}
		return []keys.Tag{s.db.Space().Pattern(kind, name)}, stats, err
	case "timer":
		return s.countTimers(ctx, name)
	}
	return nil, stats, fault.New(fault.ErrInvalid, "%q is neither queue nor timer", kind)
}

func (s *server) countTimers(ctx context.Context, name string) (shards []keys.Tag, stats queue.Stats, err error) {
	// The number of shards is not always stored.
	c := s.db.Conn()
	shard := func(i int) keys.Tag { return s.db.Space().Pattern("timer", name, strconv.Itoa(i)) }
	cmds := make([]rueidis.Completed, mostShards)
	for i := range cmds {
		cmds[i] = c.B().Exists().Key(shard(i).Key("data")).Build()
	}
	replies, err := c.ReadMany(ctx, cmds...)
	if err != nil {
		return nil, stats, err
	}
	for i, reply := range replies {
		if used, _ := reply.AsBool(); used {
			shards = append(shards, shard(i))
		}
	}
	timers, err := timer.New[string](s.public(), name, timer.Options{})
	if err != nil {
		return nil, stats, err
	}
	counted, err := timers.Stats(ctx)
	return shards, queue.Stats(counted), err
}

// listJobs returns the first jobs of the named key in all shards.
func (s *server) listJobs(ctx context.Context, shards []keys.Tag, list string, now int64) (jobs []job, err error) {
	c := s.db.Conn()
	cmds := make([]rueidis.Completed, len(shards))
	for i, shard := range shards {
		if list == "ready" {
			cmds[i] = c.B().Lrange().Key(shard.Key(list)).Start(0).Stop(listedJobs - 1).Build()
		} else {
			cmds[i] = c.B().Zrange().Key(shard.Key(list)).Min("0").Max(strconv.Itoa(listedJobs - 1)).Withscores().Build()
		}
	}
	replies, err := c.ReadMany(ctx, cmds...)
	if err != nil {
		return nil, err
	}
	for i, reply := range replies {
		if list == "ready" {
			for _, id := range flatten(nil, reply) {
				jobs = append(jobs, job{State: list, id: id, shard: shards[i]})
			}
			continue
		}
		scored, _ := reply.AsZScores()
		for _, z := range scored {
			jobs = append(jobs, job{State: stateOf(list, int64(z.Score) <= now), At: int64(z.Score), id: z.Member, shard: shards[i]})
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(a.At, b.At) })
	return jobs[:min(len(jobs), listedJobs)], nil
}

func stateOf(list string, past bool) string {
	switch {
	case list != "dead" && past:
		return "ready"
	case list == "due":
		return "waiting"
	}
	return list
}

func (s *server) describeJobs(ctx context.Context, jobs []job) error {
	c := s.db.Conn()
	var cmds []rueidis.Completed
	for _, j := range jobs {
		cmds = append(cmds, c.B().Hget().Key(j.shard.Key("data")).Field(j.id).Build(), c.B().Hget().Key(j.shard.Key("state")).Field(j.id).Build())
	}
	replies, err := c.ReadMany(ctx, cmds...)
	for i := 0; err == nil && i < len(jobs); i++ {
		j := &jobs[i]
		payload, _ := replies[2*i].ToString()
		j.ID, j.Payload = textCell(j.id, inGrid), textCell(payload, inGrid)
		// ATTEMPTS RECEIPT DUE INTERVAL ERROR; a job that was never taken may have none.
		state, _ := replies[2*i+1].ToString()
		if fields := strings.SplitN(state, " ", 5); len(fields) == 5 {
			j.Attempts, _ = strconv.ParseInt(fields[0], 10, 64)
			if j.Interval, _ = strconv.ParseInt(fields[3], 10, 64); fields[4] != "" {
				j.Failure = textCell(fields[4], inGrid)
			}
		}
	}
	return err
}
