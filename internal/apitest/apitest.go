// Package apitest holds the public API to its record in the directory api.
//
// A record has one line for each thing that a program can depend on. A line that
// the code no longer gives is a break. One that the record lacks is added by
// "make api", which never removes any.
package apitest

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Check compares the features that the code has with the record in a file.
func Check(t testing.TB, file string, features []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range without(recorded, features) {
		t.Errorf("this was released and must keep working: %s", line)
	}
	added := without(features, recorded)
	if os.Getenv("RELKEY_TEST_RECORD") == "" {
		for _, line := range added {
			t.Errorf("this is new, and permanent once \"make api\" records it: %s", line)
		}
		return
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(recorded, added))))
	if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil { //nolint:gosec // The test names the file.
		t.Fatal(err)
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
