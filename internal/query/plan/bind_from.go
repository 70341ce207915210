package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/schema"
)

// bindSource adds a source's relations to the block of s. With nullable set, an
// outer join may fill their columns with NULL.
func (p *planner) bindSource(source query.Source, s *scope, nullable bool) (region, names, error) {
	var r *relation
	var err error
	switch source := source.(type) {
	case *query.Join:
		return p.bindJoin(source, s, nullable)
	case *query.Table:
		r, err = p.bindTable(source, s)
	case *query.Derived:
		r, err = p.bindDerived(query.With{Name: source.Alias, Query: source.Query}, s.with, s)
	default:
		return region{}, names{}, nil
	}
	if err != nil {
		return region{}, names{}, err
	}
	for i := range r.columns {
		r.columns[i].info.NotNull = r.columns[i].info.NotNull && !nullable
	}
	u, err := s.block.addRelation(r)
	return region{units: []*unit{u}}, namesOf(r), err
}

func (p *planner) bindTable(source *query.Table, s *scope) (*relation, error) {
	alias := cmp.Or(source.Alias, source.Name)
	for w := s.with; w != nil; w = w.earlier {
		if strings.EqualFold(w.Name, source.Name) {
			return p.bindDerived(query.With{Name: alias, Columns: w.Columns, Query: w.Query}, w.earlier, s)
		}
	}
	t, err := p.Table(source.Name)
	if err != nil {
		return nil, err
	}
	return tableRelation(t, alias), nil
}

func tableRelation(t *schema.Table, alias string) *relation {
	r := &relation{alias: alias, table: t, columns: make([]column, len(t.Columns))}
	for i := range t.Columns {
		c := &t.Columns[i]
		r.columns[i] = column{name: c.Name, info: expr.Info{Type: c.Type, NotNull: c.NotNull}}
	}
	return r
}

// bindDerived binds a query in FROM, which sees no columns of other queries.
func (p *planner) bindDerived(w query.With, with *named, s *scope) (*relation, error) {
	b, err := p.bindSelect(w.Query, &scope{with: with, depth: s.depth})
	if err != nil {
		return nil, err
	}
	if len(w.Columns) > 0 && len(w.Columns) != len(b.outputs) {
		return nil, fault.New(fault.ErrInvalid, "WITH %s names %d columns, and its query has %d", w.Name, len(w.Columns), len(b.outputs))
	}
	r := &relation{alias: w.Name, derived: b}
	for i, out := range b.outputs {
		if len(w.Columns) > 0 {
			out.name = w.Columns[i]
		}
		if slices.ContainsFunc(r.columns, func(c column) bool { return strings.EqualFold(c.name, out.name) }) {
			return nil, fault.New(fault.ErrInvalid, "duplicate column name %q in %s", out.name, w.Name)
		}
		r.columns = append(r.columns, column{name: out.name, info: out.value.Info})
	}
	return r, nil
}

func (p *planner) bindJoin(j *query.Join, s *scope, nullable bool) (region, names, error) {
	kept, keptNames, err := p.bindSource(j.Left, s, nullable || j.Kind == query.Right)
	if err != nil {
		return region{}, names{}, err
	}
	other, otherNames, err := p.bindSource(j.Right, s, nullable || j.Kind == query.Left)
	if err != nil {
		return region{}, names{}, err
	}
	on := s.in(inOn)
	on.names = names{
		relations: slices.Concat(keptNames.relations, otherNames.relations),
		fields:    slices.Concat(keptNames.fields, otherNames.fields),
	}
	if j.Kind == query.Right {
		kept, keptNames, other, otherNames = other, otherNames, kept, keptNames
	}
	var cond expr.Expr
	if j.Natural || len(j.Using) > 0 {
		cond, on.fields, err = p.bindUsing(j, keptNames, otherNames)
	} else {
		cond, err = p.bind(j.On, on)
	}
	if err != nil {
		return region{}, names{}, err
	}
	other.conds = append(other.conds, conjuncts(cond)...)
	if j.Kind != query.Inner {
		other = region{units: []*unit{{optional: new(other), bits: other.bits()}}}
	}
	return region{units: append(kept.units, other.units...), conds: append(kept.conds, other.conds...)}, on.names, nil
}

