package jobs

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
)

// Job is one stored job.
type Job[T any] struct {
	ID       string
	Value    T
	Attempt  int
	Due      time.Time
	Interval time.Duration
	// Cron is the text by which a timer repeats, if it has any.
	Cron string
	// Reason is the last failure. Only Get and Dead read it.
	Reason string
	// Receipt proves the lease of a taken job.
	Receipt string

	// shard is where a taken job lies.
	shard int
	// zone names that of Cron.
	zone string
	// damage is why Value could not be decoded.
	damage error
}

// errPayloadGone is the damage of a job that is listed without a payload.
var errPayloadGone = fmt.Errorf("%w: %w", fault.New(fault.ErrDamaged, "its payload was evicted or deleted"), ErrNoRetry)

// Stats counts jobs by their state.
type Stats struct {
	Ready, Waiting, Taken, Dead int64
}

// The numbers of fields in which take.lua and read.lua describe a job.
const (
	takenFields = 5
	readFields  = 6
)

// parse reads the jobs in a script's reply, whose shape is the script's own.
func parse[T any](fields []rueidis.RedisMessage, width int) []Job[T] {
	text := func(m rueidis.RedisMessage) string { s, _ := m.ToString(); return s }
	number := func(m rueidis.RedisMessage) int64 { n, _ := m.ToInt64(); return n }
	jobs := make([]Job[T], 0, len(fields)/width)
	for f := range slices.Chunk(fields, width) {
		job := Job[T]{ID: text(f[0]), Attempt: int(number(f[1])), Due: time.UnixMilli(number(f[2]))}
		if f[3].IsString() {
			job.zone, job.Cron = readCron(text(f[3]))
		} else {
			job.Interval = time.Duration(number(f[3])) * time.Millisecond
		}
		job.Value, job.damage = base.Decode[T](text(f[4]))
		if f[4].IsNil() {
			job.damage = errPayloadGone
		}
		if width == readFields {
			job.Reason = text(f[5])
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// described reads the reply of read.lua.
func (s *Store[T]) described(reply rueidis.RedisMessage, err error) ([]Job[T], error) {
	if err != nil {
		return nil, err
	}
	fields, err := reply.ToArray()
	return parse[T](fields, readFields), s.Wrap(err)
}

// Get returns a job, or fault.ErrNotFound.
func (s *Store[T]) Get(ctx context.Context, id string) (Job[T], error) {
	found, err := s.described(s.runOnJob(ctx, readScript, id, id))
	if err != nil {
		return Job[T]{}, err
	}
	if len(found) == 0 {
		return Job[T]{}, s.Errorf(fault.ErrNotFound, "%q is not set", id)
	}
	return found[0], s.Wrap(found[0].damage)
}

// Dead yields the dead letters, as view shows them. One whose payload cannot be
// decoded has the zero Value, so that it can still be found and removed.
func Dead[T, V any](ctx context.Context, s *Store[T], view func(Job[T]) V) iter.Seq2[V, error] {
	return base.Walk(func(yield func([]V) bool) error {
		used, err := s.usedShards(ctx)
		if err != nil {
			return err
		}
		for _, shard := range used {
			for after, more := "", true; more; {
				page, err := s.described(s.Run(ctx, readScript, s.keysOf(shard), after, base.Int(batchSize), ""))
				if err != nil {
					return err
				}
				views := make([]V, len(page))
				for i, job := range page {
					views[i], after = view(job), job.ID
				}
				if !yield(views) {
					return nil
				}
				more = len(page) == batchSize
			}
		}
		return nil
	})
}

// Stats counts the jobs. Each shard is counted at one instant.
func (s *Store[T]) Stats(ctx context.Context) (Stats, error) {
	used, err := s.usedShards(ctx)
	if err != nil {
		return Stats{}, err
	}
	replies, err := s.askShards(ctx, countScript, used)
	if err != nil {
		return Stats{}, err
	}
	var sum Stats
	for _, reply := range replies {
		n, err := s.Integers(reply, nil)
		if err != nil {
			return Stats{}, err
		}
		sum = Stats{sum.Ready + n[0], sum.Waiting + n[1], sum.Taken + n[2], sum.Dead + n[3]}
	}
	return sum, nil
}
