// Package counter counts views, plays, stock and the like: one 64-bit integer for
// each subject, optionally within bounds and afresh in each period.
//
// Every value is exact, and a counter that was never written is zero. A restart or
// failover that loses recent writes loses those additions.
package counter

import (
	"context"
	"embed"
	"errors"
	"math"
	"math/big"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
	"github.com/relkey/relkey/pattern/internal/period"
)

// ErrOutOfBounds means that a change would take a counter past its bounds or past
// those of an int64. Nothing was changed.
var ErrOutOfBounds = errors.New("out of bounds")

//go:embed lua/*.lua
var lua embed.FS

var (
	addScript    = base.Script(lua, "add")
	getScript    = base.ReadScript(lua, "get")
	deleteScript = base.Script(lua, "delete")
)

// Bounds are the least and the most that a counter may hold. They must include
// zero. Use math.MinInt64 or math.MaxInt64 for an open end.
type Bounds struct {
	Min, Max int64
}

// Options configures a Counter.
type Options struct {
	// Bounds limits every value. The zero Bounds sets no limit.
	Bounds Bounds
	// Period starts the counters afresh each day, week and so on. By default they
	// run for all time. Each Period of a name counts apart.
	Period pattern.Period
	// Location is the time zone of the periods. The default is UTC. It is stored
	// with the counters, and another is refused with relkey.ErrSchema.
	Location *time.Location
	// Keep removes a period's counter this long after the period ends. Zero keeps it.
	Keep time.Duration
}

// Counter is a family of counters, one for each subject and period.
type Counter struct {
	h        *base.Handle
	opts     Options
	calendar period.Calendar
	// location is the calendar's time zone as it is stored.
	location string
	// at picks the period, unless it is nil.
	at *time.Time
}

// New returns the family of counters with the given name. Its calls act on the
// period that the server's clock is in.
func New(db *relkey.DB, name string, opts Options) (*Counter, error) {
	if opts.Bounds == (Bounds{}) {
		opts.Bounds = Bounds{Min: math.MinInt64, Max: math.MaxInt64}
	}
	calendar, err := period.New(opts.Period, opts.Location)
	h, err := base.New(db, "counter", name, err,
		check.That(opts.Bounds.Min <= 0 && opts.Bounds.Max >= 0, "Bounds must include zero, got %+v", opts.Bounds),
		check.NotNegative("Keep", opts.Keep),
		check.That(opts.Keep == 0 || opts.Period != pattern.AllTime, "Keep needs a Period"))
	if err != nil {
		return nil, err
	}
	return &Counter{h: h, opts: opts, calendar: calendar, location: calendar.Location()}, nil
}

// At returns a view whose calls act on the period that holds t. Writing to one
// that is no longer kept is an error.
func (c *Counter) At(t time.Time) *Counter {
	view := *c
	view.at = &t
	return &view
}

// Add adds delta, which may be negative, and returns the new value. With
// ErrOutOfBounds it returns the unchanged value.
func (c *Counter) Add(ctx context.Context, subject string, delta int64) (_ int64, err error) {
	ctx, call := c.h.Begin(ctx, "Add")
	defer call.End(&err)
	// Only the bound ahead is checked, so a value outside new bounds can move back in.
	before := func(bound int64) string { return new(big.Int).Sub(big.NewInt(bound), big.NewInt(delta)).String() }
	var least, most string
	switch {
	case delta < 0:
		least = before(c.opts.Bounds.Min)
	case delta > 0:
		most = before(c.opts.Bounds.Max)
	}
	return c.write(ctx, subject, "INCRBY", delta, least, most)
}

// Set replaces the value.
func (c *Counter) Set(ctx context.Context, subject string, value int64) (err error) {
	ctx, call := c.h.Begin(ctx, "Set")
	defer call.End(&err)
	if bounds := c.opts.Bounds; value < bounds.Min || value > bounds.Max {
		return c.h.Errorf(ErrOutOfBounds, "value must be from %d to %d, got %d", bounds.Min, bounds.Max, value)
	}
	_, err = c.write(ctx, subject, "SET", value, "", "")
	return err
}

// Clear removes the subject's counter for one period.
func (c *Counter) Clear(ctx context.Context, subject string) (err error) {
	ctx, call := c.h.Begin(ctx, "Clear")
	defer call.End(&err)
	if err := c.h.Check(check.NotEmpty("subject", subject)); err != nil {
		return err
	}
	_, err = c.h.RunAt(ctx, deleteScript, c.calendar, c.at, c.locate(subject))
	return err
}

func (c *Counter) write(ctx context.Context, subject, command string, amount int64, least, most string) (int64, error) {
	if err := c.h.CheckStore(ctx, check.NotEmpty("subject", subject)); err != nil {
		return 0, err
	}
	var written period.Span
	reply, err := c.h.Strings(c.h.RunAt(ctx, addScript, c.calendar, c.at, func(span period.Span) (keys, args []string) {
		written = span
		args = []string{command, base.Int(amount), least, most, base.KeepUntil(span, c.opts.Keep)}
		return c.options(subject).AddTo([]string{c.key(subject, span)}, args)
	}))
	if err != nil {
		return 0, err
	}
	value, err := c.parse(subject, reply[1])
	switch reply[0] {
	case "damaged":
		return 0, c.damaged(subject)
	case "expired":
		return 0, c.h.PastKeep(written)
	case "bounds":
		return value, c.h.Errorf(ErrOutOfBounds, "%q is at %d, and adding %d would leave the range %d to %d",
			subject, value, amount, c.opts.Bounds.Min, c.opts.Bounds.Max)
	}
	return value, err
}

// locate gives the keys and arguments of a script that needs only the subject's counter.
func (c *Counter) locate(subject string) base.PeriodCall {
	return func(span period.Span) (keys, args []string) {
		return c.options(subject).AddTo([]string{c.key(subject, span)}, nil)
	}
}

func (c *Counter) options(subject string) base.StoredOptions {
	return c.h.SharedOptions(c.location, c.h.Tag(subject), c.calendar.Name())
}

func (c *Counter) key(subject string, span period.Span) string {
	if span.Label == "" {
		return c.h.Tag(subject).Key()
	}
	return c.h.Tag(subject).Key(span.Label)
}
