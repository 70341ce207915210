package pattern_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/outbox"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/queue"
	"github.com/relkey/relkey/pattern/timer"
)

type sale struct {
	ID    int64 `relkey:"id,pk"`
	Cents int64 `relkey:",set"`
}

// till is a table in a hash slot of its own, with a queue and timers.
type till struct {
	*testing.T
	db     *relkey.DB
	sales  *relkey.Table[sale]
	mail   *queue.Queue[string]
	timers *timer.Timers[string]
}

var errRollback = errors.New("roll back")

func newTill(t *testing.T, db *relkey.DB) till {
	t.Cleanup(func() { pt.Purge(t, db) })
	return till{
		T: t, db: db, sales: pt.Must(relkey.Define[sale](t.Context(), db, "sale", relkey.WithGroup("till"))),
		mail:   pt.Must(queue.New[string](db, "mail", queue.Options{OnError: func(error) {}})),
		timers: pt.Must(timer.New[string](db, "unpaid", timer.Options{})),
	}
}

// taken empties the queue, as a process that has just started would.
func (s till) taken() (values []string) {
	mail := pt.Must(queue.New[string](s.db, "mail", queue.Options{OnError: func(error) {}}))
	for {
		item, err := mail.TryTake(s.Context())
		if errors.Is(err, relkey.ErrNotFound) {
			return values
		}
		pt.OK(s, errors.Join(err, mail.Ack(s.Context(), item)))
		values = append(values, item.Value)
	}
}

func (s till) batches() (all []outbox.Batch) {
	db := (*core.DB)(s.db)
	for _, key := range pt.Must(db.Outboxes(s.Context())) {
		all = append(all, pt.Must(pt.Collect(outbox.Batches(s.Context(), db.Conn(), key)))...)
	}
	return all
}

// commitAndDie commits a transaction, and leaves its messages in the outbox.
func (s till) commitAndDie(fn func(ctx context.Context) error) {
	dead := func(context.Context, *core.DB, outbox.Batch) {}
	pt.OK(s, s.db.Transact(s.Context(), func(ctx context.Context) error {
		err := fn(ctx)
		// This message is taken back, and its relay stays.
		pt.Is(s, s.db.Transact(ctx, func(ctx context.Context) error {
			return errors.Join(core.TransactionOf(ctx).Post((*core.DB)(s.db), nil, dead), errRollback)
		}), errRollback)
		return err
	}))
}

func (s till) push(ctx context.Context, value string) error { return pt.Err(s.mail.Push(ctx, value)) }

func TestJobsTakeEffectIfAndOnlyIfTheirTransactionCommits(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		s, outer := newTill(t, db), t.Context()
		const awkward = "\x00\xff\t\"\n"
		var id string
		for _, outcome := range []error{errRollback, nil} {
			pt.Is(t, db.Transact(outer, func(ctx context.Context) error {
				pt.OK(t, s.sales.Insert(ctx, &sale{ID: 1}))
				id = pt.Must(s.mail.Push(ctx, awkward))
				pt.Is(t, db.Transact(ctx, func(ctx context.Context) error {
					return errors.Join(s.push(ctx, "in a savepoint"), errRollback)
				}), errRollback)
				pt.Must(s.mail.PushMany(ctx, []string{"b", "c"}))
				for range 2 {
					pt.Must(s.mail.PushWith(ctx, "d", queue.PushOptions{Unique: "d"}))
				}
				pt.OK(t, s.timers.After(ctx, "1", time.Hour, "v"))
				pt.Equal(t, pt.Must(s.mail.Stats(ctx)), queue.Stats{})
				pt.Is(t, pt.Err(s.timers.Get(ctx, "1")), relkey.ErrNotFound)
				return outcome
			}), outcome)
		}
		pt.Equal(t, len(s.batches()), 0)
		item := pt.Must(s.mail.TryTake(outer))
		pt.Equal(t, item.ID+item.Value, id+awkward)
		pt.Equal(t, s.taken(), []string{"b", "c", "d"})

		// This one touches no table.
		pt.OK(t, db.Transact(outer, func(ctx context.Context) error {
			pt.Equal(t, pt.Must(s.timers.Cancel(ctx, "1")), true)
			pt.Equal(t, pt.Must(s.timers.Cancel(ctx, "2")), false)
			return s.timers.Cron(ctx, "2", "@yearly", nil, "v")
		}))
		pt.Is(t, pt.Err(s.timers.Get(outer, "1")), relkey.ErrNotFound)
		pt.Equal(t, pt.Must(s.timers.Get(outer, "2")).Cron, "@yearly")
	})
}

