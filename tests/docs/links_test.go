//go:build unix

package docs

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`)
	code        = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	pages, anchors, linked := readManual(t), map[string]bool{}, map[string]bool{}
	for _, p := range pages {
		for _, line := range p.lines {
			if title := heading.FindStringSubmatch(line); title != nil {
				anchors[p.name+"#"+strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(title[1], "")), " ", "-")] = true
			}
		}
	}
	for _, p := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(strings.Join(p.lines, "\n"), ""), -1) {
			target := p.name
			if match[1] != "" {
				target = path.Join(path.Dir(p.name), match[1])
				linked[target] = true
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil || match[2] != "" && !anchors[target+match[2]] {
				t.Errorf("%s links to %s%s, which is not there", p.name, target, match[2])
			}
		}
	}
	for _, p := range pages {
		if !linked[p.name] {
			t.Errorf("no page links to %s", p.name)
		}
	}
}
