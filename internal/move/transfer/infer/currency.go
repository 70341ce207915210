package infer

import (
	"regexp"
	"strings"
	"unicode"
)

// The forms in which spreadsheets write amounts, such as -$5.00, ($5.00) and 5,00 €.
var (
	signBefore = regexp.MustCompile(`^([-−(]?)(\p{Sc})\p{Z}*(.*)$`)
	signAfter  = regexp.MustCompile(`^(.*\d)\p{Z}*(\p{Sc})([-)]?)$`)
)

// isCurrency leaves out the cent, which is no unit of the other numbers in its column.
func isCurrency(r rune) bool { return r == '$' || r > '¢' && r != '￠' && unicode.Is(unicode.Sc, r) }

// cutCurrency returns s without a currency sign at its start or end, and that sign.
func cutCurrency(s string) (rest, sign string) {
	if !strings.ContainsFunc(s, isCurrency) {
		return s, ""
	}
	for _, form := range []*regexp.Regexp{signBefore, signAfter} {
		if parts := form.FindStringSubmatch(s); parts != nil {
			return parts[1] + parts[3], parts[2]
		}
	}
	return s, ""
}

// currency is what the numbers of a column show of theirs.
type currency struct {
	// sign is that of the first amount, and count the number of amounts with it.
	sign  string
	count int
	// first is the first amount, and other the first with another sign.
	first, other example
}

func (c *currency) add(at example, sign string) {
	if c.sign == "" {
		c.sign = strings.Clone(sign)
		c.first.keep(at.source, at.line, at.text)
	}
	if sign == c.sign {
		c.count++
	} else {
		c.other.keep(at.source, at.line, at.text)
	}
}
