// Package apitest holds the public API to that of the last release, which the directory
// api records.
//
// A record has one line for each thing that the release's docs let a program depend on.
// A line that the code no longer gives is a break, and needs an upgrade step in the
// changelog. Whatever has been added since the release may change freely.
package apitest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Check compares the features that the code has with a record under the project's root.
// With RELKEY_TEST_RECORD set, as by "make api" for a release, they then become the record.
func Check(t testing.TB, root, record string, features []string) {
	t.Helper()
	path := filepath.Join(root, record)
	changelog := read(t, filepath.Join(root, "CHANGELOG.md"))
	kept := true
	for line := range strings.Lines(read(t, path)) {
		line = strings.TrimSpace(line)
		mark := "<!-- breaks " + line + " -->"
		if !slices.Contains(features, line) && !strings.Contains(changelog, mark) {
			kept = false
			t.Errorf("this was released; keep it, or put the upgrade step in CHANGELOG.md, marked %s", mark)
		}
	}
	if !kept || os.Getenv("RELKEY_TEST_RECORD") == "" {
		return
	}
	lines := slices.Compact(slices.Sorted(slices.Values(features)))
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