// bindUsing returns the condition of a USING or NATURAL join, and its columns: the
// common ones first, from the side that keeps its rows.
func (p *planner) bindUsing(j *query.Join, kept, other names) (expr.Expr, []field, error) {
	common := j.Using
	for _, f := range kept.fields {
		if j.Natural && slices.ContainsFunc(other.fields, func(g field) bool { return strings.EqualFold(f.name(), g.name()) }) {
			common = append(common, f.name())
		}
	}
	var conds []expr.Expr
	var merged []field
	for _, name := range common {
		var sides [2]expr.Expr
		for i, side := range []names{kept, other} {
			f, err := side.find(&expr.Column{Name: name}, "USING")
			if err != nil {
				return nil, nil, err
			}
			if f.relation == nil {
				return nil, nil, fault.New(fault.ErrSchema, "unknown column %q in USING", name)
			}
			sides[i], merged = p.slotOf(f.relation, f.column), append(merged, f)
		}
		conds = append(conds, &expr.Binary{Op: expr.Eq, Left: sides[0], Right: sides[1]})
	}
	isMerged := func(f field) bool { return slices.Contains(merged, f) }
	first := slices.DeleteFunc(slices.Clone(kept.fields), func(f field) bool { return !isMerged(f) })
	rest := slices.DeleteFunc(slices.Concat(kept.fields, other.fields), isMerged)
	return expr.AllOf(conds...), append(first, rest...), nil
}

// tighten turns outer joins into inner ones where the region's conditions drop the
// rows that they would add.
func (p *planner) tighten(b *block, r *region) {
	for i := 0; i < len(r.units); i++ {
		u := r.units[i]
		if u.optional != nil && slices.ContainsFunc(r.conds, func(e expr.Expr) bool { return p.rejectsNull(b, e)&u.bits != 0 }) {
			r.units = slices.Concat(r.units[:i], u.optional.units, r.units[i+1:])
			r.conds = append(r.conds, u.optional.conds...)
			i = -1
		}
	}
	for _, u := range r.units {
		if u.optional != nil {
			p.tighten(b, u.optional)
		}
	}
}

// rejectsNull returns relations for whose all-NULL row a condition is never true.
func (p *planner) rejectsNull(b *block, e expr.Expr) (all tables) {
	var operands []expr.Expr
	switch n := e.(type) {
	case *expr.Binary:
		if n.Op.IsComparison() && n.Op != expr.NullSafeEq {
			operands = []expr.Expr{n.Left, n.Right}
		}
	case *expr.In:
		if len(n.List) > 0 {
			operands = []expr.Expr{n.X}
		}
	case *expr.Between:
		operands = []expr.Expr{n.X}
	case *expr.Like:
		operands = []expr.Expr{n.X}
	case *expr.Is:
		if n.Test == expr.IsNull && n.Not {
			operands = []expr.Expr{n.X}
		}
	}
	for _, operand := range operands {
		if r, _ := p.columnOf(operand); r != nil && r.block == b {
			all |= r.bit
		}
	}
	return all
}

// pushDown copies conditions on the bare columns of a derived table into its query,
// where an index may serve them.
func (p *planner) pushDown(b *block, r *region, conds []expr.Expr) {
	for _, u := range r.units {
		if u.optional != nil {
			p.pushDown(b, u.optional, u.optional.conds)
			continue
		}
		inner := u.relation.derived
		if inner == nil || inner.limit != nil || inner.offset != nil || inner.after != nil {
			continue
		}
		var pushed []expr.Expr
		for _, e := range conds {
			if moved := p.within(u.relation, e); moved != nil && p.needs(b, e) == u.bits {
				pushed = append(pushed, moved)
			}
		}
		inner.from.conds = append(inner.from.conds, pushed...)
		p.tighten(inner, &inner.from)
		if len(pushed) > 0 {
			p.pushDown(inner, &inner.from, pushed)
		}
	}
}

// within returns a condition on a derived table in terms of its query's tables, or
// nil if that could change which rows pass.
func (p *planner) within(r *relation, e expr.Expr) expr.Expr {
	inner, safe := r.derived, !expr.Volatile(e)
	x, _ := alternatives(e)
	moved, _ := expr.Rewrite(e, func(node expr.Expr) (expr.Expr, error) {
		if _, ok := node.(*expr.Slot); !ok {
			return nil, nil
		}
		owner, column := p.columnOf(node)
		if safe = safe && owner == r; !safe {
			return node, nil
		}
		out := inner.outputs[column].value
		source, _ := p.columnOf(out.Source)
		// One spelling stands for a group of texts, and only equality treats them all alike.
		merges := inner.distinct || inner.grouped()
		safe = source != nil && source.compound == nil && (!inner.grouped() || slices.Contains(inner.groupBy, out.Source)) &&
			(!merges || spelled(out.Type) || x == node && p.comparesAsItself(out, e))
		return out.Source, nil
	})
	if !safe {
		return nil
	}
	return moved
}

func (p *planner) comparesAsItself(column *Expr, equality expr.Expr) bool {
	_, values := alternatives(equality)
	return !slices.ContainsFunc(values, func(e expr.Expr) bool {
		value, err := p.tryCompile(e)
		return err != nil || !value.Type.IsText() || value.Derivation >= column.Derivation
	})
}
