package expr

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// weights returns what the characters of s compare as.
func (a alphabet) weights(s string) []rune {
	weights := make([]rune, 0, a.count(s))
	for s != "" {
		r, size := a.next(s)
		weights, s = append(weights, a.collation.Weight(r)), s[size:]
	}
	return weights
}

// occurrences yields each place where s has characters of the given weights, which are
// not none: the number of characters before it, and the offset of its end. It takes
// linear time, by the method of Knuth, Morris and Pratt.
func (a alphabet) occurrences(s string, part []rune) iter.Seq2[int, int] {
	// border[i] is the length of the longest proper prefix of part[:i+1] that also ends it.
	border := make([]int32, len(part))
	extend := func(matched int32, weight rune) int32 {
		for matched > 0 && part[matched] != weight {
			matched = border[matched-1]
		}
		if part[matched] == weight {
			matched++
		}
		return matched
	}
	for i := 1; i < len(part); i++ {
		border[i] = extend(border[i-1], part[i])
	}
	return func(yield func(int, int) bool) {
		var matched int32
		for read, end := 1, 0; end < len(s); read++ {
			r, size := a.next(s[end:])
			end += size
			if matched = extend(matched, a.collation.Weight(r)); int(matched) < len(part) {
				continue
			}
			if !yield(read-len(part), end) {
				return
			}
			matched = border[matched-1]
		}
	}
}

// index returns how many characters of s come before part, or -1. As in
// MariaDB, a match has as many bytes as part, so that é finds É but not e.
func (a alphabet) index(call args, s, part string) int {
	if !a.collation.IgnoresCase() {
		if before, _, found := strings.Cut(s, part); found {
			return a.count(before)
		}
		return -1
	}
	// Trying every place of a short text is quicker than preparing a search.
	const shortText = 256
	candidates := everyPlace
	word := strings.TrimRight(part, " ")
	if len(s) > shortText && word != "" && utf8.ValidString(word) && !a.collation.HasTable() {
		candidates = a.occurrences(s, a.weights(word))
	}
	passed := 0
	for place := range candidates {
		s, passed = s[a.offset(s, place-passed):], place
		if len(s) < len(part) || !call.spend(len(part)) {
			break
		}
		if a.collation.Compare(s[:len(part)], part) == 0 {
			return place
		}
	}
	return -1
}

// everyPlace stands in for occurrences, and counts without end.
func everyPlace(yield func(int, int) bool) {
	place := 0
	for yield(place, 0) {
		place++
	}
}

// matchesByRuns is LIKE for a pattern that starts just after a %. It takes the runs
// between the % signs in turn, each at its first place, and the last at the end of s.
func (a alphabet) matchesByRuns(call args, s, pattern string, escape rune) bool {
	var run []rune
	for pattern != "" {
		item, size := a.patternItem(pattern, escape)
		pattern = pattern[size:]
		switch item {
		case anyOne:
			run = append(run, item)
		case anyMany:
			var found bool
			if s, found = a.after(call, s, run); !found {
				return false
			}
			run = run[:0]
		default:
			run = append(run, a.collation.Weight(item))
		}
	}
	spare := a.count(s) - len(run)
	if spare < 0 {
		return false
	}
	_, found := a.cutRun(s[a.offset(s, spare):], run)
	return found
}

// after returns what follows the first match of a run in s. That takes linear time,
// unless the run has a _.
func (a alphabet) after(call args, s string, run []rune) (rest string, found bool) {
	if len(run) > 0 && !slices.Contains(run, anyOne) {
		for _, end := range a.occurrences(s, run) {
			return s[end:], true
		}
		return "", false
	}
	for {
		if rest, found = a.cutRun(s, run); found || rest == "" || !call.spend(len(s)-len(rest)+1) {
			return rest, found
		}
		s = s[a.offset(s, 1):]
	}
}

// cutRun reports whether s starts with a run, and returns what follows the characters that match.
func (a alphabet) cutRun(s string, run []rune) (rest string, found bool) {
	for _, item := range run {
		if s == "" {
			return "", false
		}
		r, size := a.next(s)
		if item != anyOne && item != a.collation.Weight(r) {
			return s, false
		}
		s = s[size:]
	}
	return s, true
}
