package counter

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// Point is a counter's value in one period.
type Point struct {
	// Start is when the period begins, in Options.Location.
	Start time.Time
	Value int64
}

// Get returns the subject's value.
func (c *Counter) Get(ctx context.Context, subject string) (_ int64, err error) {
	ctx, call := c.h.Begin(ctx, "Get")
	defer call.End(&err)
	values, err := c.GetMany(ctx, subject)
	if err != nil {
		return 0, err
	}
	return values[0], nil
}

// GetMany returns the values of up to 1,000 subjects, in their order. They are
// read in one round trip, but not at one instant.
func (c *Counter) GetMany(ctx context.Context, subjects ...string) (_ []int64, err error) {
	ctx, call := c.h.Begin(ctx, "GetMany")
	defer call.End(&err)
	if err := c.h.Check(check.Batch("subjects", len(subjects))); err != nil || len(subjects) == 0 {
		return nil, err
	}
	calls := make([]base.PeriodCall, len(subjects))
	for i, subject := range subjects {
		if err := c.h.Check(check.NotEmpty("subject", subject)); err != nil {
			return nil, err
		}
		calls[i] = c.locate(subject)
	}
	replies, err := c.h.ReadAt(ctx, getScript, c.calendar, c.at, calls)
	if err != nil {
		return nil, err
	}
	values := make([]int64, len(subjects))
	for i, subject := range subjects {
		values[i], err = c.valueOf(subject, replies[i])
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Series returns the subject's value in each period, from the one that holds from
// to the one that holds to: up to 1,000, in one round trip.
func (c *Counter) Series(ctx context.Context, subject string, from, to time.Time) (_ []Point, err error) {
	ctx, call := c.h.Begin(ctx, "Series")
	defer call.End(&err)
	err = c.h.Check(check.That(c.opts.Period != pattern.AllTime, "Series needs a Period"), check.NotEmpty("subject", subject),
		check.Time("from", from), check.Time("to", to), check.That(!to.Before(from), "to must not be before from"))
	if err != nil {
		return nil, err
	}
	var points []Point
	var reads []rueidis.Completed
	for span := c.calendar.Span(from); !span.Start.After(to); span = c.calendar.Span(span.End) {
		if len(points) == check.MaxBatch {
			return nil, c.h.Errorf(fault.ErrLimit, "from and to span more than %d periods", check.MaxBatch)
		}
		points = append(points, Point{Start: span.Start})
		reads = append(reads, c.h.Conn.B().Get().Key(c.key(subject, span)).Build())
	}
	replies, err := c.h.ReadUnder(ctx, c.options(subject), reads...)
	if err != nil {
		return nil, err
	}
	for i, reply := range replies {
		if points[i].Value, err = c.valueOf(subject, reply); err != nil {
			return nil, err
		}
	}
	return points, nil
}

func (c *Counter) valueOf(subject string, reply rueidis.RedisMessage) (int64, error) {
	text, found, err := c.h.Text(reply, nil)
	if !found {
		return 0, err
	}
	return c.parse(subject, text)
}

func (c *Counter) parse(subject, text string) (int64, error) {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, c.damaged(subject)
	}
	return value, nil
}

func (c *Counter) damaged(subject string) error {
	return c.h.Errorf(fault.ErrDamaged, "%q holds something other than a 64-bit integer", subject)
}
