package mysql

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/sql/script"
)

// words is a statement reduced to its names and keywords. That is enough to tell
// which statements cannot matter, even those that no parser here can read.
type words []word

type word struct {
	text string
	// quoted is set for a name, which no keyword is.
	quoted bool
}

func split(statement string) (w words) {
	lexer := script.NewServerLexer(script.WithoutVersions(statement))
	for token := lexer.Next(); token.Kind != script.End; token = lexer.Next() {
		switch {
		case token.Kind == script.Name, token.Kind == script.String && token.Text[0] == '"':
			// ANSI_QUOTES makes a name of what is in double quotes.
			w = append(w, word{token.Value(), true})
		case token.Kind == script.Word, token.Is("."):
			w = append(w, word{text: token.Text})
		case token.Kind == script.Unclosed && token.Text != "":
			// Under NO_BACKSLASH_ESCAPES the string did end, and names may follow it.
			lexer = script.NewServerLexer(token.Text[1:])
		}
	}
	// MariaDB logs the prefix SET STATEMENT x = y FOR.
	at := w.index("FOR")
	if w.is(0, "SET") && w.is(1, "STATEMENT") && at > 0 {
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
