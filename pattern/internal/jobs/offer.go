package jobs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// maxPriority keeps the scores of rank.lua exact.
const maxPriority = 1000

// PushOptions is queue.PushOptions.
type PushOptions struct {
	Unique   string
	Priority int
	Delay    time.Duration
	At       time.Time
}

// extras returns what a job's state says of the options; see job.lua.
func (o PushOptions) extras() (text string) {
	if o.Priority > 0 {
		text += ",p" + base.Int(o.Priority)
	}
	if o.Unique != "" {
		digest := sha256.Sum256([]byte(o.Unique))
		text += ",k" + hex.EncodeToString(digest[:16])
	}
	return text
}

// Offer adds one value to a queue. It returns its id, or that of the job which has its unique key.
func (s *Store[T]) Offer(ctx context.Context, value T, o PushOptions) (string, error) {
	payload, err := base.Encode(value)
	checks := []error{err, check.Between("Priority", o.Priority, 0, maxPriority), check.NotNegative("Delay", o.Delay)}
	at := ""
	if !o.At.IsZero() {
		at = base.UnixMillis(o.At)
		checks = append(checks, check.Time("At", o.At), check.That(o.Delay == 0, "Delay and At must not both be set"))
	}
	if err := s.CheckStore(ctx, checks...); err != nil {
		return "", err
	}
	id := base.NewID()
	args := []string{id, payload, o.extras(), at, base.Millis(o.Delay)}
	if inTransaction(ctx) {
		err = s.post(ctx, offerVerb, args)
	} else {
		id, _, err = s.Text(s.Run(ctx, offerScript, s.queueKeys, append([]string{s.Channel()}, args...)...))
	}
	if err != nil {
		return "", err
	}
	return id, nil
}
