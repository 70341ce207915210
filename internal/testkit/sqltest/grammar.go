// Package sqltest supports tests that compare relkey with a real MariaDB on
// generated SQL. Its own tests do that for whole statements.
package sqltest

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// Grammar maps each symbol to the texts that it may stand for. A text refers to
// a symbol as @name.
type Grammar map[string][]string

// ReadGrammar reads lines of the form "name: text | text". A name may have many
// lines, and one that starts with # is a comment.
func ReadGrammar(t testing.TB, path string) Grammar {
	t.Helper()
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	g := Grammar{}
	for line := range strings.Lines(string(source)) {
		if name, texts, ok := strings.Cut(strings.TrimSpace(line), ": "); ok && name[0] != '#' {
			g[name] = append(g[name], strings.Split(texts, " | ")...)
		}
	}
	return g
}

var reference = regexp.MustCompile(`@[a-z]+`)

// Expand replaces each symbol in text with one of its texts, at random. Where
// the grammar has a symbol "name.leaf", that stands in for "name" below the
// given depth, and sometimes above it.
func (g Grammar) Expand(r *rand.Rand, text string, depth int) string {
	return reference.ReplaceAllStringFunc(text, func(symbol string) string {
		texts, below := g[symbol[1:]], depth
		if leaves := g[symbol[1:]+".leaf"]; leaves != nil {
			if below--; below < 0 || texts == nil || r.IntN(4) == 0 {
				texts = leaves
			}
		}
		if texts == nil {
			panic("the grammar has no symbol " + symbol)
		}
		return g.Expand(r, texts[r.IntN(len(texts))], below)
	})
}

// Setting returns the number in an environment variable, or fallback if it is not set.
func Setting(t testing.TB, name string, fallback int) int {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return n
}
