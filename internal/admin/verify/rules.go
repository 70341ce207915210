package verify

import (
	"errors"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// brokenRules compares a row with its table's generated columns and CHECK constraints.
func (c *checker) brokenRules(s *store.Specimen) []Problem {
	t, rules := c.table, c.table.Rules()
	if rules == nil {
		return nil
	}
	var problems []Problem
	key := c.view.Upkeep().RowKey(t, s.Row)
	for _, d := range rules.Generated {
		if s.Knows(d.Inputs) && !t.Follows(d, s.Row) {
			p := newProblem(Outdated, t, nil, key, "it does not follow from the row; UPDATE a column that it is made of")
			p.Column = t.Columns[d.Column].Name
			problems = append(problems, p)
		}
	}
	for _, test := range rules.Tests {
		if !s.Knows(test.Inputs) {
			continue
		}
		err := test.Apply(t, s.Row, schema.Writing{Author: schema.Copier})
		if failure, broken := errors.AsType[*fault.Error](err); broken {
			p := newProblem(BrokenCheck, t, nil, key, "%s", failure.Message)
			p.Index = test.Name
			problems = append(problems, p)
		}
	}
	return problems
}
