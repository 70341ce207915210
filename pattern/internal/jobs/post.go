package jobs

// In a transaction, a push or a change of a timer is a message (see package outbox): the
// pattern's kind and name, its number of shards, a verb, and the arguments of that verb's script.
//
// A message may be delivered twice, by its own process and by a worker. So once.lua leaves a mark
// beside the job, and turns away a message that is not later than the mark. The messages of a batch
// to one queue share a mark, and so do those of an outbox about one timer. Those are delivered in
// the order of their commits, so a timer ends as the last has left it. A mark lasts long until its
// batches are out of the outbox, and then only as long as a delivery that has begun may take.

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/outbox"
	"github.com/relkey/relkey/pattern/internal/base"
)

const (
	// longestDelivery bounds the time from seeing a batch in its outbox to delivering one of its messages.
	longestDelivery = keepMark / 2
	// longestRound is how long a round goes on to further batches.
	longestRound = 30 * time.Second
)

// The verbs, which are the names of their scripts.
const (
	pushVerb  = "push"
	offerVerb = "offer"
	putVerb   = "put"
	moveVerb  = "move"
)

var onceScripts = map[string]*conn.Script{
	pushVerb: once(pushVerb), offerVerb: once(offerVerb), putVerb: once(putVerb), moveVerb: once(moveVerb),
}

func once(verb string) *conn.Script {
	return conn.NewScript(strings.Replace(base.Source(lua, "once"), "SCRIPT()", base.Source(lua, verb), 1))
}

func inTransaction(ctx context.Context) bool { return core.TransactionOf(ctx) != nil }

// post leaves a script's call, whose arguments lack the channel, to the transaction's commit.
func (s *Store[T]) post(ctx context.Context, verb string, args []string) error {
	words := append([]string{s.kind, s.name, base.Int(s.config.Shards), verb}, args...)
	return s.Wrap(core.TransactionOf(ctx).Post(s.db, words, deliverOwn))
}

type message struct {
	kind, name, verb string
	shards           int
	args             []string
}

func messagesOf(b outbox.Batch) (messages []message, _ error) {
	lines, err := b.Messages()
	for _, words := range lines {
		const head = 4
		if len(words) <= head || onceScripts[words[3]] == nil {
			return nil, fault.New(fault.ErrDamaged, "key %q has a message that is not for a queue or a timer", b.Outbox)
		}
		shards, _ := strconv.Atoi(words[2])
		messages = append(messages, message{words[0], words[1], words[3], min(max(shards, 0), MaxShards), words[head:]})
	}
	return messages, err
}

// timersOf returns the name and the id of each timer that a batch changes.
func timersOf(b outbox.Batch) map[[2]string]bool {
	timers := map[[2]string]bool{}
	messages, _ := messagesOf(b) // Delivering it reports the damage.
	for _, m := range messages {
		if m.shards > 0 {
			timers[[2]string{m.name, m.args[0]}] = true
		}
	}
	return timers
}

// round is one attempt to deliver some batches of an outbox, in order.
type round struct {
	db *core.DB
	// began lies before any of its batches was read.
	began time.Time
	// blocked has the kinds and names for which a message has failed. Later ones must not overtake it.
	blocked map[[2]string]bool
	// open has the marks of the batches that stay in their outbox.
	open     map[mark]bool
	failures []error
}

func newRound(db *core.DB) *round {
	return &round{db: db, began: time.Now(), blocked: map[[2]string]bool{}, open: map[mark]bool{}}
}

// deliverOwn is the core.Relay of queues and timers.
func deliverOwn(ctx context.Context, db *core.DB, own outbox.Batch) {
	ctx = context.WithoutCancel(ctx)
	r, timers := newRound(db), timersOf(own)
	if len(timers) == 0 {
		r.deliverIfThere(ctx, own)
		return
	}
	// An earlier commit may have left a message about one of these timers, which must go first.
	for b := range r.batches(ctx, own.Outbox) {
		if b.ID() == own.ID() {
			r.deliver(ctx, b)
			return
		}
		for timer := range timersOf(b) {
			if timers[timer] {
				r.deliverThrough(ctx, own)
				return
			}
		}
	}
}

// relay delivers what the processes that have committed it have not, to any queue or timer of the namespace.
func (s *Store[T]) relay(ctx context.Context) {
	s.relayed.Store(int64(time.Since(started)))
	r := newRound(s.db)
	r.deliverAll(base.Outside(ctx))
	r.failed(s.dropMarks(base.Outside(ctx)))
	for _, err := range r.failures {
		// A user who has the patterns' keys alone has no part in transactions.
		if err != nil && ctx.Err() == nil && !errors.Is(err, conn.ErrClosed) && conn.Code(err) != "NOPERM" {
			s.config.OnError(s.Wrap(fmt.Errorf("delivering the jobs of a transaction: %w", err)))
			return
		}
	}
}

// started lies before any relay, so that the first is due at once.
var started = time.Now().Add(-base.PollInterval)

func (s *Store[T]) relayIsDue() bool {
	return time.Since(started)-time.Duration(s.relayed.Load()) >= base.PollInterval
}

