package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	_ "github.com/relkey/relkey/embedded" // The default URL is a file.
	"github.com/relkey/relkey/internal/move/rowtext"
)

// printLine prints one line on standard output.
func (a *app) printLine(format string, args ...any) error {
	_, err := fmt.Fprintln(a.stdout, rowtext.Harmless(fmt.Sprintf(format, args...)))
	return err
}

// notice prints one line on standard error.
func (a *app) notice(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, rowtext.Harmless(fmt.Sprintf(format, args...)))
}

// report prints an error on one line.
func (a *app) report(err error) {
	text := strings.ReplaceAll(err.Error(), "\n", "; ")
	if errors.Is(err, context.Canceled) {
		text = strings.ReplaceAll(text, context.Canceled.Error(), "interrupted")
	}
	a.notice("relkey: %s", hidePasswords(text))
}

// quantity formats a count with its noun.
func quantity(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func countRows(n int64) string { return quantity(n, "row", "rows") }
