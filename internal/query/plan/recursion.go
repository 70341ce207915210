package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// Recursion yields the rows of Anchors, and then in rounds those of Steps, until a round
// adds none. Each of them fills the slots of Columns, and starts from an empty frame.
type Recursion struct {
	Name           string
	Anchors, Steps []Node
	Columns        []*expr.Slot
	// Empty marks the text columns that have no room for a character, which their type cannot say.
	Empty []bool
	// Keys read the columns. They are set if a row that has come before is dropped.
	Keys []*Expr
}

// LastRound yields, within a step of a Recursion, the rows that the round before has added.
type LastRound struct {
	Of      *Recursion
	Columns []Move
}

func (*Recursion) node() {}
func (*LastRound) node() {}

// generator is the source of a relation whose rows neither a table nor a single query gives.
type generator interface {
	// step estimates the reading of u on a route, or returns nil if that cannot come next.
	step(j *joiner, u *unit, r *route) *step
	// build returns the node that extends the frames of l with the rows of r.
	build(l *line, r *relation) Node
	// operand returns what it reads from those frames, or nil.
	operand() expr.Expr
}

// recursion is a query of WITH RECURSIVE that reads itself.
type recursion struct {
	name           string
	anchors, steps []*block
	// union is set if the query is one, and distinct if that drops repeats.
	union, distinct bool
	// columns have the types that the anchors give. They are nil until the first is bound.
	columns []column
	empty   []bool
	// depth is that of the scopes of its SELECTs, and uses counts how often the latest has named it.
	depth, uses int
	node        *Recursion
}

// lastRound is a recursion as its own steps read it.
type lastRound struct{ of *recursion }

// bindWith binds a use of a query of WITH.
func (p *planner) bindWith(w *named, alias string, s *scope) (*relation, error) {
	use := query.With{Name: alias, Columns: w.Columns, Query: w.Query}
	switch {
	case w.running != nil:
		return w.running.bindLastRound(alias, s)
	case !w.Recursive:
		return p.bindDerived(use, w.earlier, s)
	case w.open:
		return nil, fault.New(fault.ErrUnsupported, "mutual recursion, as in WITH RECURSIVE %s, is not supported", w.Name)
	}
	w.open = true
	defer func() { w.open = false }()
	c := w.Query.Compound
	rec := &recursion{name: w.Name, union: c != nil && c.Op == query.Union}
	self := &named{With: w.With, earlier: w.siblings, running: rec}
	if rec.union && mentions(c, w.Name) {
		return p.bindRecursion(use, self, s)
	}
	return p.bindDerived(use, self, s)
}

// mentions reports whether the FROM of one of the combined queries has a table of some name.
func mentions(c *query.Compound, name string) bool {
	operands, _ := unionChain(c)
	return slices.ContainsFunc(operands, func(q *query.Select) bool { return query.Reads(q.From, name) })
}

// unionChain returns the queries of a chain of unions, and whether UNION and UNION ALL both occur.
func unionChain(c *query.Compound) (operands []*query.Select, mixed bool) {
	left := c.Left
	if left.Compound == nil || left.Compound.Op != query.Union || !bare(left) {
		return []*query.Select{left, c.Right}, false
	}
	operands, mixed = unionChain(left.Compound)
	return append(operands, c.Right), mixed || left.Compound.All != c.All
}

func (p *planner) bindRecursion(use query.With, self *named, s *scope) (*relation, error) {
	rec, q := self.running, use.Query
	operands, mixed := unionChain(q.Compound)
	if mixed || len(q.OrderBy) > 0 || q.Limit != nil || q.Offset != nil {
		return nil, fault.New(fault.ErrUnsupported,
			"ORDER BY, LIMIT, or both UNION and UNION ALL, in the recursive query %s is not supported", rec.name)
	}
	around, err := p.enter(q.With, &scope{with: self, depth: s.depth})
	if err != nil {
		return nil, err
	}
	rec.distinct, rec.depth = !q.Compound.All, around.depth+1
	for _, operand := range operands {
		b, err := p.bindSelect(operand, &scope{with: around.with, depth: around.depth})
		if err != nil {
			return nil, err
		}
		if err := rec.add(p, b, use); err != nil {
			return nil, err
		}
	}
	r := &relation{alias: use.Name, columns: slices.Clone(rec.columns), generator: rec}
	return r, nil
}

