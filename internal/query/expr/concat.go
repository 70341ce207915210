package expr

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// listing is how GROUP_CONCAT or JSON_ARRAYAGG makes one text of a group's rows.
type listing struct {
	*Aggregator
	name                 string
	open, separator, end string
	// item returns the text of a row, given its arguments.
	item func(arguments []value.Value) string
	// width is the number of arguments. The operands after them are the terms of order.
	width int
	order []Order
}

func concatAggregate(g *Aggregator, e *Aggregate) (err error) {
	g.Info, err = mergeStrings(infosOf(g.operands[:g.arguments])...)
	startListing(g, e, &listing{separator: e.Separator, item: func(arguments []value.Value) string {
		var text []byte
		for _, part := range arguments {
			text = part.AppendText(text)
		}
		return string(text)
	}})
	copy(g.operands, allFilled(g.operands[:g.arguments]))
	return err
}

func jsonArrayAggregate(g *Aggregator, e *Aggregate) (err error) {
	g.Info, err = jsonInfo(g.operands[0])
	// NULL is an element like any other.
	g.arguments = 0
	startListing(g, e, &listing{open: "[", separator: ",", end: "]", item: func(arguments []value.Value) string {
		return memberText(arguments[0], g.operands[0].Info)
	}})
	return err
}

func startListing(g *Aggregator, e *Aggregate, l *listing) {
	l.Aggregator, l.name = g, strings.ToUpper(e.Name)
	l.width, l.order = len(e.Args), e.OrderBy
	if e.Distinct && len(e.OrderBy) == 0 {
		// MariaDB finds repeats by sorting.
		l.order = make([]Order, l.width)
		g.operands = append(g.operands, g.operands...)
	}
	g.start = func() state { return &concatenation{listing: l} }
}

// concatenation is the state of a listing.
type concatenation struct {
	*listing
	// rows hold each row's text, then its sort keys.
	rows [][]value.Value
	text value.Value
}

func (s *concatenation) add(v []value.Value) int {
	row := append(make([]value.Value, 0, 1+len(s.order)), value.Text(s.item(v[:s.width])))
	for i := s.width; i < len(v); i++ {
		row = append(row, s.operands[i].SortKey(v[i]))
	}
	s.rows = append(s.rows, row)
	return sizeOf(row) + len(s.separator)
}

func (s *concatenation) compare(a, b []value.Value) int {
	for i, term := range s.order {
		order := value.Compare(a[1+i], b[1+i], s.operands[s.width+i].Type.Collation)
		if term.Desc {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// result gives what finish has made.
func (s *concatenation) result() value.Value { return s.text }

// finish sorts the rows, and joins those that LIMIT takes.
func (s *concatenation) finish(env *Env) (err error) {
	if len(s.rows) == 0 {
		return nil
	}
	slices.SortStableFunc(s.rows, func(x, y []value.Value) int {
		err = env.Spend(sizeOf(x))
		if err != nil {
			return 0
		}
		return s.compare(x, y)
	})
	skipped, offsetErr := rowCount(env, s.offset, 0, len(s.rows))
	rows := s.rows[skipped:]
	taken, limitErr := rowCount(env, s.limit, len(rows), len(rows))
	if err := cmp.Or(err, offsetErr, limitErr); err != nil {
		return err
	}
	text, err := s.join(env, rows[:taken])
	s.text = value.Text(s.open + text + s.end)
	return err
}

// join returns the texts of rows, cut to group_concat_max_len.
func (s *concatenation) join(env *Env, rows [][]value.Value) (string, error) {
	var text strings.Builder
	for i, row := range rows {
		text.WriteString(keyword(i > 0, s.separator))
		text.WriteString(row[0].String())
		if end := env.MaxConcat; end > 0 && text.Len() > end {
			for s.kind() == value.KindText && end > 0 && !utf8.RuneStart(text.String()[end]) {
				end--
			}
			return text.String()[:end], env.warnOfCut(i+1, s.name)
		}
	}
	return text.String(), nil
}

// rowCount evaluates a LIMIT or an OFFSET, up to most.
func rowCount(env *Env, x *Compiled, absent, most int) (int, error) {
	if x == nil {
		return absent, nil
	}
	v, err := x.Eval(env, nil)
	if err == nil && (!v.Kind().IsInteger() || v.Sign() < 0) {
		err = fault.New(fault.ErrInvalid, "LIMIT takes a whole number that is not negative, not %s", v.Brief())
	}
	return int(min(v.Uint64(), uint64(most))), err
}

func (env *Env) warnOfCut(row int, function string) error {
	return env.Warn(fault.New(fault.ErrInvalid, "Row %d was cut by %s()", row, function).Numbered(1260))
}
