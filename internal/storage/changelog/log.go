package changelog

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
)

const (
	// fetchEntries is the most entries that one command reads.
	fetchEntries = 500
	// sharedFor is how long a process keeps an entry that no old snapshot needs.
	sharedFor = Position(time.Second / time.Microsecond)
	// MaxKept bounds, for each table, the entries that a process keeps, and the old rows that a snapshot keeps.
	MaxKept = 256 << 20
)

// ErrOutrun means that a snapshot cannot be read any more. A new one can.
var ErrOutrun = fault.New(fault.ErrConflict,
	"the snapshot is lost: the table has changed too much since it began, or the server has lost writes; try again")

// Log is the change log of one table or partition. It is safe for concurrent use.
type Log struct {
	Conn *conn.Conn
	Keys *keys.Table
	// Clock is the hash that has its head, under Field.
	Clock, Field string
	Lineage      Lineage
	// Decode makes a row of stored texts.
	Decode func([]Cell) (schema.Row, error)
	// Read sends commands, and fails if the table's definition has changed.
	Read func(context.Context, ...rueidis.Completed) ([]rueidis.RedisMessage, error)

	mu sync.Mutex
	// recent are the entries that have been fetched, by position, and size is their bytes.
	recent []entry
	size   int
	// neededAfter is the position of the oldest snapshot that the Keeper holds, if held is set.
	neededAfter Position
	held        bool
}

// between returns the entries after a position and up to a head, oldest first.
func (l *Log) between(ctx context.Context, after, head Position) (chain []entry, _ error) {
	for at := head; at > after; at = chain[len(chain)-1].previous {
		found, known := l.recall(after, at)
		if len(found) == 0 {
			var err error
			found, err = l.fetch(ctx, known, at)
			if err != nil {
				return nil, err
			}
		}
		chain = append(chain, found...)
	}
	slices.Reverse(chain)
	return chain, nil
}

func byPosition(e entry, p Position) int { return cmp.Compare(e.position, p) }

// recall follows the chain back from a position, as far as the process has it. If it lacks
// even that entry, known says after which position the missing ones lie.
func (l *Log) recall(after, at Position) (chain []entry, known Position) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i, _ := slices.BinarySearchFunc(l.recent, at+1, byPosition)
	for i--; i >= 0 && at > after && l.recent[i].position == at; i-- {
		chain = append(chain, l.recent[i])
		at = l.recent[i].previous
	}
	if i >= 0 {
		after = max(after, min(l.recent[i].position, at-1))
	}
	return chain, after
}

// fetch is recall from the server. It returns at least one entry.
func (l *Log) fetch(ctx context.Context, after, at Position) (chain []entry, _ error) {
	page := l.Conn.B().Zrange().Key(l.Keys.Log()).Min(at.String()).Max("(" + after.String())
	replies, err := l.Read(ctx, page.Byscore().Rev().Limit(0, fetchEntries).Build())
	if err != nil {
		return nil, err
	}
	texts, _ := replies[0].AsStrSlice()
	next := at
	for _, text := range texts {
		e := parseEntry(text)
		if e.position == next && e.previous < next {
			chain, next = append(chain, e), e.previous
		}
	}
	switch {
	case len(chain) > 0:
		l.remember(chain)
		return chain, nil
	case l.Conn.MayLag(ctx):
		return l.fetch(conn.FromPrimary(ctx), after, at)
	}
	return nil, ErrOutrun
}

func (l *Log) remember(chain []entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range slices.Backward(chain) {
		i, found := slices.BinarySearchFunc(l.recent, e.position, byPosition)
		if !found {
			l.recent = slices.Insert(l.recent, i, e)
			l.size += e.size()
		}
	}
	l.forgetUpTo(l.recent[len(l.recent)-1].position - sharedFor)
}

func (e entry) size() int {
	const overhead = 64
	return overhead + len(e.changes)
}

// forgetUpTo drops the entries up to a position, unless a snapshot needs them and there is room.
func (l *Log) forgetUpTo(p Position) {
	if l.held {
		p = min(p, l.neededAfter)
	}
	n := 0
	for ; n < len(l.recent) && (l.recent[n].position <= p || l.size > MaxKept); n++ {
		l.size -= l.recent[n].size()
	}
	clear(l.recent[:n])
	l.recent = l.recent[n:]
}

// hold says whether old snapshots need the entries after a position.
func (l *Log) hold(after Position, held bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.neededAfter, l.held = after, held
}