func TestAnAttemptThatConflictsPushesNothing(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		s, outer := newTill(t, db), t.Context()
		pt.OK(t, s.sales.Insert(outer, &sale{ID: 1}))
		for _, writes := range []bool{false, true} {
			attempts := 0
			pt.OK(t, db.Transact(outer, func(ctx context.Context) error {
				attempts++
				row := pt.Must(s.sales.Get(ctx, 1))
				if writes {
					pt.OK(t, s.sales.Insert(ctx, &sale{ID: 2, Cents: row.Cents}))
				}
				if attempts == 1 {
					pt.Must(s.sales.Patch(outer, 1, relkey.Add("cents", 1)))
				}
				return s.push(ctx, strings.Repeat("x", attempts))
			}))
			pt.Equal(t, s.taken(), []string{"xx"})
		}
	})
}

func TestACommitThatTheServerUndoesPushesNothing(t *testing.T) {
	db := pt.Redis(t)
	s, index := newTill(t, db), "{"+pt.Namespace(db)+":till}:sale:cents:7:id"
	for _, size := range []int{1, 1100} {
		rows := make([]sale, size)
		for i := range rows {
			rows[i].ID = int64(i)
		}
		rows[size-1].Cents = 7
		sell := func(meanwhile func()) error {
			return db.Transact(t.Context(), func(ctx context.Context) error {
				defer meanwhile()
				return errors.Join(s.sales.InsertMany(ctx, rows), s.push(ctx, "sold"))
			})
		}
		// Only the script that inserts the last row finds this in its way.
		pt.Is(t, sell(func() { pt.Do(t, db, "SET", index, "foreign") }), relkey.ErrDamaged)
		pt.Do(t, db, "UNLINK", index)
		pt.Equal(t, s.taken(), nil)
		pt.OK(t, sell(func() {}))
		pt.Equal(t, s.taken(), []string{"sold"})
		pt.OK(t, s.sales.Truncate(t.Context()))
	}
}

func TestWorkersDeliverForAProcessThatHasDied(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		s, outer := newTill(t, db), t.Context()
		s.commitAndDie(func(ctx context.Context) error {
			return errors.Join(s.sales.Insert(ctx, &sale{ID: 1}), s.push(ctx, "a"), s.timers.After(ctx, "1", 0, "b"))
		})
		stranded := s.batches()[0]
		pt.Equal(t, pt.Must(s.mail.Stats(outer)), queue.Stats{})
		fired := make(chan string, 2)
		stop := pt.Background(t, func(ctx context.Context) error {
			return s.timers.Work(ctx, 1, func(_ context.Context, task timer.Task[string]) error {
				fired <- task.Value
				return nil
			})
		})
		pt.Equal(t, pt.Receive(t, fired), "b")
		pt.Eventually(t, "the outbox is empty", func() bool { return len(s.batches()) == 0 })
		stop()
		pt.Equal(t, s.taken(), []string{"a"})

		// As if that worker had died before it removed the batch.
		pt.Do(t, db, "ZADD", stranded.Outbox, strconv.FormatInt(stranded.Stamp, 10), stranded.Text)
		pt.Equal(t, s.taken(), nil)
		pt.Equal(t, len(s.batches()), 0)
		pt.Equal(t, pt.Must(s.timers.Stats(outer)), timer.Stats{})
	})
}

func TestJobsOutliveTheLastTableOfTheirHashSlot(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		s := newTill(t, db)
		s.commitAndDie(func(ctx context.Context) error {
			return errors.Join(s.sales.Insert(ctx, &sale{ID: 1}), s.push(ctx, "a"))
		})
		pt.OK(t, s.sales.Drop(t.Context()))
		pt.Equal(t, s.taken(), []string{"a"})
	})
}

func TestATimerEndsAsTheLastCommitLeftIt(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		s, outer, later := newTill(t, db), t.Context(), time.Unix(4e9, 0)
		s.commitAndDie(func(ctx context.Context) error {
			return errors.Join(s.timers.After(ctx, "cancelled", 0, "v"), s.timers.After(ctx, "moved", 0, "v"))
		})
		pt.OK(t, db.Transact(outer, func(ctx context.Context) error { return pt.Err(s.timers.Cancel(ctx, "cancelled")) }))
		pt.OK(t, db.Transact(outer, func(ctx context.Context) error { return pt.Err(s.timers.Reschedule(ctx, "moved", later)) }))
		pt.Equal(t, len(s.batches()), 0)
		pt.Equal(t, pt.Must(s.timers.Stats(outer)), timer.Stats{Waiting: 1})
		pt.Equal(t, pt.Must(s.timers.Get(outer, "moved")).Due, later)
	})
}

