package bulk

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
)

const (
	// backlogBytes bounds the entries that wait, over all indexes of a table.
	backlogBytes = 8 << 20
	// One ZADD ends at whichever limit it reaches first.
	backlogStep, backlogStepBytes = 2000, 1 << 20
	// backlogAttempts allows for changes to other tables, which also end a WATCH.
	backlogAttempts = 5
)

// backlog holds entries of one sorted or score index, to send many in their order.
// Entries in random order cost the server several times as much, since each takes
// another path through the skip list and misses the processor's caches.
//
// Rows may be stored ahead of these entries: the index is one key, which a purge
// removes whatever it holds.
type backlog struct {
	index *schema.Index
	key   string
	// The members lie end to end in text, so that the collector has nothing to trace.
	text    []byte
	entries []backlogEntry
}

type backlogEntry struct {
	score    float64
	from, to uint32
}

const backlogEntryBytes = 16

// add takes the scores and members of a ZADD, and returns the bytes that they need.
func (b *backlog) add(words []string) (size int) {
	for pair := range slices.Chunk(words, 2) {
		score, _ := strconv.ParseFloat(pair[0], 64)
		from := len(b.text)
		b.text = append(b.text, pair[1]...)
		b.entries = append(b.entries, backlogEntry{score, uint32(from), uint32(len(b.text))})
		size += len(pair[1]) + backlogEntryBytes
	}
	return size
}

// sort puts the last entry first, since a skip list is searched from its head.
func (b *backlog) sort() {
	slices.SortFunc(b.entries, func(x, y backlogEntry) int {
		if x.score != y.score {
			return cmp.Compare(y.score, x.score)
		}
		return bytes.Compare(b.text[y.from:y.to], b.text[x.from:x.to])
	})
}

// next removes the entries for one ZADD, and returns its scores and members.
func (b *backlog) next() []string {
	words := make([]string, 0, 2*min(len(b.entries), backlogStep))
	size := 0
	for len(b.entries) > 0 && len(words) < cap(words) && size < backlogStepBytes {
		e, score := b.entries[0], "0"
		b.entries = b.entries[1:]
		if e.score != 0 {
			score = strconv.FormatFloat(e.score, 'f', -1, 64)
		}
		words = append(words, score, string(b.text[e.from:e.to]))
		size += int(e.to - e.from)
	}
	return words
}

// postpone keeps the entries of stored rows, and sends all that wait once there are enough.
func (f *Filler) postpone(ctx context.Context, collections []collection) error {
	f.mu.Lock()
	for _, c := range collections {
		if !c.waits() {
			continue
		}
		at := slices.IndexFunc(f.backlogs, func(b *backlog) bool { return b.key == c.key })
		if at < 0 {
			at, f.backlogs = len(f.backlogs), append(f.backlogs, &backlog{index: c.index, key: c.key})
		}
		f.waiting += f.backlogs[at].add(c.words)
	}
	f.mu.Unlock()
	return f.sendBacklogs(ctx, backlogBytes)
}

// Flush completes the indexes. It must follow the last Insert, before the table
// is read or written in any other way.
func (f *Filler) Flush(ctx context.Context) error { return f.sendBacklogs(ctx, 0) }

func (f *Filler) sendBacklogs(ctx context.Context, least int) error {
	var backlogs []*backlog
	f.mu.Lock()
	if f.waiting >= least {
		backlogs, f.backlogs, f.waiting = f.backlogs, nil, 0
	}
	f.mu.Unlock()
	for _, b := range backlogs {
		if err := f.sendBacklog(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

func (f *Filler) sendBacklog(ctx context.Context, b *backlog) (err error) {
	b.sort()
	for len(b.entries) > 0 {
		words := b.next()
		done := false
		for attempt := 0; !done && err == nil && attempt < backlogAttempts; attempt++ {
			tx := newGuarded(f.view, f.table)
			tx.expect(isOneOf("none", "zset"), "TYPE", b.key)
			tx.write("ZADD", b.key, words...)
			done, err = tx.run(ctx)
		}
		if err != nil {
			return err
		} else if !done {
			// The script adds the same entries, or names what is in the way.
			f.turn.Lock()
			defer f.turn.Unlock()
			return f.view.Upkeep().Build(ctx, f.table, b.index, nil, nil)
		}
	}
	return nil
}
