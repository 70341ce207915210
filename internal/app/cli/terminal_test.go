package cli

import (
	"context"
	"errors"
	"strings"
	"testing"
)

// impatient is a terminal whose user presses Ctrl-C on seeing any output.
type impatient struct {
	shown  strings.Builder
	cancel context.CancelFunc
}

func (i *impatient) Write(p []byte) (int, error) {
	i.cancel()
	return i.shown.Write(p)
}

func TestScreenShowsEverythingUntilCancelled(t *testing.T) {
	text := strings.Repeat("| 红楼梦 |\n", 3*screenPiece)
	var shown strings.Builder
	if n, err := newScreen(t.Context(), &shown).Write([]byte(text)); n != len(text) || err != nil || shown.String() != text {
		t.Errorf("wrote %d of %d bytes and showed %d: %v", n, len(text), shown.Len(), err)
	}
}

func TestScreenStopsAtOnceAndEndsItsLine(t *testing.T) {
	dots := strings.Repeat(".", screenPiece-1)
	for first, want := range map[string]string{dots + "\n": dots + "\n", dots + ".": dots + ".\n"} {
		ctx, cancel := context.WithCancel(t.Context())
		out := &impatient{cancel: cancel}
		s := newScreen(ctx, out)
		n, err := s.Write([]byte(first + strings.Repeat("more\n", screenPiece)))
		_, again := s.Write([]byte("more\n"))
		if n != screenPiece || !errors.Is(err, context.Canceled) || !errors.Is(again, context.Canceled) || out.shown.String() != want {
			t.Errorf("wrote %d bytes and showed %d, want %d and %d: %v, then %v", n, out.shown.Len(), screenPiece, len(want), err, again)
		}
	}
}
