package expr

import (
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/value"
)

// The wildcards among the characters of a parsed pattern.
const (
	anyOne  rune = -1
	anyMany rune = -2
)

// alphabet says what a string is made of: bytes, or characters under a collation.
type alphabet struct {
	bytes     bool
	collation value.Collation
}

func alphabetOf(i Info) alphabet {
	return alphabet{i.kind() == value.KindBytes, i.Type.Collation}
}

// next returns the first character of s, which is not empty, and its size.
func (a alphabet) next(s string) (rune, int) {
	if a.bytes || s[0] < utf8.RuneSelf {
		return rune(s[0]), 1
	}
	return utf8.DecodeRuneInString(s)
}

// patternItem returns the first wildcard or literal character of a pattern, and its size.
func (a alphabet) patternItem(pattern string, escape rune) (item rune, size int) {
	if escape == 0 {
		escape = '\\'
	}
	switch r, size := a.next(pattern); {
	case r == '%':
		return anyMany, size
	case r == escape && size < len(pattern):
		escaped, more := a.next(pattern[size:])
		return escaped, size + more
	case r == '_':
		return anyOne, size
	default:
		return r, size
	}
}

// matches backtracks to the latest % only. That needs no memory and is quick on ordinary
// text, but may take the product of the two lengths, so it hands over once it has wasted much.
func (a alphabet) matches(call args, s, pattern string, escape rune) bool {
	ascii := asciiOf(a.collation)
	patience := 2 * (len(s) + len(pattern))
	// A mismatch leads back to these. first is the item that the pattern then starts with.
	var retryText, retryPattern string
	var first rune
	for s != "" {
		item, itemSize := anyOne, 0
		if pattern != "" {
			item, itemSize = a.patternItem(pattern, escape)
		}
		r, size := a.next(s)
		switch {
		case item == anyMany && itemSize == len(pattern):
			return true
		case item == anyMany:
			retryText, retryPattern = s, pattern[itemSize:]
			first, _ = a.patternItem(retryPattern, escape)
		case pattern != "" && (item == anyOne || r == item || ascii.weight(r) == ascii.weight(item)):
			s, pattern = s[size:], pattern[itemSize:]
			continue
		case retryPattern == "":
			return false
		default:
			patience -= len(retryText) - len(s)
			if patience < 0 {
				return a.matchesByRuns(call, retryText, retryPattern, escape)
			}
			_, size = a.next(retryText)
			retryText = retryText[size:]
		}
		if first >= 0 {
			retryText = ascii.skipTo(retryText, ascii.weight(first))
		}
		s, pattern = retryText, retryPattern
	}
	return strings.TrimLeft(pattern, "%") == ""
}

func like(x []*Compiled, escape rune) (*Compiled, error) {
	x = allFilled(x)
	text, err := comparedStrings(infosOf(x)...)
	letters := alphabetOf(text)
	return binaryTest(boolInfo(noneNull(x...)), x[0].Eval, x[1].Eval, func(env *Env, s, pattern value.Value) bool {
		return letters.matches(args{env: env}, s.String(), pattern.String(), escape)
	}), err
}

// LikePrefix returns the text that every match of a LIKE pattern starts with,
// under the collation's weights, and whether the pattern has no wildcard. In
// LIKE trailing spaces count, so the prefix may end with some.
func LikePrefix(pattern string, escape rune) (prefix string, whole bool) {
	letters := alphabet{bytes: !utf8.ValidString(pattern)}
	var b []byte
	for pattern != "" {
		item, size := letters.patternItem(pattern, escape)
		switch {
		case item < 0:
			return string(b), false
		case letters.bytes:
			b = append(b, byte(item))
		default:
			b = utf8.AppendRune(b, item)
		}
		pattern = pattern[size:]
	}
	return string(b), true
}
