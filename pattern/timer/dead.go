package timer

import (
	"context"
	"time"

	"github.com/relkey/relkey/pattern/internal/jobs"
)

// Revive makes a dead letter due now, with all its attempts. It reports false, and
// changes nothing, if the id is not that of a dead letter.
func (t *Timers[T]) Revive(ctx context.Context, id string) (_ bool, err error) {
	ctx, call := t.store.Begin(ctx, "Revive")
	defer call.End(&err)
	return t.store.Move(ctx, id, jobs.DeadOnly, time.Now())
}

// Discard removes a dead letter. It reports false if the id is not that of one.
func (t *Timers[T]) Discard(ctx context.Context, id string) (_ bool, err error) {
	ctx, call := t.store.Begin(ctx, "Discard")
	defer call.End(&err)
	return t.store.Remove(ctx, id, jobs.DeadOnly)
}
