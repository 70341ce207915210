//go:build unix

package docs

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// page is a Markdown file, named from the root of the module.
type page struct {
	name   string
	lines  []string
	blocks []block
	// files are put in its directory before anything runs.
	files map[string]string
}

// block is fenced code, or a fixture that runs as if it were.
type block struct {
	language, attribute, text string
	// line is that of its first line of text, from 1, and 0 for a fixture.
	line int
}

var (
	fence   = regexp.MustCompile("^```(\\w*) ?(\\S*)$")
	heading = regexp.MustCompile(`^#+ (.*)`)
)

// readManual returns every page, with its fixtures in place.
func readManual(t *testing.T) []*page {
	fixtures := map[string]string{}
	for _, name := range glob(t, "testdata/*.txtar") {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files {
			fixtures[file.Name] = string(file.Data)
		}
	}
	var pages []*page
	for _, pattern := range []string{"README*.md", "docs/*.md", "docs/*/*.md"} {
		for _, name := range glob(t, filepath.Join(root, pattern)) {
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			pages = append(pages, parsePage(strings.TrimPrefix(name, root+"/"), string(text), fixtures))
		}
	}
	if len(fixtures) > 0 {
		t.Fatalf("no page has a place for %q", slices.Sorted(maps.Keys(fixtures)))
	}
	return pages
}

func glob(t *testing.T, pattern string) []string {
	names, err := filepath.Glob(pattern)
	if len(names) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return names
}

// parsePage removes the fixtures that it uses.
func parsePage(name, text string, fixtures map[string]string) *page {
	p := &page{name: name, lines: strings.Split(text, "\n"), files: map[string]string{}}
	for fixture, text := range fixtures {
		if file, ok := strings.CutPrefix(fixture, name+"/"); ok {
			p.files[file] = text
			delete(fixtures, fixture)
		}
	}
	for i := 0; i < len(p.lines); i++ {
		if title := heading.FindStringSubmatch(p.lines[i]); title != nil {
			p.takeFixtures(name+"#"+title[1], fixtures)
		}
		if info := fence.FindStringSubmatch(p.lines[i]); info != nil {
			body := p.lines[i+1:]
			body = body[:slices.Index(body, "```")]
			p.blocks = append(p.blocks, block{info[1], info[2], strings.Join(body, "\n") + "\n", i + 2})
			i += len(body) + 1
		}
	}
	return p
}

func (p *page) takeFixtures(place string, fixtures map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(fixtures)) {
		if extension := path.Ext(name); name == place+extension {
			p.blocks = append(p.blocks, block{language: extension[1:], text: fixtures[name]})
			delete(fixtures, name)
		}
	}
}

// rewrite puts new text in the place of some blocks, given by their lines, and saves the page.
func (p *page) rewrite(texts map[int]string) error {
	lines := slices.Clone(p.lines)
	for _, b := range slices.Backward(p.blocks) {
		if text, changed := texts[b.line]; changed {
			lines = slices.Replace(lines, b.line-1, b.line-1+strings.Count(b.text, "\n"), strings.TrimSuffix(text, "\n"))
		}
	}
	return os.WriteFile(filepath.Join(root, p.name), []byte(strings.Join(lines, "\n")), 0o600)
}
