package plan

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// clause is the part of a statement that an expression stands in. It decides what
// a name may mean.
type clause string

const (
	inFields clause = "the field list"
	inOn     clause = "ON"
	inWhere  clause = "WHERE"
	inGroup  clause = "GROUP BY"
	inHaving clause = "HAVING"
	inOrder  clause = "ORDER BY"
	inSet    clause = "SET"
)

// scope is what names mean at one place. It is copied, never changed.
type scope struct {
	// parent is the place of the subquery that this scope is in, or nil.
	parent *scope
	block  *block
	names
	with   *named
	depth  int
	clause clause
	// before are the tables to the left in FROM, which a JSON_TABLE may read.
	before names
	// inAggregate is set among the arguments of an aggregate function.
	inAggregate bool
	// values, in ON DUPLICATE KEY UPDATE, is the row that was to be inserted.
	values *relation
}

// names are the columns of some joined relations.
type names struct {
	relations []*relation
	// fields are what * expands to: a column of USING is there once.
	fields []field
}

func (n names) and(other names) names {
	return names{relations: slices.Concat(n.relations, other.relations), fields: slices.Concat(n.fields, other.fields)}
}

type field struct {
	relation *relation
	column   int
}

func (f field) name() string { return f.relation.columns[f.column].name }

// named is a query of WITH, linked to those that it can see.
type named struct {
	query.With
	earlier *named
	// siblings is the last query of its WITH, from which a recursive one sees them all.
	siblings *named
	// open is set while its query is being bound, and running on the entry by which that query finds itself.
	open    bool
	running *recursion
}

func (s *scope) in(c clause) *scope {
	out := *s
	out.clause = c
	return &out
}

func namesOf(r *relation) names {
	n := names{relations: []*relation{r}}
	for i := range r.columns {
		if !r.columns[i].unseen && (r.table == nil || i < r.table.Visible()) {
			n.fields = append(n.fields, field{r, i})
		}
	}
	return n
}

// of returns the fields that a qualifier stands for. An alias that is written
// exactly wins over one that differs in case.
func (n names) of(qualifier string) []field {
	if qualifier == "" {
		return n.fields
	}
	at := slices.IndexFunc(n.relations, func(r *relation) bool { return r.alias == qualifier })
	if at < 0 {
		at = slices.IndexFunc(n.relations, func(r *relation) bool { return strings.EqualFold(r.alias, qualifier) })
	}
	if at < 0 {
		return nil
	}
	return namesOf(n.relations[at]).fields
}

func (n names) find(c *expr.Column, where clause) (found field, err error) {
	for _, f := range n.of(c.Table) {
		if strings.EqualFold(f.name(), c.Name) {
			if found.relation != nil {
				return found, ambiguous(c, where)
			}
			found = f
		}
	}
	if found.relation == nil && len(n.relations) == 1 && (c.Table == "" || n.of(c.Table) != nil) {
		// The hidden columns can be named, though * leaves them out.
		r := n.relations[0]
		i := slices.IndexFunc(r.columns, func(own column) bool { return strings.EqualFold(c.Name, own.name) })
		if r.table != nil && i >= r.table.Visible() {
			found = field{r, i}
		}
	}
	return found, nil
}

// keyword returns what MariaDB calls the clause in its messages.
func (c clause) keyword() string {
	if c == inFields {
		return "SELECT"
	}
	return string(c)
}

func unknownColumn(name string, where clause) *fault.Error {
	return fault.New(fault.ErrSchema, "unknown column %q in %s", name, where).
		Numbered(fault.UnknownColumn).Worded("Unknown column '%s' in '%s'", name, where.keyword())
}

func ambiguous(c *expr.Column, where clause) error {
	return fault.New(fault.ErrInvalid, "column %q in %s is ambiguous", c.String(), where).
		Numbered(fault.AmbiguousColumn).Worded("Column '%s' in %s is ambiguous", c.String(), where.keyword())
}

// bindColumn resolves a name, from the innermost query outwards.
func (p *planner) bindColumn(c *expr.Column, s *scope) (expr.Expr, error) {
	for at := s; at != nil && at.block != nil; at = at.parent {
		e, err := p.lookUp(c, at, s)
		if err != nil {
			return nil, err
		}
		if e != nil {
			correlate(e, s, at)
			return e, nil
		}
	}
	err := unknownColumn(c.String(), s.clause)
	if len(s.relations) == 1 && s.relations[0].table != nil {
		err.Table = s.relations[0].table.Name()
	}
	return nil, err
}

// correlate tells the blocks from inner out to owner that they read e from outside.
func correlate(e expr.Expr, inner, owner *scope) {
	for at := inner; at != owner; at = at.parent {
		expr.Walk(e, func(node expr.Expr) bool {
			if slot, ok := node.(*expr.Slot); ok && !slices.Contains(at.block.outer, slot) {
				at.block.outer = append(at.block.outer, slot)
			}
			return true
		})
	}
}

// lookUp tries a name, written at from, in one query. It returns nil if it is not there.
func (p *planner) lookUp(c *expr.Column, at, from *scope) (expr.Expr, error) {
	if at.clause == inHaving && !at.inAggregate && !from.inAggregate {
		return p.lookUpGrouped(c, at)
	}
	f, err := at.find(c, at.clause)
	if err != nil {
		return nil, err
	}
	if f.relation != nil {
		return p.valueOf(f), nil
	}
	if at.clause == inGroup || at.clause == inOrder || at.clause == inHaving || at.clause == inFields && at != from {
		return p.lookUpOutput(c, at)
	}
	return nil, nil
}

// lookUpOutput finds a name in the select list.
func (p *planner) lookUpOutput(c *expr.Column, s *scope) (found expr.Expr, err error) {
	for _, out := range s.block.outputs {
		if c.Table != "" || !strings.EqualFold(out.name, c.Name) {
			continue
		}
		if found != nil && !expr.Equal(found, out.value.Source) {
			return nil, ambiguous(c, s.clause)
		}
		found = out.value.Source
		if relation, _ := p.columnOf(found); relation == nil {
			break // The first expression of that name wins; only columns can be ambiguous.
		}
	}
	return found, nil
}

// lookUpGrouped resolves a name in HAVING, which sees only the columns of GROUP BY
// and the select list.
func (p *planner) lookUpGrouped(c *expr.Column, s *scope) (expr.Expr, error) {
	inView := p.viewValue(c, s)
	among := func(list []expr.Expr) (found expr.Expr, err error) {
		if inView != nil && slices.ContainsFunc(list, func(e expr.Expr) bool { return expr.Equal(e, inView) }) {
			return inView, nil
		}
		for _, e := range list {
			r, i := p.columnOf(e)
			if r == nil || r.owner != p.merging && r.compound == nil || !strings.EqualFold(r.columns[i].name, c.Name) || c.Table != "" && !strings.EqualFold(r.alias, c.Table) {
				continue
			}
			if found != nil && found != e {
				return nil, ambiguous(c, s.clause)
			}
			found = e
		}
		return found, nil
	}
	if e, err := among(s.block.groupBy); e != nil || err != nil {
		return e, err
	}
	if e, err := p.lookUpOutput(c, s); e != nil || err != nil {
		return e, err
	}
	return among(s.block.outputExprs())
}
