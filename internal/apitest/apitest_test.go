package apitest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/apitest"
)

// listener keeps failures in place of reporting them.
type listener struct {
	testing.TB
	failures []string
}

func (l *listener) Errorf(format string, args ...any) {
	l.failures = append(l.failures, fmt.Sprintf(format, args...))
}

func TestABreakFailsEvenWhileRecording(t *testing.T) {
	for _, c := range []struct{ record, features, failures, after string }{
		{"", "a c", "", "a c"},
		{"", "a b c", "new.b", "a c"},
		{"", "a", "released.c", "a c"},
		{"1", "a b", "released.c", "a b c"},
	} {
		t.Setenv("RELKEY_TEST_RECORD", c.record)
		file, l := filepath.Join(t.TempDir(), "record"), &listener{TB: t}
		if err := os.WriteFile(file, []byte("a\nc\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		apitest.Check(l, file, strings.Fields(c.features))
		word, line, fails := strings.Cut(c.failures, ".")
		if got := strings.Join(l.failures, "\n"); fails != (len(l.failures) == 1) || !strings.Contains(got, word) || !strings.HasSuffix(got, line) {
			t.Errorf("%+v: the failures are %q", c, got)
		}
		if after, _ := os.ReadFile(file); strings.Join(strings.Fields(string(after)), " ") != c.after {
			t.Errorf("%+v: the record is %q", c, after)
		}
	}
}
