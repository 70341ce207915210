package expr

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/exactjson"
	"github.com/relkey/relkey/internal/base/value"
)

// jsonSearchFunctions search, compare and lay out whole documents.
var jsonSearchFunctions = map[string]function{
	"json_search":    {3, many, jsonSearch},
	"json_depth":     {1, 1, ofDocument(intType, func(d *document, _ args) value.Value { return integer(d.depth()) })},
	"json_loose":     {1, 1, ofDocument(jsonType, func(d *document, _ args) value.Value { return d.value() })},
	"json_compact":   {1, 1, ofDocument(jsonType, func(d *document, _ args) value.Value { return value.Text(d.compact(false)) })},
	"json_normalize": {1, 1, ofDocument(jsonType, func(d *document, _ args) value.Value { return value.Text(d.compact(true)) })},
	"json_detailed":  {1, 2, ofDocument(jsonType, jsonDetailed)},
	"json_pretty":    {1, 2, ofDocument(jsonType, jsonDetailed)},
	"json_equals":    {2, 2, ofTwoDocuments(func(a, b *document) bool { return a.compact(true) == b.compact(true) })},
	"json_overlaps":  {2, 2, ofTwoDocuments(overlaps)},
	"json_memberof":  {2, 2, jsonMemberOf},
}

func ofDocument(result value.Type, op func(*document, args) value.Value) builder {
	return ofJSON(result, many, ofFirst(op))
}

func ofTwoDocuments(test func(a, b *document) bool) builder {
	return ofDocument(intType, func(d *document, a args) value.Value {
		if other := a.document(1); other != nil {
			return value.Bool(test(d, other))
		}
		return null
	})
}

func (d *document) depth() int {
	deepest := 0
	for _, item := range d.items {
		deepest = max(deepest, item.depth())
	}
	return 1 + deepest
}

func (d *document) closing() string { return keyword(d.isArray(), "]") + keyword(d.isObject(), "}") }

// compact returns d without spaces. The normal form is the same for all documents that are
// equal: it has its keys in order, and its numbers spelled in one way.
func (d *document) compact(normal bool) string {
	if normal && d.isNumber() {
		return normalNumber(d.raw)
	}
	places := make([]int, len(d.items))
	for i := range places {
		places[i] = i
	}
	if normal && d.isObject() {
		bare := func(i int) string { return strings.TrimSuffix(d.keys[i], `"`) }
		slices.SortStableFunc(places, func(i, j int) int { return strings.Compare(bare(i), bare(j)) })
	}
	parts := make([]string, len(places))
	for i, at := range places {
		if parts[i] = d.items[at].compact(normal); d.isObject() {
			parts[i] = d.keys[at] + ":" + parts[i]
		}
	}
	return d.raw + strings.Join(parts, ",") + d.closing()
}

// normalNumber spells a number as 1.25E3, with all its digits.
func normalNumber(number string) string {
	unsigned, negative := strings.CutPrefix(strings.ToUpper(number), "-")
	mantissa, power, _ := strings.Cut(unsigned, "E")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return "0.0E0"
	}
	exponent, _ := strconv.ParseInt(power, 10, 32)
	rest := strings.TrimRight(digits[1:], "0")
	return keyword(negative, "-") + digits[:1] + "." + rest + keyword(rest == "", "0") +
		"E" + strconv.Itoa(int(exponent)+len(digits)-len(fraction)-1)
}

// overlaps reports whether two objects share a member, or else two arrays an item.
func overlaps(a, b *document) bool {
	parts := func(d *document) map[string]bool {
		set := map[string]bool{}
		if a.isObject() && b.isObject() {
			for i, key := range d.keys {
				set[key+d.items[i].compact(true)] = true
			}
			return set
		}
		for _, item := range d.asArray() {
			set[item.compact(true)] = true
		}
		return set
	}
	others := parts(b)
	return slices.ContainsFunc(slices.Collect(maps.Keys(parts(a))), func(part string) bool { return others[part] })
}

func jsonDetailed(d *document, a args) value.Value {
	const usual, widest = 4, 8
	indent := strings.Repeat(" ", max(0, min(a.intOr(1, usual), widest)))
	return value.Text(string(d.appendDetailed(nil, "\n", indent)))
}

// appendDetailed lays d out as MariaDB does, on lines that start with margin. It stops once the result is too long.
func (d *document) appendDetailed(b []byte, margin, indent string) []byte {
	nests := func(d *document) bool { return d.isArray() || d.isObject() }
	if !nests(d) || d.isArray() && len(d.items) <= 1 && !slices.ContainsFunc(d.items, nests) {
		return d.append(b)
	}
	b = append(b, d.raw...)
	inner := margin + indent
	for i := 0; i < len(d.items) && len(b) <= value.MaxSize; i++ {
		b = append(b, keyword(i > 0, ",")+inner...)
		if d.isObject() {
			b = append(b, d.keys[i]+": "+keyword(nests(d.items[i]), inner)...)
		}
		b = d.items[i].appendDetailed(b, inner, indent)
	}
	return append(b, margin+d.closing()...)
}

// search is one call of JSON_SEARCH.
type search struct {
	call    args
	letters alphabet
	escape  rune
	// starts are the values in which to look.
	starts map[*document]bool
	// wanted is how many paths to find, and size that of those found.
	wanted, size int
	found        []*document
}

func jsonSearch(c *call) (*Compiled, error) {
	const escapeAt, pathsAt = 3, 4
	info, err := jsonInfo(c.args[0])
	return applyTo(info, func(a args) value.Value {
		for i, v := range a.v {
			if v.IsNull() && i != escapeAt {
				return null
			}
		}
		z := &search{call: a, letters: alphabetOf(info), starts: map[*document]bool{}}
		z.wanted = map[string]int{"one": 1, "all": math.MaxInt}[strings.ToLower(a.text(1))]
		if z.wanted == 0 {
			return a.warn("JSON_SEARCH takes 'one' or 'all', not %s", a.v[1].Brief())
		}
		if a.has(escapeAt) && !a.v[escapeAt].IsNull() && a.text(escapeAt) != "" {
			z.escape, _ = z.letters.next(a.text(escapeAt))
		}
		d := a.document(0)
		if d == nil {
			return null
		}
		for i := pathsAt; i < len(a.v); i++ {
			path, _ := a.path(i, true)
			for _, start := range d.find(path) {
				z.starts[start] = true
			}
		}
		z.visit(d, []byte("$"), !a.has(pathsAt))
		return z.result()
	}, c.args, true), err
}

func (z *search) visit(d *document, path []byte, within bool) {
	within = within || z.starts[d]
	if within && !d.isArray() && !d.isObject() && z.letters.matches(z.call, d.text(), z.call.text(2), z.escape) {
		z.found, z.size = append(z.found, &document{raw: `"` + string(path) + `"`}), z.size+len(path)
	}
	for i, item := range d.items {
		if len(z.found) == z.wanted || z.size > value.MaxSize || !z.call.spend(len(item.raw)+z.call.v[2].Size()) {
			return
		}
		if d.isObject() {
			z.visit(item, append(append(path, '.'), d.keys[i][1:len(d.keys[i])-1]...), within)
		} else {
			z.visit(item, append(path, "["+strconv.Itoa(i)+"]"...), within)
		}
	}
}

// text returns a scalar without its quotes.
func (d *document) text() string {
	if d.isString() {
		return exactjson.Unquote(d.raw)
	}
	return d.raw
}

func (z *search) result() value.Value {
	switch len(z.found) {
	case 0:
		return null
	case 1:
		return z.found[0].value()
	}
	return (&document{raw: "[", items: z.found}).value()
}
