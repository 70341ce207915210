package fulltext

import (
	"math"
	"slices"
	"strings"
)

// leastRank is the rank of a row that matches, however its terms count against it.
const leastRank = 1e-9

// Weight returns what one use of a word counts, given the rows that have it and those of the table.
func Weight(having, rows float64) float64 {
	// A word that every row has still counts a little.
	rarity := math.Log10(max(rows/max(having, 1), 1.0001))
	return rarity * rarity
}

// Rank returns the relevance of a row's texts, which is 0 unless they match. An entry that
// has no weight counts 1.
func (q *Query) Rank(texts []string, weights map[string]float64) float64 {
	d := &document{Query: q, weights: weights, uses: map[string]int{}}
	for _, text := range texts {
		var column []string
		for w := range q.analyzer.words(text) {
			column = append(column, w.text)
			if w.indexed {
				d.uses[w.text]++
			}
		}
		d.columns = append(d.columns, column)
	}
	rank, matches := d.rank(&q.root)
	if !matches {
		return 0
	}
	return float64(float32(max(rank, leastRank)))
}

// document is a row that is being searched.
type document struct {
	*Query
	weights map[string]float64
	// columns hold all words in order, and uses counts those that are indexed.
	columns [][]string
	uses    map[string]int
}

func (d *document) rank(t *term) (rank float64, matches bool) {
	if len(t.words) == 0 {
		return d.rankGroup(t.group)
	}
	for _, w := range t.words {
		if !w.indexed && !t.prefix {
			continue
		}
		uses := d.usesOf(w, t.prefix)
		if uses == 0 {
			return 0, false
		}
		weight, known := d.weights[d.entryOf(t, w)]
		if !known {
			weight = 1
		}
		rank += float64(uses) * weight
	}
	switch {
	case len(t.words) == 1:
		return rank, rank > 0
	case t.distance > 0:
		return rank, d.hasNear(t.words, t.distance)
	}
	return rank, d.hasPhrase(t.words)
}

func (d *document) usesOf(w word, prefix bool) int {
	if !prefix {
		return d.uses[w.text]
	}
	total := 0
	for text, uses := range d.uses {
		if strings.HasPrefix(text, w.text) {
			total += uses
		}
	}
	return total
}

// factors say how much a term with each operator adds to the rank.
var factors = map[byte]float64{0: 1, required: 1, promoted: 2, demoted: 0.5, negated: -1}

func (d *document) rankGroup(terms []term) (rank float64, matches bool) {
	for i := range terms {
		operator := terms[i].operator
		own, found := d.rank(&terms[i])
		if operator == required && !found || operator == excluded && found {
			return 0, false
		}
		if found {
			rank += factors[operator] * own
			matches = matches || operator != negated
		}
	}
	return rank, matches
}

func (d *document) hasPhrase(words []word) bool {
	same := func(text string, w word) bool { return text == w.text }
	for _, column := range d.columns {
		for start := 0; start+len(words) <= len(column); start++ {
			if slices.EqualFunc(column[start:start+len(words)], words, same) {
				return true
			}
		}
	}
	return false
}

// hasNear reports whether some run of that many words holds all the indexed ones.
func (d *document) hasNear(words []word, distance int) bool {
	latest := map[string]int{}
	for _, w := range words {
		if w.indexed {
			latest[w.text] = -distance
		}
	}
	for position, text := range slices.Concat(d.columns...) {
		if _, wanted := latest[text]; !wanted {
			continue
		}
		latest[text] = position
		earliest := position
		for _, seen := range latest {
			earliest = min(earliest, seen)
		}
		if position-earliest < distance {
			return true
		}
	}
	return false
}
