package infer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Style is how a column formats numbers and dates. An empty field is not known.
type Style struct {
	Mark  Mark
	Order Order
	// JSON says that the cells come from JSON, whose strings are never bare.
	JSON bool
	// currency is the sign that the numbers may have.
	currency string
}

// Context is what is known about a whole file.
type Context struct {
	// Given is the user's word, which overrules the values.
	Given Style
	// Likely is the mark that the file's separator implies, if any.
	Likely Mark
	// shown is what the file's other columns prove.
	shown Style
}

// Learn notes the style that the columns prove, if they agree.
func (c *Context) Learn(profiles []*Profile) {
	var mark, order choice
	for _, p := range profiles {
		for i := range 2 {
			if p.Fixed || p.class() == numbers && !p.extents[i].isCode() {
				mark.only[i] += p.mark.only[i]
			}
			if p.Fixed || p.class() == dates {
				order.only[i] += p.order.only[i]
			}
		}
	}
	c.shown = Style{Mark: proven(mark, marks), Order: proven(order, orders)}
}

func proven[T ~string](c choice, readings [2]T) T {
	switch {
	case c.only[0] > 0 && c.only[1] == 0:
		return readings[0]
	case c.only[1] > 0 && c.only[0] == 0:
		return readings[1]
	}
	return ""
}

// pick settles a choice. It returns "" if the answer matters and is unknown.
func pick[T ~string](c choice, readings [2]T, given, shown T) T {
	switch {
	case given != "":
		return given
	case c.only[1] > c.only[0]:
		return readings[1]
	case c.only[0] > 0 || c.either.line == 0:
		return readings[0]
	}
	return shown
}

// class returns the family that all values belong to.
func (p *Profile) class() class {
	if p.count[nested] > 0 {
		return nested
	}
	if p.Typed && p.count[numbers] > 0 && p.count[numbers]+p.count[numerals] == p.seen {
		return numbers
	}
	if found := slices.Index(p.count[:], p.seen); found >= 0 {
		return class(found)
	}
	return texts
}

func (e extent) isCode() bool { return e.grouped && !e.marked }

// Style returns how to read the column's values as the given type. If a value
// can be read in two ways, the error names it and the flag that settles it.
func (p *Profile) Style(name string, typ value.Type, c Context) (Style, error) {
	style := Style{
		Mark:  pick(p.mark, marks, c.Given.Mark, cmp.Or(c.shown.Mark, p.likelyMark(c.Likely))),
		Order: pick(p.order, orders, c.Given.Order, c.shown.Order),

		currency: p.currency.sign,
	}
	switch kind := typ.Kind(); {
	case kind.IsNumber() && style.Mark == "":
		return style, p.mark.either.ambiguous(name, "could have a decimal mark or a thousands separator; give --decimal-mark point or --decimal-mark comma")
	case kind.IsTemporal() && style.Order == "":
		return style, p.order.either.ambiguous(name, "could have the day or the month first; give --date-order dmy or --date-order mdy")
	}
	return style, nil
}

// likelyMark trusts the separator for 1.234, which then stays as typed, but not for 1,234.
// Nor does it take €1.234 for an amount with three places.
func (p *Profile) likelyMark(likely Mark) Mark {
	text, sign := cutCurrency(p.mark.either.text)
	if sign != "" && likely == Point {
		return ""
	}
	if n, _ := parseNumber(text, Point); n.fraction != "" {
		return likely
	}
	return ""
}

func (e example) ambiguous(column, problem string) error {
	return fmt.Errorf("%s: line %d: %w", e.source, e.line,
		fault.New(fault.ErrInvalid, "%s %s", value.Text(e.text).Brief(), problem).InColumn("", column))
}

func (e example) String() string {
	return fmt.Sprintf("line %d has %s", e.line, value.Text(e.text).Brief())
}

// Type returns the narrowest family of types that keeps every value, with room
// for later rows. The remark, if any, says why a column is text or is reformatted.
func (p *Profile) Type(name string, c Context) (typ value.Type, remark string) {
	switch p.class() {
	case nested:
		return value.Type{Base: value.TypeJSON}, ""
	case booleans:
		return value.Type{Base: value.TypeTinyInt, Length: 1}, ""
	case times:
		return value.Type{Base: value.TypeTime}, ""
	case numbers:
		if p.currency.sign != "" {
			return p.amountType(c)
		}
		typ, remark = p.numberType(c)
		return typ, cmp.Or(remark, p.doubtSerials(name))
	case dates:
		return p.dateType(c)
	case numerals:
		return p.TextType(), fmt.Sprintf("is text, as the file marks it, though it looks like numbers: %s (--type settles it)", p.first[numerals])
	}
	return p.TextType(), p.whyText()
}

var withUnit = regexp.MustCompile(`^-?\d[\d.,]*\p{Z}?[%‰¢]$`)

