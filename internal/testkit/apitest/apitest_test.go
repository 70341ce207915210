package apitest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/apitest"
)

// listener keeps failures in place of reporting them.
type listener struct {
	testing.TB
	failures []string
}

func (l *listener) Errorf(format string, args ...any) {
	l.failures = append(l.failures, fmt.Sprintf(format, args...))
}

func TestOnlyAnUnexplainedBreakFails(t *testing.T) {
	for name, c := range map[string]struct {
		recording, features, changelog string
		fails                          bool
		after                          string
	}{
		"the same":                  {features: "a c", after: "a c"},
		"an addition":               {features: "a b c", after: "a c"},
		"a break":                   {features: "a", changelog: "c has gone", fails: true, after: "a c"},
		"a break with its step":     {features: "a", changelog: "Use a. <!-- breaks c -->", after: "a c"},
		"a release":                 {recording: "1", features: "b a", changelog: "<!-- breaks c -->", after: "a b"},
		"a release with no step":    {recording: "1", features: "a b", fails: true, after: "a c"},
		"the step of another break": {features: "a", changelog: "<!-- breaks cc -->", fails: true, after: "a c"},
	} {
		t.Setenv("RELKEY_TEST_RECORD", c.recording)
		root, l := t.TempDir(), &listener{TB: t}
		for file, text := range map[string]string{"record": "a\nc\n", "CHANGELOG.md": c.changelog} {
			if err := os.WriteFile(filepath.Join(root, file), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		apitest.Check(l, root, "record", strings.Fields(c.features))
		if got := strings.Join(l.failures, "\n"); c.fails != strings.Contains(got, "breaks c -->") || !c.fails && got != "" {
			t.Errorf("%s: the failures are %q", name, got)
		}
		if after, _ := os.ReadFile(filepath.Join(root, "record")); strings.Join(strings.Fields(string(after)), " ") != c.after {
			t.Errorf("%s: the record is %q", name, after)
		}
	}
}
