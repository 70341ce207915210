package expr

import (
	"io"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
)

const (
	// longestRegexp bounds the time and memory of compiling, which cannot be interrupted.
	longestRegexp = 32 << 10
	// quickSearch is the work that a search may do without a look at the context.
	quickSearch = 1 << 20
)

// searcher is a regular expression whose searches can be interrupted. Package regexp
// offers that only through a reader, which is slower, so a short text goes without.
type searcher struct {
	re *regexp.Regexp
	// cost is about the most work for one byte of text.
	cost int
	// resumed, once it is needed, is re after any one character.
	resumed *regexp.Regexp
}

func newSearcher(source string, ignoreCase bool) (*searcher, error) {
	if len(source) > longestRegexp {
		return nil, fault.New(fault.ErrLimit, "a regular expression is longer than %d bytes", longestRegexp)
	}
	expanded := keyword(ignoreCase, "(?i)") + unicodeClasses(source)
	re, err := regexp.Compile(expanded)
	if err != nil {
		return nil, notRegexp(source)
	}
	cost := len(source) + 1
	if strings.Contains(source, "{") {
		// A count repeats a part of the program.
		tree, _ := syntax.Parse(expanded, syntax.Perl)
		program, _ := syntax.Compile(tree.Simplify())
		cost = len(program.Inst)
	}
	return &searcher{re: re, cost: cost}, nil
}

// meteredText reads a text, and ends it early once the statement's context has ended.
type meteredText struct {
	call args
	rest string
	cost int
}

func (t *meteredText) ReadRune() (r rune, size int, err error) {
	if t.rest == "" || !t.call.spend(t.cost) {
		return 0, 0, io.EOF
	}
	r, size = utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r, size, nil
}

// quick reports whether a search through so many bytes needs no reader.
func (z *searcher) quick(call args, bytes int) bool {
	return bytes <= quickSearch/z.cost && call.spend(bytes*z.cost)
}

func (z *searcher) matches(call args, s string) bool {
	if z.quick(call, len(s)) {
		return z.re.MatchString(s)
	}
	return z.re.MatchReader(&meteredText{call, s, z.cost})
}

// first returns the start and end of the first match, or nil.
func (z *searcher) first(call args, s string) []int {
	if z.quick(call, len(s)) {
		return z.re.FindStringIndex(s)
	}
	return z.re.FindReaderIndex(&meteredText{call, s, z.cost})
}

// all yields what FindAllStringSubmatchIndex returns.
func (z *searcher) all(call args, s string) iter.Seq[[]int] {
	const shortText = 1 << 10
	// The search for each match may read on to the end.
	if len(s) <= shortText && z.quick(call, len(s)*len(s)) {
		return slices.Values(z.re.FindAllStringSubmatchIndex(s, -1))
	}
	return func(yield func([]int) bool) {
		for from, previousEnd := 0, -1; from <= len(s); {
			match := z.from(call, s, from)
			if match == nil {
				return
			}
			// An empty match right after another does not count.
			if match[1] != previousEnd && !yield(match) {
				return
			}
			previousEnd = match[1]
			if match[1] > from {
				from = match[1]
			} else {
				_, size := utf8.DecodeRuneInString(s[from:])
				from += max(size, 1)
			}
		}
	}
}

// from returns the first match at or after an offset, with its groups. The search
// starts one character earlier, so that ^ and \b see what comes before.
func (z *searcher) from(call args, s string, offset int) []int {
	if offset == 0 {
		return z.re.FindReaderSubmatchIndex(&meteredText{call, s, z.cost})
	}
	if z.resumed == nil {
		// Printing the tree closes a \Q that the pattern has left open.
		tree, _ := syntax.Parse(z.re.String(), syntax.Perl)
		var err error
		if z.resumed, err = regexp.Compile(`(?s:.)(` + tree.String() + `)`); err != nil {
			call.fail(notRegexp(z.re.String()))
			return nil
		}
	}
	_, size := utf8.DecodeLastRuneInString(s[:offset])
	start := offset - size
	match := z.resumed.FindReaderSubmatchIndex(&meteredText{call, s[start:], z.cost})
	if match == nil {
		return nil
	}
	for i := range match {
		if match[i] >= 0 {
			match[i] += start
		}
	}
	return match[2:]
}
