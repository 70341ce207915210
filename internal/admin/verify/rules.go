package verify

import (
	"errors"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/storage/store"
)

// brokenRules compares a row with its table's generated columns and CHECK constraints.
func (c *checker) brokenRules(s *store.Specimen) []Problem {
	t, rules := c.table, c.table.Rules()
	if rules == nil {
		return nil
	}
	var problems []Problem
	key, row := c.view.Upkeep().RowKey(t, s.Row), slices.Clone(s.Row)
	for _, d := range rules.Generated {
		if s.Knows(d.Inputs) && (t.Derive(d, row, time.Time{}) != nil || row[d.Column] != s.Row[d.Column]) {
			p := newProblem(Outdated, t, nil, key, "it does not follow from the row; UPDATE a column that it is made of")
			p.Column = t.Columns[d.Column].Name
			problems = append(problems, p)
		}
	}
	for _, test := range rules.Tests {
		if !s.Knows(test.Inputs) {
			continue
		}
		if failure, broken := errors.AsType[*fault.Error](test.Apply(t, s.Row)); broken {
			p := newProblem(BrokenCheck, t, nil, key, "%s", failure.Message)
			p.Index = test.Name
			problems = append(problems, p)
		}
	}
	return problems
}
