// Package weights has the collations that weigh characters by a table.
//
// For each weight, one character that has just that weight is its letter. Any text equals
// one of letters alone, its spelling: "Straße" is spelled "strasse". Key names hold that.
//
// A sort key orders texts as bytes do. In it a space, a digit or an ASCII letter stands for
// itself, in upper case. Any other letter follows a prefix of a lead and a rank. The lead
// places it among those: \x01 before the space, ! after it, A~ between A and B, and { after Z.
// The rank is one character, which letters share as long as their code points rise. So
// a sort key gives its spelling back without a table.
//
// A table has a line for each run of characters that are treated alike: the first one's code
// point in hexadecimal, and then = and their spelling, or for letters < and their prefix.
// Scripts read the same text; see weights.lua.
//
// The files in tables were made by generate.go from the WEIGHT_STRING of MariaDB 10.11 and,
// for utf8mb4_0900_ai_ci, of MySQL 9.6. All but that for GBK derive from the Default Unicode
// Collation Element Table, versions 4.0.0, 5.2.0, 9.0.0 and 14.0.0, © Unicode, Inc., which is
// under the Unicode License v3. Key names depend on them, so they must never change.
package weights

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"embed"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

//go:embed tables
var files embed.FS

// Table is the weights of one collation. It is immutable.
type Table struct {
	// Text is the table as it is in its file.
	Text string
	// starts has the first character of each of the runs.
	starts []rune
	runs   []run
	ascii  [utf8.RuneSelf]*run
}

// run is one line of a table.
type run struct {
	// letter says whether text is a prefix or a spelling.
	letter bool
	text   string
	// order is the place of a prefix among all. For a spelling it is a character that stands
	// for all with that spelling.
	order rune
}

// Load reads the table of a collation, which must have one.
func Load(name string) *Table {
	packed, err := files.ReadFile("tables/" + name + ".txt.gz")
	if err != nil {
		panic(err)
	}
	file, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		panic(err)
	}
	text, err := io.ReadAll(file)
	if err != nil {
		panic(err)
	}
	t := &Table{Text: string(text)}
	for line := range strings.SplitSeq(t.Text[1:], "\n") {
		sign := strings.IndexAny(line, "=<")
		start, _ := strconv.ParseInt(line[:sign], 16, 32)
		t.add(rune(start), run{letter: line[sign] == '<', text: line[sign+1:]})
	}
	t.number()
	for r := range t.ascii {
		t.ascii[r] = t.search(rune(r))
	}
	return t
}

// add appends a run. Letters without a prefix get one each, so that they can be ordered.
func (t *Table) add(start rune, next run) {
	if last := len(t.runs) - 1; last >= 0 && t.runs[last] == (run{letter: true}) {
		for r := t.starts[last] + 1; r < start; r++ {
			t.starts, t.runs = append(t.starts, r), append(t.runs, run{letter: true})
		}
	}
	t.starts, t.runs = append(t.starts, start), append(t.runs, next)
}

// number fills in the order of each run.
func (t *Table) number() {
	lead := func(i int) string { return cmp.Or(t.runs[i].text, string(unicode.ToUpper(t.starts[i]))) }
	places, spellings := map[string]rune{}, map[string]rune{}
	for i, r := range t.runs {
		if r.letter {
			places[lead(i)] = 0
		}
	}
	for place, text := range slices.Sorted(maps.Keys(places)) {
		places[text] = rune(place)
	}
	for i := range t.runs {
		r := &t.runs[i]
		earlier, seen := spellings[r.text]
		switch {
		case r.letter:
			r.order = places[lead(i)]
		case utf8.RuneCountInString(r.text) == 1:
			r.order, _ = utf8.DecodeRuneInString(r.text)
		case seen:
			r.order = earlier
		default:
			r.order, spellings[r.text] = t.starts[i], t.starts[i]
		}
	}
}

func (t *Table) find(r rune) *run {
	if r < utf8.RuneSelf {
		return t.ascii[r]
	}
	return t.search(r)
}

func (t *Table) search(r rune) *run {
	i, exact := slices.BinarySearch(t.starts, r)
	if !exact {
		i--
	}
	return &t.runs[i]
}

// ASCII returns the lines of Text that ASCII needs.
func (t *Table) ASCII() string {
	beyond, _ := slices.BinarySearch(t.starts, utf8.RuneSelf)
	lines, _, _ := strings.Cut(t.Text, fmt.Sprintf("\n%X", t.starts[beyond]))
	return lines
}

// Alike returns the same character for all that have the spelling of r.
func (t *Table) Alike(r rune) rune {
	if entry := t.find(r); !entry.letter {
		return entry.order
	}
	return r
}

// Spell returns the spelling of s.
func (t *Table) Spell(s string) string {
	first := strings.IndexFunc(s, func(r rune) bool { return !t.find(r).letter })
	if first < 0 {
		return s
	}
	spelling := append(make([]byte, 0, len(s)), s[:first]...)
	for _, r := range s[first:] {
		if entry := t.find(r); entry.letter {
			spelling = utf8.AppendRune(spelling, r)
		} else {
			spelling = append(spelling, entry.text...)
		}
	}
	return string(spelling)
}

// SortKey returns the sort key of a spelling.
func (t *Table) SortKey(spelling string) string {
	key := make([]byte, 0, len(spelling))
	for _, r := range spelling {
		prefix := t.find(r).text
		if prefix == "" {
			r = unicode.ToUpper(r)
		}
		key = utf8.AppendRune(append(key, prefix...), r)
	}
	return string(key)
}

// FromSortKey returns a text that has a sort key.
func FromSortKey(key string) string {
	text := make([]byte, 0, len(key))
	for key != "" {
		if len(key) > 1 && key[1] == '~' && !isLead(key[0]) {
			key = key[1:]
		}
		if isLead(key[0]) {
			_, rank := utf8.DecodeRuneInString(key[1:])
			key = key[1+rank:]
		}
		_, size := utf8.DecodeRuneInString(key)
		text, key = append(text, key[:size]...), key[size:]
	}
	return string(text)
}

func isLead(b byte) bool { return b == '\x01' || b == '!' || b == '{' || b == '~' }

// Compare returns -1, 0 or 1. With pad, the shorter text is filled up with spaces.
func (t *Table) Compare(a, b string, pad bool) int {
	end := int64(-1)
	if pad {
		end = t.weight(' ')
	}
	left, right := reader{rest: a}, reader{rest: b}
	for {
		x, moreLeft := left.next(t, end)
		y, moreRight := right.next(t, end)
		if x != y || !moreLeft && !moreRight {
			return cmp.Compare(x, y)
		}
	}
}

func (t *Table) weight(letter rune) int64 { return int64(t.find(letter).order)<<32 | int64(letter) }

// reader gives the weights of a text.
type reader struct {
	// spelled is what is left of the latest character.
	spelled, rest string
}

// next returns end once the text has ended. Stray bytes come after all characters.
func (z *reader) next(t *Table, end int64) (weight int64, more bool) {
	for z.spelled == "" {
		if z.rest == "" {
			return end, false
		}
		lead := z.rest[0]
		r, size := utf8.DecodeRuneInString(z.rest)
		z.rest = z.rest[size:]
		if r == utf8.RuneError && size == 1 {
			return 1<<62 | int64(lead), true
		}
		entry := t.find(r)
		if entry.letter {
			return int64(entry.order)<<32 | int64(r), true
		}
		z.spelled = entry.text
	}
	letter, size := utf8.DecodeRuneInString(z.spelled)
	z.spelled = z.spelled[size:]
	return t.weight(letter), true
}