// add takes in the next of the combined queries.
func (rec *recursion) add(p *planner, b *block, use query.With) error {
	uses := rec.uses
	rec.uses = 0
	switch {
	case len(rec.anchors) > 0 && len(b.outputs) != len(rec.columns):
		return unequalColumns()
	case uses == 0:
		rec.anchors = append(rec.anchors, b)
	case uses > 1:
		return rec.misused("twice in one SELECT")
	case b.grouped() || len(b.windows) > 0:
		return rec.misused("in a SELECT that groups or has a window function")
	case slices.ContainsFunc(b.relations, func(r *relation) bool { return r.optional && r.generator == lastRound{rec} }):
		return rec.misused("on the optional side of an outer join")
	default:
		rec.steps = append(rec.steps, b)
	}
	if len(rec.steps) > 0 {
		return nil
	}
	return rec.takeTypes(p, use)
}

// takeTypes gives the columns the types of the anchors, to which MariaDB converts all later rows.
func (rec *recursion) takeTypes(p *planner, use query.With) error {
	merged := &relation{compound: &compound{inputs: rec.anchors}}
	if err := mergeColumns(merged); err != nil {
		return err
	}
	var outputs []output
	rec.empty = make([]bool, len(merged.columns))
	for i, c := range merged.columns {
		c.info.NotNull = false
		if c.info.Type.Base == value.TypeNull {
			c.info.Type = expr.TypeOf(value.Text(""))
		}
		width := p.outputWidth(rec.anchors, i)
		c.info.Type, rec.empty[i] = bounded(c.info.Type, width, widestRecursive), width == 0 && isVariable(c.info.Type)
		outputs = append(outputs, typedOutput(c.name, c.info))
	}
	r := &relation{alias: rec.name}
	err := r.nameColumns(outputs, use.Columns)
	rec.columns = r.columns
	return err
}

// typedOutput describes a column that no one expression gives.
func typedOutput(name string, info expr.Info) output {
	return output{name: name, value: &Expr{Compiled: &expr.Compiled{Info: info}}}
}

func (rec *recursion) misused(where string) error {
	return fault.New(fault.ErrInvalid, "the recursive query %s cannot read itself %s", rec.name, where).Numbered(4008)
}

func (rec *recursion) bindLastRound(alias string, s *scope) (*relation, error) {
	if rec.union && s.depth != rec.depth {
		return nil, rec.misused("in a subquery")
	}
	if rec.columns == nil {
		return nil, fault.New(fault.ErrInvalid,
			"the recursive query %s must be a UNION that starts with a SELECT of other tables, and reads itself in a later FROM",
			rec.name).Numbered(4005)
	}
	rec.uses++
	return &relation{alias: alias, columns: slices.Clone(rec.columns), generator: lastRound{rec}}, nil
}

func (rec *recursion) step(j *joiner, u *unit, r *route) *step {
	s := j.derivedStep(u, r, slices.Concat(rec.anchors, rec.steps))
	s.rows *= fanOut
	return s
}

func (rec *recursion) build(l *line, r *relation) Node {
	node := &Recursion{Name: rec.name, Empty: rec.empty}
	rec.node = node
	for i := range r.columns {
		slot := l.p.slotOf(r, i)
		node.Columns = append(node.Columns, slot)
		if rec.distinct {
			node.Keys = append(node.Keys, l.p.compile(slot))
		}
	}
	project := func(blocks []*block) (nodes []Node) {
		for _, b := range blocks {
			compute := l.p.project(b, r, false)
			compute.Name, compute.Unrounded = "", true
			for i, out := range b.outputs {
				compute.Values[i] = l.p.storedAs(out.value, r.columns[i].info.Type)
			}
			nodes = append(nodes, compute)
		}
		return nodes
	}
	node.Anchors, node.Steps = project(rec.anchors), project(rec.steps)
	return node
}

func (*recursion) operand() expr.Expr { return nil }

// step is never a hashed one: the rows change with each round, so they are read first.
func (lastRound) step(_ *joiner, u *unit, _ *route) *step { return &step{unit: u, rows: fanOut} }

func (g lastRound) build(_ *line, r *relation) Node {
	return &LastRound{Of: g.of.node, Columns: movesOf(r)}
}

func (lastRound) operand() expr.Expr { return nil }

func (u *unit) isLastRound() bool {
	if u.relation == nil {
		return false
	}
	_, ok := u.relation.generator.(lastRound)
	return ok
}
