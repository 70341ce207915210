package changelog

import (
	"context"
	"errors"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
)

// Head is where a log ends.
type Head struct {
	// Latest is the position of its last entry, and Committed that of the last before any unfinished large write.
	Latest, Committed Position
}

// Heads returns the heads of the logs of one table. It fails if the table's definition has changed.
func Heads(ctx context.Context, logs []*Log) ([]Head, error) {
	first := logs[0]
	var replies []rueidis.RedisMessage
	var err error
	if slices.ContainsFunc(logs, func(l *Log) bool { return l.Clock != first.Clock }) {
		replies, err = readScattered(ctx, logs)
	} else {
		replies, err = readTogether(ctx, logs)
	}
	heads := make([]Head, len(logs))
	for i := 0; err == nil && i < len(logs); i++ {
		latest, since := Reading(replies).state(i)
		heads[i] = Head{latest, latest}
		if since > 0 {
			heads[i].Committed = since - 1
		}
	}
	return heads, err
}

// readTogether reads the fields of logs that share a clock, at one moment.
func readTogether(ctx context.Context, logs []*Log) ([]rueidis.RedisMessage, error) {
	fields := make([]string, len(logs))
	for i, l := range logs {
		fields[i] = l.Field
	}
	first := logs[0]
	replies, err := first.Read(ctx, first.Conn.B().Hmget().Key(first.Clock).Field(fields...).Build())
	if err != nil {
		return nil, err
	}
	return replies[0].ToArray()
}

func readScattered(ctx context.Context, logs []*Log) ([]rueidis.RedisMessage, error) {
	cmds := make([]rueidis.Completed, len(logs))
	for i, l := range logs {
		cmds[i] = l.Conn.B().Hget().Key(l.Clock).Field(l.Field).Build()
	}
	replies, err := logs[0].Conn.ReadMany(ctx, cmds...)
	if err == nil {
		_, err = logs[0].Read(ctx)
	}
	return replies, err
}

// Tail reads a log forwards, one commit at a time. It outlasts changes of the table's
// definition, so each call is given the log of the present one.
type Tail struct {
	// After is the position of the last commit that has been taken.
	After Position
	// entries have been fetched and not taken, and size is their bytes. The first `open` of
	// them are known to be the steps of a large write.
	entries    []entry
	size, open int
}

func (t *Tail) fetched() Position {
	if len(t.entries) == 0 {
		return t.After
	}
	return t.entries[len(t.entries)-1].position
}

// Peek returns the position of the next commit, or 0 if there is none up to a head.
// It fetches up to pageSize entries at a time.
func (t *Tail) Peek(ctx context.Context, l *Log, head Position, pageSize int64) (Position, error) {
	for {
		for ; t.open < len(t.entries); t.open++ {
			if e := t.entries[t.open]; e.since == 0 || e.changes == "" {
				return e.position, nil
			}
		}
		if t.fetched() == head {
			return 0, nil
		}
		err := t.fetch(ctx, l, head, pageSize)
		switch {
		case errors.Is(err, errForked) && len(t.entries) > 0:
			// Perhaps the server has lost only steps that had not committed.
			*t = Tail{After: t.After}
		case errors.Is(err, errForked):
			return 0, l.Rewound()
		case err != nil:
			return 0, err
		}
	}
}

// fetch adds at least one entry.
func (t *Tail) fetch(ctx context.Context, l *Log, head Position, pageSize int64) error {
	after := t.fetched()
	if head < after {
		return errForked
	}
	page := l.Conn.B().Zrange().Key(l.Keys.Log()).Min("(" + after.String()).Max(head.String())
	replies, err := l.Read(ctx, page.Byscore().Limit(0, pageSize).Build())
	if err != nil {
		return err
	}
	texts, _ := replies[0].AsStrSlice()
	before := len(t.entries)
	for _, text := range texts {
		e := parseEntry(text)
		if e.previous < after && len(t.entries) == before {
			return errForked
		} else if e.previous != after {
			break
		}
		t.entries, t.size, after = append(t.entries, e), t.size+e.size(), e.position
	}
	switch {
	case len(t.entries) == before:
		return l.lost("the position is too old: the changes after it have left the log, or a repair has cut it")
	case t.size > MaxKept && t.open > 0:
		return l.lost("one write has changed more than the %d MiB that a watcher holds until it commits", MaxKept>>20)
	}
	return nil
}

func (l *Log) lost(format string, args ...any) error {
	return fault.New(fault.ErrPositionLost, format, args...).InTable(l.Keys.Table().Name())
}

// Rewound returns the error for a position that is not in the log's past.
func (l *Log) Rewound() error {
	return l.lost("the server has gone back in time, as after a failover or a restore, and lacks changes before the position")
}

// Take moves past the commit that Peek has found, and returns its changes in order. Of each it
// yields the row before and after, either of which may be nil. A large write that was undone has none.
func (t *Tail) Take(l *Log) iter.Seq2[[2]schema.Row, error] {
	commit := slices.Clone(t.entries[:t.open+1])
	clear(t.entries[:len(commit)])
	t.After, t.entries, t.open = commit[len(commit)-1].position, t.entries[len(commit):], 0
	for _, e := range commit {
		t.size -= e.size()
	}
	return func(yield func([2]schema.Row, error) bool) {
		if commit[0].since > 0 && l.cancelsOut(commit) {
			return
		}
		for _, e := range commit {
			wanted := true
			err := l.eachChange(e, func(c change) { wanted = wanted && yield([2]schema.Row{c.before, c.after}, nil) })
			if wanted && err != nil {
				yield([2]schema.Row{}, l.explain(err))
			}
			if !wanted || err != nil {
				return
			}
		}
	}
}

func (l *Log) explain(err error) error {
	switch {
	case errors.Is(err, errUnknownShape):
		return l.lost("the position is too old: the table's columns have changed more than %d times since", formerShapes)
	case errors.Is(err, errMalformed):
		return fault.New(fault.ErrDamaged, "%v", err).InTable(l.Keys.Table().Name())
	}
	return err
}

// cancelsOut reports whether some entries leave every row as they found it, as the steps of a
// large write and their undoing do. Then each version of a row goes as often as it comes.
func (l *Log) cancelsOut(entries []entry) bool {
	var hash maphash.Hash
	digest := func(row schema.Row) uint64 {
		if row == nil {
			return 0
		}
		hash.Reset()
		for _, v := range row {
			maphash.WriteComparable(&hash, v)
		}
		return hash.Sum64()
	}
	var balance uint64
	for _, e := range entries {
		if l.eachChange(e, func(c change) { balance += digest(c.after) - digest(c.before) }) != nil {
			return false
		}
	}
	return balance == 0
}
