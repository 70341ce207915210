// Package infer finds the type of a column from all its values, and reads
// numbers and dates in the formats that spreadsheets write. A column gets a
// type only if every value survives it; otherwise it is text.
package infer

import (
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// class is a family of types.
type class uint8

const (
	texts class = iota
	numbers
	booleans
	dates
	times
	nested
	// numerals are numbers that their file marks as text.
	numerals
	classes
)

// example is a value with its place.
type example struct {
	source string
	line   int
	text   string
}

func (e *example) keep(source string, line int, text string) {
	if e.line == 0 {
		*e = example{source, line, strings.Clone(text)}
	}
}

// choice gathers evidence between two readings: two decimal marks, or two date orders.
type choice struct {
	// only counts the values that one reading alone accepts.
	only [2]int
	// either is the first value that both accept, with different results.
	either example
}

// extent is the room that numbers need.
type extent struct {
	whole, scale int
	// marked says that a value had a fraction or an exponent, and grouped that one
	// had separators that codes have too.
	marked, grouped bool
	// listed and uneven say that some value was so; see number.
	listed, uneven bool
	// rounded says that a value was so, and not in JSON.
	rounded bool
	// beyondBigInt and beyondDouble say that a value does not fit those types.
	beyondBigInt, beyondDouble bool
}

// sampleSize is how many values of a text column are looked at, to learn whether
// most of them are something else.
const sampleSize = 1000

// Profile describes the values of one column. The zero value is ready to use.
type Profile struct {
	// Fixed says that the column's type is given, so that odd values decide nothing.
	Fixed bool
	// Typed says that the cells are a workbook's, where a number among others may have been entered as text.
	Typed bool

	seen  int
	count [classes]int
	first [classes]example
	// longest is in bytes.
	longest int
	// nulls counts the word NULL, which is text in a text column only.
	nulls    int
	mark     choice
	extents  [2]extent
	currency currency
	// comma is the first number that has a decimal comma for certain.
	comma example
	// serials counts the numbers that could be a spreadsheet's dates.
	serials int
	// shortFraction says that a value has one digit after a comma.
	shortFraction bool
	order         choice
	timed         bool
	digits        int
	// zoned is the first time that is not in UTC, and shortYear the first year of two digits.
	zoned, shortYear example
	paddings         paddings
}

// Observe takes one cell into account.
func (p *Profile) Observe(source string, line int, cell stage.Cell) {
	if cell.Kind <= stage.Blank {
		return
	}
	p.longest = max(p.longest, len(cell.Text))
	if cell.Kind == stage.Text && cell.Text == "NULL" {
		p.nulls++
		return
	}
	if p.seen++; cell.Kind != stage.Nested && p.count[texts] > 0 && p.seen > sampleSize && !p.Fixed {
		return
	}
	found := p.classify(example{source, line, cell.Text}, cell.Kind)
	if p.count[found]++; p.count[found] == 1 {
		p.first[found].keep(source, line, cell.Text)
	}
	if found == numbers && p.serials == p.seen-1 && isSerial(cell.Text) {
		p.serials++
	}
}

func (p *Profile) classify(at example, kind stage.Kind) class {
	switch s := at.text; {
	case kind == stage.Nested:
		return nested
	case kind != stage.Quoted && plainInteger(s):
		for i := range p.extents {
			p.extents[i].whole = max(p.extents[i].whole, len(s))
		}
		return numbers
	case p.observeDate(at, sqlOnly):
		return dates
	case p.observeNumber(at, kind == stage.Number):
		// Its decimal mark counts even so, since the column may be given a number type.
		if kind == stage.Quoted {
			return numerals
		}
		return numbers
	case kind != stage.Quoted && (strings.EqualFold(s, "true") || strings.EqualFold(s, "false")):
		return booleans
	case fits(s, "00:00:00") && s[3] < '6' && s[6] < '6':
		return times
	case p.observeDate(at, parseMoment):
		return dates
	}
	return texts
}

func sqlOnly(s string, _ Order) (m moment, ordered, ok bool) {
	m, ok = sqlMoment(s)
	return m, false, ok
}

// observeNumber reports whether the value is a number under either mark. In
// JSON every number is meant as one, and has a point.
func (p *Profile) observeNumber(at example, json bool) bool {
	var read [2]number
	var ok [2]bool
	text, sign := cutCurrency(at.text)
	for i, mark := range marks {
		read[i], ok[i] = parseNumber(text, mark)
		if ok[i] = ok[i] && (!read[i].odd || p.Fixed); json {
			read[i], ok[i] = parseNumber(at.text, Point)
			read[i].rounded = false
		}
		if ok[i] {
			p.extents[i].add(read[i])
		}
	}
	switch {
	case ok[0] && ok[1] && read[0] != read[1]:
		p.mark.either.keep(at.source, at.line, at.text)
	case ok[0] && !ok[1]:
		p.mark.only[0]++
	case ok[1] && !ok[0]:
		p.mark.only[1]++
		p.comma.keep(at.source, at.line, at.text)
		p.shortFraction = p.shortFraction || len(read[1].fraction) == 1
	}
	switch {
	case sign != "" && (ok[0] || ok[1]):
		p.currency.add(at, sign)
	case ok[0] && !json:
		p.paddings.add(at, read[0])
	}
	return ok[0] || ok[1]
}

func (e *extent) add(n number) {
	whole, scale := n.size()
	e.whole, e.scale = max(e.whole, whole), max(e.scale, scale)
	e.marked = e.marked || n.fraction != "" || n.exponent != 0
	e.grouped, e.listed, e.uneven = e.grouped || n.grouped, e.listed || n.listed, e.uneven || n.uneven
	e.rounded = e.rounded || n.rounded
	if whole > 18 && !e.beyondBigInt {
		_, err := strconv.ParseInt(n.text(), 10, 64)
		e.beyondBigInt = err != nil
	}
	// Fifteen digits always survive a double.
	if !e.beyondDouble && (len(n.whole)+len(n.fraction) > 15 || whole > 300 || scale > 300) {
		e.beyondDouble = !n.fitsDouble()
	}
}

func (p *Profile) observeDate(at example, parse func(string, Order) (moment, bool, bool)) bool {
	m, ordered, ok := parse(at.text, DayFirst)
	if ordered {
		other, _, otherOK := parse(at.text, MonthFirst)
		switch {
		case ok && otherOK && m != other:
			p.order.either.keep(at.source, at.line, at.text)
		case ok && !otherOK:
			p.order.only[0]++
		case otherOK && !ok:
			p.order.only[1]++
			m, ok = other, true
		}
	}
	if !ok {
		return false
	}
	p.timed, p.digits = p.timed || m.timed, max(p.digits, len(m.fraction))
	if m.offset != 0 {
		p.zoned.keep(at.source, at.line, at.text)
	}
	if m.shortYear {
		p.shortYear.keep(at.source, at.line, at.text)
	}
	return true
}

// paddings looks for a short number that is written in two ways, as versions
// 1.1 and 1.10 are. A DECIMAL would make them one.
type paddings struct {
	scales map[[2]string]int
	clash  example
}

func (s *paddings) add(at example, n number) {
	const longest, most = 6, 4096
	fraction := strings.TrimRight(n.fraction, "0")
	if fraction == "" || len(fraction) > 1 || len(at.text) > longest || n.negative || n.exponent != 0 {
		return
	}
	scale, known := s.scales[[2]string{n.whole, fraction}]
	switch {
	case known && scale != len(n.fraction):
		s.clash.keep(at.source, at.line, at.text)
	case !known && len(s.scales) < most:
		if s.scales == nil {
			s.scales = map[[2]string]int{}
		}
		s.scales[[2]string{strings.Clone(n.whole), strings.Clone(fraction)}] = len(n.fraction)
	}
}

// IsValue reports whether s is a number or a date.
func IsValue(s string) bool {
	found := new(Profile).classify(example{text: s}, stage.Text)
	return found == numbers || found == dates
}

// Empty reports whether the column has had no value.
func (p *Profile) Empty() bool { return p.seen+p.nulls == 0 }

// TextType returns the type that keeps the values as typed.
// VARCHAR can be part of a key in MySQL.
func (p *Profile) TextType() value.Type {
	if p.longest <= 255 {
		return value.Type{Base: value.TypeVarChar, Length: 255}
	}
	return value.Type{Base: value.TypeText}
}
