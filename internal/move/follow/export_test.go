package follow

import (
	"context"

	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// RunFirstPiece follows until the source has sent one change more than a piece holds.
func (f *Follower) RunFirstPiece(ctx context.Context) error {
	f.source = cutSource{f.source}
	defer f.checkpoint.release(ctx)
	if err := f.await(ctx, nil); err != nil {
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

// AfterRead makes each snapshot call do once it has read the source, before it writes anything.
func (f *Follower) AfterRead(do func()) { f.source = pausedSource{f.source, do} }

type pausedSource struct {
	feed.Source
	do func()
}

func (s pausedSource) Snapshot(ctx context.Context, id string, set *stage.Set) (feed.Point, error) {
	defer s.do()
	return s.Source.Snapshot(ctx, id, set)
}

// Term runs the follower until its first failure.
func (f *Follower) Term(ctx context.Context) error { return f.term(ctx) }
