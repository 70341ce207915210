package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/fulltext"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/stored"
)

// A FULLTEXT key is a set index on a hidden list of words. So a MATCH needs no node of its
// own: conditions on that list find its rows, and subqueries count them for its relevance.

const (
	// maxWeighed is how many words of a search have their rows counted.
	maxWeighed = 64
	// noFullTextKey is MySQL's number for a MATCH without its key.
	noFullTextKey = 1191
)

func (p *planner) bindMatch(m *expr.Match, s *scope) (expr.Expr, error) {
	columns, err := p.bindAll(m.Columns, s)
	if err != nil {
		return nil, err
	}
	r, words := p.wordsOf(columns)
	if r == nil {
		return nil, fault.New(fault.ErrSchema, "no FULLTEXT key has just the columns of %s", m).Numbered(noFullTextKey)
	}
	text, err := p.searchText(m.Against)
	if err != nil {
		return nil, err
	}
	analyzer, _ := stored.Search(r.table, r.table.Columns[words].Generated.Tree)
	bound := &expr.Match{Columns: columns, Against: m.Against, Boolean: m.Boolean, Table: r.table}
	for _, column := range r.table.Key {
		bound.Key = append(bound.Key, p.slotOf(r, column))
	}
	bound.Query, err = analyzer.Parse(text, m.Boolean)
	if err != nil {
		return nil, err
	}
	bound.Weighed = bound.Query.Weighed()
	bound.Weighed = bound.Weighed[:min(len(bound.Weighed), maxWeighed)]
	counts := []expr.Expr{countRows(r, nil)}
	for _, entry := range bound.Weighed {
		counts = append(counts, countRows(r, hasEntry(&expr.Column{Name: r.columns[words].name}, entry)))
	}
	// No WITH may hide the table.
	plain := *s
	plain.with = nil
	bound.Counts, err = p.bindAll(counts, &plain)
	return bound, err
}

// searchText evaluates the operand of AGAINST. The plan then serves only that text.
func (p *planner) searchText(e expr.Expr) (string, error) {
	if !expr.Constant(e) {
		return "", fault.New(fault.ErrInvalid, "AGAINST takes a constant, not %s", e).Numbered(fault.WrongArguments)
	}
	if _, literal := e.(*expr.Literal); !literal {
		p.plan.Narrow = true
	}
	v, err := expr.Eval(e, p.Env)
	if v.IsNull() {
		return "", err
	}
	return v.String(), err
}

// wordsOf finds the hidden column of the FULLTEXT key that has just these columns. The relation is nil if none does.
func (p *planner) wordsOf(columns []expr.Expr) (*relation, int) {
	r, _ := p.columnOf(columns[0])
	if r == nil || r.table == nil {
		return nil, 0
	}
	var wanted []int
	for _, e := range columns {
		other, column := p.columnOf(e)
		if other != r {
			return nil, 0
		}
		wanted = append(wanted, column)
	}
	slices.Sort(wanted)
	for i, c := range r.table.Columns {
		if c.Generated == nil || c.Generated.Tree.Op != schema.OpWords {
			continue
		}
		_, has := stored.Search(r.table, c.Generated.Tree)
		slices.Sort(has)
		if slices.Equal(has, wanted) {
			return r, i
		}
	}
	return nil, 0
}

func countRows(r *relation, where expr.Expr) expr.Expr {
	return &expr.Subquery{Query: &query.Select{
		Items: []query.Item{{Expr: &expr.Aggregate{Name: "COUNT"}}},
		From:  &query.Table{Name: r.source},
		Where: where,
	}}
}

func hasEntry(list expr.Expr, entry string) expr.Expr {
	return &expr.Has{List: list, Element: &expr.Literal{Value: value.Text(entry)}}
}

// searchIn returns the MATCH that a condition needs to be true, or nil. With alone set, it needs no more.
func searchIn(e expr.Expr) (m *expr.Match, alone bool) {
	comparison, ok := e.(*expr.Binary)
	if !ok {
		m, alone = e.(*expr.Match)
		return m, alone
	}
	m, ok = comparison.Left.(*expr.Match)
	least, literal := comparison.Right.(*expr.Literal)
	if !ok || !literal || !least.Value.Kind().IsNumber() {
		return nil, false
	}
	switch sign := least.Value.Sign(); {
	case comparison.Op == expr.Gt && sign == 0:
		return m, true
	case (comparison.Op == expr.Gt || comparison.Op == expr.Ge) && sign > 0:
		return m, false
	}
	return nil, false
}

// throughWords returns a condition with what it implies for the key of its MATCH, or nil if it has none.
func (p *planner) throughWords(e expr.Expr) expr.Expr {
	m, alone := searchIn(e)
	if m == nil {
		return nil
	}
	if alone {
		e = &expr.Match{Columns: m.Columns, Against: m.Against, Boolean: m.Boolean, Query: m.Query, Table: m.Table, Key: m.Key}
	}
	r, words := p.wordsOf(m.Columns)
	return expr.AllOf(meeting(m.Query.Candidates(), p.slotOf(r, words)), e)
}

// meeting returns a need as a condition on a list, or nil for none.
func meeting(need *fulltext.Need, list expr.Expr) expr.Expr {
	if need == nil {
		return nil
	}
	var parts []expr.Expr
	for _, part := range slices.Concat(need.All, need.Any) {
		parts = append(parts, meeting(part, list))
	}
	switch {
	case need.All != nil:
		return expr.AllOf(parts...)
	case need.Any != nil:
		return expr.AnyOf(parts...)
	}
	return hasEntry(list, need.Entry)
}

// byRelevance gives a search that asks for no order the one that InnoDB has: best match first.
func byRelevance(q *query.Select) *query.Select {
	aggregates := func(item query.Item) bool {
		return expr.Contains(item.Expr, func(e expr.Expr) bool {
			_, found := e.(*expr.Aggregate)
			return found
		})
	}
	for _, condition := range expr.Split(expr.And, q.Where) {
		m, _ := searchIn(condition)
		if m != nil && len(q.OrderBy)+len(q.GroupBy) == 0 && !q.Distinct && !slices.ContainsFunc(q.Items, aggregates) {
			ordered := *q
			ordered.OrderBy = []query.Order{{Expr: m, Desc: true}}
			return &ordered
		}
	}
	return q
}
