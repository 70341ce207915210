// Package check tests the arguments of the pattern packages. Each function
// returns nil, or an error that names the argument.
package check

import (
	"cmp"
	"math"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
)

// MaxBatch is the most items that one call takes or returns.
const MaxBatch = 1000

type number interface {
	~int | ~int64 | ~uint32 | ~uint64 | ~float64
}

// That reports the message unless ok.
func That(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fault.New(fault.ErrInvalid, format, args...)
}

// NotEmpty refuses the empty string.
func NotEmpty(arg, s string) error {
	if s != "" {
		return nil
	}
	return fault.New(fault.ErrInvalid, "%s must not be empty", arg)
}

// Positive refuses zero, less, and NaN.
func Positive[N number](arg string, n N) error {
	if n > 0 {
		return nil
	}
	return fault.New(fault.ErrInvalid, "%s must be positive, got %v", arg, n)
}

// NotNegative refuses less than zero, and NaN.
func NotNegative[N number](arg string, n N) error {
	if n >= 0 {
		return nil
	}
	return fault.New(fault.ErrInvalid, "%s must not be negative, got %v", arg, n)
}

// Between refuses what is below least or above most, and NaN.
func Between[N number](arg string, n, least, most N) error {
	if n >= least && n <= most {
		return nil
	}
	return fault.New(fault.ErrInvalid, "%s must be from %v to %v, got %v", arg, least, most, n)
}

// Finite refuses NaN and the infinities.
func Finite(arg string, f float64) error {
	if !math.IsNaN(f) && !math.IsInf(f, 0) {
		return nil
	}
	return fault.New(fault.ErrInvalid, "%s must be a finite number, got %v", arg, f)
}

// Batch refuses more than MaxBatch items, with fault.ErrLimit.
func Batch(arg string, n int) error {
	if n <= MaxBatch {
		return nil
	}
	return fault.New(fault.ErrLimit, "%s: one call takes at most %d, got %d", arg, MaxBatch, n)
}

// Page refuses a negative offset, one so large that the page's end would not be
// exact in a script, and a limit outside 1 to MaxBatch.
func Page(offset, limit int) error {
	return cmp.Or(Between("offset", int64(offset), 0, 1<<52), Positive("limit", limit), Batch("limit", limit))
}

// Time refuses the zero time, and any other outside the years 1970 to 9999.
func Time(arg string, t time.Time) error {
	if t.Unix() >= 0 && t.UTC().Year() <= 9999 {
		return nil
	}
	return fault.New(fault.ErrInvalid, "%s must be in the years 1970 to 9999, got %v", arg, t)
}

// Lease refuses an Options.Lease that is too short to be renewed in time.
func Lease(lease time.Duration) error {
	return Between("Lease", lease, 10*time.Millisecond, 365*24*time.Hour)
}
