package jobs

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/crontab"
)

// A timer with cron text has it, and its zone, among its extras. Scripts know neither cron
// nor zones, so whoever sets the timer or ends one of its ticks tells them the next.
const cronExtra = ",c"

// PutCron sets a timer that repeats by cron text.
func (s *Store[T]) PutCron(ctx context.Context, id, text string, zone *time.Location, value T) error {
	ticks, err := crontab.Parse(text, zone)
	if err != nil {
		return s.Wrap(err)
	}
	at, err := s.tickAfter(ctx, ticks, time.Time{})
	if err != nil {
		return err
	}
	return s.Put(ctx, id, Schedule{At: at, extras: cronExtra + url.QueryEscape(zone.String()+" "+text)}, value)
}

// readCron returns the zone's name and the text in a timer's extras.
func readCron(extras string) (zone, text string) {
	both, _ := url.QueryUnescape(strings.TrimPrefix(extras, cronExtra)) // What is damaged does not parse later.
	zone, text, _ = strings.Cut(both, " ")
	return zone, text
}

// tickAfter returns the first tick after both a time and the server's present.
func (s *Store[T]) tickAfter(ctx context.Context, ticks crontab.Schedule, t time.Time) (time.Time, error) {
	now, err := s.Now(ctx)
	if err != nil {
		return time.Time{}, err
	}
	if now.After(t) {
		t = now
	}
	next := ticks.Next(t)
	if next.IsZero() {
		return next, s.Errorf(fault.ErrInvalid, "the cron text names no time in the next five years")
	}
	return next, nil
}

// ticks returns the schedule of a job that has cron text.
func (job Job[T]) ticks() (crontab.Schedule, error) {
	zone, err := time.LoadLocation(job.zone)
	if err != nil {
		return crontab.Schedule{}, err
	}
	return crontab.Parse(job.Cron, zone)
}

// nextTick returns what finish.lua and fail.lua take as their last argument: nothing, unless the job has cron text.
func (s *Store[T]) nextTick(ctx context.Context, job Job[T]) ([]string, error) {
	if job.Cron == "" {
		return nil, nil
	}
	ticks, err := job.ticks()
	if err != nil {
		return nil, s.blame(job, err)
	}
	next, err := s.tickAfter(ctx, ticks, job.Due)
	return []string{base.UnixMillis(next)}, err
}

// errLapsed is worded as in take.lua.
var errLapsed = errors.New("the lease ended without a word from the worker")

// obstacle returns why a taken job must not be handled, if there is a reason. take.lua
// leaves it to a worker to skip a tick of cron text whose attempts are used up.
func (s *Store[T]) obstacle(job Job[T]) error {
	switch {
	case job.damage != nil || job.Cron == "":
		return job.damage
	case job.Attempt > s.config.MaxAttempts:
		return errLapsed
	}
	_, err := job.ticks()
	return err
}
