package timer_test

import (
	"testing"
	"time"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/timer"
)

func TestReviveAndDiscardLeaveALiveTimerAlone(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx := t.Context()
		timers := pt.Must(timer.New[string](db, "unpaid", timer.Options{}))
		pt.OK(t, timers.After(ctx, "a", time.Hour, "x"))
		if pt.Must(timers.Revive(ctx, "a")) || pt.Must(timers.Discard(ctx, "a")) || pt.Must(timers.Stats(ctx)).Waiting != 1 {
			t.Error("a timer that is no dead letter was changed")
		}
		pt.OK(t, timers.Clear(ctx))
	})
}
