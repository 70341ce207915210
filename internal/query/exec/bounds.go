package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
)

// rangeOf evaluates a path for one seed.
func (r *run) rangeOf(t *schema.Table, path *plan.Path, seed schema.Row) (in index.Range, err error) {
	in = index.Range{Index: path.Index, Lookup: path.Lookup, Nulls: path.Nulls}
	in.Tuples, err = r.tuples(path, seed)
	if len(in.Tuples) > 0 {
		in.Bounds, err = r.bounds(path.Bounds, seed)
	}
	switch {
	case !t.Partitioned():
	case path.Routed(t):
		in.Route = plan.IndexColumns(t, path.Index)
	case path.Within != nil:
		in.Within, in.Confined = r.within(path, seed)
	}
	return in, err
}

// appendRanges evaluates several paths.
func (r *run) appendRanges(
	ranges []index.Range, t *schema.Table, paths []*plan.Path, seed schema.Row,
) ([]index.Range, error) {
	for _, path := range paths {
		in, err := r.rangeOf(t, path, seed)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, in)
	}
	return ranges, nil
}

// within returns the values that a path allows the partition columns. A value that fails, or
// that has no place in an index, rules out no partition: the scan's filter will judge it.
func (r *run) within(path *plan.Path, seed schema.Row) (tuples []schema.Row, confined bool) {
	for _, k := range slices.Concat(path.Within...) {
		if _, ok, _ := k.Place(&r.env, seed); !ok {
			return nil, false
		}
	}
	tuples, _ = r.tuples(&plan.Path{Equal: path.Within}, seed)
	return tuples, true
}

// tuples returns the combinations of a path's leading values for one seed, leaving
// out those that no row can have.
func (r *run) tuples(path *plan.Path, seed schema.Row) ([]schema.Row, error) {
	tuples := r.arena.Rows(1)
	for _, alternatives := range path.Equal {
		longer := r.arena.Rows(len(tuples) * len(alternatives))[:0]
		for _, k := range alternatives {
			place, ok, err := k.Place(&r.env, seed)
			if err != nil {
				return nil, err
			}
			for i := 0; ok && !place.None && place.Order == 0 && i < len(tuples); i++ {
				longer = append(longer, append(append(r.arena.Row(len(tuples[i]) + 1)[:0], tuples[i]...), place.Value))
			}
		}
		tuples = longer
	}
	return tuples, nil
}

// position evaluates a bound that keeps what comes later, where desc says for each
// key whether later means less. It may stop short, and then keeps more than the bound.
func (r *run) position(b *plan.Bound, seed schema.Row, desc func(key int) bool) (index.Position, error) {
	p := index.Position{Strict: b.Op == expr.Lt || b.Op == expr.Gt}
	for i, k := range b.Keys {
		place, ok, err := k.Place(&r.env, seed)
		if err != nil || !ok || place.None {
			return index.Position{Values: p.Values, None: place.None && i == 0}, err
		}
		p.Values = append(p.Values, place.Value)
		if place.Order != 0 {
			p.Strict = index.Directed(place.Order, desc(i)) < 0
			break
		}
	}
	return p, nil
}

// order evaluates the order of a scan, which may be nil, and where it continues.
func (r *run) order(o *plan.Order) (order index.Order, err error) {
	if o == nil {
		return order, nil
	}
	order = index.Order{Sorted: true, Desc: o.Desc, Split: o.Split, TiesDesc: o.TiesDesc}
	if o.Cursor == nil {
		return order, nil
	}
	order.After = o.Cursor.After
	order.Start, err = r.position(o.Cursor, nil, func(key int) bool {
		if o.Split > 0 && o.Cursor.After+key >= o.Split {
			return o.TiesDesc
		}
		return o.Desc
	})
	return order, err
}

// bounds evaluates bounds, up to the first that nothing can pass.
func (r *run) bounds(bounds []plan.Bound, seed schema.Row) ([]index.Bound, error) {
	out := make([]index.Bound, 0, len(bounds))
	for i := range bounds {
		bound, err := r.bound(&bounds[i], seed)
		out = append(out, bound)
		if err != nil || bound.None {
			return out, err
		}
	}
	return out, nil
}

func (r *run) bound(b *plan.Bound, seed schema.Row) (bound index.Bound, err error) {
	bound = index.Bound{Upper: b.Upper(), NotNull: !b.Keys[0].Null}
	if b.Op != plan.Like {
		bound.Position, err = r.position(b, seed, func(int) bool { return b.Upper() })
		return bound, err
	}
	pattern, err := b.Keys[0].Eval(&r.env, seed)
	bound.None = err != nil || pattern.IsNull()
	if !bound.None {
		prefix, _ := expr.LikePrefix(pattern.String(), b.Escape)
		bound.StartWith(b.Keys[0].Column, prefix)
	}
	return bound, err
}
