package ansi

import (
	"regexp"
	"strings"
)

const commonTokens = `'(?:[^']|'')*'|"(?:[^"]|"")*"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[\w$[:^ascii:]]+|` +
	`::|[-#]>>?|\|\||[<>!=]=|<>|!?~~?\*?|\S`

var tokenPatterns = map[Dialect]*regexp.Regexp{
	PostgreSQL: regexp.MustCompile(commonTokens),
	SQLite:     regexp.MustCompile(`--.*|/\*(?s:.*?)\*/|\[[^]]*]|` + "`(?:[^`]|``)*`|" + commonTokens),
}

// Tokens are the words, literals and symbols of SQL, as they are written.
type Tokens []string

// Split returns the tokens of SQL, without its comments.
func (d Dialect) Split(sql string) Tokens {
	var tokens Tokens
	for _, token := range tokenPatterns[d].FindAllString(sql, -1) {
		if !strings.HasPrefix(token, "--") && !strings.HasPrefix(token, "/*") {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// String returns the tokens as SQL.
func (t Tokens) String() string {
	var text strings.Builder
	for i, token := range t {
		if i > 0 && t[i-1] != "(" && token != "(" && token != ")" && token != "," {
			text.WriteByte(' ')
		}
		text.WriteString(token)
	}
	return text.String()
}

// Accept takes some keywords or symbols, if they are next.
func (t *Tokens) Accept(words ...string) bool {
	for i, word := range words {
		if i >= len(*t) || !strings.EqualFold((*t)[i], word) {
			return false
		}
	}
	*t = (*t)[len(words):]
	return true
}

// Take returns the next token, or "" at the end.
func (t *Tokens) Take() string {
	if len(*t) == 0 {
		return ""
	}
	token := (*t)[0]
	*t = (*t)[1:]
	return token
}

// Group takes the rest of a parenthesis that has been opened, and returns its items.
func (t *Tokens) Group() []Tokens {
	items := []Tokens{nil}
	for depth := 0; len(*t) > 0; {
		token := t.Take()
		switch {
		case token == ")" && depth == 0:
			return items
		case token == "," && depth == 0:
			items = append(items, nil)
			continue
		case token == "(":
			depth++
		case token == ")":
			depth--
		}
		items[len(items)-1] = append(items[len(items)-1], token)
	}
	return items
}

// Unquote returns a name or a string without its quotes.
func Unquote(token string) string {
	if len(token) < 2 || !strings.ContainsAny(token[:1], "'\"`[") {
		return token
	}
	mark := token[len(token)-1:]
	return strings.ReplaceAll(token[1:len(token)-1], mark+mark, mark)
}