func (p *Profile) whyText() string {
	sampled := 0
	for _, count := range p.count {
		sampled += count
	}
	for usual := numbers; usual < nested; usual++ {
		if p.count[usual]*2 < sampled || sampled == 0 {
			continue
		}
		for other, first := range p.first {
			if n, ok := parseNumber(first.text, Point); other != int(usual) && first.line > 0 && (!ok || !n.odd || p.Typed) {
				return fmt.Sprintf("is text, because %s (--null or --type settles it)", first)
			}
		}
	}
	if first := p.first[texts]; withUnit.MatchString(first.text) {
		return fmt.Sprintf("is text, because %s, a number with a unit", first)
	}
	if p.nulls > 0 {
		return "has the word NULL, which stays text (--null NULL reads it as no value)"
	}
	return ""
}

// decimalDigits is the precision of an inferred DECIMAL, unless it needs more.
const decimalDigits = 38

// longestID is the most digits of a whole number that is likelier an id than a measure.
const longestID = 20

func (p *Profile) numberType(c Context) (typ value.Type, remark string) {
	style, _ := p.Style("", value.Type{}, c)
	chosen := max(slices.Index(marks[:], style.Mark), 0)
	room := p.extents[chosen]
	switch {
	case room.isCode() && c.Given.Mark == "", !room.marked && room.beyondBigInt:
		return p.TextType(), ""
	case room.listed && !room.uneven && !room.marked && c.Given.Mark == "":
		return p.TextType(), "is text, because its values may be lists, such as 101,102,103 (--decimal-mark point reads them as numbers)"
	case p.mark.only[1-chosen] > 0:
		return p.TextType(), "is text, because its numbers do not all have a decimal " + string(marks[chosen])
	case style.Mark == Comma && c.Given.Mark == "" && c.Likely == Point && !p.looksLikeAmounts():
		return p.TextType(), fmt.Sprintf("is text, because %s (--decimal-mark comma reads numbers so)", cmp.Or(p.comma, p.first[numbers]))
	case p.paddings.clash.line > 0 && chosen == 0:
		return p.TextType(), fmt.Sprintf("is text, because %s and another line has that number with other zeros (--type settles it)", p.paddings.clash)
	case room.rounded && room.scale == 0 && room.whole > longestID && !room.beyondDouble:
		return value.Type{Base: value.TypeDouble}, "is DOUBLE, because its numbers with an exponent are not exact"
	case room.scale == 0 && !room.beyondBigInt:
		return value.Type{Base: value.TypeBigInt}, ""
	case room.scale <= 30 && room.whole+room.scale <= value.MaxPrecision:
		return value.Type{Base: value.TypeDecimal, Length: max(decimalDigits, room.whole+room.scale), Scale: room.scale}, ""
	case !room.beyondDouble:
		return value.Type{Base: value.TypeDouble}, ""
	}
	return p.TextType(), "is text, because no number type keeps all its digits"
}

// amountType drops a currency sign only if it is that of every value.
func (p *Profile) amountType(c Context) (typ value.Type, remark string) {
	switch found := p.currency; {
	case found.other.line > 0:
		return p.TextType(), fmt.Sprintf("is text, because %s and %s, in another currency", found.first, found.other)
	case found.count < p.seen:
		return p.TextType(), fmt.Sprintf("is text, because %s and other lines have no currency (--type settles it)", found.first)
	}
	if style, _ := p.Style("", value.Type{}, c); style.Mark == "" {
		return p.TextType(), fmt.Sprintf("is text, because %s, which can be read in two ways (--decimal-mark settles it)", p.mark.either)
	}
	typ, remark = p.numberType(c)
	if typ.IsText() {
		return typ, remark
	}
	return typ, fmt.Sprintf("has amounts in %s, which are read without that sign (--type NAME=text keeps it)", p.currency.sign)
}

// looksLikeAmounts reports whether every value has a comma and two digits after
// it. In a file that is not separated by semicolons, "1,2" is as likely a list.
func (p *Profile) looksLikeAmounts() bool {
	return p.mark.only[1] == p.seen && p.extents[1].scale == 2 && !p.shortFraction
}

func (p *Profile) dateType(c Context) (typ value.Type, remark string) {
	style, _ := p.Style("", value.Type{}, c)
	chosen := max(slices.Index(orders[:], style.Order), 0)
	switch {
	case p.order.only[1-chosen] > 0 && c.Given.Order == "":
		return p.TextType(), "is text, because some of its dates have the day first and some the month"
	case p.zoned.line > 0:
		return p.TextType(), fmt.Sprintf("is text, because %s, with a time zone (--type NAME=datetime converts to UTC)", p.zoned)
	case p.shortYear.line > 0:
		return p.TextType(), fmt.Sprintf("is text, because %s, with no century (--type NAME=date reads 1970 to 2069)", p.shortYear)
	case p.timed:
		return value.Type{Base: value.TypeDateTime, Scale: p.digits}, ""
	}
	return value.Type{Base: value.TypeDate}, ""
}
