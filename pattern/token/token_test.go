package token_test

import (
	"context"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/token"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func tokens(db *relkey.DB, opts token.Options) *token.Tokens[int64] {
	return pt.Must(token.New[int64](db, "auth", opts))
}

func TestATokenServesOnePurpose(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, auth := t.Context(), tokens(db, token.Options{TTL: time.Hour})
		secret := pt.Must(auth.Issue(ctx, "session", math.MaxInt64))
		pt.Is(t, pt.Err(auth.Redeem(ctx, "reset", secret)), relkey.ErrNotFound)
		pt.Is(t, pt.Err(auth.Check(ctx, "session", "")), relkey.ErrNotFound)
		for range 2 {
			pt.OneTrip(t, func(ctx context.Context) { pt.Equal(t, pt.Must(auth.Check(ctx, "session", secret)), math.MaxInt64) })
		}
		pt.Equal(t, pt.Must(auth.Revoke(ctx, "session", secret)), true)
		pt.Equal(t, pt.Must(auth.Revoke(ctx, "session", secret)), false)
		pt.Is(t, pt.Err(auth.Check(ctx, "session", secret)), relkey.ErrNotFound)
	})
}

func TestATokenIsRedeemedOnce(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		auth := tokens(db, token.Options{TTL: time.Hour})
		secret := pt.Must(auth.Issue(t.Context(), "reset", 7))
		var sum atomic.Int64
		pt.Race(64, func(int) {
			user, err := auth.Redeem(t.Context(), "reset", secret)
			if sum.Add(user); err != nil {
				pt.Is(t, err, relkey.ErrNotFound)
			}
		})
		pt.Equal(t, sum.Load(), 7)
	})
}

func TestOnlyASlidingTokenIsProlonged(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		for _, sliding := range []bool{false, true} {
			auth := tokens(db, token.Options{TTL: time.Hour, Sliding: sliding})
			secret := pt.Must(auth.Issue(t.Context(), "session", 7))
			key := pt.Keys(t, db)[0]
			pt.Do(t, db, "EXPIRE", key, "600")
			pt.Must(auth.Check(t.Context(), "session", secret))
			ttl := pt.Do(t, db, "TTL", key)
			pt.Equal(t, pt.Must(ttl.AsInt64()) > 600, sliding)
			pt.Purge(t, db)
		}
	})
}

func TestSecretsExpire(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		auth := tokens(db, token.Options{TTL: time.Nanosecond})
		sms := codes(db, token.CodeOptions{TTL: time.Nanosecond, ResendAfter: time.Nanosecond})
		secret, code := pt.Must(auth.Issue(t.Context(), "p", 7)), pt.Must(sms.Issue(t.Context(), "p", "a"))
		time.Sleep(5 * time.Millisecond)
		pt.Is(t, pt.Err(auth.Check(t.Context(), "p", secret)), relkey.ErrNotFound)
		pt.Is(t, sms.Verify(t.Context(), "p", "a", code), relkey.ErrNotFound)
		pt.Equal(t, len(pt.Keys(t, db)), 0)
	})
}

func TestNoSecretReachesTheServerOrAnError(t *testing.T) {
	db := pt.Redis(t)
	ctx, trace := conn.WithRecording(t.Context(), 100)
	auth, sms := tokens(db, token.Options{TTL: time.Hour}), codes(db, token.CodeOptions{Digits: 20})
	secret, code := pt.Must(auth.Issue(ctx, "p", 7)), pt.Must(sms.Issue(ctx, "p", "a"))
	pt.Must(auth.Redeem(ctx, "p", secret))
	pt.OK(t, sms.Verify(ctx, "p", "a", code))
	seen := pt.Err(auth.Redeem(ctx, "p", secret)).Error() + sms.Verify(ctx, "p", "a", code).Error()
	for _, words := range trace.Recorded() {
		seen += strings.Join(words, " ")
	}
	pt.Equal(t, strings.Contains(seen, "#token:"), true)
	for _, hidden := range []string{secret, code, testSecret} {
		pt.Equal(t, strings.Contains(seen, hidden), false)
	}
}

func TestNonsenseIsRefused(t *testing.T) {
	db, secret := pt.Redis(t), []byte(testSecret)
	pt.Invalid(t, pt.Err(token.New[int](db, "auth", token.Options{})), "TTL")
	pt.Invalid(t, pt.Err(tokens(db, token.Options{TTL: time.Hour}).Issue(t.Context(), "", 1)), "purpose")
	pt.Invalid(t, pt.Err(codes(db, token.CodeOptions{}).Issue(t.Context(), "p", "")), "subject")
	for arg, opts := range map[string]token.CodeOptions{
		"Secret":      {Secret: secret[:15]},
		"TTL":         {Secret: secret, TTL: -1},
		"Digits":      {Secret: secret, Digits: 3},
		"MaxAttempts": {Secret: secret, MaxAttempts: -1},
		"ResendAfter": {Secret: secret, ResendAfter: -1},
	} {
		pt.Invalid(t, pt.Err(token.NewCodes(db, "sms", opts)), arg)
	}
}
