// Package token issues secrets that expire: long [Tokens] for links and sessions,
// and short [Codes] that a person types.
//
// Each secret is bound to a purpose, such as "login" or "reset", and is unknown
// under any other. The server sees only digests. Of any number of parallel
// requests that use up one secret, exactly one succeeds; a restart or failover
// that loses recent writes can bring a used secret back until it expires.
package token

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// Options configures Tokens.
type Options struct {
	// TTL is how long a token lasts. It is required.
	TTL time.Duration
	// Sliding makes each successful Check start the TTL afresh.
	Sliding bool
}

// Tokens issues unguessable tokens that each stand for a value, such as a user's id.
type Tokens[T any] struct {
	h    *base.Handle
	opts Options
}

// New returns the family of tokens with the given name.
func New[T any](db *relkey.DB, name string, opts Options) (*Tokens[T], error) {
	h, err := base.New(db, "token", name, check.Positive("TTL", opts.TTL))
	if err != nil {
		return nil, err
	}
	return &Tokens[T]{h: h, opts: opts}, nil
}

// Issue returns a new token for value. It has at least 128 random bits, as
// capital letters and digits that are safe in URLs and cookies.
func (t *Tokens[T]) Issue(ctx context.Context, purpose string, value T) (_ string, err error) {
	ctx, call := t.h.Begin(ctx, "Issue")
	defer call.End(&err)
	text, err := base.Encode(value)
	if err := t.h.Check(check.NotEmpty("purpose", purpose), err); err != nil {
		return "", err
	}
	token := rand.Text()
	set := t.h.Conn.B().Set().Key(t.key(purpose, token)).Value(text).PxMilliseconds(base.CeilMillis(t.opts.TTL))
	if _, err := t.h.Write(ctx, set.Build()); err != nil {
		return "", err
	}
	return token, nil
}

// Redeem returns the token's value and uses the token up. Any text that is not a
// live token for this purpose gives relkey.ErrNotFound.
func (t *Tokens[T]) Redeem(ctx context.Context, purpose, token string) (_ T, err error) {
	ctx, call := t.h.Begin(ctx, "Redeem")
	defer call.End(&err)
	return t.fetch(purpose, token, func(key string) (rueidis.RedisMessage, error) {
		return t.h.Write(ctx, t.h.Conn.B().Getdel().Key(key).Build())
	})
}

// Check is Redeem for a token that is used many times: the token stays valid.
func (t *Tokens[T]) Check(ctx context.Context, purpose, token string) (_ T, err error) {
	ctx, call := t.h.Begin(ctx, "Check")
	defer call.End(&err)
	return t.fetch(purpose, token, func(key string) (rueidis.RedisMessage, error) {
		if t.opts.Sliding {
			renew := t.h.Conn.B().Getex().Key(key).PxMilliseconds(base.CeilMillis(t.opts.TTL))
			return t.h.Write(base.Outside(ctx), renew.Build())
		}
		return t.h.Read(ctx, t.h.Conn.B().Get().Key(key).Build())
	})
}

// Revoke ends a token, and tells whether it was live.
func (t *Tokens[T]) Revoke(ctx context.Context, purpose, token string) (_ bool, err error) {
	ctx, call := t.h.Begin(ctx, "Revoke")
	defer call.End(&err)
	if err := t.h.Check(check.NotEmpty("purpose", purpose)); err != nil {
		return false, err
	}
	return t.h.Changed(ctx, t.h.Conn.B().Unlink().Key(t.key(purpose, token)).Build())
}

func (t *Tokens[T]) fetch(purpose, token string, get func(key string) (rueidis.RedisMessage, error)) (T, error) {
	var zero T
	if err := t.h.Check(check.NotEmpty("purpose", purpose)); err != nil {
		return zero, err
	}
	text, found, err := t.h.Text(get(t.key(purpose, token)))
	if err != nil {
		return zero, err
	}
	if !found {
		return zero, t.h.Errorf(fault.ErrNotFound, "the token for %q is unknown, used or expired", purpose)
	}
	value, err := base.Decode[T](text)
	return value, t.h.Wrap(err)
}

func (t *Tokens[T]) key(purpose, token string) string {
	digest := sha256.Sum256([]byte(token))
	return t.h.Tag(purpose, hex.EncodeToString(digest[:])).Key()
}
