package token_test

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/token"
)

const testSecret = "sixteen bytes ok"

func codes(db *relkey.DB, opts token.CodeOptions) *token.Codes {
	opts.Secret = []byte(testSecret)
	return pt.Must(token.NewCodes(db, "sms", opts))
}

// outcomes counts the kinds of error among 64 racing calls.
func outcomes(call func() error) map[error]int {
	var mu sync.Mutex
	counts := map[error]int{}
	pt.Race(64, func(int) {
		err := call()
		for _, kind := range []error{token.ErrWrongCode, token.ErrNoAttempts, relkey.ErrNotFound} {
			if errors.Is(err, kind) {
				err = kind
			}
		}
		mu.Lock()
		defer mu.Unlock()
		counts[err]++
	})
	return counts
}

func TestACodeIsAcceptedOnce(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, sms := t.Context(), codes(db, token.CodeOptions{})
		code := pt.Must(sms.Issue(ctx, "login", "a"))
		pt.Equal(t, regexp.MustCompile(`^\d{6}$`).MatchString(code), true)
		pt.Is(t, sms.Verify(ctx, "reset", "a", code), relkey.ErrNotFound)
		pt.Is(t, sms.Verify(ctx, "login", "b", code), relkey.ErrNotFound)
		pt.OneTrip(t, func(ctx context.Context) { pt.Is(t, sms.Verify(ctx, "login", "b", code), relkey.ErrNotFound) })
		otherKey := pt.Must(token.NewCodes(db, "sms", token.CodeOptions{Secret: []byte("another key of 16")}))
		pt.Is(t, otherKey.Verify(ctx, "login", "a", code), token.ErrWrongCode)
		pt.Equal(t, outcomes(func() error { return sms.Verify(ctx, "login", "a", code) }), map[error]int{nil: 1, relkey.ErrNotFound: 63})
	})
}

func TestRacingGuessesShareTheAttempts(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, sms := t.Context(), codes(db, token.CodeOptions{})
		code := pt.Must(sms.Issue(ctx, "login", "a"))
		pt.Equal(t, outcomes(func() error { return sms.Verify(ctx, "login", "a", "") }), map[error]int{token.ErrWrongCode: 5, token.ErrNoAttempts: 59})
		pt.Is(t, sms.Verify(ctx, "login", "a", code), token.ErrNoAttempts)
	})
}

func TestResendDelay(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, sms := t.Context(), codes(db, token.CodeOptions{ResendAfter: time.Hour})
		issued := make(chan string, 64)
		pt.Race(64, func(int) {
			code, err := sms.Issue(ctx, "login", "a")
			if soon, ok := errors.AsType[*token.TooSoonError](err); ok {
				pt.Equal(t, soon.RetryAfter.Round(10*time.Minute), time.Hour)
			} else {
				issued <- pt.Must(code, err)
			}
		})
		pt.Equal(t, len(issued), 1)
		pt.OK(t, sms.Verify(ctx, "login", "a", <-issued))
		pt.Equal(t, pt.Err(sms.Issue(ctx, "login", "a")) != nil, true)
		code := pt.Must(sms.Issue(ctx, "reset", "a"))
		pt.OK(t, sms.Revoke(ctx, "reset", "a"))
		pt.Is(t, sms.Verify(ctx, "reset", "a", code), relkey.ErrNotFound)
		pt.Must(sms.Issue(ctx, "reset", "a"))
	})
}

func TestANewCodeReplacesTheOld(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, sms := t.Context(), codes(db, token.CodeOptions{ResendAfter: time.Millisecond, Digits: 32, MaxAttempts: 2})
		old := pt.Must(sms.Issue(ctx, "login", "a"))
		pt.Is(t, sms.Verify(ctx, "login", "a", "guess"), token.ErrWrongCode)
		time.Sleep(5 * time.Millisecond)
		code := pt.Must(sms.Issue(ctx, "login", "a"))
		pt.Is(t, sms.Verify(ctx, "login", "a", old), token.ErrWrongCode)
		pt.OK(t, sms.Verify(ctx, "login", "a", code))
	})
}

func TestAFullServerCountsGuesses(t *testing.T) {
	db, fill := pt.Full(t)
	ctx, sms := t.Context(), codes(db, token.CodeOptions{MaxAttempts: 1})
	code := pt.Must(sms.Issue(ctx, "login", "a"))
	fill()
	pt.Refused(t, pt.Err(sms.Issue(ctx, "login", "b")))
	pt.Is(t, sms.Verify(ctx, "login", "a", "guess"), token.ErrWrongCode)
	pt.Is(t, sms.Verify(ctx, "login", "a", code), token.ErrNoAttempts)
	pt.Equal(t, len(pt.Keys(t, db)), 2)
}

func TestDamageChangesNothing(t *testing.T) {
	db := pt.Redis(t)
	tag := "#token:{" + pt.Namespace(db) + ":sms:login:a}"
	pt.AnyKeyDamaged(t, db, []string{tag + ":code", tag + ":sent"}, func() func() error {
		return func() error { return pt.Err(codes(db, token.CodeOptions{}).Issue(t.Context(), "login", "a")) }
	})
}
