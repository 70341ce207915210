package expr

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/value"
)

// wordFunctions make text out of other text, and say what kind of text it is.
var wordFunctions = map[string]function{
	"chr":              {1, 1, returning(textType, chr, asNumber)},
	"lengthb":          {1, 1, returning(intType, byteLength(1), asIs)},
	"quote":            {1, 1, quote},
	"soundex":          {1, 1, editing(1, soundex, asIs)},
	"natural_sort_key": {1, 1, editing(1, naturalSortKey, asIs)},
	"make_set":         {2, many, makeSet},
	"export_set":       {3, 5, editing(4, exportSet, asNumber, asIs, asIs, asIs, asNumber)},
	"collation":        {1, 1, describing(func(i Info) value.Value { return textTrait(i, value.Collation.String) })},
	"charset":          {1, 1, describing(func(i Info) value.Value { return textTrait(i, value.Collation.Charset) })},
	"coercibility":     {1, 1, describing(coercibility)},
}

// chr takes a character's bytes as one number.
func chr(a args) value.Value {
	text := string(appendCharCode(nil, a.v[0]))
	if !utf8.ValidString(text) {
		return a.warn("%s is not the code of a character", a.v[0].Brief())
	}
	return value.Text(text)
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\x00", `\0`, "\x1a", `\Z`)

func quote(c *call) (*Compiled, error) {
	return applyTo(c.args[0].stringInfo(), func(a args) value.Value {
		if a.v[0].IsNull() {
			return value.Text("NULL")
		}
		return value.Text("'" + quoteEscaper.Replace(a.text(0)) + "'")
	}, c.args, true), nil
}

// soundex has no limit of four characters, and drops vowels before repeats, as in MariaDB.
func soundex(letters alphabet, a args) value.Value {
	const codes = "01230120022455012623010202"
	var result []byte
	length, last := 0, byte('0')
	for s := a.text(0); s != ""; {
		r, size := letters.next(s)
		character, code := s[:size], byte('0')
		s = s[size:]
		switch {
		case r < utf8.RuneSelf && unicode.IsLetter(r):
			character = strings.ToUpper(character)
			code = codes[character[0]-'A']
		case r < 'À' || letters.bytes:
			continue
		}
		switch {
		case length == 0:
			result, length, last = append(result, character...), 1, code
		case code != '0' && code != last:
			result, length, last = append(result, code), length+1, code
		}
	}
	if length == 0 {
		return value.Text("")
	}
	return value.Text(string(result) + strings.Repeat("0", max(0, 4-length)))
}

// naturalSortKey puts before each number what orders it by its length.
func naturalSortKey(_ alphabet, a args) value.Value {
	var key []byte
	for s := a.text(0); s != ""; {
		rest := strings.TrimLeftFunc(s, isDigit)
		if len(rest) == len(s) {
			key, s = append(key, s[0]), s[1:]
			continue
		}
		digits := s[:len(s)-len(rest)]
		digits = strings.TrimLeft(digits[:len(digits)-1], "0") + digits[len(digits)-1:]
		key, s = append(appendNumberLength(key, len(digits)-1), digits...), rest
	}
	return value.Text(string(key))
}

func appendNumberLength(key []byte, n int) []byte {
	const short = 27
	if n < short {
		return append(append(key, strings.Repeat("9", n/9)...), byte('0'+n%9))
	}
	digits := strconv.Itoa(n)
	return fmt.Appendf(key, "999%02d%s", len(digits)-1, digits)
}

func makeSet(c *call) (*Compiled, error) {
	info, err := mergeStrings(infosOf(c.args[1:])...)
	return applyTo(info, func(a args) value.Value {
		if a.v[0].IsNull() {
			return null
		}
		var chosen []value.Value
		for i, v := range a.v[1:] {
			if uint64(a.v[0].Int64())>>i&1 == 1 {
				chosen = append(chosen, v)
			}
		}
		return a.joined(chosen, ",")
	}, c.prepared(asNumber, asIs), true), err
}

func exportSet(_ alphabet, a args) value.Value {
	const most = 64
	separator, count := ",", a.intOr(4, most)
	if a.has(3) {
		separator = a.text(3)
	}
	if count < 0 || count > most {
		count = most
	}
	words := make([]value.Value, count)
	for i := range words {
		words[i] = a.v[2-uint64(a.v[0].Int64())>>i&1]
	}
	return a.joined(words, separator)
}

// describing builds a function whose result follows from the type of its argument.
func describing(describe func(Info) value.Value) builder {
	return func(c *call) (*Compiled, error) { return literal(&Literal{Value: describe(c.args[0].Info)}), nil }
}

func textTrait(i Info, trait func(value.Collation) string) value.Value {
	if i.kind() != value.KindText {
		return value.Text("binary")
	}
	return value.Text(trait(i.Type.Collation))
}

func coercibility(i Info) value.Value {
	return integer(map[Derivation]int{
		DerivationExplicit: 0, DerivationNone: 1,
		DerivationColumn: 2, DerivationLiteral: 4, DerivationNumber: 5, DerivationNull: 6,
	}[i.stringInfo().Derivation])
}

// appendCharCode appends the low four bytes of a number, without leading zeros.
func appendCharCode(b []byte, code value.Value) []byte {
	word := binary.BigEndian.AppendUint32(nil, uint32(code.Int64()))
	return append(append(b, bytes.TrimLeft(word[:3], "\x00")...), word[3])
}
