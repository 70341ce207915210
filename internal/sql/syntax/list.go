package syntax

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/sql/script"
)

// The parser spends some hundred bytes on each literal. So it sees a placeholder in
// place of a long IN list of integers and strings, and Tree.Lists has the list's text.

const (
	// longList is the least number of items that is kept from the parser.
	longList = 100
	// longestInteger is the most digits that surely fit 64 bits.
	longestInteger = 18
)

var verbsWithLists = []string{"SELECT", "WITH", "INSERT", "REPLACE", "UPDATE", "DELETE", "EXPLAIN"}

// takeList reads a long list as one token, if the tokens so far end with "IN (" and such a list follows.
func (r *rewriter) takeList(lex *script.Lexer) {
	if !r.match(len(r.tokens)-2, "IN", "(") || !slices.Contains(verbsWithLists, r.tokens[0].Keyword()) {
		return
	}
	ahead, start := *lex, lex.Peek().Offset
	for items, tokens := 1, 0; r.counted+tokens < MaxTokens; items++ {
		item := ahead.Next()
		if !isPlainItem(item) {
			return
		}
		tokens++
		if ahead.Accept(",") {
			tokens++
			continue
		}
		if items >= longList && ahead.Peek().Is(")") {
			r.edits[len(r.tokens)] = "?"
			r.lists = append(r.lists, len(r.tokens))
			r.tokens = append(r.tokens, script.Token{Kind: script.Symbol, Text: r.st.Text[start:item.End()], Offset: start})
			r.counted += tokens
			*lex = ahead
		}
		return
	}
}

func isPlainItem(token script.Token) bool {
	if token.Kind == script.Number {
		return len(token.Text) <= longestInteger && !strings.ContainsAny(token.Text, ".eE")
	}
	return token.Kind == script.String && token.Text[0] == '\''
}

// listsAt returns Tree.Lists, given where each token starts in the parser's text.
func (r *rewriter) listsAt(starts []int) map[int]string {
	if len(r.lists) == 0 {
		return nil
	}
	lists := make(map[int]string, len(r.lists))
	for _, i := range r.lists {
		lists[starts[i]] = r.tokens[i].Text
	}
	return lists
}
