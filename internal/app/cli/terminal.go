package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"slices"

	"github.com/peterh/liner"
)

// screenPiece is the most that is sent to a terminal between looks at the context.
const screenPiece = 4 << 10

// screen writes rows to a terminal until its context ends. A page of a table
// can be megabytes, which a slow terminal would go on showing long after Ctrl-C.
type screen struct {
	out     io.Writer
	ended   func() error
	midLine bool
}

func newScreen(ctx context.Context, out io.Writer) *screen { return &screen{out: out, ended: ctx.Err} }

func (s *screen) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, screenPiece) {
		if err := s.ended(); err != nil {
			if s.midLine {
				s.midLine = false
				_, _ = io.WriteString(s.out, "\n") // The error's message gets a line of its own.
			}
			return written, err
		}
		n, err := s.out.Write(piece)
		if written += n; err != nil {
			return written, err
		}
		s.midLine = piece[n-1] != '\n'
	}
	return written, nil
}

// wakeOnInterrupt keeps Ctrl-C from stranding a write that waits for room on the
// terminal. Linux discards the pending output at that key, but wakes the writer
// only at the terminal's next read, and with echo off there may be nothing left
// to read. Setting the mode, even to what it is, wakes the writer too.
//
// Nothing else may change the mode until stop has returned.
func wakeOnInterrupt() (stop func()) {
	interrupts, done := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		defer close(done)
		for range interrupts {
			if mode, err := liner.TerminalMode(); err == nil && mode != nil {
				_ = mode.ApplyMode() // It fails only if the terminal is gone, which ends the write as well.
			}
		}
	}()
	return func() {
		signal.Stop(interrupts)
		close(interrupts)
		<-done
	}
}
