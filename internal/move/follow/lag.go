package follow

import (
	"sync"
	"time"
)

const (
	// usualGap is the longest time between two heartbeats of a source that is well, and the lag that needs no reason.
	usualGap = 3 * time.Second
	// healthyLag is the most at which /healthz answers 200.
	healthyLag = 10 * time.Second
)

// The reasons for a lag.
const (
	sourceSilent = "the source sends nothing"
	redisSlow    = "Redis is slow to take the changes"
	arrivingLate = "changes arrive late: the source has a backlog or a slow link, or its clock is behind"
)

// heartbeat says that the source had nothing more for the copy at its time asOf, and when that was learnt.
type heartbeat struct{ asOf, learnt time.Time }

// lagMeter works out how far the copy is behind. It is safe for concurrent use.
type lagMeter struct {
	mu sync.Mutex
	// reached is the latest heartbeat that holds of the copy. quiet is that of a source with no
	// rows to send, which holds once all that came before it is applied.
	reached, quiet heartbeat
	// writing is set while Redis is awaited, and failure from an error until the stream is back.
	writing bool
	failure string
}

// start notes that a stream has begun.
func (m *lagMeter) start(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reached.asOf.IsZero() {
		m.reached.asOf = now
	}
	m.reached.learnt, m.failure = now, ""
}

// reset forgets all, since another follower keeps the copy.
func (m *lagMeter) reset() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reached, m.quiet, m.failure = heartbeat{}, heartbeat{}, ""
}

func (m *lagMeter) fail(cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failure = cause.Error()
}

func (m *lagMeter) setWriting(writing bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.writing = writing
}

// applied notes a transaction. The time of its commit is zero for a piece that does not end it.
func (m *lagMeter) applied(committed, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !committed.IsZero() {
		m.reached.asOf = committed
	}
	m.reached.learnt = now
}

func (m *lagMeter) heard(asOf, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.quiet = heartbeat{asOf, now}
}

// drained notes that nothing waits to be applied.
func (m *lagMeter) drained() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.quiet.learnt.After(m.reached.learnt) {
		m.reached = m.quiet
	}
}

// read returns the lag, and its reason unless it is small. It grows with the clock once heartbeats stay away.
func (m *lagMeter) read(now time.Time) (lag time.Duration, reason string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reached.asOf.IsZero() {
		return 0, m.failure
	}
	// The two clocks may differ, so only this machine's tells how long nothing has happened.
	lag, gap := max(0, m.reached.learnt.Sub(m.reached.asOf)), now.Sub(m.reached.learnt)
	if gap > usualGap {
		lag += gap
	}
	switch {
	case m.failure != "":
		return lag, m.failure
	case gap > usualGap && m.writing:
		return lag, redisSlow
	case gap > usualGap:
		return lag, sourceSilent
	case lag > usualGap:
		return lag, arrivingLate
	}
	return lag, ""
}
