package plan

import (
	"slices"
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

// Write is what a statement does with the frames of its root. The first slots of
// a frame are the columns of Table.
type Write struct {
	Verb  Verb
	Table *schema.Table
	// Rows are made from each frame of an Insert or Replace. They give the values
	// of Columns, or are empty.
	Columns []int
	Rows    [][]Cell
	Ignore  bool
	// Set is the work of an Update, or of ON DUPLICATE KEY UPDATE.
	Set []Assignment
	// Values is the first slot of the row that VALUES() reads, and Prepare fills the
	// slots of the subqueries in ON DUPLICATE KEY UPDATE.
	Values  int
	Prepare Node
	// Blind is set if Set can be applied without reading the row.
	Blind bool
	// Point is set if the statement names one row by a key, and asks nothing else of it.
	Point *Path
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
}

// target binds the written table to the first slots.
func (p *planner) target(name, alias string, with []query.With) (*scope, *relation, error) {
	s, err := p.enter(with, &scope{})
	if err != nil {
		return nil, nil, err
	}
	// A WITH of the same name does not hide the table that is written.
	if s.block.from, s.names, err = p.bindSource(&query.Table{Name: name, Alias: alias}, &scope{block: s.block}, false); err != nil {
		return nil, nil, err
	}
	r := s.relations[0]
	r.written = true
	for i := range r.columns {
		p.slotOf(r, i)
	}
	return s, r, nil
}

func (p *planner) change(verb Verb, target *query.Target, set []query.Assignment) error {
	s, r, err := p.target(target.Table.Name, target.Table.Alias, target.With)
	if err != nil {
		return err
	}
	w := &Write{Verb: verb, Table: r.table}
	needed, err := p.bindSet(w, set, s, r)
	if err == nil {
		err = p.bindWhere(target.Where, s)
	}
	if err == nil {
		err = p.bindTail(&query.Select{OrderBy: target.OrderBy, Limit: target.Limit}, s)
	}
	if err != nil {
		return err
	}
	if s.block.grouped() {
		return fault.New(fault.ErrInvalid, "invalid use of a group function in ORDER BY")
	}
	// Which row breaks a unique key, and which rows a LIMIT takes, must not depend
	// on the index that finds them.
	for _, column := range r.table.Key {
		if target.Limit != nil || len(target.OrderBy) > 0 || w.movesKeys() {
			s.block.order = append(s.block.order, query.Order{Expr: r.columns[column].slot})
		}
	}
	p.plan.Write, p.plan.Root = w, p.build(s.block, needed).node
	if w.Blind {
		w.Point = p.pointOf(s.block, p.plan.Root)
	}
	return nil
}

// movesKeys reports whether Set changes a primary or unique key.
func (w *Write) movesKeys() bool {
	return slices.ContainsFunc(w.Set, func(a Assignment) bool {
		return slices.Contains(w.Table.Key, a.Column) || slices.ContainsFunc(w.Table.Indexes, func(ix *schema.Index) bool {
			return ix.Traits().Unique && slices.Contains(ix.Columns, a.Column)
		})
	})
}

// pointOf returns the path of a plan that is one look-up with no other condition.
func (p *planner) pointOf(b *block, root Node) *Path {
	if limit, ok := root.(*Limit); ok {
		if count, literal := b.limit.(*expr.Literal); !literal || count.Value.Sign() <= 0 {
			return nil
		}
		root = limit.Input
	}
	scan, ok := root.(*Scan)
	if !ok || len(scan.Paths) != 1 {
		return nil
	}
	if path := scan.Paths[0]; path.Single() && len(path.Equal) == len(b.from.conds) {
		return path
	}
	return nil
}

// bindSet fills w.Set, and returns its expressions.
func (p *planner) bindSet(w *Write, set []query.Assignment, s *scope, r *relation) (bound []expr.Expr, err error) {
	w.Blind = true
	for _, a := range set {
		name := &expr.Column{Table: a.Table, Name: a.Column}
		f, err := namesOf(r).find(name, inSet)
		if err != nil || f.relation == nil || r.table.Columns[f.column].Hidden {
			return nil, fault.New(fault.ErrSchema, "unknown column %q in SET", name.String()).InTable(r.table.Name())
		}
		e := a.Value
		if d, ok := e.(*expr.Default); ok && d.Column == "" {
			e, err = p.defaultOf(r.table, f.column)
		} else {
			e, err = p.bind(e, s.in(inSet))
		}
		if err != nil {
			return nil, err
		}
		assigned := func(column int) bool {
			return slices.ContainsFunc(w.Set, func(a Assignment) bool { return a.Column == column })
		}
		if w.Verb == Update && p.subqueryReads(e, r, assigned) {
			return nil, fault.New(fault.ErrUnsupported, "a subquery in SET cannot read a column that the same SET has changed before it")
		}
		next := p.assignment(r, f.column, e)
		w.Blind = w.Blind && !assigned(f.column) && (next.Delta != nil || p.blind(r, e))
		w.Set, bound = append(w.Set, next), append(bound, e)
	}
	return bound, nil
}

// subqueryReads reports whether a subquery in e reads certain columns of r.
func (p *planner) subqueryReads(e expr.Expr, r *relation, columns func(int) bool) bool {
	return expr.Contains(e, func(node expr.Expr) bool {
		return p.lazyOf(node) != nil && p.readsAny(node, func(from origin) bool { return from.relation == r && columns(from.column) })
	})
}

func (p *planner) blind(r *relation, e expr.Expr) bool {
	return !p.readsAny(e, func(from origin) bool { return from.relation == r || from.lazy != nil })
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

func (p *planner) defaultOf(t *schema.Table, column int) (expr.Expr, error) {
	c := &t.Columns[column]
	switch {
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
// counts up, that is NULL.
func DefaultOf(t *schema.Table, column int, now time.Time) (value.Value, error) {
	c := &t.Columns[column]
	v := c.DefaultValue(now)
	switch {
	case !v.IsNull() || !c.NotNull || c.Auto || c.Hidden:
		return v, nil
	case c.Type.Base == value.TypeEnum:
		v, _ = c.Type.FromOrdinal(1)
		return v, nil
	}
	return v, fault.New(fault.ErrConstraint, "needs a value: it is NOT NULL and has no default").InColumn(t.Name(), c.Name)
}
