// Package activity records one bit per numeric id: who was active on which day
// (Tracker), and who has had something that each may have once (Flags).
//
// A bitmap is cut into keys of 524,000 ids, so 100 million ids take 12.5 MB and
// a lone huge id takes 64 KB. Calls about one id are atomic and take one round
// trip. Calls about all ids page through the chunks: they are exact for data at
// rest but no snapshot, and they store nothing.
package activity

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
	"github.com/relkey/relkey/pattern/internal/period"
)

const (
	// maxDays is the longest range of one call.
	maxDays = 366
	// firstStreakDays is how far Streak looks back in its first round trip.
	firstStreakDays = 64
)

// Options configures a Tracker.
type Options struct {
	// MaxID is the highest id, at most 2^32 − 1; the lowest is 0. The default is
	// 100 million. Counting visits every chunk up to it, or up to the highest that
	// is in use. It may be changed at any time.
	MaxID int64
	// Location is the time zone of the days. The default is UTC. It is stored with
	// the marks, and another is refused with relkey.ErrSchema.
	Location *time.Location
	// Keep removes a day this long after it ends. Zero keeps it.
	Keep time.Duration
}

// Tracker records which ids were active on which days.
//
// A range from..to is the days that hold those two times, in Options.Location,
// and the days between: at most 366.
type Tracker struct {
	bitmaps bitmaps
	opts    Options
	days    period.Calendar
	// at is the time that stands for now, or nil for the server's.
	at *time.Time
}

// New returns the tracker called name.
func New(db *relkey.DB, name string, opts Options) (*Tracker, error) {
	days, err := period.New(pattern.Day, opts.Location)
	b, err := newBitmaps(db, "activity", name, opts.MaxID, err, check.NotNegative("Keep", opts.Keep))
	if err != nil {
		return nil, err
	}
	b.location = days.Location()
	return &Tracker{bitmaps: b, opts: opts, days: days}, nil
}

// At returns a view of the tracker for which today is the day that holds when.
// If that day is no longer kept, Mark fails with ErrInvalid.
func (t *Tracker) At(when time.Time) *Tracker {
	view := *t
	view.at = &when
	return &view
}

// Mark records that id is active today, and reports whether that is news.
func (t *Tracker) Mark(ctx context.Context, id int64) (_ bool, err error) {
	ctx, call := t.bitmaps.h.Begin(ctx, "Mark")
	defer call.End(&err)
	if err := t.bitmaps.h.CheckStore(ctx); err != nil {
		return false, err
	}
	var marked period.Span
	deadline := func() string { return base.KeepUntil(marked, t.opts.Keep) }
	send := func(lastOffset string) (int64, error) {
		return t.bitmaps.h.Integer(t.today(ctx, setScript, id, func(day period.Span) ([]string, []string) {
			marked = day
			return []string{day.Label}, []string{lastOffset, deadline()}
		}))
	}
	n, err := t.bitmaps.set(ctx, id, send, deadline)
	if n == pastKeep {
		err = t.bitmaps.h.PastKeep(marked)
	}
	return n == 1, err
}

// Unmark takes back today's mark, and reports whether there was one.
func (t *Tracker) Unmark(ctx context.Context, id int64) (_ bool, err error) {
	ctx, call := t.bitmaps.h.Begin(ctx, "Unmark")
	defer call.End(&err)
	return t.bitmaps.bit(t.today(ctx, unsetScript, id, justThatDay))
}

// Active reports whether id has been active today.
func (t *Tracker) Active(ctx context.Context, id int64) (_ bool, err error) {
	ctx, call := t.bitmaps.h.Begin(ctx, "Active")
	defer call.End(&err)
	bits, err := t.bitmaps.h.Integers(t.today(ctx, bitsScript, id, justThatDay))
	return err == nil && bits[0] == 1, err
}

// Streak returns for how many days in a row id has been active, up to today. A
// streak that reaches yesterday still counts, since today is not over. Beyond 63
// days it takes a further round trip per year.
func (t *Tracker) Streak(ctx context.Context, id int64) (_ int, err error) {
	ctx, call := t.bitmaps.h.Begin(ctx, "Streak")
	defer call.End(&err)
	var next period.Span
	back := func(from period.Span, n int) []string {
		labels := make([]string, n)
		for i := range labels {
			labels[i], from = from.Label, t.days.Span(from.Start.Add(-1))
		}
		next = from
		return labels
	}
	bits, err := t.bitmaps.h.Integers(t.today(ctx, bitsScript, id, func(day period.Span) ([]string, []string) {
		return back(day, firstStreakDays), nil
	}))
	if err == nil && bits[0] == 0 {
		bits = bits[1:]
	}
	for streak := 0; err == nil; {
		if gap := slices.Index(bits, 0); gap >= 0 {
			return streak + gap, nil
		}
		streak += len(bits)
		bits, err = t.bitmaps.read(ctx, id, back(next, maxDays))
	}
	return 0, err
}

// Calendar returns the start of each day of a range on which id was active.
func (t *Tracker) Calendar(ctx context.Context, id int64, from, to time.Time) (_ []time.Time, err error) {
	ctx, call := t.bitmaps.h.Begin(ctx, "Calendar")
	defer call.End(&err)
	days, err := t.between(from, to)
	if err := cmp.Or(t.bitmaps.checkID(id), err); err != nil {
		return nil, err
	}
	bits, err := t.bitmaps.read(ctx, id, labelsOf(days))
	var active []time.Time
	for i, bit := range bits {
		if bit == 1 {
			active = append(active, days[i].Start)
		}
	}
	return active, err
}

// Clear deletes the days of a range.
func (t *Tracker) Clear(ctx context.Context, from, to time.Time) (err error) {
	ctx, call := t.bitmaps.h.Begin(ctx, "Clear")
	defer call.End(&err)
	days, err := t.between(from, to)
	if err != nil {
		return err
	}
	return t.bitmaps.clear(ctx, labelsOf(days))
}

// today runs a script on id's bit, with the labels and the further arguments
// that call gives for today.
func (t *Tracker) today(ctx context.Context, script *conn.Script, id int64,
	call func(period.Span) (labels, args []string),
) (rueidis.RedisMessage, error) {
	if err := t.bitmaps.checkID(id); err != nil {
		return rueidis.RedisMessage{}, err
	}
	return t.bitmaps.h.RunAt(ctx, script, t.days, t.at, func(day period.Span) ([]string, []string) {
		labels, args := call(day)
		return t.bitmaps.locate(id, labels, args)
	})
}

// between returns the days of a range.
func (t *Tracker) between(from, to time.Time) ([]period.Span, error) {
	h, first := t.bitmaps.h, t.days.Span(from)
	err := h.Check(check.Time("from", from), check.Time("to", to),
		check.That(!to.Before(first.Start), "to must not be on a day before from, got %v and %v", to, from))
	if err != nil {
		return nil, err
	}
	var days []period.Span
	for day := first; !day.Start.After(to); day = t.days.Span(day.End) {
		if len(days) == maxDays {
			return nil, h.Errorf(fault.ErrLimit, "from and to: one call takes at most %d days", maxDays)
		}
		days = append(days, day)
	}
	return days, nil
}

func justThatDay(day period.Span) (labels, args []string) { return []string{day.Label}, nil }

func labelsOf(days []period.Span) []string {
	labels := make([]string, len(days))
	for i, day := range days {
		labels[i] = day.Label
	}
	return labels
}
