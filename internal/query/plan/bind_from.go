package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// bindSource adds a source's relations to the block of s. With nullable set, an
// outer join may fill their columns with NULL.
func (p *planner) bindSource(source query.Source, s *scope, nullable bool) (region, names, error) {
	var r *relation
	var merged region
	var err error
	switch source := source.(type) {
	case *query.Join:
		return p.bindJoin(source, s, nullable)
	case *query.Table:
		r, merged, err = p.bindTable(source, s, nullable)
	case *query.Listing:
		r = listRelation(source)
	case *query.JSONTable:
		r, err = p.bindJSONTable(source, s)
	case *query.Derived:
		r, err = p.bindDerived(query.With{Name: source.Alias, Query: source.Query}, s.with, s)
	default:
		return region{}, names{}, nil
	}
	if err != nil {
		return region{}, names{}, err
	}
	r.optional = nullable
	for i := range r.columns {
		r.columns[i].info.NotNull = r.columns[i].info.NotNull && !nullable
	}
	r.owner = p.merging
	if r.view != nil {
		return merged, namesOf(r), s.block.addName(r)
	}
	u, err := s.block.addRelation(r)
	if err == nil && r.bit == s.block.front {
		p.placeInFront(r)
	}
	return region{units: []*unit{u}}, namesOf(r), err
}

func (p *planner) bindTable(source *query.Table, s *scope, nullable bool) (*relation, region, error) {
	alias := cmp.Or(source.Alias, source.Name)
	for w := s.with; w != nil; w = w.earlier {
		if strings.EqualFold(w.Name, source.Name) {
			r, err := p.bindWith(w, alias, s)
			return r, region{}, err
		}
	}
	return p.bindNamed(source.Name, alias, s, nullable)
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
	r := &relation{alias: w.Name, derived: b}
	if err := r.nameColumns(b.outputs, w.Columns); err != nil {
		return nil, err
	}
	merges := p.mariaDBMerges(w.Query, b)
	for i, out := range b.outputs {
		c := &r.columns[i]
		c.truth = merges && out.value.IsBool()
		c.info.Type.Zerofill = c.info.Type.Zerofill && p.keepsFill(out.value.Source)
	}
	return r, nil
}

// mariaDBMerges reports whether MariaDB reads a derived table's expressions, and not a copy of their values.
func (p *planner) mariaDBMerges(q *query.Select, b *block) bool {
	copied := p.view != nil && p.view.Query == q && p.view.Materialized
	return !copied && rowForRow(q) && !b.grouped() && len(b.windows) == 0 &&
		!slices.ContainsFunc(q.Items, func(item query.Item) bool { return expr.Volatile(item.Expr) })
}

// keepsFill reports whether a derived table's column is ZEROFILL if its expression is.
func (p *planner) keepsFill(e expr.Expr) bool {
	slot, ok := e.(*expr.Slot)
	if !ok {
		return false
	}
	from := p.slots[slot.Index]
	return from.relation != nil || from.aggregate && !from.window
}

// nameColumns gives a relation the columns of a query, under other names if there are any.
func (r *relation) nameColumns(outputs []output, names []string) error {
	if len(names) > 0 && len(names) != len(outputs) {
		return fault.New(fault.ErrInvalid, "WITH %s names %d columns, and its query has %d", r.alias, len(names), len(outputs))
	}
	for i, out := range outputs {
		if len(names) > 0 {
			out.name = names[i]
		}
		if slices.ContainsFunc(r.columns, func(c column) bool { return strings.EqualFold(c.name, out.name) }) {
			return fault.New(fault.ErrInvalid, "duplicate column name %q in %s", out.name, r.alias).Numbered(fault.DuplicateColumn)
		}
		r.columns = append(r.columns, column{name: out.name, info: out.value.Info})
	}
	return nil
}

func (p *planner) bindJoin(j *query.Join, s *scope, nullable bool) (region, names, error) {
	kept, keptNames, err := p.bindSource(j.Left, s, nullable || j.Kind == query.Right)
	if err != nil {
		return region{}, names{}, err
	}
	right := *s
	right.before = s.before.and(keptNames)
	other, otherNames, err := p.bindSource(j.Right, &right, nullable || j.Kind == query.Left)
	if err != nil {
		return region{}, names{}, err
	}
	on := s.in(inOn)
	on.names = keptNames.and(otherNames)
	if j.Kind == query.Right {
		kept, keptNames, other, otherNames = other, otherNames, kept, keptNames
		if err := p.checkRightJoin(s.block, &kept, &other); err != nil {
			return region{}, names{}, err
		}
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
	if j.Kind == query.Inner && !nullable {
		cond = p.findingZeroDates(cond)
	}
	other.conds = append(other.conds, conjuncts(p.throughGenerated(s.block, cond))...)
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
				return nil, nil, unknownColumn(name, "USING")
			}
			sides[i], merged = p.valueOf(f), append(merged, f)
		}
		conds = append(conds, &expr.Binary{Op: expr.Eq, Left: sides[0], Right: sides[1]})
	}
	isMerged := func(f field) bool { return slices.Contains(merged, f) }
	first := slices.DeleteFunc(slices.Clone(kept.fields), func(f field) bool { return !isMerged(f) })
	rest := slices.DeleteFunc(slices.Concat(kept.fields, other.fields), isMerged)
	return expr.AllOf(conds...), append(first, rest...), nil
}
