package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/storage/store"
)

// Formula is an expression on one stored row that the write script can work out, once its constants are known.
type Formula struct {
	steps store.Formula
	holes []hole
}

// hole is a step whose constant depends on the arguments.
type hole struct {
	step  int
	value *Expr
	// key is set if the next step compares a column with the constant.
	key *Key
	// stored is set if a column is to take the constant.
	stored bool
}

// Fill evaluates the constants. admit does that for one that the assigned column is to take, and
// is nil for a condition. It reports false if the row must be read after all. That is so if a
// constant raises a warning, which is due once for each row and is therefore not kept.
func (f *Formula) Fill(env *expr.Env, admit func(*Expr) (value.Value, error)) (store.Formula, bool) {
	statementWarnings := env.Warnings
	env.Warnings = &fault.Warnings{}
	defer func() { env.Warnings = statementWarnings }()

	steps := slices.Clone(f.steps)
	for _, h := range f.holes {
		var err error
		constant, fits := &steps[h.step].Value, true
		switch {
		case h.key != nil:
			fits = h.key.fill(env, constant, &steps[h.step+1].Accepts)
		case h.stored:
			*constant, err = admit(h.value)
		default:
			*constant, err = h.value.Eval(env, nil)
			exact := constant.Kind().IsInteger() || constant.Kind() == value.KindDecimal
			fits = constant.IsNull() || exact && constant.Scale() <= h.value.Type.Scale
		}
		if err != nil || !fits || env.Warnings.Count > 0 {
			return nil, false
		}
	}
	return steps, true
}

// fill turns the comparison of a column with the key into one with a value of the column's own type.
func (k *Key) fill(env *expr.Env, constant *value.Value, accepts *store.Orders) bool {
	v, err := k.Eval(env, nil)
	if err != nil || v.IsNull() {
		return err == nil
	}
	place, ok, _ := k.Place(env, nil)
	*constant = place.Value
	if place.Order != 0 {
		// No value equals the key, and the one at its place lies to this side of it.
		side := store.Greater
		if place.Order < 0 {
			side = store.Less
		}
		*accepts &^= store.Equal
		if *accepts&side != 0 {
			*accepts |= store.Equal
		}
	}
	return ok && !place.Value.IsNull() && k.Comparer.Reads(k.Info, v)
}

// Condition returns a condition on a table's columns as the write script takes it, if it can.
func Condition(t *schema.Table, e expr.Expr, env *expr.Env) (store.Formula, bool) {
	isSubquery := func(node expr.Expr) bool {
		_, found := node.(*expr.Subquery)
		return found
	}
	if expr.Contains(e, isSubquery) {
		return nil, false
	}
	p := newPlanner(Context{Env: env, Table: func(string) (*schema.Table, error) { return t, nil }})
	w := &Write{Verb: Delete}
	s, err := p.enterTarget(w, &query.Target{Table: query.Table{Name: t.Name()}})
	if err == nil {
		e, err = p.bind(e, s)
	}
	if err != nil {
		return nil, false
	}
	f := p.condition(w.Targets[0].relation, e)
	if f == nil {
		return nil, false
	}
	return f.Fill(env, nil)
}

// condition returns the formula for a condition on a relation's row, or nil.
func (p *planner) condition(r *relation, e expr.Expr) *Formula {
	x := &translator{planner: p, relation: r}
	return x.translate(e, x.test)
}

// computation returns the formula for the new value of a column, or nil.
func (p *planner) computation(r *relation, column int, e expr.Expr) *Formula {
	x := &translator{planner: p, relation: r}
	switch target := r.table.Columns[column].Type; {
	case !store.CanCompute(r.table, column):
		return nil
	case isExact(target):
		// Digits that the column lacks would be rounded, with a note.
		return x.translate(e, func(e expr.Expr) bool { return x.typeOf(e).Scale <= target.Scale && x.number(e) })
	case target.Base == value.TypeTimestamp && !p.Env.Zone().IsUTC():
		return nil
	}
	return x.translate(e, func(e expr.Expr) bool { return x.cell(column, e) })
}

// unserved returns the conditions beside those that give a look-up its key. It reports false if it cannot tell those.
func (p *planner) unserved(conditions []expr.Expr, path *Path) (rest []expr.Expr, ok bool) {
	rest = slices.Clone(conditions)
	for i, keys := range path.Equal {
		compares := func(column, key expr.Expr) bool {
			r, position := p.columnOf(column)
			return r != nil && position == path.Index.Columns[i] && key == keys[0].Source
		}
		at := slices.IndexFunc(rest, func(e expr.Expr) bool {
			eq, ok := e.(*expr.Binary)
			return ok && eq.Op == expr.Eq && (compares(eq.Left, eq.Right) || compares(eq.Right, eq.Left))
		})
		if at < 0 {
			return nil, false
		}
		rest = slices.Delete(rest, at, at+1)
	}
	return rest, len(rest) > 0
}
