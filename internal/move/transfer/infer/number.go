package infer

import (
	"cmp"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// Mark is the character between a number's whole part and its fraction.
type Mark string

// The decimal marks.
const (
	Point Mark = "point"
	Comma Mark = "comma"
)

var marks = [2]Mark{Point, Comma}

// number is a decimal number taken apart. Its digits are exactly those typed.
type number struct {
	negative        bool
	whole, fraction string
	exponent        int
	// odd marks a format that more likely is a code, such as 007, +1 or 12e3.
	odd bool
	// grouped marks thousands separators that codes have too, as in 192.168.100.200.
	grouped bool
	// listed marks what may be a list, as in 101,102,103, and uneven what is not, as in 1,234.
	listed, uneven bool
	// rounded marks how a spreadsheet shows a long number without its last digits, as in 1.10101E+17.
	rounded bool
}

// A spreadsheet writes a number with an exponent from this many digits on.
const roundedDigits = 12

// text returns the number in SQL's format.
func (n number) text() string {
	s := n.whole
	if s == "" {
		s = "0"
	}
	if n.fraction != "" {
		s += "." + n.fraction
	}
	if n.exponent != 0 {
		s += "e" + strconv.Itoa(n.exponent)
	}
	if n.negative {
		return "-" + s
	}
	return s
}

// size returns the digits before and after the point when written out in full.
func (n number) size() (whole, scale int) {
	return max(len(n.whole)+n.exponent, 0), max(len(n.fraction)-n.exponent, 0)
}

func digits(s string) int {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return i
		}
	}
	return len(s)
}

// plainInteger reports whether s is how a BIGINT prints, for certain.
func plainInteger(s string) bool {
	rest := strings.TrimPrefix(s, "-")
	return rest != "" && len(rest) <= 18 && digits(rest) == len(rest) && (rest[0] != '0' || s == "0")
}

// parseNumber reads a number as a spreadsheet may write it.
func parseNumber(s string, mark Mark) (n number, ok bool) {
	point := "."
	if mark == Comma {
		point = ","
	}
	// Chinese and Japanese keyboards type digits and signs at full width, from U+FF00.
	if strings.IndexByte(s, 0xEF) >= 0 {
		s = width.Fold.String(s)
	}
	s, n.negative, n.odd = cutSign(s, point)
	if s, ok = n.cutWhole(s, point); !ok {
		return n, false
	}
	if rest, found := strings.CutPrefix(s, point); found {
		n.fraction, s = rest[:digits(rest)], rest[digits(rest):]
		n.odd = n.odd || n.fraction == ""
	}
	if n.whole == "" && n.fraction == "" {
		return n, false
	}
	n.odd = n.odd || len(n.whole) > 1 && n.whole[0] == '0' || n.negative && n.whole == "0" && n.fraction == ""
	n.grouped = n.grouped && n.fraction == ""
	if s == "" {
		return n, true
	}
	if len(s) < 2 || len(s) > 5 || s[0] != 'e' && s[0] != 'E' {
		return n, false
	}
	n.odd = n.odd || n.fraction == "" && digits(s[1:]) > 0
	var err error
	n.exponent, err = strconv.Atoi(s[1:])
	n.rounded = strings.HasPrefix(s, "E+") && len(n.whole) == 1 && n.exponent+1 >= roundedDigits && len(n.fraction) < n.exponent
	return n, err == nil
}

// cutSign knows the typographic minus, and accountants' (1.50) and 1.50-.
func cutSign(s, point string) (rest string, negative, odd bool) {
	if s == "" || digits(s[:1]) == 1 && s[len(s)-1] != '-' {
		return s, false, false
	}
	whole := !strings.Contains(s, point)
	switch last := len(s) - 1; {
	case s[0] == '-':
		return s[1:], true, false
	case strings.HasPrefix(s, "−"):
		return s[len("−"):], true, false
	case s[0] == '+':
		return s[1:], false, true
	case s[0] == '(' && s[last] == ')':
		return s[1:last], true, whole
	case s[last] == '-':
		return s[:last], true, whole
	}
	return s, false, false
}

var groupMarks = []string{",", ".", "\u00a0", "\u202f", "'", "’", " "}

// cutWhole takes the whole part, which may be in groups of three digits.
func (n *number) cutWhole(s, point string) (rest string, ok bool) {
	lead := digits(s)
	n.whole, s = s[:lead], s[lead:]
	if s == "" || lead == 0 || lead > 3 || n.whole[0] == '0' {
		return s, true
	}
	for _, group := range groupMarks {
		count := 0
		for ; group != point && strings.HasPrefix(s, group); count++ {
			if s = s[len(group):]; digits(s) != 3 {
				return "", false
			}
			n.whole, s = n.whole+s[:3], s[3:]
		}
		if count > 0 {
			n.grouped = group == " " || group == "." && count > 1
			n.listed, n.uneven = group == "," && count > 1, lead < 3
			break
		}
	}
	return s, true
}

// fitsDouble reports whether a DOUBLE gives the number back digit for digit.
func (n number) fitsDouble() bool {
	significant := strings.Trim(n.whole+n.fraction, "0")
	f, err := strconv.ParseFloat(n.text(), 64)
	mantissa, _, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	return err == nil && strings.Trim(strings.ReplaceAll(mantissa, ".", ""), "-0") == significant
}

// written returns the number without an exponent.
func (n number) written() string {
	if n.exponent == 0 {
		return n.text()
	}
	all, point := n.whole+n.fraction, len(n.whole)+n.exponent
	all = strings.Repeat("0", max(-point, 0)) + all + strings.Repeat("0", max(point-len(all), 0))
	point = max(point, 0)
	return number{negative: n.negative, whole: all[:point], fraction: all[point:]}.text()
}

// Amount returns roughly the number that s stands for, trying the likely mark first.
func Amount(s string, likely Mark) (float64, bool) {
	s, _ = cutCurrency(s)
	for _, mark := range []Mark{cmp.Or(likely, Comma), Point, Comma} {
		if n, ok := parseNumber(s, mark); ok {
			f, err := strconv.ParseFloat(n.text(), 64)
			return f, err == nil
		}
	}
	return 0, false
}
