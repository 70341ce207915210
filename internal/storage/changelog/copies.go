package changelog

// What it takes to keep a copy of a table up to date, and to start a snapshot at that copy's moment.

import (
	"context"
	"iter"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
)

// Origin is a moment that has been read apart from any snapshot.
type Origin struct {
	Clock string
	At    Position
	// Heads are those of the tables that have been read at that moment.
	Heads []LogHead
}

// LogHead is a log, and the position of its latest entry.
type LogHead struct {
	Log *Log
	At  Position
}

// StartAt gives a snapshot that has read nothing its moment under one clock.
func (s *Snapshot) StartAt(o *Origin) { s.origin = o }

// adopt starts a new moment at the snapshot's origin, if that is under the same clock.
func (m *Moment) adopt(o *Origin) {
	if o == nil || o.Clock != m.Clock {
		return
	}
	m.at, m.latest, m.started = o.At, o.At, true
	for _, head := range o.Heads {
		m.pasts = append(m.pasts, &Past{log: head.Log, head: head.At, exact: true})
		m.Fields = append(m.Fields, head.Log.Field)
	}
	m.snapshot.keeper.hold(m)
}

// ReadHeads returns the command that reads a Reading of some logs, which must share a clock.
func ReadHeads(logs []*Log) rueidis.Completed {
	command := logs[0].Conn.B().Hmget().Key(logs[0].Clock).Field(latestField)
	for _, l := range logs {
		command = command.Field(l.Field)
	}
	return command.Build()
}

// Latest returns the latest position of all.
func (r Reading) Latest() Position { return r.position(0) }

// Head returns that of the i-th log. It is not committed while a large write is under way.
func (r Reading) Head(i int) (at Position, committed bool) {
	at, since := r.state(i + 1)
	return at, since == 0
}

// ReadTail returns the command that fetches the first entries after a position, for TakeTail.
func (l *Log) ReadTail(after Position) rueidis.Completed {
	page := l.Conn.B().Zrange().Key(l.Keys.Log()).Min("(" + after.String()).Max("+inf")
	return page.Byscore().Limit(0, fetchEntries).Build()
}

// TakeTail keeps the entries that ReadTail has fetched, so that Replay need not. It returns the
// position of the last, or 0.
func (l *Log) TakeTail(reply *rueidis.RedisMessage) Position {
	members, _ := reply.ToArray()
	if len(members) == 0 {
		return 0
	}
	chain := make([]entry, len(members))
	for i := range members {
		text, _ := members[i].ToString()
		chain[len(chain)-1-i] = parseEntry(text)
	}
	l.remember(chain)
	return chain[0].position
}

// Replay hands visit the changes that lead from one head to a later one, in order. Either row may be nil.
// It fails with ErrOutrun if the log has a gap or a Reload, or if the first head is not among those that led to the second.
func (l *Log) Replay(ctx context.Context, from, to Position, visit func(before, after schema.Row)) error {
	chain, err := l.between(ctx, from, to)
	if err != nil {
		return err
	}
	if len(chain) == 0 || chain[0].previous != from || slices.ContainsFunc(chain, entry.isReload) {
		return ErrOutrun
	}
	for _, e := range chain {
		if err := l.eachChange(e, func(c change) { visit(c.before, c.after) }); err != nil {
			return err
		}
	}
	return nil
}

// Exact reports whether Base and Head are heads of the table. They are from its first read on.
func (p *Past) Exact() bool { return p.exact }

// Replayable returns ErrOutrun where Replay would: the changes do not lead from the snapshot to Head.
func (p *Past) Replayable() error {
	if p.reloaded {
		return ErrOutrun
	}
	return p.err
}

// Base returns a head at which the table was as it is at the snapshot.
func (p *Past) Base() Position {
	if p.rows == nil {
		return p.head
	}
	return p.base
}

// Changed returns the number of rows that have changed.
func (p *Past) Changed() int { return len(p.rows) }

// Rows yields each of those as it was at the snapshot, and as it is at Head. Either may be nil.
func (p *Past) Rows() iter.Seq2[schema.Row, schema.Row] {
	return func(yield func(was, is schema.Row) bool) {
		p.Any(func(was, is schema.Row) bool { return !yield(was, is) })
	}
}
