package expr

import (
	"strings"

	"github.com/relkey/relkey/internal/base/value"
)

// collection is the text of a JSON array or object that is being filled.
type collection struct {
	open, separator, end string
	member               func(operands []value.Value) string
	members              []string
}

func (s *collection) add(v []value.Value) int {
	member := s.member(v)
	s.members = append(s.members, member)
	return entryOverhead + len(member)
}

func (s *collection) result() value.Value {
	if len(s.members) == 0 {
		return null
	}
	return value.Text(s.open + strings.Join(s.members, s.separator) + s.end)
}

func jsonArrayAggregate(g *Aggregator, _ *Aggregate) (err error) {
	member := func(v []value.Value) string { return memberText(v[0], g.operands[0].Info) }
	g.start = func() state { return &collection{open: "[", separator: ",", end: "]", member: member} }
	// NULL is an element like any other.
	g.arguments = 0
	g.Info, err = jsonInfo(g.operands...)
	return err
}

func jsonObjectAggregate(g *Aggregator, _ *Aggregate) (err error) {
	member := func(v []value.Value) string {
		return quoteJSON(v[0].String()) + ":" + memberText(v[1], g.operands[1].Info)
	}
	g.start = func() state { return &collection{open: "{", separator: ", ", end: "}", member: member} }
	// Only a NULL key makes a row be skipped.
	g.arguments = 1
	g.Info, err = jsonInfo(g.operands...)
	return err
}
