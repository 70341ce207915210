package base

import (
	"context"
	"slices"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/pattern/internal/check"
	"github.com/relkey/relkey/pattern/internal/period"
)

// otherPeriod starts the reply with which period.lua turns a call away.
const otherPeriod = "#other-period"

// Now returns the server's time.
func (h *Handle) Now(ctx context.Context) (time.Time, error) {
	parts, err := h.Integers(h.Read(ctx, h.Conn.B().Time().Build()))
	if err != nil {
		return time.Time{}, err
	}
	return time.Unix(parts[0], parts[1]*int64(time.Microsecond)), nil
}

// KeepUntil formats when a period's keys expire, in Unix milliseconds. It is empty if keep is zero.
func KeepUntil(span period.Span, keep time.Duration) string {
	if keep == 0 {
		return ""
	}
	return UnixMillis(span.End.Add(keep))
}

// PastKeep returns the error of a write that keep.lua has stopped, since it would not be kept.
func (h *Handle) PastKeep(span period.Span) error {
	return h.Errorf(fault.ErrInvalid, "the period %s ended more than Keep ago", span.Label)
}

// PeriodCall returns a script's keys and arguments for a period.
type PeriodCall func(period.Span) (keys, args []string)

// RunAt runs a script that includes period.lua for the period that holds t. With a nil t that is
// the one that the server's clock is in, which takes a second round trip only if the guess was wrong.
func (h *Handle) RunAt(ctx context.Context, s *conn.Script, cal period.Calendar, t *time.Time, call PeriodCall) (rueidis.RedisMessage, error) {
	var reply rueidis.RedisMessage
	err := h.inPeriod(cal, t, func(span period.Span, bounds []string) (_ []rueidis.RedisMessage, err error) {
		keys, args := call(span)
		reply, err = h.Run(ctx, s, keys, slices.Concat(args, bounds)...)
		return []rueidis.RedisMessage{reply}, err
	})
	return reply, err
}

// ReadAt is RunAt for a script that writes nothing, run once for each of the calls in
// one round trip.
func (h *Handle) ReadAt(
	ctx context.Context, s *conn.Script, cal period.Calendar, t *time.Time, each []PeriodCall,
) ([]rueidis.RedisMessage, error) {
	var replies []rueidis.RedisMessage
	err := h.inPeriod(cal, t, func(span period.Span, bounds []string) (_ []rueidis.RedisMessage, err error) {
		calls := make([]conn.Call, len(each))
		for i, call := range each {
			keys, args := call(span)
			calls[i] = conn.Call{Script: s, Keys: keys, Args: slices.Concat(args, bounds)}
		}
		replies, err = h.RunMany(ctx, calls)
		return replies, err
	})
	return replies, err
}

func (h *Handle) inPeriod(cal period.Calendar, t *time.Time, send func(span period.Span, bounds []string) ([]rueidis.RedisMessage, error)) error {
	var span period.Span
	if t != nil {
		if err := h.Check(check.Time("At", *t)); err != nil {
			return err
		}
		span = cal.Span(*t)
	}
	if t != nil || cal.Name() == "" {
		_, err := send(span, []string{"", ""})
		return err
	}
	const attempts = 5
	for range attempts {
		span := cal.Span(time.Now().Add(time.Duration(h.skew.Load())))
		replies, err := send(span, []string{Int(span.Start.UnixMilli()), Int(span.End.UnixMilli())})
		if err != nil || !slices.ContainsFunc(replies, h.learnClock) {
			return err
		}
	}
	return h.Errorf(fault.ErrConflict, "the servers' clocks do not agree on the current period")
}

// learnClock reports whether the reply is period.lua's refusal, and then notes the
// server's time.
func (h *Handle) learnClock(reply rueidis.RedisMessage) bool {
	if !reply.IsArray() {
		return false
	}
	parts, _ := reply.ToArray()
	if len(parts) != 2 || !parts[0].IsString() || !parts[1].IsInt64() {
		return false
	}
	if mark, _ := parts[0].ToString(); mark != otherPeriod {
		return false
	}
	now, _ := parts[1].ToInt64()
	h.skew.Store(int64(time.Until(time.UnixMilli(now))))
	return true
}
