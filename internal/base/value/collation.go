package value

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/weights"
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
	// UnicodeCI is utf8mb4_unicode_ci, in which characters beyond U+FFFF also stay distinct.
	// It and those that follow have a Table.
	UnicodeCI
	// Unicode520CI is utf8mb4_unicode_520_ci.
	Unicode520CI
	// UCA1400CI is MariaDB's utf8mb4_uca1400_ai_ci.
	UCA1400CI
	// UCA0900CI is MySQL's utf8mb4_0900_ai_ci, in which trailing spaces count.
	UCA0900CI
	// GBKChineseCI is gbk_chinese_ci, which orders by pinyin. Characters that GBK lacks come last.
	GBKChineseCI
)

// sqlCollationNames are what SQL shows, and collationNames what catalogs store.
var (
	sqlCollationNames = [...]string{
		"utf8mb4_nopad_bin", "utf8mb4_bin", "utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_unicode_520_ci",
		"utf8mb4_uca1400_ai_ci", "utf8mb4_0900_ai_ci", "gbk_chinese_ci",
	}
	collationNames = []string{
		"binary", "pad_binary", "general_ci", "unicode_ci", "unicode_520_ci", "uca1400_ai_ci", "0900_ai_ci", "gbk_chinese_ci",
	}
)

// Collations returns all collations.
func Collations() []Collation {
	return []Collation{Binary, PadBinary, GeneralCI, UnicodeCI, Unicode520CI, UCA1400CI, UCA0900CI, GBKChineseCI}
}

// CollationByName returns the collation that stands for a MySQL one.
func CollationByName(name string) Collation {
	c, _ := FindCollation(name)
	return c
}

// DefaultCollation returns the collation of text for which only a character set is named.
func DefaultCollation(charset string) Collation {
	if strings.EqualFold(charset, GBKChineseCI.Charset()) {
		return GBKChineseCI
	}
	return GeneralCI
}

// FindCollation is CollationByName, and reports whether the result compares as the named one does.
func FindCollation(name string) (c Collation, same bool) {
	name = strings.ToLower(name)
	charset, rule, _ := strings.Cut(name, "_")
	switch {
	case charset == "uca1400":
		name = "utf8mb4_" + name
	case charset == "ascii" && rule == "general_ci", charset == "utf8", charset == "utf8mb3":
		name = "utf8mb4_" + rule
	}
	if i := slices.Index(sqlCollationNames[:], name); i >= 0 {
		return Collation(i), true
	}
	switch {
	case strings.HasSuffix(name, "_0900_ai_ci"), strings.HasSuffix(name, "_nopad_ai_ci"):
		return UCA0900CI, false
	case strings.HasSuffix(name, "_ai_ci"):
		return UCA1400CI, false
	case name == "" || strings.HasSuffix(name, "_ci"):
		return GeneralCI, name == ""
	case name == "binary" || strings.Contains(name, "_nopad_") || strings.Contains(name, "_0900_"):
		return Binary, !strings.HasSuffix(name, "_cs")
	}
	return PadBinary, strings.HasSuffix(name, "_bin")
}

// String returns the name that SQL has for c.
func (c Collation) String() string { return sqlCollationNames[min(c, GBKChineseCI)] }

// Charset returns the character set that SQL has for c. The text itself is always UTF-8.
func (c Collation) Charset() string {
	charset, _, _ := strings.Cut(c.String(), "_")
	return charset
}

// IgnoresCase reports whether c is a _ci collation.
func (c Collation) IgnoresCase() bool { return c >= GeneralCI }

// Pads reports whether trailing spaces do not count.
func (c Collation) Pads() bool { return c != Binary && c != UCA0900CI }

// HasTable reports whether c has a Table. Texts of different lengths may then be equal.
func (c Collation) HasTable() bool { return c >= UnicodeCI }

var weightTables = func() (tables [len(sqlCollationNames)]func() *weights.Table) {
	for c, name := range sqlCollationNames {
		tables[c] = sync.OnceValue(func() *weights.Table { return weights.Load(name) })
	}
	return tables
}()

// Table returns the weights of a collation that has a table. It is read when it is first needed.
func (c Collation) Table() *weights.Table { return weightTables[c]() }

// MarshalText returns the name that the catalog stores.
func (c Collation) MarshalText() ([]byte, error) {
	if c > GBKChineseCI {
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
	switch {
	case c == GeneralCI:
		return foldingOf(r).Weight
	case c.HasTable():
		return c.Table().Alike(r)
	}
	return r
}

// Compare returns -1, 0 or 1. Under a padding collation a text that goes on
// with a control character sorts before the text that ends there.
func (c Collation) Compare(a, b string) int {
	if c == Binary {
		return strings.Compare(a, b)
	}
	same := sharedPrefix(a, b)
	a, b = a[same:], b[same:]
	if c.HasTable() {
		return c.Table().Compare(a, b, c.Pads())
	}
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
// compare equal: without trailing spaces if c pads, and with one character,
// in lower case, for each weight.
func (c Collation) Fold(s string) string {
	switch {
	case c == GeneralCI:
		s = strings.Map(func(r rune) rune { return foldingOf(r).Lower }, s)
	case c.HasTable():
		s = c.Table().Spell(s)
	}
	return c.trim(s)
}

// Weights is like Fold, but its results are in the collation's order as bytes, as long
// as they have no control characters. ASCII letters become A to Z.
func (c Collation) Weights(s string) string {
	switch {
	case c == GeneralCI:
		s = strings.Map(c.Weight, s)
	case c.HasTable():
		return c.Table().SortKey(c.Fold(s))
	}
	return c.trim(s)
}

// FromWeights returns a text that has the given Weights.
func (c Collation) FromWeights(s string) string {
	if c.HasTable() {
		return weights.FromSortKey(s)
	}
	return s
}

func (c Collation) trim(s string) string {
	if c.Pads() {
		return strings.TrimRight(s, " ")
	}
	return s
}
