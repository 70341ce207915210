package changelog

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
)

// latestField is the field of ##clock that has the latest position of all.
const latestField = "##now"

// Snapshot is one moment of all tables: that of its first read. The zero Snapshot is ready
// for use, by one goroutine at a time.
type Snapshot struct {
	// Time is the server's at that moment, in Unix milliseconds, if any rows can expire.
	Time int64

	moments []*Moment
	keeper  *Keeper
	origin  *Origin
}

// Moment is the part of a snapshot that lies under one clock.
type Moment struct {
	snapshot *Snapshot
	// Clock names the hash. Fields are what to read of it: the latest position, then each past's head.
	Clock  string
	Fields []string
	pasts  []*Past
	// at is the snapshot's position, once started is set, and latest the greatest that has been seen.
	at, latest Position
	started    bool
	// mayRenew is set until the next read; see Renew.
	mayRenew func(*Past) bool
}

// Moments returns the number of clocks that the snapshot has read.
func (s *Snapshot) Moments() int { return len(s.moments) }

// Of returns the moment at which a table is read, and its past. From now on the snapshot follows that table.
func (s *Snapshot) Of(l *Log) (*Moment, *Past) {
	at := slices.IndexFunc(s.moments, func(m *Moment) bool { return m.Clock == l.Clock })
	if at < 0 {
		at = len(s.moments)
		s.moments = append(s.moments, &Moment{snapshot: s, Clock: l.Clock, Fields: append(make([]string, 0, 4), latestField)})
		s.moments[at].adopt(s.origin)
	}
	m := s.moments[at]
	for _, p := range m.pasts {
		if p.log == l {
			return m, p
		}
	}
	p := &Past{log: l, head: m.at}
	m.pasts, m.Fields = append(m.pasts, p), append(m.Fields, l.Field)
	return m, p
}

// Renew lets the snapshot move to the moment of its next read, if every past passes a test then.
// A nil test takes that back.
func (s *Snapshot) Renew(unaffected func(*Past) bool) {
	for _, m := range s.moments {
		m.mayRenew = unaffected
	}
}

// Log returns the log that the past was read from.
func (p *Past) Log() *Log { return p.log }

// Starting reports whether the next read must have a reading of the clock in front, for Start.
func (m *Moment) Starting() bool { return !m.started || m.mayRenew != nil }

// Reading is the reply to an HMGET of a moment's fields.
type Reading []rueidis.RedisMessage

// state returns a field's position, and for a table the start of a large write that is under way; see entry.go.
func (r Reading) state(field int) (at, since Position) {
	if !r[field].IsString() {
		return 0, 0
	}
	text, _ := r[field].ToString()
	at, text = cutPosition(text)
	since, _ = cutPosition(text)
	return at, since
}

func (r Reading) position(field int) Position {
	at, _ := r.state(field)
	return at
}

// Behind reports whether a reading comes from a replica that lacks what the snapshot has seen.
func (m *Moment) Behind(r Reading) bool { return r.position(0) < m.latest }

// Start sets or renews the snapshot, by a reading from before the commands.
func (m *Moment) Start(ctx context.Context, r Reading) error {
	if m.started {
		if err := m.Advance(ctx, r); err != nil {
			return err
		}
		affected := slices.ContainsFunc(m.pasts, func(p *Past) bool { return !m.mayRenew(p) })
		m.mayRenew = nil
		if affected {
			return nil
		}
	}
	m.at, m.started = r.position(0), true
	m.latest = m.at
	for i, p := range m.pasts {
		head, since := r.state(i + 1)
		*p = Past{log: p.log, head: head, exact: true}
		p.stepBack(since)
	}
	m.snapshot.keeper.hold(m)
	return nil
}

// Advance takes in the changes up to a reading from after the commands. What stands in the
// way of only one table is left in its Past.
func (m *Moment) Advance(ctx context.Context, r Reading) error {
	m.latest = max(m.latest, r.position(0))
	for i, p := range m.pasts {
		if p.err != nil {
			continue
		}
		head, since := r.state(i + 1)
		err := p.catchUp(ctx, head, since, m.snapshot.Time)
		switch {
		case errors.Is(err, errForked):
			for _, each := range m.pasts {
				each.err = ErrOutrun
			}
		case errors.Is(err, fault.ErrConflict) || errors.Is(err, fault.ErrDamaged):
			*p = Past{log: p.log, err: err}
		case err != nil:
			return err
		}
	}
	return nil
}

// KeepWith has a keeper save the entries that the snapshot may come to need, until Close.
func (s *Snapshot) KeepWith(k *Keeper) {
	s.keeper = k
	for _, m := range s.moments {
		if m.started {
			k.hold(m)
		}
	}
}

// Close ends what KeepWith has begun.
func (s *Snapshot) Close() {
	for _, m := range s.moments {
		s.keeper.release(m)
	}
	s.keeper = nil
}
