package mysql

import (
	"regexp"
	"slices"
	"strings"
)

// token matches a name in backticks (1), what ANSI_QUOTES makes a name (2), a string
// or the mark that opens a versioned comment, a comment, or a word or dot (3).
var token = regexp.MustCompile("(?s)`((?:[^`]|``)*)`" +
	`|"((?:[^"\\]|\\.|"")*)"|'(?:[^'\\]|\\.)*'|/\*M?!\d*|/\*.*?\*/|(?:--\s|#)[^\n]*|([\w$\x{80}-\x{10FFFF}]+|\.)`)

// words is a statement reduced to its names and keywords. That is enough to tell
// which statements cannot matter, even those that no parser here can read.
type words []word

type word struct {
	text string
	// quoted is set for a name, which no keyword is.
	quoted bool
}

func split(statement string) (w words) {
	for _, found := range token.FindAllStringSubmatch(statement, -1) {
		if text := strings.ReplaceAll(found[1], "``", "`") + strings.ReplaceAll(found[2], `""`, `"`) + found[3]; text != "" {
			w = append(w, word{text, found[3] == ""})
		}
	}
	// MariaDB logs the prefix SET STATEMENT x = y FOR.
	if at := w.index("FOR"); w.is(0, "SET") && w.is(1, "STATEMENT") && at > 0 {
		return w[at+1:]
	}
	return w
}

func (w words) is(i int, keywords ...string) bool {
	return i >= 0 && i < len(w) && !w[i].quoted &&
		slices.ContainsFunc(keywords, func(keyword string) bool { return strings.EqualFold(w[i].text, keyword) })
}

// index returns the position of the first of the keywords, or -1.
func (w words) index(keywords ...string) int {
	for i := range w {
		if w.is(i, keywords...) {
			return i
		}
	}
	return -1
}

func (w words) mentions(name string) bool {
	return slices.ContainsFunc(w, func(one word) bool { return strings.EqualFold(one.text, name) })
}

// start returns the first words, for a message.
func (w words) start() string {
	texts := make([]string, min(len(w), 6))
	for i := range texts {
		texts[i] = w[i].text
	}
	return strings.Join(texts, " ")
}