// batches yields those in an outbox, oldest first, until the round's time is up.
func (r *round) batches(ctx context.Context, key string) iter.Seq[outbox.Batch] {
	return func(yield func(outbox.Batch) bool) {
		deadline := r.began.Add(longestRound)
		limited, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		for b, err := range outbox.Batches(limited, r.db.Conn(), key) {
			if time.Now().After(deadline) || r.failed(err) || !yield(b) {
				return
			}
		}
	}
}

// failed notes an error, and reports whether there is one.
func (r *round) failed(err error) bool {
	if err != nil {
		r.failures = append(r.failures, err)
	}
	return err != nil
}

func (r *round) deliverAll(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, longestRound)
	defer cancel()
	outboxes, err := r.db.Outboxes(limited)
	if r.failed(err) {
		return
	}
	for _, key := range outboxes {
		for b := range r.batches(ctx, key) {
			r.deliver(ctx, b)
		}
	}
}

// deliverThrough delivers a batch and all before it.
func (r *round) deliverThrough(ctx context.Context, last outbox.Batch) {
	for b := range r.batches(ctx, last.Outbox) {
		r.deliver(ctx, b)
		if b.ID() == last.ID() {
			return
		}
	}
}

func (r *round) deliverIfThere(ctx context.Context, b outbox.Batch) {
	if stamped, there := r.find(ctx, b); there {
		r.deliver(ctx, stamped)
	}
}

// find returns a batch with its stamp, if it is in its outbox.
func (r *round) find(ctx context.Context, b outbox.Batch) (_ outbox.Batch, there bool) {
	ctx, cancel := context.WithTimeout(ctx, longestDelivery)
	defer cancel()
	b.Stamp = 0
	b, err := b.Stamped(ctx, r.db.Conn())
	return b, !r.failed(err) && b.Stamp > 0
}

// deliver delivers the messages that it can, and removes the batch if that is all of them.
// It takes as long as that needs, or a large batch would never get past a slow link.
func (r *round) deliver(ctx context.Context, b outbox.Batch) {
	messages, err := messagesOf(b)
	if r.failed(err) {
		return
	}
	var marks []mark
	seen := r.began
	for number, m := range messages {
		recipient := [2]string{m.kind, m.name}
		if r.blocked[recipient] {
			continue
		}
		if time.Since(seen) > longestDelivery/2 {
			seen = time.Now()
			if _, there := r.find(ctx, b); !there {
				r.block(messages[number:])
				break
			}
		}
		limited, cancel := context.WithDeadline(ctx, seen.Add(longestDelivery))
		left, err := r.hand(limited, b, number, m)
		cancel()
		if r.failed(err) {
			r.blocked[recipient] = true
			continue
		}
		marks = append(marks, left)
	}
	if len(marks) < len(messages) || r.failed(r.remove(ctx, b, marks)) {
		for _, left := range marks {
			r.open[left] = true
		}
	}
}

// block keeps the round from overtaking some messages that it has not delivered.
func (r *round) block(messages []message) {
	for _, m := range messages {
		r.blocked[[2]string{m.kind, m.name}] = true
	}
}

// remove takes a batch out of its outbox, and shortens the marks that no earlier one needs.
func (r *round) remove(ctx context.Context, b outbox.Batch, marks []mark) error {
	ctx, cancel := context.WithTimeout(ctx, longestDelivery)
	defer cancel()
	c := r.db.Conn()
	if err := b.Remove(ctx, c); err != nil {
		return err
	}
	return shorten(ctx, c, slices.DeleteFunc(slices.Clone(marks), func(m mark) bool { return r.open[m] }))
}

// hand runs a message's script once, and returns its mark.
func (r *round) hand(ctx context.Context, b outbox.Batch, number int, m message) (left mark, _ error) {
	s, err := New[string]((*relkey.DB)(r.db), m.kind, m.name, Config{Shards: m.shards})
	if err != nil {
		return left, err
	}
	run := func(keys []string, more ...string) (rueidis.RedisMessage, error) {
		head := []string{left.name, base.Int(b.Stamp), base.Int(number), base.Millis(keepOpenMark), s.Channel()}
		return s.Run(ctx, onceScripts[m.verb], slices.Concat(keys, left.keys[:]), slices.Concat(head, m.args, more)...)
	}
	if s.isQueue() {
		keys := s.queueKeys
		if m.verb == pushVerb {
			keys = s.pushKeys()
		}
		left = mark{s.markKeys(0), b.ID()}
		_, err = run(keys)
		return left, err
	}
	// The stamps of two outboxes come from different clocks.
	id, origin := m.args[0], base.Int(int64(crc32.ChecksumIEEE([]byte(b.Outbox))))
	_, err = s.onShardOf(ctx, id, m.verb == putVerb, func(shard int, assumed string) (rueidis.RedisMessage, error) {
		left = mark{s.markKeys(shard), origin + ":" + id}
		return run(s.keysOf(shard), assumed)
	})
	return left, err
}
