package expr

import (
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/value"
)

// asciiTable is how a collation treats ASCII. Most text is that, and a table spares it
// the decoding of characters and the making of strings.
type asciiTable struct {
	collation value.Collation
	weights   [utf8.RuneSelf]rune
	// keys has the byte that stands for each character in a key, or noKey if it is not one such byte.
	keys [utf8.RuneSelf]byte
}

const noKey = utf8.RuneSelf

var asciiTables = func() (tables []func() *asciiTable) {
	for _, c := range value.Collations() {
		tables = append(tables, sync.OnceValue(func() *asciiTable { return newASCIITable(c) }))
	}
	return tables
}()

func asciiOf(c value.Collation) *asciiTable { return asciiTables[c]() }

func newASCIITable(c value.Collation) *asciiTable {
	t := &asciiTable{collation: c}
	for r := range rune(utf8.RuneSelf) {
		t.weights[r], t.keys[r] = c.Weight(r), noKey
		// The digit keeps a space from being trimmed.
		key := strings.TrimSuffix(textKey(c, string(r)+"0"), "0")
		if len(key) == 1 && (key == " ") == (r == ' ') {
			t.keys[r] = key[0]
		}
	}
	return t
}

// textKey is equal for the texts that compare equal.
func textKey(c value.Collation, s string) string {
	switch {
	case !utf8.ValidString(s):
		return s
	case c.HasTable():
		return c.Fold(s)
	}
	return c.Weights(s)
}

// appendKey appends the textKey of s.
func (t *asciiTable) appendKey(b []byte, s string) []byte {
	trimmed := s
	if t.collation.Pads() {
		trimmed = strings.TrimRight(s, " ")
	}
	start := len(b)
	b = append(b, trimmed...)
	key := b[start:]
	for i, c := range key {
		if c >= utf8.RuneSelf || t.keys[c] == noKey {
			return append(b[:start], textKey(t.collation, s)...)
		}
		key[i] = t.keys[c]
	}
	return b
}

// weight is the collation's Weight.
func (t *asciiTable) weight(r rune) rune {
	if uint32(r) < utf8.RuneSelf {
		return t.weights[r]
	}
	return t.collation.Weight(r)
}

// skipTo drops the leading ASCII characters of s that have another weight.
func (t *asciiTable) skipTo(s string, weight rune) string {
	for i := range len(s) {
		if c := s[i]; c >= utf8.RuneSelf || t.weights[c] == weight {
			return s[i:]
		}
	}
	return ""
}
