package changelog

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
)

// keepEvery is how often a keeper fetches, and how old a snapshot must be for that.
const keepEvery = 250 * time.Millisecond

// Keeper looks after the logs of some tables. It lets a snapshot outlast the server's log: while
// its reader is idle or busy with other tables, the keeper fetches the entries into the process.
type Keeper struct {
	conn *conn.Conn
	// logs are grouped by their clock.
	logs map[string][]*Log

	mu      sync.Mutex
	holds   map[*Moment]hold
	running bool
}

type hold struct {
	at    Position
	since time.Time
}

// NewKeeper returns a keeper with no logs. It has a goroutine only while it holds a snapshot.
func NewKeeper(c *conn.Conn) *Keeper {
	return &Keeper{conn: c, logs: map[string][]*Log{}, holds: map[*Moment]hold{}}
}

// Add gives the keeper another log, before it is shared.
func (k *Keeper) Add(l *Log) { k.logs[l.Clock] = append(k.logs[l.Clock], l) }

func (k *Keeper) hold(m *Moment) {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.holds[m] = hold{m.at, time.Now()}
	if !k.running {
		k.running = true
		go k.run()
	}
}

func (k *Keeper) release(m *Moment) {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.holds, m)
}

func (k *Keeper) run() {
	fetched := map[*Log]Position{}
	for more := true; more; {
		time.Sleep(keepEvery)
		var oldest map[string]Position
		oldest, more = k.oldest()
		for clock := range k.logs {
			at, held := oldest[clock]
			if errors.Is(k.keep(clock, at, held, fetched), conn.ErrClosed) {
				return
			}
		}
	}
}

// oldest returns the position of the oldest snapshot under each clock, leaving out young ones.
// It reports whether the goroutine is still needed.
func (k *Keeper) oldest() (_ map[string]Position, more bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	oldest := map[string]Position{}
	for m, h := range k.holds {
		at, found := oldest[m.Clock]
		if time.Since(h.since) >= keepEvery && (!found || h.at < at) {
			oldest[m.Clock] = h.at
		}
	}
	k.running = len(k.holds) > 0
	return oldest, k.running
}

// keep fetches the entries of one clock's logs that come after a position, and after those that
// it has fetched before. A reader that misses one finds that out for itself.
func (k *Keeper) keep(clock string, at Position, held bool, fetched map[*Log]Position) error {
	logs := k.logs[clock]
	for _, l := range logs {
		l.hold(at, held)
		if !held {
			delete(fetched, l)
		}
	}
	if !held {
		return nil
	}
	ctx := context.Background()
	heads, err := k.read(ctx, clock)
	for i, l := range logs[:len(heads)] {
		_, err := l.between(ctx, max(at, fetched[l]), heads.position(i))
		if err == nil || errors.Is(err, fault.ErrConflict) {
			fetched[l] = heads.position(i)
		}
	}
	return err
}

// read returns what a clock has for each of its logs.
func (k *Keeper) read(ctx context.Context, clock string) (Reading, error) {
	var fields []string
	for _, l := range k.logs[clock] {
		fields = append(fields, l.Field)
	}
	reply, err := k.conn.Read(ctx, k.conn.B().Hmget().Key(clock).Field(fields...).Build())
	if err != nil {
		return nil, err
	}
	return reply.ToArray()
}
