package format_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Whatever the code newly stores must come with a fixture.

// textOf returns the text of the files that match some patterns, tests aside, without backslashes.
func textOf(t *testing.T, patterns ...string) string {
	var all strings.Builder
	for _, pattern := range patterns {
		paths := must(filepath.Glob(pattern))
		if len(paths) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				all.Write(must(os.ReadFile(path)))
			}
		}
	}
	return strings.ReplaceAll(all.String(), `\`, "")
}

// captures returns the first group of each match.
func captures(t *testing.T, pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

func checkHas(t *testing.T, fixtures, format string, names []string) {
	t.Helper()
	for _, name := range names {
		if text := strings.Replace(format, "%s", name, 1); !strings.Contains(fixtures, text) {
			t.Errorf("no fixture has %s", text)
		}
	}
}

func TestTheFixturesHaveEveryFeature(t *testing.T) {
	list := captures(t, `(?s)var features = \[\]string\{(.*?)\}`, textOf(t, "../../internal/base/schema/features.go"))[0]
	features := append(captures(t, `"([^"]+)"`, list), schema.CollationFeatures...)
	for _, kind := range schema.DeclaredKinds() {
		features = append(features, "index "+string(kind))
	}
	needs := captures(t, `"needs":\[(.*?)\]`, textOf(t, "testdata/format*"))
	checkHas(t, strings.Join(needs, ","), `"%s"`, features)
}

func TestTheFixturesHaveEveryFieldAndType(t *testing.T) {
	fixtures := textOf(t, "testdata/fo*")
	code := textOf(t, "../../internal/base/schema/*.go", "../../internal/base/value/*.go", "../../internal/storage/*/*.go",
		"../../internal/move/follow/checkpoint.go", "../../internal/move/follow/feed/*.go", "../../internal/move/transfer/stage/filter.go")
	checkHas(t, fixtures, `"%s":`, captures(t, `json:"(\w+)`, code))
	var types []string
	for base := value.TypeTinyInt; base.String() != "UNKNOWN"; base++ {
		types = append(types, string(must(json.Marshal(base))))
	}
	checkHas(t, fixtures, `"base":%s`, types)
}

func TestEveryBookkeepingKeyIsRecordedAndDocumented(t *testing.T) {
	names := captures(t, `"[^"\n]*?(##\w+)`, textOf(t, "../../internal/storage/keys/*.go"))
	checkHas(t, textOf(t, "../../docs/keys.md"), "%s", names)
	// These end with their process, are never written, or have a file of their own.
	const unrecorded = "##lease ##waits ##names ##never ##follow"
	checkHas(t, textOf(t, "testdata/format*")+unrecorded, "%s", names)
}
