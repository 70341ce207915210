package period_test

import (
	"errors"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/internal/period"
)

func calendar(t *testing.T, p pattern.Period, zone string) period.Calendar {
	t.Helper()
	loc, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	cal, err := period.New(p, loc)
	if err != nil {
		t.Fatal(err)
	}
	return cal
}

func TestLabelsAndLengths(t *testing.T) {
	for _, c := range []struct {
		period          pattern.Period
		zone, at, label string
		length          time.Duration
	}{
		{pattern.AllTime, "UTC", "2024-12-30T12:00:00Z", "", 0},
		{pattern.Minute, "UTC", "2024-12-30T12:34:56Z", "2024-12-30T1234Z", time.Minute},
		{pattern.Hour, "Asia/Kolkata", "2024-12-30T12:29:00Z", "2024-12-30T17+0530", time.Hour},
		{pattern.Hour, "America/New_York", "2024-11-03T05:30:00Z", "2024-11-03T01-0400", time.Hour},
		{pattern.Hour, "America/New_York", "2024-11-03T06:30:00Z", "2024-11-03T01-0500", time.Hour},
		{pattern.Day, "Asia/Shanghai", "2024-12-30T16:00:00Z", "2024-12-31", 24 * time.Hour},
		{pattern.Day, "America/Sao_Paulo", "2018-11-04T12:00:00Z", "2018-11-04", 23 * time.Hour},
		{pattern.Day, "America/Havana", "2024-11-03T12:00:00Z", "2024-11-03", 25 * time.Hour},
		{pattern.Week, "UTC", "2024-12-30T00:00:00Z", "2025-W01", 7 * 24 * time.Hour},
		{pattern.Week, "UTC", "2021-01-03T23:59:59Z", "2020-W53", 7 * 24 * time.Hour},
		{pattern.Month, "UTC", "2024-02-29T00:00:00Z", "2024-02", 29 * 24 * time.Hour},
		{pattern.Year, "Pacific/Auckland", "2023-12-31T12:00:00Z", "2024", 366 * 24 * time.Hour},
	} {
		at, err := time.Parse(time.RFC3339, c.at)
		if err != nil {
			t.Fatal(err)
		}
		span := calendar(t, c.period, c.zone).Span(at)
		if span.Label != c.label || span.End.Sub(span.Start) != c.length {
			t.Errorf("%s in %s: got %+v, want %s lasting %v", c.at, c.zone, span, c.label, c.length)
		}
	}
}

func TestSpansTileTime(t *testing.T) {
	zones := []string{"UTC", "America/Sao_Paulo", "America/Havana", "Australia/Lord_Howe", "Pacific/Apia", "Asia/Kathmandu"}
	for _, zone := range zones {
		for p := pattern.Hour; p <= pattern.Year; p++ {
			cal, seen := calendar(t, p, zone), map[string]bool{}
			span := cal.Span(time.Date(2011, 6, 1, 0, 0, 0, 0, time.UTC))
			for span.Start.Year() < 2014 {
				next, last := cal.Span(span.End), cal.Span(span.End.Add(-1))
				if seen[span.Label] || !next.Start.Equal(span.End) || last.Label != span.Label || !last.Start.Equal(span.Start) {
					t.Fatalf("%s: %+v ends as %+v and is followed by %+v", zone, span, last, next)
				}
				seen[span.Label], span = true, next
			}
		}
	}
}

func TestUnknownPeriodIsRefused(t *testing.T) {
	if _, err := period.New(pattern.Year+1, nil); !errors.Is(err, fault.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
