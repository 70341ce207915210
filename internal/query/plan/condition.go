package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// cond is one of the conditions that a region joins with AND.
type cond struct {
	expr.Expr
	needs tables
	// terms are the ways in which an index could serve it. If whole is set, those
	// on one relation together say all that it does.
	terms []*term
	whole bool
	// branches are the alternatives of an OR, each as conditions joined with AND.
	branches [][]*cond
	// implied is set if the other conditions make it true, so it needs no checking.
	implied bool
	// member is set if it says, or implies, that a column's value is in a set.
	member *membership
}

// term compares a column of a stored table with values that do not depend on its row.
type term struct {
	cond     *cond
	relation *relation
	// columns has several entries for a comparison of rows.
	columns []int
	// op is Eq for any of keys, else as in Bound.
	op     expr.Op
	keys   []*Key
	escape rune
	needs  tables
}

// conjuncts splits a condition at AND, after expanding equalities of rows and
// taking what all alternatives of an OR share out of it.
func conjuncts(e expr.Expr) (list []expr.Expr) {
	for _, part := range expr.Split(expr.And, e) {
		expanded := expandCondition(part)
		if expanded != part {
			list = append(list, conjuncts(expanded)...)
		} else {
			list = append(list, factor(part)...)
		}
	}
	return list
}

// maxBranches is the most alternatives of an OR that are planned one by one.
const maxBranches = 1000

// maxFactors is the most conditions that are sought in each alternative.
const maxFactors = 64

func expandCondition(e expr.Expr) expr.Expr {
	var left expr.Expr
	var rights []expr.Expr
	op := expr.Eq
	if in, ok := e.(*expr.In); ok && !in.Not && len(in.List) > 0 && len(in.List) <= maxBranches {
		left, rights = in.X, in.List
	} else if eq, ok := e.(*expr.Binary); ok && (eq.Op == expr.Eq || eq.Op == expr.NullSafeEq) {
		left, rights, op = eq.Left, []expr.Expr{eq.Right}, eq.Op
	}
	row, ok := left.(*expr.Row)
	if !ok || expr.Volatile(row) {
		return e
	}
	var branches []expr.Expr
	for _, right := range rights {
		items := itemsOf(right)
		if len(items) != len(row.Items) {
			return e
		}
		var parts []expr.Expr
		for i, item := range items {
			parts = append(parts, &expr.Binary{Op: op, Left: row.Items[i], Right: item})
		}
		branches = append(branches, expr.AllOf(parts...))
	}
	return expr.AnyOf(branches...)
}

func factor(e expr.Expr) []expr.Expr {
	branches := expr.Split(expr.Or, e)
	if len(branches) < 2 || len(branches) > maxBranches || expr.Volatile(e) {
		return []expr.Expr{e}
	}
	among := func(list []expr.Expr, part expr.Expr) bool {
		return slices.ContainsFunc(list, func(other expr.Expr) bool { return expr.Equal(part, other) })
	}
	common := expr.Split(expr.And, branches[0])
	if len(common) > maxFactors {
		return []expr.Expr{e}
	}
	for _, branch := range branches[1:] {
		parts := expr.Split(expr.And, branch)
		common = slices.DeleteFunc(common, func(part expr.Expr) bool { return !among(parts, part) })
	}
	if len(common) == 0 {
		return []expr.Expr{e}
	}
	for i, branch := range branches {
		rest := slices.DeleteFunc(expr.Split(expr.And, branch), func(part expr.Expr) bool { return among(common, part) })
		if branches[i] = expr.AllOf(rest...); len(rest) == 0 {
			return []expr.Expr{e}
		}
	}
	return append(common, expr.AnyOf(branches...))
}

// analyse finds what indexes could do for a condition of b.
func (p *planner) analyse(b *block, e expr.Expr) *cond {
	c := &cond{Expr: e, needs: p.needs(b, e)}
	if p.volatile(e) {
		// It is asked once for each row of the whole join.
		c.needs = b.from.bits()
		return c
	}
	if has, ok := expr.AsHas(e); ok {
		p.hasTerm(b, c, has)
		return c
	}
	if eq, ok := e.(*expr.Binary); ok && eq.Op.IsComparison() && eq.Op != expr.Ne {
		p.compareTerm(b, c, eq.Left, eq.Op, eq.Right)
		p.compareTerm(b, c, eq.Right, eq.Op.Flip(), eq.Left)
		_, row := eq.Left.(*expr.Row)
		c.whole = !row
	} else if x, values := alternatives(e); x != nil && p.addTerm(b, c, []expr.Expr{x}, expr.Eq, values) != nil {
		c.whole = true
	} else {
		p.otherTerms(b, c)
	}
	p.aroundRepeats(b, c)
	return c
}

