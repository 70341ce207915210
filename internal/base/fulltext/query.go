package fulltext

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// The tokens of one character.
const (
	operators   = "+-<>~"
	punctuation = operators + "()@"
)

// Limits of a search.
const (
	maxWords = 1000
	maxDepth = 32
)

// The operators of boolean mode. A term without one is optional.
const (
	required = '+'
	excluded = '-'
	promoted = '>'
	demoted  = '<'
	negated  = '~'
)

// Query is a parsed search. It is immutable.
type Query struct {
	analyzer Analyzer
	root     term
}

// term is a word, a phrase of several, or else a group of terms.
type term struct {
	operator byte
	words    []word
	// prefix is set if the one word need only start a word of the text.
	prefix bool
	// distance, if set, lets a phrase's words stand in any order within that many words.
	distance int
	group    []term
}

var (
	naturalTokens = regexp.MustCompile(`"[^"\n]*"|[^"]+`)
	booleanTokens = regexp.MustCompile(`"[^"\n]*"|[-+<>~*()@]|[^-+<>~*()@"%\s]+`)
)

// Parse reads the text of AGAINST.
func (a Analyzer) Parse(text string, boolean bool) (*Query, error) {
	count := 0
	for range a.words(text) {
		count++
	}
	if count > maxWords || len(text) > maxWords*longest {
		return nil, fault.New(fault.ErrLimit, "a full-text search has at most %d words", maxWords)
	}
	if !boolean {
		return &Query{a, a.natural(text)}, nil
	}
	p := &booleanParser{Analyzer: a, tokens: booleanTokens.FindAllString(text, -1)}
	terms, ok := p.terms(0)
	if !ok || len(p.tokens) > 0 {
		return nil, fault.New(fault.ErrInvalid, "syntax error in the full-text search %s", value.Text(text).Brief()).
			Numbered(fault.Syntax)
	}
	return &Query{a, term{group: terms}}, nil
}

// natural makes each word and each quoted phrase optional.
func (a Analyzer) natural(text string) term {
	var root term
	seen := map[string]bool{}
	for _, token := range naturalTokens.FindAllString(text, -1) {
		if token[0] == '"' {
			root.group = append(root.group, a.phrase(token))
			continue
		}
		for w := range a.words(token) {
			if w.indexed && !seen[w.text] {
				seen[w.text] = true
				root.group = append(root.group, term{words: []word{w}})
			}
		}
	}
	return root
}

// phrase starts at the first word that is indexed. With none it matches nothing.
func (a Analyzer) phrase(text string) term {
	words := slices.Collect(a.words(text))
	for len(words) > 0 && !words[0].indexed {
		words = words[1:]
	}
	return term{words: words}
}

type booleanParser struct {
	Analyzer
	tokens []string
}

func (p *booleanParser) take() string {
	if len(p.tokens) == 0 {
		return ""
	}
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	return token
}

func (p *booleanParser) accept(token string) bool {
	found := len(p.tokens) > 0 && p.tokens[0] == token
	if found {
		p.take()
	}
	return found
}

// terms reads up to a closing parenthesis or the end.
func (p *booleanParser) terms(depth int) ([]term, bool) {
	var all []term
	for len(p.tokens) > 0 && p.tokens[0] != ")" {
		var operator byte
		if strings.Contains(operators, p.tokens[0]) {
			operator = p.take()[0]
		}
		terms, ok := p.operand(depth)
		if !ok {
			return nil, false
		}
		for _, t := range terms {
			t.operator = operator
			all = append(all, t)
		}
	}
	return all, true
}

// operand gives several terms for text such as "example.org", and its operator applies to each.
func (p *booleanParser) operand(depth int) ([]term, bool) {
	for p.accept("*") {
		// A leading asterisk means nothing.
	}
	switch token := p.take(); {
	case token == "(" && depth < maxDepth:
		group, ok := p.terms(depth + 1)
		if len(group) == 0 {
			return nil, ok && p.accept(")")
		}
		return []term{{group: group}}, p.accept(")")
	case token == "" || strings.Contains(punctuation, token):
		return nil, false
	case token[0] == '"':
		return p.quoted(token)
	case p.Parser == NGram:
		return p.ngrams(token, p.accept("*")), true
	default:
		return p.plain(token, p.accept("*")), true
	}
}

func (p *booleanParser) quoted(token string) ([]term, bool) {
	t := p.phrase(token)
	if p.accept("@") {
		distance, err := strconv.ParseUint(p.take(), 10, 31)
		if err != nil {
			return nil, false
		}
		t.distance = int(distance)
	}
	if token == `""` {
		return nil, true
	}
	if p.Parser == NGram && p.hasLoneCharacter(token) {
		// MySQL looks for it as a word, which no row has.
		t.words = nil
	}
	return []term{t}, true
}

func (p *booleanParser) plain(token string, prefix bool) []term {
	var terms []term
	for w := range p.words(token) {
		if len(terms) == 0 || w.length >= shortest && w.length <= longest {
			terms = append(terms, term{words: []word{w}})
		}
	}
	if len(terms) > 0 {
		terms[len(terms)-1].prefix = prefix
	}
	return terms
}

// ngrams reads a term as the phrase of its n-grams. Only a single character is a prefix.
func (p *booleanParser) ngrams(token string, prefix bool) []term {
	if prefix && utf8.RuneCountInString(token) == 1 {
		return []term{{words: []word{{text: p.Collation.Fold(token)}}, prefix: true}}
	}
	return []term{p.phrase(token)}
}

// Need is a condition on a row's entries: that it has All of some needs, Any of them, or else Entry.
type Need struct {
	All, Any []*Need
	Entry    string
}

// Candidates returns what every row that matches has in the index, or nil if that does not tell.
func (q *Query) Candidates() *Need {
	need := q.needOf(&q.root)
	if need == nil {
		return nil
	}
	return &Need{Any: []*Need{need, {Entry: Unlisted}}}
}

func (q *Query) needOf(t *term) *Need {
	var all, some []*Need
	for _, entry := range q.entriesOf(t) {
		all = append(all, &Need{Entry: entry})
	}
	open := t.prefix
	for i := range t.group {
		switch inner := &t.group[i]; inner.operator {
		case required:
			all = append(all, q.needOf(inner))
			open = true
		case excluded, negated:
		default:
			some = append(some, q.needOf(inner))
		}
	}
	all = slices.DeleteFunc(all, func(need *Need) bool { return need == nil })
	switch {
	case len(all) > 0:
		return &Need{All: all}
	case open || slices.Contains(some, nil):
		return nil
	case len(some) == 0:
		return &Need{Entry: Unlisted}
	}
	return &Need{Any: some}
}

// entryOf returns the entry of the rows that have one of a term's words, or "".
func (q *Query) entryOf(t *term, w word) string {
	switch {
	case t.prefix:
		return q.analyzer.stem(w.text)
	case w.indexed:
		return w.text
	}
	return ""
}

func (q *Query) entriesOf(t *term) []string {
	var entries []string
	for _, w := range t.words {
		if entry := q.entryOf(t, w); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Weighed returns the entries whose numbers of rows bear on Rank, each once.
func (q *Query) Weighed() []string {
	var entries []string
	var visit func(*term)
	visit = func(t *term) {
		for _, entry := range q.entriesOf(t) {
			if !slices.Contains(entries, entry) {
				entries = append(entries, entry)
			}
		}
		for i := range t.group {
			if t.group[i].operator != excluded {
				visit(&t.group[i])
			}
		}
	}
	visit(&q.root)
	return entries
}
