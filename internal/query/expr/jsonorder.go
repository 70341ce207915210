package expr

// MariaDB's JSON is text, and compares as text. In MySQL it is a type, in which 9 < 10 and the order of
// keys does not matter. The forms that only MySQL has, -> and CAST to JSON, give values of that type.

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/exactjson"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// The first byte of a value's key, in MySQL's order of types.
const (
	rankEnd byte = iota
	rankNull
	rankNegative
	rankZero
	rankPositive
	rankString
	rankObject
	rankArray
	rankFalse
	rankTrue
)

var literalRanks = map[string]byte{"null": rankNull, "false": rankFalse, "true": rankTrue}

// byContent reports whether the values compare as MySQL's JSON does.
func (i Info) byContent() bool { return i.typedJSON && i.Type.Base == value.TypeJSON }

// comparedByContent reports whether one side is MySQL's JSON, and the others are JSON too.
func comparedByContent(sides []Info) bool {
	other := func(side Info) bool { return side.Type.Base != value.TypeJSON && side.kind() != value.KindNull }
	return slices.ContainsFunc(sides, Info.byContent) && !slices.ContainsFunc(sides, other)
}

// jsonKey returns bytes that are ordered as the documents are. What cannot be taken apart counts as a string.
func jsonKey(v value.Value) value.Value {
	if v.IsNull() {
		return v
	}
	text := v.String()
	if values, _ := measureJSON(text); values <= maxJSONValues {
		if d := parseJSON(text); d != nil {
			return value.Bytes(string(d.appendKey(nil)))
		}
	}
	return value.Bytes(string(appendStringKey(nil, text)))
}

func (d *document) appendKey(b []byte) []byte {
	switch {
	case d.isNumber():
		return appendNumberKey(b, d.raw)
	case d.isString():
		return appendStringKey(b, exactjson.Unquote(d.raw))
	case d.isArray():
		b = append(b, rankArray)
		for _, item := range d.items {
			b = item.appendKey(b)
		}
		return append(b, rankEnd)
	case d.isObject():
		members := make([]string, len(d.items))
		for i, item := range d.items {
			members[i] = string(item.appendKey(appendStringKey(nil, exactjson.Unquote(d.keys[i]))))
		}
		slices.Sort(members)
		b = append(b, rankObject)
		b = append(b, strings.Join(members, "")...)
		return append(b, rankEnd)
	}
	return append(b, literalRanks[d.raw])
}

func appendStringKey(b []byte, s string) []byte {
	b = append(b, rankString)
	b = append(b, strings.ReplaceAll(s, "\x00", "\x00\xff")...)
	return append(b, 0, 0)
}

// appendNumberKey appends the exponent and then the digits, all inverted for a negative number.
func appendNumberKey(b []byte, number string) []byte {
	unsigned, negative := strings.CutPrefix(normalNumber(number), "-")
	digits, power, _ := strings.Cut(unsigned, "E")
	if digits == "0.0" {
		return append(b, rankZero)
	}
	exponent, _ := strconv.ParseInt(power, 10, 64)
	key := binary.BigEndian.AppendUint64(nil, uint64(exponent)^1<<63)
	key = append(key, digits+"\x00"...)
	if !negative {
		return append(append(b, rankPositive), key...)
	}
	b = append(b, rankNegative)
	for _, c := range key {
		b = append(b, ^c)
	}
	return b
}

// castToJSON reads text as a document, and makes a scalar of any other value.
func castToJSON(x *Compiled) *Compiled {
	const invalidJSONText = 3141
	info := Info{Type: jsonType, NotNull: x.NotNull, extracted: true, typedJSON: true}
	return apply(info, func(a args) value.Value {
		switch {
		case !a.v[0].Kind().IsString():
			return value.Text(memberText(a.v[0], x.Info))
		case !validJSON(a.text(0)):
			return a.fail(fault.New(fault.ErrInvalid, "%s is not valid JSON", a.v[0].Brief()).Numbered(invalidJSONText))
		}
		return value.Text(a.text(0))
	}, x)
}

// jsonMemberOf builds x MEMBER OF (document).
func jsonMemberOf(c *call) (*Compiled, error) {
	return c.apply(boolInfo(false), func(a args) value.Value {
		d := a.document(1)
		if d == nil {
			return null
		}
		wanted := jsonKey(value.Text(memberText(a.v[0], c.args[0].Info))).String()
		equal := func(item *document) bool { return string(item.appendKey(nil)) == wanted }
		return value.Bool(slices.ContainsFunc(d.asArray(), equal))
	}, asIs), nil
}
