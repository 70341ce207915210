package expr

import (
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

var stringFunctions = map[string]function{
	"concat":           {1, many, editing(many, concat, asIs)},
	"concat_ws":        {2, many, concatWithSeparator},
	"lower":            {1, 1, editing(1, mapCase(unicode.ToLower), asIs)},
	"lcase":            {1, 1, editing(1, mapCase(unicode.ToLower), asIs)},
	"upper":            {1, 1, editing(1, mapCase(unicode.ToUpper), asIs)},
	"ucase":            {1, 1, editing(1, mapCase(unicode.ToUpper), asIs)},
	"left":             {2, 2, editing(1, left, asIs, asNumber)},
	"right":            {2, 2, editing(1, right, asIs, asNumber)},
	"substring":        {2, 3, editing(1, substring, asIs, asNumber)},
	"substr":           {2, 3, editing(1, substring, asIs, asNumber)},
	"mid":              {2, 3, editing(1, substring, asIs, asNumber)},
	"substring_index":  {3, 3, editing(2, substringIndex, asIs, asIs, asNumber)},
	"trim":             {1, 3, editing(2, trim(true, true), asIs)},
	"ltrim":            {1, 1, editing(1, trim(true, false), asIs)},
	"rtrim":            {1, 1, editing(1, trim(false, true), asIs)},
	"lpad":             {2, 3, editing(3, pad(true), asIs, asNumber, asIs)},
	"rpad":             {2, 3, editing(3, pad(false), asIs, asNumber, asIs)},
	"replace":          {3, 3, editing(3, replace, asIs)},
	"insert":           {4, 4, editing(4, insert, asIs, asNumber, asNumber, asIs)},
	"reverse":          {1, 1, editing(1, reverse, asIs)},
	"repeat":           {2, 2, editing(1, func(_ alphabet, a args) value.Value { return a.repeated(a.text(0), a.int(1)) }, asIs, asNumber)},
	"space":            {1, 1, returning(textType, func(a args) value.Value { return a.repeated(" ", a.int(0)) }, asNumber)},
	"length":           {1, 1, returning(intType, byteLength(1), asIs)},
	"octet_length":     {1, 1, returning(intType, byteLength(1), asIs)},
	"bit_length":       {1, 1, returning(intType, byteLength(8), asIs)},
	"char_length":      {1, 1, measuring(1, charLength, asIs)},
	"character_length": {1, 1, measuring(1, charLength, asIs)},
	"locate":           {2, 3, measuring(2, locate(1, 0), asIs, asIs, asNumber)},
	"position":         {2, 2, measuring(2, locate(1, 0), asIs)},
	"instr":            {2, 2, measuring(2, locate(0, 1), asIs)},
	"strcmp":           {2, 2, measuring(2, strcmp, asIs)},
	"find_in_set":      {2, 2, findInSet},
	"field":            {2, many, field},
	"elt":              {2, many, elt},
}

// textOperation is an operation on strings of one alphabet.
type textOperation func(letters alphabet, a args) value.Value

// onText builds a function whose alphabet is that of its first n arguments,
// leaving out those that it takes as numbers.
func onText(n int, result func(text Info) Info, op textOperation, params []param) builder {
	return func(c *call) (*Compiled, error) {
		var strs []Info
		for i, x := range c.prepared(params...)[:min(n, len(c.args))] {
			if x == c.args[i] {
				strs = append(strs, x.Info)
			}
		}
		text, err := mergeStrings(strs...)
		letters := alphabetOf(text)
		return c.apply(result(text), func(a args) value.Value { return op(letters, a) }, params...), err
	}
}

// editing builds a function from strings to a string.
func editing(n int, op textOperation, params ...param) builder {
	return onText(n, func(text Info) Info { return text }, op, params)
}

// measuring builds a function from strings to an integer.
func measuring(n int, op textOperation, params ...param) builder {
	return onText(n, func(Info) Info { return Info{Type: intType} }, op, params)
}

func integer(n int) value.Value { return value.Int(int64(n)) }

func (a alphabet) count(s string) int {
	if a.bytes {
		return len(s)
	}
	return utf8.RuneCountInString(s)
}

// joined concatenates the values that are not NULL.
func (a args) joined(values []value.Value, separator string) value.Value {
	var b []byte
	lead := ""
	for _, v := range values {
		if !v.IsNull() {
			b, lead = v.AppendText(append(b, lead...)), separator
		}
		if len(b) > value.MaxSize {
			return a.fail(tooLong())
		}
	}
	return value.Text(string(b))
}

func concat(_ alphabet, a args) value.Value { return a.joined(a.v, "") }

func concatWithSeparator(c *call) (*Compiled, error) {
	info, err := mergeStrings(infosOf(c.args)...)
	return applyTo(info, func(a args) value.Value {
		if a.v[0].IsNull() {
			return null
		}
		return a.joined(a.v[1:], a.text(0))
	}, c.args, true), err
}

func mapCase(mapping func(rune) rune) textOperation {
	return func(letters alphabet, a args) value.Value {
		if letters.bytes {
			return a.v[0]
		}
		return value.Text(strings.Map(mapping, a.text(0)))
	}
}

func left(letters alphabet, a args) value.Value {
	s := a.text(0)
	return value.Text(s[:letters.offset(s, a.int(1))])
}

func right(letters alphabet, a args) value.Value {
	s := a.text(0)
	return value.Text(s[letters.offset(s, letters.count(s)-a.int(1)):])
}

func substring(letters alphabet, a args) value.Value {
	s, start := a.text(0), a.int(1)
	if start < 0 {
		start += letters.count(s) + 1
	}
	if start <= 0 {
		return value.Text("")
	}
	s = s[letters.offset(s, start-1):]
	return value.Text(s[:letters.offset(s, a.intOr(2, len(s)))])
}

func substringIndex(_ alphabet, a args) value.Value {
	s, delimiter, n := a.text(0), a.text(1), a.int(2)
	if delimiter == "" || n == 0 {
		return value.Text("")
	}
	skip := n
	if n < 0 {
		skip = strings.Count(s, delimiter) + n + 1
	}
	rest := s
	for range skip {
		var found bool
		if _, rest, found = strings.Cut(rest, delimiter); !found {
			return a.v[0]
		}
	}
	if n < 0 {
		return value.Text(rest)
	}
	return value.Text(s[:len(s)-len(rest)-len(delimiter)])
}

func trim(leading, trailing bool) textOperation {
	return func(_ alphabet, a args) value.Value {
		s, part, side := a.text(0), " ", "BOTH"
		if a.has(1) {
			part = a.text(1)
		}
		if a.has(2) {
			side = strings.ToUpper(a.text(2))
		}
		if side != "BOTH" && side != "LEADING" && side != "TRAILING" {
			return a.fail(fault.New(fault.ErrInvalid, "TRIM takes LEADING, TRAILING or BOTH, not %s", a.v[2].Brief()))
		}
		for more := leading && part != "" && side != "TRAILING"; more; {
			s, more = strings.CutPrefix(s, part)
		}
		for more := trailing && part != "" && side != "LEADING"; more; {
			s, more = strings.CutSuffix(s, part)
		}
		return value.Text(s)
	}
}

func (a args) repeated(s string, n int) value.Value {
	if n > 0 && len(s) > value.MaxSize/n {
		return a.fail(tooLong())
	}
	return value.Text(strings.Repeat(s, max(n, 0)))
}

func pad(before bool) textOperation {
	return func(letters alphabet, a args) value.Value {
		s, n, filler := a.text(0), a.int(1), " "
		if a.has(2) {
			filler = a.text(2)
		}
		missing, unit := n-letters.count(s), letters.count(filler)
		switch {
		case n < 0, missing > 0 && unit == 0:
			return null
		case missing <= 0:
			return left(letters, a)
		}
		padding := a.repeated(filler, missing/unit).String() + filler[:letters.offset(filler, missing%unit)]
		if before {
			return value.Text(padding + s)
		}
		return value.Text(s + padding)
	}
}

func replace(_ alphabet, a args) value.Value {
	s, from, to := a.text(0), a.text(1), a.text(2)
	if from == "" {
		return a.v[0]
	}
	if growth := len(to) - len(from); growth > 0 && strings.Count(s, from) > value.MaxSize/growth {
		return a.fail(tooLong())
	}
	return value.Text(strings.ReplaceAll(s, from, to))
}

func insert(letters alphabet, a args) value.Value {
	s, position, length := a.text(0), a.int(1), a.int(2)
	if position < 1 || position > letters.count(s) {
		return a.v[0]
	}
	if length < 0 {
		length = len(s)
	}
	start := letters.offset(s, position-1)
	return value.Text(s[:start] + a.text(3) + s[start+letters.offset(s[start:], length):])
}

func reverse(letters alphabet, a args) value.Value {
	s := a.text(0)
	reversed := make([]byte, len(s))
	for s != "" {
		_, size := letters.next(s)
		copy(reversed[len(s)-size:], s[:size])
		s = s[size:]
	}
	return value.Text(string(reversed))
}

func byteLength(factor int) operation {
	return func(a args) value.Value { return integer(len(a.text(0)) * factor) }
}

func charLength(letters alphabet, a args) value.Value { return integer(letters.count(a.text(0))) }

// locate builds a search for argument part in argument whole.
func locate(whole, part int) textOperation {
	return func(letters alphabet, a args) value.Value {
		s, wanted, skipped := a.text(whole), a.text(part), a.intOr(2, 1)-1
		if skipped < 0 || a.has(2) && skipped >= len(s) {
			return integer(0)
		}
		at := letters.index(a, s[letters.offset(s, skipped):], wanted)
		if at < 0 {
			return integer(0)
		}
		return integer(skipped + at + 1)
	}
}

func strcmp(letters alphabet, a args) value.Value {
	return integer(letters.collation.Compare(a.text(0), a.text(1)))
}

// findInSet gives, for a constant in a SET, its place among the type's members.
func findInSet(c *call) (*Compiled, error) {
	set := c.args[1].Type
	if set.Base != value.TypeSet || !c.args[0].constant {
		return measuring(2, findInList, asIs)(c)
	}
	return c.apply(Info{Type: intType}, func(a args) value.Value {
		if strings.Contains(a.text(0), ",") {
			return integer(0)
		}
		return integer(bits.Len64(set.Ordinal(value.Text(a.text(0))) & set.Ordinal(a.v[1])))
	}, asIs), nil
}

func findInList(letters alphabet, a args) value.Value {
	wanted, position := a.text(0), 0
	length := letters.count(wanted)
	for item := range strings.SplitSeq(a.text(1), ",") {
		position++
		if a.text(1) != "" && letters.count(item) == length && letters.collation.Compare(item, wanted) == 0 {
			return integer(position)
		}
	}
	return integer(0)
}

func field(c *call) (*Compiled, error) {
	infos, operands := infosOf(c.args), c.args
	numbers, strs := 0, 0
	for i, info := range infos {
		if info.kind().IsNumber() {
			numbers++
		} else {
			infos[i] = info.stringInfo()
			strs++
		}
	}
	if numbers > 0 {
		operands = c.prepared(asNumber)
	}
	if numbers > 0 && strs > 0 {
		infos = []Info{{Type: doubleType}}
	}
	comparer, err := newComparer(infos...)
	return applyTo(Info{Type: intType, NotNull: true}, func(a args) value.Value {
		for i := 1; i < len(a.v) && !a.v[0].IsNull() && a.spend(a.v[0].Size()); i++ {
			if comparer.Compare(a.v[0], a.v[i]) == 0 {
				return integer(i)
			}
		}
		return integer(0)
	}, operands, true), err
}

func elt(c *call) (*Compiled, error) {
	info, err := mergeStrings(infosOf(c.args[1:])...)
	return applyTo(info, func(a args) value.Value {
		if n := a.int(0); n >= 1 && n < len(a.v) {
			return a.v[n]
		}
		return null
	}, c.prepared(asNumber, asIs), true), err
}
