package jobs

// In a transaction, a push or a change of a timer is a letter (see package outbox): the
// pattern's kind and name, its number of shards, a verb, and the arguments of that verb's script.
//
// A letter may be delivered twice, by its own process and by a worker. So once.lua leaves a mark
// beside the job, and turns away a letter that is not later than the mark. The letters of a parcel
// to one queue share a mark, and so do those of an outbox about one timer, which therefore ends
// as the last commit has left it. A mark lasts long until its parcel is out of the outbox, and
// then only as long as a delivery that has begun may take.

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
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
	keepOpenMark = 7 * 24 * time.Hour
	keepMark     = time.Minute
	// longestRound bounds the time from reading a parcel to delivering it.
	longestRound = keepMark / 2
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

type letter struct {
	kind, name, verb string
	shards           int
	args             []string
}

func lettersOf(p outbox.Parcel) (letters []letter, _ error) {
	lines, err := p.Letters()
	for _, words := range lines {
		const head = 4
		if len(words) <= head || onceScripts[words[3]] == nil {
			return nil, fault.New(fault.ErrDamaged, "key %q has a letter that is not for a queue or a timer", p.Outbox)
		}
		shards, _ := strconv.Atoi(words[2])
		letters = append(letters, letter{words[0], words[1], words[3], min(max(shards, 0), MaxShards), words[head:]})
	}
	return letters, err
}

// reschedules reports whether the letter does nothing unless an earlier one has set its timer.
func (l letter) reschedules() bool { return l.verb == moveVerb && l.args[len(l.args)-1] != "" }

// round is one attempt to deliver some parcels of an outbox, in order.
type round struct {
	db *core.DB
	// blocked has the kinds and names for which a letter has failed. Later ones must not overtake it.
	blocked  map[[2]string]bool
	failures []error
}

// deliverOwn is the core.Courier of queues and timers.
func deliverOwn(ctx context.Context, db *core.DB, p outbox.Parcel) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestRound)
	defer cancel()
	r := &round{db: db, blocked: map[[2]string]bool{}}
	if letters, _ := lettersOf(p); slices.ContainsFunc(letters, letter.reschedules) {
		r.deliverAll(ctx, p.Outbox)
		return
	}
	p, err := p.Stamped(ctx, db.Conn())
	if err == nil && p.Stamp > 0 {
		r.deliver(ctx, p)
	}
}

// relay delivers what the processes that have committed it have not, to any queue or timer of the namespace.
func (s *Store[T]) relay(ctx context.Context) {
	s.relayed.Store(int64(time.Since(started)))
	limited, cancel := context.WithTimeout(base.Outside(ctx), longestRound)
	defer cancel()
	outboxes, err := s.db.Outboxes(limited)
	r := &round{db: s.db, blocked: map[[2]string]bool{}, failures: []error{err}}
	for _, key := range outboxes {
		r.deliverAll(limited, key)
	}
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

func (r *round) deliverAll(ctx context.Context, key string) {
	for p, err := range outbox.Parcels(ctx, r.db.Conn(), key) {
		if err != nil {
			r.failures = append(r.failures, err)
			return
		}
		r.deliver(ctx, p)
	}
}

// deliver delivers the letters that it can, and removes the parcel if that is all of them.
func (r *round) deliver(ctx context.Context, p outbox.Parcel) {
	letters, err := lettersOf(p)
	if err != nil {
		r.failures = append(r.failures, err)
		return
	}
	c := r.db.Conn()
	var shorten []rueidis.Completed
	for number, l := range letters {
		recipient := [2]string{l.kind, l.name}
		if r.blocked[recipient] {
			continue
		}
		mark, err := r.hand(ctx, p, number, l)
		if err != nil {
			r.blocked[recipient], r.failures = true, append(r.failures, err)
			continue
		}
		shorten = append(shorten, c.B().Pexpire().Key(mark).Milliseconds(keepMark.Milliseconds()).Build())
	}
	if len(shorten) < len(letters) {
		return
	}
	err = p.Remove(ctx, c)
	if err == nil {
		_, err = c.WriteMany(ctx, shorten...)
	}
	if err != nil {
		r.failures = append(r.failures, err)
	}
}

// hand runs a letter's script once, and returns the key of its mark.
func (r *round) hand(ctx context.Context, p outbox.Parcel, number int, l letter) (mark string, _ error) {
	s, err := New[string]((*relkey.DB)(r.db), l.kind, l.name, Config{Shards: l.shards})
	if err != nil {
		return "", err
	}
	script := onceScripts[l.verb]
	args := append([]string{base.Int(p.Stamp), base.Int(number), base.Millis(keepOpenMark), s.Channel()}, l.args...)
	if s.isQueue() {
		keys := s.queueKeys
		if l.verb == pushVerb {
			keys = s.pushKeys()
		}
		mark = s.Tag().Key("sent", p.ID())
		_, err = s.Run(ctx, script, append(slices.Clip(keys), mark), args...)
		return mark, err
	}
	// The stamps of two outboxes come from different clocks.
	id, origin := l.args[0], base.Int(int64(crc32.ChecksumIEEE([]byte(p.Outbox))))
	_, err = s.onShardOf(ctx, id, l.verb == putVerb, func(shard int, assumed string) (rueidis.RedisMessage, error) {
		mark = s.Tag(base.Int(shard)).Key("sent", origin, id)
		return s.Run(ctx, script, append(s.keysOf(shard), mark), append(slices.Clip(args), assumed)...)
	})
	return mark, err
}
