package check_test

import (
	"cmp"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/check"
)

func TestRefusals(t *testing.T) {
	for want, err := range map[string]error{
		"id must not be empty":                                                    check.NotEmpty("id", ""),
		"Cap must be positive, got 0":                                             check.Positive("Cap", 0),
		"TTL must not be negative, got -1s":                                       check.NotNegative("TTL", -time.Second),
		"latitude must be from -90 to 90, got 91":                                 check.Between("latitude", 91.0, -90, 90),
		"latitude must be from -90 to 90, got NaN":                                check.Between("latitude", math.NaN(), -90, 90),
		"score must be a finite number, got +Inf":                                 check.Finite("score", math.Inf(1)),
		"limit must be positive, got 0":                                           check.Page(0, 0),
		"at must be in the years 1970 to 9999, got 0001-01-01 00:00:00 +0000 UTC": check.Time("at", time.Time{}),
	} {
		if !errors.Is(err, fault.ErrInvalid) || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := check.Page(0, check.MaxBatch+1); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("a page that is too long: got %v", err)
	}
}

func TestEdgesPass(t *testing.T) {
	err := cmp.Or(check.NotEmpty("id", " "), check.Positive("n", 1), check.NotNegative("n", 0), check.That(true, "no"),
		check.Between("n", 90.0, -90, 90), check.Page(0, check.MaxBatch), check.Time("at", time.Unix(0, 0)))
	if err != nil {
		t.Error(err)
	}
}
