package exec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/keys"
)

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

// position is a place in an index's order: at the entries that start with values.
type position struct {
	values schema.Row
	// strict leaves those entries out.
	strict bool
	// none is set if no entry can pass the bound.
	none bool
}

// position evaluates a bound that keeps what comes later, where desc says for each
// key whether later means less. It may stop short, and then keeps more than the bound.
func (r *run) position(b *plan.Bound, seed schema.Row, desc func(key int) bool) (position, error) {
	p := position{strict: b.Op == expr.Lt || b.Op == expr.Gt}
	for i, k := range b.Keys {
		place, ok, err := k.Place(&r.env, seed)
		if err != nil || !ok || place.None {
			return position{values: p.values, none: place.None && i == 0}, err
		}
		if p.values = append(p.values, place.Value); place.Order != 0 {
			p.strict = directed(place.Order, desc(i)) < 0
			break
		}
	}
	return p, nil
}

// cursorPosition evaluates where an ordered scan continues.
func (r *run) cursorPosition(o *plan.Order) (position, error) {
	if o == nil || o.Cursor == nil {
		return position{}, nil
	}
	return r.position(o.Cursor, nil, func(key int) bool {
		if o.Split > 0 && o.Cursor.After+key >= o.Split {
			return o.TiesDesc
		}
		return o.Desc
	})
}

// onwards returns the members that are read from a position on, which follows the
// values of prefix.
func (x index) onwards(prefix schema.Row, p position, desc bool) span {
	if len(p.values) == 0 {
		return span{}
	}
	at := prefixSpan(x.keys.Prefix(x.Index, slices.Concat(prefix, p.values)))
	switch {
	case p.strict:
		return at.beyond(desc)
	case desc:
		return span{hi: at.hi}
	}
	return span{lo: at.lo}
}

func upper(b *plan.Bound) bool { return b.Op == expr.Lt || b.Op == expr.Le }

// nothing is a span without members.
var nothing = span{"\xff", "\x00"}

// spanOf returns the members that start with a tuple and pass the bounds.
func (r *run) spanOf(x index, tuple schema.Row, bounds []plan.Bound, seed schema.Row) (span, error) {
	prefix := x.keys.Prefix(x.Index, tuple)
	s := prefixSpan(prefix)
	for i := range bounds {
		b := &bounds[i]
		if !b.Keys[0].Null {
			s = s.within(x.onwards(tuple, position{values: schema.Row{{}}, strict: true}, false))
		}
		if b.Op == plan.Like {
			like, err := r.likeSpan(b, prefix, seed)
			if s = s.within(like); err != nil {
				return s, err
			}
			continue
		}
		p, err := r.position(b, seed, func(int) bool { return upper(b) })
		if err != nil || p.none {
			return nothing, err
		}
		s = s.within(x.onwards(tuple, p, upper(b)))
	}
	return s, nil
}

func (r *run) likeSpan(b *plan.Bound, prefix string, seed schema.Row) (span, error) {
	pattern, err := b.Keys[0].Eval(&r.env, seed)
	if err != nil || pattern.IsNull() {
		return nothing, err
	}
	start, _ := expr.LikePrefix(pattern.String(), b.Escape)
	lo, hi := keys.TextPrefix(b.Keys[0].Column, start)
	if hi != "" {
		hi = prefix + hi
	}
	return span{prefix + lo, hi}, nil
}

// stretch is a span, the leading values that all its members have, and where they lie.
type stretch struct {
	span
	tuple schema.Row
	among reach
}

// stretches returns what paths cover of one primary or sorted index: in order, and
// each member once.
func (r *run) stretches(x index, paths []*plan.Path, seed schema.Row) ([]stretch, error) {
	var all []stretch
	for _, path := range paths {
		tuples, err := r.tuples(path, seed)
		route := r.router(x, path, seed)
		for i := 0; err == nil && i < len(tuples); i++ {
			var s span
			if s, err = r.spanOf(x, tuples[i], path.Bounds, seed); !s.empty() {
				all = append(all, stretch{s, tuples[i], route.reach(tuples[i])})
			}
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(all, func(a, b stretch) int { return strings.Compare(a.lo, b.lo) })
	merged := all[:0]
	for _, s := range all {
		n := len(merged) - 1
		if n < 0 || !merged[n].holds(s.lo) {
			merged = append(merged, s)
		} else if merged[n].among = merged[n].among.union(s.among); merged[n].hi != "" && (s.hi == "" || s.hi > merged[n].hi) {
			merged[n].hi = s.hi
		}
	}
	return merged, nil
}

// score reports false for a value that a score index cannot hold.
func (x index) score(v value.Value) (float64, bool) {
	if v.IsNull() {
		return noScore, true
	}
	return keys.Score(x.table.Columns[x.Columns[0]].Type, v)
}

// scoreRanges returns what a path covers of a score index, in order.
func (r *run) scoreRanges(x index, path *plan.Path, seed schema.Row) ([]scores, error) {
	tuples, err := r.tuples(path, seed)
	if err != nil {
		return nil, err
	}
	var ranges []scores
	for _, tuple := range tuples {
		if len(tuple) == 0 {
			ranges = append(ranges, allScores)
		} else if score, ok := x.score(tuple[0]); ok && score != noScore {
			ranges = append(ranges, scores{score, score})
		}
	}
	for i := 0; len(ranges) > 0 && i < len(path.Bounds); i++ {
		b := &path.Bounds[i]
		p, err := r.position(b, seed, func(int) bool { return upper(b) })
		if err != nil || p.none {
			return nil, err
		}
		if len(p.values) > 0 && !p.values[0].IsNull() {
			score, _ := x.score(p.values[0])
			ranges[0] = ranges[0].within(from(score, upper(b), p.strict))
		}
	}
	slices.SortFunc(ranges, func(a, b scores) int { return cmp.Compare(a.lo, b.lo) })
	return slices.DeleteFunc(slices.Compact(ranges), func(s scores) bool { return s.lo > s.hi }), nil
}

// setTuples returns the values of each distinct key that a path names.
func (r *run) setTuples(x index, path *plan.Path, seed schema.Row) ([]schema.Row, error) {
	tuples, err := r.tuples(path, seed)
	if len(tuples) < 2 {
		return tuples, err
	}
	seen := make(map[string]bool, len(tuples))
	return slices.DeleteFunc(tuples, func(tuple schema.Row) bool {
		key := x.nameOf(tuple)
		defer func() { seen[key] = true }()
		return seen[key]
	}), nil
}