func (p *planner) otherTerms(b *block, c *cond) {
	switch n := c.Expr.(type) {
	case *expr.Between:
		// All three operands are compared in one way, so both ends must suit the index.
		x := []expr.Expr{n.X}
		c.whole = !n.Not && p.addTerm(b, c, x, expr.Ge, []expr.Expr{n.Low}) != nil && p.addTerm(b, c, x, expr.Le, []expr.Expr{n.High}) != nil &&
			(c.terms[0].keys[0].Type.Kind() == value.KindFloat) == (c.terms[1].keys[0].Type.Kind() == value.KindFloat)
		if !c.whole {
			c.terms = nil
		}
	case *expr.Is:
		op := map[bool]expr.Op{false: expr.NullSafeEq, true: expr.Gt}[n.Not]
		if n.Test == expr.IsNull {
			if t := p.addTerm(b, c, []expr.Expr{n.X}, op, []expr.Expr{&expr.Literal{}}); t != nil {
				t.keys[0].Null, c.whole = true, true
			}
		}
	case *expr.Like:
		p.likeTerm(b, c, n)
	case *expr.Logic:
		for i := 0; n.Op == expr.Or && len(n.Args) <= maxBranches && i < len(n.Args); i++ {
			var branch []*cond
			for _, part := range conjuncts(n.Args[i]) {
				branch = append(branch, p.analyse(b, part))
			}
			c.branches = append(c.branches, branch)
		}
	}
}

func (p *planner) compareTerm(b *block, c *cond, left expr.Expr, op expr.Op, right expr.Expr) {
	columns, values := itemsOf(left), itemsOf(right)
	if len(columns) != len(values) || len(columns) > 1 && (op == expr.Eq || op == expr.NullSafeEq) {
		return
	}
	// The leading columns of a row that no index could take whole still bound it.
	for n := len(columns); n > 0 && p.addTerm(b, c, columns[:n], op, values[:n]) == nil; n-- {
		op = inclusive(op)
	}
}

func inclusive(op expr.Op) expr.Op {
	if op == expr.Lt || op == expr.Le {
		return expr.Le
	}
	return expr.Ge
}

func (p *planner) likeTerm(b *block, c *cond, like *expr.Like) {
	slot, ok := like.X.(*expr.Slot)
	if !ok || like.Not || !slot.Type.IsText() && slot.Type.Kind() != value.KindBytes {
		return
	}
	t := p.addTerm(b, c, []expr.Expr{slot}, Like, []expr.Expr{like.Pattern})
	if t == nil {
		return
	}
	t.escape = like.Escape
	if literal, ok := like.Pattern.(*expr.Literal); ok {
		if prefix, _ := expr.LikePrefix(literal.Value.String(), like.Escape); prefix == "" {
			c.terms = nil
		}
	}
}

func (p *planner) hasTerm(b *block, c *cond, has *expr.Has) {
	r, column := p.columnOf(has.List)
	element, err := p.tryCompile(has.Element)
	needs := p.needs(b, has.Element)
	if r == nil || r.block != b || r.table == nil || err != nil || needs&r.bit != 0 || r.columns[column].info.Type.Base != value.TypeList {
		return
	}
	key := &Key{Expr: element, Comparison: &Comparison{}, Element: true}
	c.terms, c.whole = []*term{{cond: c, relation: r, columns: []int{column}, op: expr.Eq, keys: []*Key{key}, needs: needs}}, true
}

// addTerm adds the comparison of columns with values, if an index could serve it.
// For Eq, the values are alternatives for one column.
func (p *planner) addTerm(b *block, c *cond, columns []expr.Expr, op expr.Op, values []expr.Expr) *term {
	t := &term{cond: c, op: op}
	if op == expr.NullSafeEq {
		t.op = expr.Eq
	}
	for _, e := range columns {
		r, column := p.columnOf(e)
		if r == nil || r.block != b || r.table == nil || t.relation != nil && t.relation != r {
			return nil
		}
		kind := r.columns[column].info.Type
		if kind.Base == value.TypeList || t.op != expr.Eq && !sortable(kind) {
			return nil
		}
		t.relation, t.columns = r, append(t.columns, column)
	}
	for i, e := range values {
		k := p.newKey(t.relation.columns[t.columns[min(i, len(columns)-1)]].slot, e)
		if t.needs |= p.needs(b, e); k == nil || t.needs&t.relation.bit != 0 || p.inexact(k.Expr) && !rounds(c.Expr, k.Column) {
			return nil
		}
		k.Null = op == expr.NullSafeEq
		t.keys = append(t.keys, k)
	}
	c.terms = append(c.terms, t)
	return t
}

// rounds reports whether a condition compares a column with a decimal at that
// decimal's own scale.
func rounds(e expr.Expr, column value.Type) bool {
	comparison, ok := e.(*expr.Binary)
	return ok && len(itemsOf(comparison.Left)) == 1 && (column.IsInteger() || column.Kind() == value.KindDecimal)
}

// selectivity guesses the share of rows that a condition keeps.
func (c *cond) selectivity() float64 {
	switch {
	case c.implied:
		return 1
	case len(c.terms) == 0:
		return 0.5
	case c.terms[0].op == expr.Eq:
		return min(0.5, 0.1*float64(len(c.terms[0].keys)))
	}
	return 0.35
}
