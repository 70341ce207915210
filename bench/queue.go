package main

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern/queue"
)

const queueWorkers = 64

type job struct {
	Number int64
	To     string
}

// workers handle the jobs that calls push. They run only in their own turns, and
// a turn lasts until they have handled every job.
type workers struct {
	start func() (stop func(), err error)

	pushed, handled atomic.Int64
	// sum adds up the numbers of the jobs that were handled since it was last read.
	sum atomic.Int64
}

// join gives a peer a way to push jobs for these workers.
func (w *workers) join(p *peer, name string, push func(job) error) {
	p.ways["queue"] = append(p.ways["queue"], way{name: name, workers: w, call: func(n int64, _ *answer) error {
		w.pushed.Add(1)
		return push(job{n, "someone@example.com"})
	}})
}

func (w *workers) handle(j job) {
	w.sum.Add(j.Number)
	w.handled.Add(1)
}

func (w *workers) drain() error {
	for end := time.Now().Add(time.Minute); w.handled.Load() < w.pushed.Load() && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
	if handled, pushed := w.handled.Load(), w.pushed.Load(); handled != pushed {
		return fmt.Errorf("%d jobs were handled, of %d", handled, pushed)
	}
	return nil
}

func addQueue(t testing.TB, p *peer, db *relkey.DB) {
	q, err := queue.New[job](db, "bench", queue.Options{})
	ok(t, err)
	w := &workers{}
	w.start = func() (func(), error) {
		working, cancel := context.WithCancel(ctx)
		ended := make(chan error)
		go func() {
			ended <- q.Work(working, queueWorkers, func(_ context.Context, item queue.Item[job]) error {
				w.handle(item.Value)
				return nil
			})
		}()
		return func() {
			cancel()
			ok(t, <-ended)
		}, nil
	}
	w.join(p, "", func(j job) error {
		_, err := q.Push(ctx, j)
		return err
	})
}

func startAsynq(t testing.TB, _ workload) *peer {
	server := startRedis(t)
	p := server.peer("asynq")
	for name, client := range server.goRedisWays() {
		addAsynq(p, name, client)
	}
	return p
}

func addAsynq(p *peer, name string, pool redis.UniversalClient) {
	w := &workers{}
	w.start = func() (func(), error) {
		// By default an idle worker looks for jobs only once a second.
		s := asynq.NewServerFromRedisClient(pool, asynq.Config{Concurrency: queueWorkers, TaskCheckInterval: time.Millisecond, LogLevel: asynq.ErrorLevel})
		return s.Shutdown, s.Start(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
			var j job
			err := json.Unmarshal(task.Payload(), &j)
			w.handle(j)
			return err
		}))
	}
	client := asynq.NewClientFromRedisClient(pool)
	w.join(p, name, func(j job) error {
		payload, err := json.Marshal(j)
		if err == nil {
			_, err = client.EnqueueContext(ctx, asynq.NewTask("mail", payload))
		}
		return err
	})
}
