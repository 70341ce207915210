package conn

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
)

const (
	// memoShare is the part of the cache's bytes that the memo gets: one in four.
	memoShare = 4
	// memoOverhead is the size of an entry, its key and its place in the map.
	memoOverhead = 320
	// changeCounters is how many counters the keys are spread over. A change to one
	// key sends the values of the others on its counter back to the client's cache.
	changeCounters = 1 << 14
)

// memo keeps what callers have made of cached replies, since finding the replies in
// the client's cache and decoding them takes ten times as long. Reading it takes no
// lock. It has no order of use: when it is full it is emptied.
type memo struct {
	seed maphash.Seed
	// changes counts the server's reports of changed keys, and losses the times that
	// any key may have changed.
	changes [changeCounters]atomic.Uint32
	losses  atomic.Uint32

	mu         sync.Mutex
	size, room int
	stocked    map[*MemoTable]bool
}

// MemoTable is a part of the memo with keys of its own. The zero MemoTable is ready to use.
type MemoTable struct{ entries sync.Map }

type memoEntry struct {
	value any
	size  int
	basis Basis
}

// Basis lists the keys that a value is made from, as they were before ReadCached
// read them. The zero Basis is empty.
type Basis struct {
	counts []count
	until  time.Time
}

type count struct {
	counter *atomic.Uint32
	was     uint32
}

func (b *Basis) note(counter *atomic.Uint32) {
	b.counts = append(b.counts, count{counter, counter.Load()})
}

// endBy makes the basis last no longer than ttl.
func (b *Basis) endBy(ttl time.Duration) {
	if end := time.Now().Add(ttl); b.until.IsZero() || end.Before(b.until) {
		b.until = end
	}
}

// Unchanged reports whether the server has told of no change to any of the keys.
func (b *Basis) Unchanged() bool {
	for _, c := range b.counts {
		if c.counter.Load() != c.was {
			return false
		}
	}
	return true
}

func (b *Basis) holds() bool { return b.Unchanged() && time.Until(b.until) > 0 }

// newMemo takes its share of the cache that option asks for, and hears of its changes.
func newMemo(option *rueidis.ClientOption) *memo {
	m := &memo{seed: maphash.MakeSeed(), room: option.CacheSizeEachConn / memoShare, stocked: map[*MemoTable]bool{}}
	option.CacheSizeEachConn -= m.room
	option.OnInvalidations = m.invalidate
	return m
}

func (m *memo) counter(key string) *atomic.Uint32 {
	return &m.changes[maphash.String(m.seed, key)%changeCounters]
}

// invalidate runs after the client has dropped the keys from its own cache, and before
// it reads the next reply. It gets nil for a flush and for a lost connection.
func (m *memo) invalidate(keys []rueidis.RedisMessage) {
	if keys == nil {
		m.losses.Add(1)
	}
	for i := range keys {
		key, _ := keys[i].ToString()
		m.counter(key).Add(1)
	}
}

// Remember keeps a value of about size bytes under a comparable key, until a key of
// its basis changes. With an empty basis it keeps nothing.
func (c *Conn) Remember(memoTable *MemoTable, key, value any, size int, basis Basis) {
	m, entry := c.memo, &memoEntry{value, size + memoOverhead, basis}
	if !basis.holds() || entry.size > m.room {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.size+entry.size > m.room {
		for stocked := range m.stocked {
			stocked.entries.Clear()
		}
		m.size, m.stocked = 0, map[*MemoTable]bool{}
	}
	m.size, m.stocked[memoTable] = m.size+entry.size, true
	replaced, _ := memoTable.entries.Swap(key, entry)
	if old, ok := replaced.(*memoEntry); ok {
		m.size -= old.size
	}
}

// Recall returns what Remember keeps under a key, or nil. It is as fresh as ReadCached.
func (c *Conn) Recall(memoTable *MemoTable, key any) any {
	if c.closed.Load() {
		return nil
	}
	found, _ := memoTable.entries.Load(key)
	if entry, ok := found.(*memoEntry); ok && entry.basis.holds() {
		return entry.value
	}
	return nil
}
