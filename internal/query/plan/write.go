package plan

import (
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// Verb is the kind of a write.
type Verb string

// The verbs.
const (
	Insert  Verb = "Insert"
	Replace Verb = "Replace"
	Update  Verb = "Update"
	Delete  Verb = "Delete"
)

// Write is what a statement does with the frames of its root.
type Write struct {
	Verb Verb
	// Targets are the tables that it writes, in that order. Only a join has several. Target is the first.
	*Target
	Targets []*Target
	// Joined is set if the frames come from a join. Then they may repeat a target's row, or
	// lack one, and all assignments read the rows as they were.
	Joined bool
	// Rows are made from each frame of an Insert or Replace. They give the values
	// of Columns, or are empty.
	Columns []int
	Rows    [][]Cell
	// Defaults are the default expressions of the table, for the columns that a row leaves out.
	Defaults []Assignment
	// OneRow is set for VALUES with a single row, of which MariaDB forgives less.
	OneRow bool
	Ignore bool
	// Quota is the LIMIT of a DELETE IGNORE. It counts only rows that go, so the root leaves it out.
	Quota *Expr
	// Returning is nil for a write that has no result.
	Returning *Returning
	// Values is the first slot of the row that VALUES() reads, and Prepare fills the
	// slots of the subqueries in ON DUPLICATE KEY UPDATE.
	Values  int
	Prepare Node
	// Blind is set if Set can be applied without reading the row.
	Blind bool
	// Point is set if the statement names one row by a key, and asks nothing else of it but
	// Guard, which may be nil.
	Point *Path
	Guard *Formula
}

// Cell is one value of an inserted row: Value, unless Expr or Default is set.
type Cell struct {
	Value   value.Value
	Expr    *Expr
	Default bool
}

// Assignment gives a column a new value.
type Assignment struct {
	Column int
	Value  *Expr
	// Delta is set if Value is the column plus Delta, and Delta does not read the row.
	Delta  *Expr
	Negate bool
	// Formula is set if Value reads the row in another way that the write script can follow.
	Formula *Formula
}

func (p *planner) update(q *query.Update) error {
	w := &Write{Verb: Update, Ignore: q.Ignore}
	s, err := p.enterTarget(w, &q.Target)
	if err != nil {
		return err
	}
	needed, err := p.bindSet(w, q.Set, s, s.names)
	if err == nil {
		err = checkAliases(w.Targets)
	}
	if err != nil {
		return err
	}
	return p.findRows(w, &q.Target, s, needed)
}

func (p *planner) delete(q *query.Delete) error {
	w := &Write{Verb: Delete, Ignore: q.Ignore, Blind: q.Join == nil && q.Returning == nil}
	s, err := p.enterTarget(w, &q.Target)
	if err == nil && w.Joined {
		err = p.bindDeleted(w, q.Tables, s)
	}
	if err != nil {
		return err
	}
	needed, err := p.bindReturning(w, q.Returning, s)
	if err != nil {
		return err
	}
	return p.findRows(w, &q.Target, s, needed)
}

// findRows plans the reading of the rows that an Update or a Delete works on.
func (p *planner) findRows(w *Write, target *query.Target, s *scope, needed []expr.Expr) error {
	where, err := p.bind(target.Where, s.in(inWhere))
	if err != nil {
		return err
	}
	if w.Verb == Update {
		where = p.settled(w, where)
	}
	p.restrict(s.block, where)
	if err := p.bindTail(&query.Select{OrderBy: target.OrderBy, Limit: target.Limit}, s); err != nil {
		return err
	}
	if s.block.grouped() {
		return fault.New(fault.ErrInvalid, "invalid use of a group function in ORDER BY").Numbered(fault.MisplacedAggregate)
	}
	// Which row breaks a unique key, which rows a LIMIT takes, and in which order
	// RETURNING gives them, must not depend on the index that finds them.
	for _, t := range w.Targets {
		for _, column := range t.Table.Key {
			if target.Limit != nil || len(target.OrderBy) > 0 || t.movesKeys() || w.Returning != nil {
				s.block.order = append(s.block.order, query.Order{Expr: t.relation.columns[column].slot})
			}
		}
	}
	if w.Verb == Delete && w.Ignore && target.Limit != nil {
		w.Quota, w.Blind = p.compile(target.Limit), false
		s.block.limit = nil
	}
	w.Target = w.Targets[0]
	p.plan.Write, p.plan.Root = w, p.build(s.block, needed).node
	if w.Blind {
		w.Point, w.Guard = p.pointOf(w.relation, s.block, p.plan.Root)
	}
	return nil
}

// pointOf returns the path of a plan that is one look-up, and its other conditions, if the script can check them.
func (p *planner) pointOf(r *relation, b *block, root Node) (*Path, *Formula) {
	if limit, ok := root.(*Limit); ok {
		if count, literal := b.limit.(*expr.Literal); !literal || count.Value.Sign() <= 0 {
			return nil, nil
		}
		root = limit.Input
	}
	scan, ok := root.(*Scan)
	if !ok || len(scan.Paths) != 1 || !scan.Paths[0].Single() {
		return nil, nil
	}
	path := scan.Paths[0]
	if len(path.Equal) == len(b.from.conds) {
		return path, nil
	}
	rest, ok := p.unserved(b.from.conds, path)
	if !ok {
		return nil, nil
	}
	guard := p.condition(r, expr.AllOf(rest...))
	if guard == nil {
		return nil, nil
	}
	return path, guard
}

// bindSet gives each assignment to the target, among writable, whose column it names. It returns their expressions.
func (p *planner) bindSet(w *Write, set []query.Assignment, s *scope, writable names) (bound []expr.Expr, err error) {
	w.Blind = !w.Joined
	for _, a := range set {
		t, column, err := p.assigned(w, &expr.Column{Table: a.Table, Name: a.Column}, writable)
		if err != nil {
			return nil, err
		}
		e := a.Value
		if d, ok := e.(*expr.Default); ok && d.Column == "" {
			e, err = p.defaultOf(t.relation, column)
		} else {
			e, err = p.bind(e, s.in(inSet))
		}
		if err != nil {
			return nil, err
		}
		changed := func(column int) bool { return t.assignsAny([]int{column}) }
		if w.Verb == Update && !w.Joined && p.subqueryReads(e, t.relation, changed) {
			return nil, fault.New(fault.ErrUnsupported, "a subquery in SET cannot read a column that the same SET has changed before it")
		}
		next := p.assignment(t.relation, column, e)
		w.Blind = w.Blind && t.Check == nil && !changed(column)
		if w.Blind && next.Delta == nil && !p.blind(t.relation, e) {
			if w.Verb == Update {
				next.Formula = p.computation(t.relation, column, e)
			}
			w.Blind = next.Formula != nil
		}
		t.Set, bound = append(t.Set, next), append(bound, e)
	}
	return bound, nil
}

// assigned finds the column on the left of an assignment.
func (p *planner) assigned(w *Write, name *expr.Column, writable names) (*Target, int, error) {
	f, err := writable.find(name, inSet)
	if err != nil {
		return nil, 0, err
	}
	if f.relation == nil || f.relation.table != nil && f.column >= f.relation.table.Visible() {
		err := unknownColumn(name.String(), inSet)
		if !w.Joined {
			_ = err.InTable(w.Table.Name())
		}
		return nil, 0, err
	}
	if f.relation.view != nil {
		return p.assignedThrough(w, f)
	}
	t, err := p.targetOf(w, f.relation)
	return t, f.column, err
}

// subqueryReads reports whether a subquery in e reads certain columns of r.
func (p *planner) subqueryReads(e expr.Expr, r *relation, columns func(int) bool) bool {
	return expr.Contains(e, func(node expr.Expr) bool {
		return p.lazyOf(node) != nil && p.readsAny(node, func(from origin) bool { return from.relation == r && columns(from.column) })
	})
}

func (p *planner) blind(r *relation, e expr.Expr) bool {
	return !expr.HasEffects(e) && !p.readsAny(e, func(from origin) bool { return from.relation == r || from.lazy != nil })
}

func (p *planner) assignment(r *relation, column int, e expr.Expr) Assignment {
	a := Assignment{Column: column, Value: p.storedAs(p.compile(e), r.columns[column].info.Type)}
	sum, ok := e.(*expr.Binary)
	if !ok || sum.Op != expr.Add && sum.Op != expr.Sub {
		return a
	}
	own, delta := sum.Left, sum.Right
	if sum.Op == expr.Add && expr.Equal(delta, r.columns[column].slot) {
		own, delta = delta, own
	}
	if expr.Equal(own, r.columns[column].slot) && p.blind(r, delta) {
		if compiled, err := p.tryCompile(delta); err == nil {
			a.Delta, a.Negate = compiled, sum.Op == expr.Sub
		}
	}
	return a
}

func (p *planner) defaultOf(r *relation, column int) (expr.Expr, error) {
	t, c := r.table, &r.table.Columns[column]
	switch {
	case c.DefaultExpression != nil:
		return p.bindStored(r, c.DefaultExpression)
	case c.DefaultNow:
		return &expr.Call{Name: "NOW", Args: []expr.Expr{&expr.Literal{Value: value.Int(int64(c.Type.Scale))}}}, nil
	case c.Auto:
		return &expr.Literal{Value: c.Type.Zero()}, nil
	}
	v, err := DefaultOf(t, column, p.Env.Now)
	if c.Type.Base == value.TypeTimestamp {
		// It is in UTC already.
		return &expr.Cast{X: &expr.Literal{Value: v}, Type: c.Type}, err
	}
	return &expr.Literal{Value: v}, err
}

// DefaultOf returns what a column gets when it is given no value. For one that
// counts up or that an expression fills, that is NULL.
func DefaultOf(t *schema.Table, column int, now time.Time) (value.Value, error) {
	c := &t.Columns[column]
	v, ok := Default(c, now)
	if ok {
		return v, nil
	}
	return v, fault.New(fault.ErrConstraint, "needs a value: it is NOT NULL and has no default").InColumn(t.Name(), c.Name).
		Numbered(fault.NoDefault).Worded("Field '%s' doesn't have a default value", c.Name)
}

// Default is DefaultOf that only reports whether the column has a default, which costs far less than the error.
func Default(c *schema.Column, now time.Time) (value.Value, bool) {
	v := c.DefaultValue(now)
	switch {
	case !v.IsNull() || !c.NotNull || c.Auto || c.Hidden || c.Generated != nil || c.DefaultExpression != nil:
		return v, true
	case c.Type.Base == value.TypeEnum:
		v, _ = c.Type.FromOrdinal(1)
		return v, true
	}
	return v, false
}
