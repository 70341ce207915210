package base

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/redis/conn"
)

const (
	// PollInterval is the longest that a waiter goes without looking. It covers
	// what publishes nothing, such as an expiry, and messages that were lost.
	PollInterval = time.Second
	// linger keeps an unused subscription, because a new one needs a new connection.
	linger = 30 * time.Second
)

// Attempt tries to get something. If it is not done, it tells how soon another
// try is worth making without a message.
type Attempt func() (done bool, retryIn time.Duration, err error)

// Channel names the channel on which scripts wake the handle's waiters. A message
// is the topic.
func (h *Handle) Channel() string { return h.channel }

// Await calls try until it is done or fails, or ctx ends.
func (h *Handle) Await(ctx context.Context, topic string, try Attempt) error {
	if done, _, err := try(); done || err != nil {
		return err
	}
	return h.awaitInLine(ctx, topic, try)
}

// AwaitTurn is Await, but does not overtake those who wait in this process.
func (h *Handle) AwaitTurn(ctx context.Context, topic string, try Attempt) error {
	listeners.Lock()
	l := listeners.all[address{h.Conn, h.channel}]
	others := l != nil && l.lines[topic] != nil
	listeners.Unlock()
	if others {
		return h.awaitInLine(ctx, topic, try)
	}
	return h.Await(ctx, topic, try)
}

// awaitInLine lets only the first waiter of a process ask the server.
func (h *Handle) awaitInLine(ctx context.Context, topic string, try Attempt) error {
	waiters, leave := join(address{h.Conn, h.channel}, topic)
	defer leave()
	select {
	case waiters.turn <- struct{}{}:
		defer func() { <-waiters.turn }()
	case <-ctx.Done():
		return h.Wrap(ctx.Err())
	}
	for {
		// The try below sees whatever an earlier message announced.
		select {
		case <-waiters.wake:
		default:
		}
		done, retryIn, err := try()
		if done || err != nil {
			return err
		}
		if err := wait.For(ctx, waiters.wake, min(retryIn, PollInterval)); err != nil {
			return h.Wrap(err)
		}
	}
}

// listeners has one subscription for each channel, however many handles and
// waiters use it. Its mutex guards every listener and line.
var listeners = struct {
	sync.Mutex
	all map[address]*listener
}{all: map[address]*listener{}}

type address struct {
	conn    *conn.Conn
	channel string
}

type listener struct {
	lines map[string]*line
	idle  *time.Timer
}

// line is the waiters for one topic.
type line struct {
	turn, wake chan struct{}
	length     int
}

func join(at address, topic string) (_ *line, leave func()) {
	listeners.Lock()
	defer listeners.Unlock()
	l := listeners.all[at]
	if l == nil {
		l = listen(at)
		listeners.all[at] = l
	}
	waiters := l.lines[topic]
	if waiters == nil {
		waiters = &line{turn: make(chan struct{}, 1), wake: make(chan struct{}, 1)}
		l.lines[topic] = waiters
	}
	waiters.length++
	return waiters, func() {
		listeners.Lock()
		defer listeners.Unlock()
		if waiters.length--; waiters.length == 0 {
			delete(l.lines, topic)
			l.idle.Reset(linger)
		}
	}
}

func listen(at address) *listener {
	ctx, stop := context.WithCancel(context.Background())
	l := &listener{lines: map[string]*line{}}
	l.idle = time.AfterFunc(linger, func() {
		listeners.Lock()
		defer listeners.Unlock()
		if len(l.lines) == 0 && listeners.all[at] == l {
			delete(listeners.all, at)
			stop()
		}
	})
	go func() {
		for attempt := 1; ; attempt++ {
			subscribed := time.Now()
			err := at.conn.Subscribe(ctx, []string{at.channel}, l.wakeAll, l.wakeTopic)
			l.wakeAll()
			if time.Since(subscribed) > PollInterval {
				attempt = 1
			}
			if errors.Is(err, conn.ErrClosed) || wait.Sleep(ctx, wait.Backoff(attempt, 20*time.Millisecond, linger)) != nil {
				return
			}
		}
	}()
	return l
}

func (l *listener) wakeTopic(_, topic string) {
	listeners.Lock()
	defer listeners.Unlock()
	if waiters := l.lines[topic]; waiters != nil {
		waiters.signal()
	}
}

// wakeAll makes up for the messages that were published while nobody listened.
func (l *listener) wakeAll() {
	listeners.Lock()
	defer listeners.Unlock()
	for _, waiters := range l.lines {
		waiters.signal()
	}
}

func (w *line) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}
