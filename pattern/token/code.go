package token

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

var (
	// ErrWrongCode means that a guess was wrong, and used up an attempt.
	ErrWrongCode = errors.New("wrong code")
	// ErrNoAttempts means that a code's attempts were used up before this guess.
	ErrNoAttempts = errors.New("no attempts left")
)

// TooSoonError means that the resend delay of the last code has not passed.
type TooSoonError struct {
	// RetryAfter is the rest of the delay.
	RetryAfter time.Duration
}

func (e *TooSoonError) Error() string {
	return fmt.Sprintf("the next code can be issued in %v", e.RetryAfter)
}

//go:embed lua/*.lua
var lua embed.FS

var (
	issueScript  = base.Script(lua, "issue")
	verifyScript = base.Script(lua, "verify")
)

// The replies of verify.lua, other than a number of attempts.
const (
	replyRight       = -1
	replyNoCode      = -2
	replyNoAttempts  = -3
	replyOtherSecret = -4
)

// CodeOptions configures Codes.
type CodeOptions struct {
	// Secret keys the stored digests, and must have at least 16 bytes. Keep it
	// outside Redis: without a key, trying a million codes would reverse a digest.
	Secret []byte
	// TTL is how long a code lasts. The default is 5 minutes.
	TTL time.Duration
	// Digits is the length of a code, from 4 to 32. The default is 6.
	Digits int
	// MaxAttempts is how many guesses one code allows. The default is 5.
	MaxAttempts int
	// ResendAfter is the least time between two codes for one subject and purpose.
	// The default is a minute.
	ResendAfter time.Duration
}

// Codes issues short numeric codes for single use, one at a time for each subject
// and purpose. Every new code brings new attempts, so put a daily rate limit in
// front of Issue.
type Codes struct {
	h    *base.Handle
	opts CodeOptions
}

// NewCodes returns the family of codes with the given name.
func NewCodes(db *relkey.DB, name string, opts CodeOptions) (*Codes, error) {
	opts.Secret = bytes.Clone(opts.Secret)
	opts.TTL = cmp.Or(opts.TTL, 5*time.Minute)
	opts.Digits = cmp.Or(opts.Digits, 6)
	opts.MaxAttempts = cmp.Or(opts.MaxAttempts, 5)
	opts.ResendAfter = cmp.Or(opts.ResendAfter, time.Minute)
	h, err := base.New(db, "token", name,
		check.That(len(opts.Secret) >= 16, "Secret must have at least 16 bytes, got %d", len(opts.Secret)),
		check.Positive("TTL", opts.TTL), check.Between("Digits", opts.Digits, 4, 32),
		check.Between("MaxAttempts", opts.MaxAttempts, 1, 1_000_000), check.Positive("ResendAfter", opts.ResendAfter))
	if err != nil {
		return nil, err
	}
	return &Codes{h: h, opts: opts}, nil
}

// Issue returns a new code, which replaces the subject's last one for this
// purpose. Within the resend delay it changes nothing and returns a [*TooSoonError].
func (c *Codes) Issue(ctx context.Context, purpose, subject string) (_ string, err error) {
	ctx, call := c.h.Begin(ctx, "Issue")
	defer call.End(&err)
	keys, err := c.keys(purpose, subject)
	if err != nil {
		return "", err
	}
	code := randomDigits(c.opts.Digits)
	delay, err := c.h.RunInt(ctx, issueScript, keys, c.digest(keys[0], code),
		base.Int(c.opts.MaxAttempts), base.Millis(c.opts.TTL), base.Millis(c.opts.ResendAfter), c.secretID())
	if err != nil {
		return "", err
	}
	if delay > 0 {
		return "", c.h.Wrap(&TooSoonError{RetryAfter: time.Duration(delay) * time.Millisecond})
	}
	return code, nil
}

// Verify uses up the subject's code and returns nil if code is right. Otherwise it
// returns ErrWrongCode, ErrNoAttempts, or relkey.ErrNotFound if no code is live.
// If the code was issued with another Secret, ErrWrongCode also matches
// relkey.ErrSchema, and no attempt is used.
func (c *Codes) Verify(ctx context.Context, purpose, subject, code string) (err error) {
	ctx, call := c.h.Begin(ctx, "Verify")
	defer call.End(&err)
	keys, err := c.keys(purpose, subject)
	if err != nil {
		return err
	}
	reply, err := c.h.RunInt(ctx, verifyScript, keys[:1], c.digest(keys[0], code), c.secretID())
	switch {
	case err != nil:
		return err
	case reply == replyRight:
		return nil
	case reply == replyNoCode:
		return c.h.Errorf(fault.ErrNotFound, "the code for %q is unknown, used or expired", purpose)
	case reply == replyNoAttempts:
		return c.h.Errorf(ErrNoAttempts, "the code for %q has no attempts left", purpose)
	case reply == replyOtherSecret:
		cause := fault.New(fault.ErrSchema, "the code for %q was issued with another Secret", purpose)
		return c.h.Wrap(fmt.Errorf("%w: %w", ErrWrongCode, cause))
	default:
		return c.h.Errorf(ErrWrongCode, "wrong code for %q; attempts left: %d", purpose, reply)
	}
}

// Revoke ends the subject's code and its resend delay, for when the code could not
// be sent.
func (c *Codes) Revoke(ctx context.Context, purpose, subject string) (err error) {
	ctx, call := c.h.Begin(ctx, "Revoke")
	defer call.End(&err)
	keys, err := c.keys(purpose, subject)
	if err != nil {
		return err
	}
	return c.h.Unlink(ctx, keys...)
}

func (c *Codes) keys(purpose, subject string) ([]string, error) {
	tag := c.h.Tag(purpose, subject)
	return []string{tag.Key("code"), tag.Key("sent")},
		c.h.Check(check.NotEmpty("purpose", purpose), check.NotEmpty("subject", subject))
}

// digest covers the key, so that equal codes of two subjects look different.
func (c *Codes) digest(key, code string) string {
	mac := hmac.New(sha256.New, c.opts.Secret)
	mac.Write([]byte(key + code))
	return hex.EncodeToString(mac.Sum(nil))
}

// secretID tells one Secret from another, and gives neither away.
func (c *Codes) secretID() string {
	const digits = 8
	return c.digest("", "secret")[:digits]
}

func randomDigits(n int) string {
	digits := make([]byte, 0, n)
	for len(digits) < n {
		var b [1]byte
		_, _ = rand.Read(b[:]) // It never fails.
		// The bytes from 250 up would favour the digits 0 to 5.
		if b[0] < 250 {
			digits = append(digits, '0'+b[0]%10)
		}
	}
	return string(digits)
}
