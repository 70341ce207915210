// Package fulltext splits text into words and searches it as InnoDB does with its default settings.
//
// A FULLTEXT key lists each row under its [Analyzer.Entries]. A search reads the rows that
// [Query.Candidates] names, and [Query.Rank] then decides by each row's own text. So phrases,
// distances and exclusions need nothing in the index.
package fulltext

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/value"
)

// Parser is a way to split text.
type Parser string

// The parsers.
const (
	// Words are runs of letters, digits and underscores.
	Words Parser = ""
	// NGram takes each pair of neighbouring characters, for languages without spaces.
	NGram Parser = "ngram"
)

// The lengths of a word that is indexed, in characters.
const (
	shortest = 3
	longest  = 84
)

// maxEntries is the most entries of one row. A row with more has the one entry Unlisted,
// which every search reads too.
const (
	maxEntries = 4000
	Unlisted   = "*"
)

var stopwords = strings.Fields(`a about an are as at be by com de en for from how i in is it la of on or that
	the this to und was what when where who will with www`)

// Analyzer turns the text of one key into words.
type Analyzer struct {
	Parser    Parser
	Collation value.Collation
}

// word is a token of a text.
type word struct {
	// text is the same for all spellings that the collation finds equal.
	text string
	// length counts the characters as they were written.
	length int
	// indexed is false for a stopword, and for a word that is too short or too long.
	indexed bool
}

func inWord(r rune) bool {
	return r == '_' || r <= 0xFFFF && unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark)
}

func (a Analyzer) separates(r rune) bool {
	return !inWord(r) && (a.Parser == Words || r < utf8.RuneSelf)
}

// words yields the tokens of a text in order, also those that are not indexed.
func (a Analyzer) words(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		for run := range strings.FieldsFuncSeq(text, a.separates) {
			if a.Parser == Words && !yield(a.word(run)) {
				return
			}
			if a.Parser == NGram && !a.pairs(run, yield) {
				return
			}
		}
	}
}

func (a Analyzer) word(text string) word {
	length := utf8.RuneCountInString(text)
	indexed := length >= shortest && length <= longest && !isStopword(text)
	return word{a.Collation.Fold(text), length, indexed}
}

func isStopword(text string) bool {
	const longestStopword = 5
	if len(text) > longestStopword {
		return false
	}
	_, found := slices.BinarySearch(stopwords, strings.ToLower(text))
	return found
}

// pairs yields the n-grams of a run. One that holds a stopword is not indexed.
func (a Analyzer) pairs(run string, yield func(word) bool) bool {
	for {
		_, first := utf8.DecodeRuneInString(run)
		_, second := utf8.DecodeRuneInString(run[first:])
		if second == 0 {
			return true
		}
		pair := run[:first+second]
		stopped := isStopword(pair) || isStopword(pair[:first]) || isStopword(pair[first:])
		if !yield(word{a.Collation.Fold(pair), 2, !stopped}) {
			return false
		}
		run = run[first:]
	}
}

// hasLoneCharacter reports whether a text has a run that is too short for an n-gram, and no stopword.
func (a Analyzer) hasLoneCharacter(text string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(text, a.separates), func(run string) bool {
		return utf8.RuneCountInString(run) == 1 && !isStopword(run)
	})
}

// stem returns the entry that all words have which start with a prefix, or "" if it is too short for one.
func (a Analyzer) stem(prefix string) string {
	length := shortest
	if a.Parser == NGram {
		length = 1
	}
	end := 0
	for range length {
		_, size := utf8.DecodeRuneInString(prefix[end:])
		if size == 0 {
			return ""
		}
		end += size
	}
	return prefix[:end] + "*"
}

// Entries returns what the index lists a row under: its words and their stems, in order.
func (a Analyzer) Entries(texts []string) []string {
	entries := map[string]bool{}
	for _, text := range texts {
		for w := range a.words(text) {
			if !w.indexed || entries[w.text] {
				continue
			}
			entries[w.text] = true
			entries[a.stem(w.text)] = true
			if len(entries) > maxEntries {
				return []string{Unlisted}
			}
		}
	}
	delete(entries, "")
	return slices.Sorted(maps.Keys(entries))
}
