package crontab_test

import (
	"errors"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/crontab"
)

func TestTicksAcrossChangesOfTheClocks(t *testing.T) {
	const layout = "2006-01-02T15:04Z07:00"
	// Each case has a time, and then the ticks that follow it.
	for _, c := range [][3]string{
		{"30 2 * * *", "America/New_York", "2027-03-13T02:30-05:00 2027-03-14T03:00-04:00 2027-03-15T02:30-04:00"},
		{"0,30 2,3 * * *", "America/New_York", "2027-03-14T01:00-05:00 2027-03-14T03:00-04:00 2027-03-14T03:30-04:00"},
		{"30 1 * * *", "America/New_York", "2027-11-06T01:30-04:00 2027-11-07T01:30-04:00 2027-11-08T01:30-05:00"},
		{"30 1 * * *", "America/New_York", "2027-11-07T01:10-05:00 2027-11-08T01:30-05:00"},
		{"0 2 * * *", "America/New_York", "2027-11-07T01:10-04:00 2027-11-07T02:00-05:00"},
		{"30 * * * *", "America/New_York", "2027-11-07T00:30-04:00 2027-11-07T01:30-04:00 2027-11-07T01:30-05:00 2027-11-07T02:30-05:00"},
		{"30 * * * *", "America/New_York", "2027-03-14T01:30-05:00 2027-03-14T03:30-04:00"},
		{"@daily", "America/Santiago", "2024-09-07T00:00-04:00 2024-09-08T01:00-03:00 2024-09-09T00:00-03:00"},
		{"45 1 * * *", "Australia/Lord_Howe", "2027-04-03T01:45+11:00 2027-04-04T01:45+11:00 2027-04-05T01:45+10:30"},
		{"0 9 1 1,7 *", "Europe/Oslo", "2040-07-01T09:00+02:00 2041-01-01T09:00+01:00 2041-07-01T09:00+02:00"},
		{"0 9 * * MON-FRI", "Asia/Shanghai", "2027-01-01T09:00+08:00 2027-01-04T09:00+08:00"},
		{"0 0 29 2 *", "UTC", "2027-01-01T00:00Z 2028-02-29T00:00Z 2032-02-29T00:00Z"},
	} {
		zone, _ := time.LoadLocation(c[1])
		ticks, err := crontab.Parse(c[0], zone)
		if err != nil {
			t.Fatal(err)
		}
		want := strings.Fields(c[2])
		at, _ := time.Parse(layout, want[0])
		for _, next := range want[1:] {
			at = ticks.Next(at)
			if got := at.In(zone).Format(layout); got != next {
				t.Errorf("%q in %s: got %s, want %s", c[0], zone, got, next)
			}
		}
	}
}

func TestNonsenseIsRefused(t *testing.T) {
	for _, text := range []string{"", "* * *", "61 * * * *", "@every 1h", "TZ=UTC", "CRON_TZ=UTC * * * * *"} {
		if _, err := crontab.Parse(text, nil); !errors.Is(err, fault.ErrInvalid) {
			t.Errorf("%q: got %v", text, err)
		}
	}
	for _, zone := range []*time.Location{time.Local, time.FixedZone("", 3600), time.FixedZone("UTC", 3600), time.FixedZone("x", 0)} {
		if _, err := crontab.Parse("@daily", zone); !errors.Is(err, fault.ErrInvalid) {
			t.Errorf("zone %q: got %v", zone, err)
		}
	}
}
