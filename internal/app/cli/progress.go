package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/move/transfer"
)

const (
	redrawEvery = 100 * time.Millisecond
	barWidth    = 20
	eraseLine   = "\r\x1b[K"
)

// progressBar keeps one line of a terminal up to date. Elsewhere it prints nothing.
type progressBar struct {
	terminal *os.File
	drawn    time.Time
}

func newProgressBar(out io.Writer) *progressBar {
	if file, ok := out.(*os.File); ok && isTerminal(file) && os.Getenv("TERM") != "dumb" {
		return &progressBar{terminal: file}
	}
	return &progressBar{}
}

func (b *progressBar) show(p transfer.Progress) {
	// A step that does not count is announced once, so it cannot wait for its turn.
	if b.terminal == nil || p.Done > 0 && time.Since(b.drawn) < redrawEvery {
		return
	}
	width, _, err := term.GetSize(int(b.terminal.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	b.drawn = time.Now()
	_, _ = b.terminal.WriteString(eraseLine + runewidth.Truncate(progressLine(p), width-1, ""))
}

func progressLine(p transfer.Progress) string {
	line := rowtext.Harmless(p.Step)
	if p.Bytes {
		line += ", " + humanize.Bytes(uint64(p.Done))
	} else if p.Done > 0 {
		line += ", " + humanize.Comma(p.Done) + " rows"
	}
	if p.Total == 0 {
		return line
	}
	percent := int(min(p.Done*100/p.Total, 100))
	return fmt.Sprintf("[%-*s] %3d%% %s", barWidth, strings.Repeat("=", percent*barWidth/100), percent, line)
}

func (b *progressBar) clear() {
	if !b.drawn.IsZero() {
		_, _ = b.terminal.WriteString(eraseLine)
	}
}
