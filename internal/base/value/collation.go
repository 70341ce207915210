package value

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Collation is a rule for comparing text.
type Collation uint8

// The collations.
const (
	// Binary compares bytes, and trailing spaces count.
	Binary Collation = iota
	// PadBinary is utf8mb4_bin: it compares code points as if the shorter text
	// were padded with spaces.
	PadBinary
	// GeneralCI is utf8mb4_general_ci, which also ignores case and most accents.
	// Unlike in MariaDB, characters beyond U+FFFF stay distinct.
	GeneralCI
)

var collationNames = []string{"binary", "pad_binary", "general_ci"}

// CollationByName returns the collation that stands for a MySQL one.
func CollationByName(name string) Collation {
	name = strings.ToLower(name)
	switch {
	case name == "" || strings.HasSuffix(name, "_ci"):
		return GeneralCI
	case name == "binary" || strings.Contains(name, "_nopad_") || strings.Contains(name, "_0900_"):
		return Binary
	}
	return PadBinary
}

// String returns the name that MariaDB has for c.
func (c Collation) String() string {
	switch c {
	case GeneralCI:
		return "utf8mb4_general_ci"
	case PadBinary:
		return "utf8mb4_bin"
	}
	return "utf8mb4_nopad_bin"
}

// MarshalText returns the name that the catalog stores.
func (c Collation) MarshalText() ([]byte, error) {
	if c > GeneralCI {
		return nil, invalid("unknown collation %d", uint8(c))
	}
	return []byte(collationNames[c]), nil
}

// UnmarshalText is the inverse of MarshalText.
func (c *Collation) UnmarshalText(text []byte) error {
	i := slices.Index(collationNames, string(text))
	if i < 0 {
		return invalid("unknown collation %q", text)
	}
	*c = Collation(i)
	return nil
}

// Weight returns what r compares as.
func (c Collation) Weight(r rune) rune {
	if c != GeneralCI {
		return r
	}
	return foldingOf(r).Weight
}

// Compare returns -1, 0 or 1. Under a padding collation a text that goes on
// with a control character sorts before the text that ends there.
func (c Collation) Compare(a, b string) int {
	if c == Binary {
		return strings.Compare(a, b)
	}
	same := sharedPrefix(a, b)
	a, b = a[same:], b[same:]
	for a != "" || b != "" {
		x, sizeA := c.firstWeight(a)
		y, sizeB := c.firstWeight(b)
		if x != y {
			return cmp.Compare(x, y)
		}
		a, b = a[sizeA:], b[sizeB:]
	}
	return 0
}

// sharedPrefix returns the length of whole characters that two texts both start with.
func sharedPrefix(a, b string) int {
	const stride = 64
	n := 0
	for n+stride < min(len(a), len(b)) && a[n:n+stride] == b[n:n+stride] {
		n += stride
	}
	for n > 0 && (!utf8.RuneStart(a[n]) || !utf8.RuneStart(b[n])) {
		n--
	}
	return n
}

// firstWeight pads with spaces, and puts stray bytes after all characters.
func (c Collation) firstWeight(s string) (weight rune, size int) {
	if s == "" {
		return ' ', 0
	}
	r, size := utf8.DecodeRuneInString(s)
	if r == utf8.RuneError && size == 1 {
		return utf8.MaxRune + rune(s[0]), 1
	}
	return c.Weight(r), size
}

// Fold returns the form of s in key names, which is the same for all texts that
// compare equal: without trailing spaces unless c is Binary, and for GeneralCI
// with one lower-case character for each weight.
func (c Collation) Fold(s string) string {
	return c.canonical(s, func(r rune) rune { return foldingOf(r).Lower })
}

// Weights is like Fold, but gives each character's weight, so that ASCII
// letters become A to Z.
func (c Collation) Weights(s string) string { return c.canonical(s, c.Weight) }

func (c Collation) canonical(s string, mapping func(rune) rune) string {
	switch c {
	case GeneralCI:
		return strings.Map(mapping, strings.TrimRight(s, " "))
	case PadBinary:
		return strings.TrimRight(s, " ")
	}
	return s
}
