package store

import (
	"context"
	"crypto/rand"
	"embed"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
)

// A failover, or a restart from a snapshot, takes a server back to an earlier moment.
// A job that makes many writes would not notice: its next write succeeds as usual.
// So each write also adds one to a counter beside the data, in the same script, and
// the client counts the replies. A server that has lost a write has a lower count.
// Every step compares the two, and so does the change of the catalog that ends the job.

// ErrLost means that the server no longer has all that a job has written.
var ErrLost = fault.New(fault.ErrConflict,
	"the server has lost some of the writes, as after a failover or a restart, so the change was not made; run it again")

//go:embed lua/apart/job_step.lua
var jobFiles embed.FS

var jobStepSource = conn.MustLua(jobFiles, "lua/apart/job_step")

// asJobStep wraps a script that writes, so that it checks and counts a job's steps.
func asJobStep(source string) string {
	return strings.Replace(jobStepSource, "\nSTEP\n", "\n"+source+"\n", 1)
}

// Job counts the writes of one long job. It is safe for concurrent use.
type Job struct {
	mu       sync.Mutex
	progress Progress
	// finished is set if further steps are only checked, and not counted.
	finished bool
}

// Progress is what a job has written so far.
type Progress struct {
	Token string `json:"token"`
	// Counters has an entry for each hash slot, by the name of the slot's ##version.
	Counters map[string]Counter `json:"counters"`
}

// Counter is a ##steps hash, and the count that it must hold under the job's token.
type Counter struct {
	Key   string `json:"key"`
	Steps int64  `json:"steps"`
}

// Fact is something that must hold of a key: that a hash's Field has Value, or with
// no Field, that the key does not exist.
type Fact struct{ Key, Field, Value string }

// NewJob returns a job that has written nothing.
func NewJob() *Job { return jobFrom(Progress{Token: rand.Text()[:10]}) }

func jobFrom(p Progress) *Job {
	job := &Job{progress: Progress{Token: p.Token, Counters: map[string]Counter{}}}
	maps.Copy(job.progress.Counters, p.Counters)
	return job
}

// ResumeJob takes up a job where the server has it. It fails with ErrLost if that is
// short of the saved progress.
func ResumeJob(ctx context.Context, c *conn.Conn, saved Progress) (*Job, error) {
	slots := slices.Sorted(maps.Keys(saved.Counters))
	reads := make([]rueidis.Completed, len(slots))
	for i, slot := range slots {
		reads[i] = c.B().Hget().Key(saved.Counters[slot].Key).Field(saved.Token).Build()
	}
	replies, err := c.ReadMany(ctx, reads...)
	if err != nil {
		return nil, err
	}
	job := jobFrom(saved)
	for i, slot := range slots {
		counter := saved.Counters[slot]
		steps, _ := replies[i].AsInt64()
		if steps < counter.Steps {
			return nil, ErrLost
		}
		job.progress.Counters[slot] = Counter{counter.Key, steps}
	}
	return job, nil
}

// Progress returns what the server has acknowledged.
func (j *Job) Progress() Progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	return Progress{j.progress.Token, maps.Clone(j.progress.Counters)}
}

// Facts returns what holds only if the server has every step. None may be under way.
func (p Progress) Facts() []Fact {
	var facts []Fact
	for _, counter := range p.Counters {
		if counter.Steps > 0 {
			facts = append(facts, Fact{counter.Key, p.Token, strconv.FormatInt(counter.Steps, 10)})
		}
	}
	return facts
}

// Keys returns the keys that hold the counters.
func (p Progress) Keys() []string {
	return mapped(slices.Collect(maps.Values(p.Counters)), func(c Counter) string { return c.Key })
}

// counter returns the counter of a table's slot. It lies with the first table that the job writes there.
func (j *Job) counter(t *table) Counter {
	j.mu.Lock()
	defer j.mu.Unlock()
	slot := t.guards[0]
	if _, found := j.progress.Counters[slot]; !found {
		j.progress.Counters[slot] = Counter{Key: t.keys.Steps()}
	}
	return j.progress.Counters[slot]
}

// arguments returns what job_step.lua needs for a step on a table.
func (j *Job) arguments(t *table, counter Counter) []string {
	steps := strconv.FormatInt(counter.Steps, 10)
	return []string{t.field, t.Revision, counter.Key, j.progress.Token, steps, strconv.FormatBool(!j.finished)}
}

// acknowledge counts a step that the server has run.
func (j *Job) acknowledge(t *table) {
	if j.finished {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	counter := j.progress.Counters[t.guards[0]]
	counter.Steps++
	j.progress.Counters[t.guards[0]] = counter
}

// sendFunc runs a script with the given arguments.
type sendFunc func(context.Context, []string) (rueidis.RedisMessage, error)

// step sends a script that asJobStep has wrapped.
func (j *Job) step(ctx context.Context, t *table, send sendFunc, args []string) (rueidis.RedisMessage, error) {
	reply, err := send(ctx, slices.Concat(args, j.arguments(t, j.counter(t))))
	switch {
	case err == nil:
		j.acknowledge(t)
	case conn.Code(err) == "STALE":
		err = ErrStale
	case conn.Code(err) == "LOST":
		err = ErrLost
	}
	return reply, err
}

// WriteAs makes every write through the view a step of a job. Call it before the view is used.
func (v *View) WriteAs(job *Job) { v.job = job }

// WriteAfter makes the view's writes fail with ErrLost in any slot that lacks a step of
// a finished job. Call it before the view is used.
func (v *View) WriteAfter(finished Progress) {
	v.job = jobFrom(finished)
	v.job.finished = true
}
