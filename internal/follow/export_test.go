package follow

import (
	"context"

	"github.com/relkey/relkey/internal/follow/feed"
)

// RunFirstPiece follows until the source has sent one change more than a piece holds.
func (f *Follower) RunFirstPiece(ctx context.Context) error {
	f.source = cutSource{f.source}
	defer f.ledger.release(ctx)
	if err := f.await(ctx); err != nil {
		return err
	}
	_ = f.stream(ctx)
	return nil
}

type cutSource struct{ feed.Source }

func (s cutSource) Stream(ctx context.Context, from feed.Start, sink feed.Sink) error {
	return s.Source.Stream(ctx, from, &cutSink{Sink: sink})
}

type cutSink struct {
	feed.Sink
	changes int
}

func (s *cutSink) Change(c feed.Change) error {
	if s.changes++; s.changes > pieceRows+1 {
		return context.Canceled
	}
	return s.Sink.Change(c)
}