// shortMarks yields the key and the name of each mark that ends within a few minutes.
func (s till) shortMarks(yield func(key, name string) bool) {
	soon := strconv.FormatInt(time.Now().Add(time.Hour).UnixMilli(), 10)
	for _, key := range pt.Keys(s, s.db) {
		if !strings.HasSuffix(key, ":sent") {
			continue
		}
		short := pt.Do(s, s.db, "ZRANGEBYSCORE", key+":until", "0", soon)
		for _, name := range pt.Must(short.AsStrSlice()) {
			if !yield(key, name) {
				return
			}
		}
	}
}

// expireShortMarks does what a few minutes would.
func (s till) expireShortMarks() {
	for key, name := range s.shortMarks {
		pt.Do(s, s.db, "HDEL", key, name)
	}
}

func TestWorkersRemoveTheMarksThatHaveEnded(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		s := newTill(t, db)
		marked := func(kind string) bool {
			return slices.ContainsFunc(pt.Keys(t, db), func(key string) bool {
				return strings.HasPrefix(key, kind) && strings.Contains(key, ":sent")
			})
		}
		pt.OK(t, db.Transact(t.Context(), func(ctx context.Context) error {
			return errors.Join(s.push(ctx, "a"), s.timers.After(ctx, "1", time.Hour, "v"))
		}))
		pt.Equal(t, s.taken(), []string{"a"})
		pt.Equal(t, marked("#queue") && marked("#timer"), true)
		for key, name := range s.shortMarks {
			pt.Do(t, db, "ZADD", key+":until", "1", name)
		}
		pt.Equal(t, s.taken(), nil)
		pt.Equal(t, marked("#queue"), false)
		stop := pt.Background(t, func(ctx context.Context) error {
			return s.timers.Work(ctx, 1, func(context.Context, timer.Task[string]) error { return nil })
		})
		defer stop()
		pt.Eventually(t, "the timer's mark is gone", func() bool { return !marked("#timer") })
	})
}

func TestAWorkerThatStartsLateDoesNotUndoALaterCommit(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		s, outer := newTill(t, db), t.Context()
		s.commitAndDie(func(ctx context.Context) error {
			return errors.Join(s.timers.After(ctx, "cancelled", time.Hour, "old"), s.timers.After(ctx, "set", time.Hour, "old"))
		})
		pt.OK(t, db.Transact(outer, func(ctx context.Context) error {
			return errors.Join(pt.Err(s.timers.Cancel(ctx, "cancelled")), s.timers.After(ctx, "set", time.Hour, "new"))
		}))
		s.expireShortMarks()
		pt.Equal(t, s.taken(), nil)
		pt.Equal(t, pt.Must(s.timers.Stats(outer)), timer.Stats{Waiting: 1})
		pt.Equal(t, pt.Must(s.timers.Get(outer, "set")).Value, "new")
	})
}

func TestABatchThatWaitsForAQueueDoesNotUndoALaterCommit(t *testing.T) {
	db := pt.Redis(t)
	s, ready := newTill(t, db), "#queue:{"+pt.Namespace(db)+":mail}:ready"
	pt.Do(t, db, "SADD", ready, "foreign")
	pt.OK(t, db.Transact(t.Context(), func(ctx context.Context) error {
		return errors.Join(s.push(ctx, "a"), s.timers.After(ctx, "1", time.Hour, "v"))
	}))
	pt.OK(t, db.Transact(t.Context(), func(ctx context.Context) error { return pt.Err(s.timers.Cancel(ctx, "1")) }))
	s.expireShortMarks()
	pt.Do(t, db, "UNLINK", ready)
	pt.Equal(t, s.taken(), []string{"a"})
	pt.Equal(t, pt.Must(s.timers.Stats(t.Context())), timer.Stats{})
}

func TestJobsWaitInTheOutboxForADamagedQueue(t *testing.T) {
	db := pt.Redis(t)
	s, ready := newTill(t, db), "#queue:{"+pt.Namespace(db)+":mail}:ready"
	pt.Do(t, db, "SADD", ready, "foreign")
	pt.OK(t, db.Transact(t.Context(), func(ctx context.Context) error {
		return errors.Join(s.push(ctx, "a"), s.timers.After(ctx, "1", time.Hour, "v"), s.push(ctx, "b"))
	}))
	pt.Equal(t, pt.Must(s.timers.Cancel(t.Context(), "1")), true)
	pt.Do(t, db, "UNLINK", ready)
	pt.Equal(t, s.taken(), []string{"a", "b"})
	pt.Equal(t, pt.Must(s.timers.Stats(t.Context())), timer.Stats{})
}
