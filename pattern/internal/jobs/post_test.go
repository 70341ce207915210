package jobs

import (
	"testing"
	"time"

	"github.com/relkey/relkey/internal/storage/outbox"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
)

func TestASlowRoundFinishesABatchUnlessAnotherHas(t *testing.T) {
	db, ctx := pt.Open(t, "mem:"), t.Context()
	s := pt.Must(New[string](db, "queue", "mail", Config{}))
	var draft outbox.Draft
	for _, id := range []string{"a", "b"} {
		draft = pt.Must(draft.With([]string{"queue", "mail", "0", pushVerb, id, "payload"}))
	}
	batch := draft.Seal(s.db.Space().Outbox())
	pt.OK(t, batch.Post(ctx, s.Conn))
	batch = pt.Must(batch.Stamped(ctx, s.Conn))
	deliverLate := func() Stats {
		r := newRound(s.db)
		r.began = r.began.Add(-time.Hour)
		r.deliver(ctx, batch)
		pt.Equal(t, r.failures, nil)
		return pt.Must(s.Stats(ctx))
	}

	pt.Equal(t, deliverLate(), Stats{Ready: 2})
	// By then the marks have expired.
	pt.Purge(t, db)
	pt.Equal(t, deliverLate(), Stats{})
}
