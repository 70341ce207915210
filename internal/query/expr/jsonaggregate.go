package expr

import (
	"strings"

	"github.com/relkey/relkey/internal/base/value"
)

// members is the text of a JSON object that is being filled.
type members struct {
	// values describes the second operand.
	values Info
	texts  []string
}

func (s *members) add(v []value.Value) int {
	text := quoteJSON(v[0].String()) + ":" + memberText(v[1], s.values)
	s.texts = append(s.texts, text)
	return entryOverhead + len(text)
}

func (s *members) result() value.Value {
	if len(s.texts) == 0 {
		return null
	}
	return value.Text("{" + strings.Join(s.texts, ", ") + "}")
}

func jsonObjectAggregate(g *Aggregator, _ *Aggregate) (err error) {
	g.start = func() state { return &members{values: g.operands[1].Info} }
	// Only a NULL key makes a row be skipped.
	g.arguments = 1
	g.Info, err = jsonInfo(g.operands...)
	return err
}
