package web

import (
	"cmp"
	"context"
	"maps"
	"net/url"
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
	// listedJobs is how many jobs are on a page.
	listedJobs = 50
	// mostShards is the highest timer.Options.Shards.
	mostShards = 256
)

type jobsRequest struct {
	// Kind is "queue" or "timer".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// List is one of jobLists, or empty for all.
	List   string `json:"list"`
	Cursor string `json:"cursor"`
}

// jobLists are the keys that hold ids, in the order in which they are shown.
var jobLists = []string{"taken", "due", "ready", "dead"}

// jobOffsets counts the jobs on earlier pages, by their source.
type jobOffsets map[string]int64

type jobsReport struct {
	pageInfo
	Ready   int64 `json:"ready"`
	Waiting int64 `json:"waiting"`
	Taken   int64 `json:"taken"`
	Dead    int64 `json:"dead"`
	Paused  bool  `json:"paused"`
	// Now is the server's time, in Unix milliseconds like all times here.
	Now  int64 `json:"now"`
	Jobs []job `json:"jobs"`
}

type job struct {
	// State is "ready", "waiting", "taken" or "dead".
	State string `json:"state"`
	ID    *cell  `json:"id"`
	// Name is the whole id, as escape writes it.
	Name    string `json:"name"`
	Payload *cell  `json:"payload"`
	// At is when the job is due or its lease ends. It is not positive if there is no such time.
	At       int64 `json:"at"`
	Attempts int64 `json:"attempts"`
	Interval int64 `json:"interval"`
	Priority int64 `json:"priority"`
	Failure  *cell `json:"failure"`
	// Cron is the text by which a timer repeats, in the time zone Zone.
	Cron string `json:"cron"`
	Zone string `json:"zone"`

	id    string
	shard keys.Tag
	// source is the key that lists it, as escape writes it.
	source string
}

// jobs reads a queue or a set of timers, and takes nothing from it.
func (s *server) jobs(ctx context.Context, in jobsRequest) (jobsReport, error) {
	name, err := unescape(in.Name)
	if err != nil {
		return jobsReport{}, err
	}
	at, err := cursorStackOf[jobOffsets](in.Cursor)
	if err != nil {
		return jobsReport{}, err
	}
	shards, stats, err := s.countJobs(ctx, in.Kind, name)
	if err != nil {
		return jobsReport{}, err
	}
	out := jobsReport{Ready: stats.Ready, Waiting: stats.Waiting, Taken: stats.Taken, Dead: stats.Dead, Jobs: []job{}}
	if out.Now, err = s.serverTime(ctx); err != nil {
		return out, err
	}
	if out.Paused, err = s.isPaused(ctx, in.Kind, name); err != nil {
		return out, err
	}
	for _, list := range jobLists {
		if in.List != "" && in.List != list || len(out.Jobs) > listedJobs {
			continue
		}
		jobs, err := s.listJobs(ctx, shards, list, at.here().Place, out.Now)
		if err != nil {
			return out, err
		}
		out.Jobs = append(out.Jobs, jobs...)
	}
	var next *jobOffsets
	if len(out.Jobs) > listedJobs {
		out.Jobs, next = out.Jobs[:listedJobs], &jobOffsets{}
		maps.Copy(*next, at.here().Place)
		for _, j := range out.Jobs {
			(*next)[j.source]++
		}
	}
	totals := map[string]int64{"": stats.Ready + stats.Waiting + stats.Taken + stats.Dead, "dead": stats.Dead}
	out.pageInfo = at.pageInfo(len(out.Jobs), next, totals[in.List])
	return out, s.describeJobs(ctx, out.Jobs)
}

func (s *server) isPaused(ctx context.Context, kind, name string) (bool, error) {
	if kind != "queue" {
		return false, nil
	}
	q, err := queue.New[string](s.public(), name, queue.Options{})
	if err != nil {
		return false, err
	}
	return q.Paused(ctx)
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

// listJobs returns the next jobs of the named key in all shards: enough for a page and one more.
func (s *server) listJobs(ctx context.Context, shards []keys.Tag, list string, before jobOffsets, now int64) (jobs []job, err error) {
	c := s.db.Conn()
	cmds := make([]rueidis.Completed, len(shards))
	for i, shard := range shards {
		first := before[escape(shard.Key(list))]
		if list == "ready" {
			cmds[i] = c.B().Lrange().Key(shard.Key(list)).Start(first).Stop(first + listedJobs).Build()
		} else {
			from, to := strconv.FormatInt(first, 10), strconv.FormatInt(first+listedJobs, 10)
			cmds[i] = c.B().Zrange().Key(shard.Key(list)).Min(from).Max(to).Withscores().Build()
		}
	}
	replies, err := c.ReadMany(ctx, cmds...)
	if err != nil {
		return nil, err
	}
	for i, reply := range replies {
		j := job{State: list, shard: shards[i], source: escape(shards[i].Key(list))}
		if list == "ready" {
			for _, j.id = range flatten(nil, reply) {
				jobs = append(jobs, j)
			}
			continue
		}
		scored, _ := reply.AsZScores()
		for _, z := range scored {
			j.State, j.At, j.id = stateOf(list, int64(z.Score) <= now), int64(z.Score), z.Member
			jobs = append(jobs, j)
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(a.At, b.At) })
	return jobs[:min(len(jobs), listedJobs+1)], nil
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
		j.ID, j.Name, j.Payload = s.values.text(j.id, inGrid), escape(j.id), s.values.text(payload, inGrid)
		state, _ := replies[2*i+1].ToString()
		if failure := j.readState(state); failure != "" {
			j.Failure = s.values.text(failure, inGrid)
		}
	}
	return err
}

// readState takes "ATTEMPTS[,OPTIONS] RECEIPT DUE INTERVAL ERROR", and returns the last of these.
// A job that was never taken may have no state.
func (j *job) readState(state string) (failure string) {
	fields := strings.SplitN(state, " ", 5)
	if len(fields) < 5 {
		return ""
	}
	attempts, options, _ := strings.Cut(fields[0], ",")
	j.Attempts, _ = strconv.ParseInt(attempts, 10, 64)
	j.Interval, _ = strconv.ParseInt(fields[3], 10, 64)
	for option := range strings.SplitSeq(options, ",") {
		if priority, found := strings.CutPrefix(option, "p"); found {
			j.Priority, _ = strconv.ParseInt(priority, 10, 64)
		} else if encoded, found := strings.CutPrefix(option, "c"); found {
			schedule, _ := url.QueryUnescape(encoded)
			j.Zone, j.Cron, _ = strings.Cut(schedule, " ")
		}
	}
	return fields[4]
}
