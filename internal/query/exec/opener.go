package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
)

// opener makes the cursors of a scan.
type opener struct {
	*run
	node  *plan.Scan
	order plan.Order
	start position
	want  int
	held  *hold
}

func (r *run) opener(n *plan.Scan, want int) (o opener, err error) {
	o = opener{run: r, node: n, want: want, held: r.hold("scan an index")}
	if n.Order != nil {
		o.order = *n.Order
	}
	o.start, err = r.cursorPosition(n.Order)
	return o, err
}

// open returns the parts that a scan reads for one seed, in the order of their rows.
// The cursors of one part are read one after the other.
func (o *opener) open(seed schema.Row) (parts [][]cursor, err error) {
	for paths := o.node.Paths; len(paths) > 0 && err == nil; {
		x, n := o.index(o.node.Table, paths[0].Index), 1
		var more [][]cursor
		switch {
		case x.Kind == schema.Score:
			more, err = o.openScores(x, paths[0], seed)
		case x.Groups() || paths[0].Lookup && o.node.Order == nil && x.table.Layout != schema.Link:
			more, err = o.openKeys(x, paths[0], seed)
		default:
			for n < len(paths) && paths[n].Index == x.Index {
				n++
			}
			more, err = o.openStretches(x, paths[:n], seed)
		}
		parts, paths = append(parts, more...), paths[n:]
	}
	parts = slices.DeleteFunc(parts, func(part []cursor) bool { return len(part) == 0 })
	if o.order.Desc {
		slices.Reverse(parts)
	}
	return parts, err
}

func (o *opener) openKeys(x index, path *plan.Path, seed schema.Row) (parts [][]cursor, err error) {
	tuples, err := o.setTuples(x, path, seed)
	route := o.router(x, path, seed)
	for _, tuple := range tuples {
		switch {
		case x.Kind == schema.Bitmap:
			parts = append(parts, o.openBitmap(x, route.reach(tuple), tuple))
		case x.Kind == schema.Set:
			parts = append(parts, o.across(x, route.reach(tuple), func(x index) []cursor { return []cursor{setCursor{index: x, tuple: tuple}} }))
		case !slices.ContainsFunc(tuple, value.Value.IsNull):
			parts = append(parts, []cursor{keyCursor{index: x.part(route.reach(tuple), 0), tuple: tuple}})
		}
	}
	return parts, err
}

// resume returns the cursor's position with the fixed values before it.
func (o *opener) resume(tuple schema.Row) position {
	p := o.start
	if len(p.values) > 0 {
		p.values = slices.Concat(tuple[:o.order.Cursor.After], p.values)
	}
	return p
}

func (o *opener) openStretches(x index, paths []*plan.Path, seed schema.Row) (parts [][]cursor, err error) {
	stretches, err := o.stretches(x, paths, seed)
	split := o.order.Split
	// Stretches that divide a run of ties cannot be read one after the other.
	if split > 0 && len(paths) > 1 && len(stretches) > 1 {
		stretches = []stretch{{span: span{stretches[0].lo, stretches[len(stretches)-1].hi}}}
	}
	for _, s := range stretches {
		parts = append(parts, o.across(x, s.among, func(x index) []cursor { return o.openStretch(x, s) }))
	}
	return parts, err
}

func (o *opener) openStretch(x index, s stretch) []cursor {
	c, p := lexCursor{index: x, span: s.span, desc: o.order.Desc, split: o.order.Split}, o.resume(s.tuple)
	if c.split == 0 || len(p.values) <= c.split {
		return c.over(x.onwards(nil, p, c.desc))
	}
	run := prefixSpan(x.keys.Prefix(x.Index, p.values[:c.split]))
	return append(c.ties().over(run.within(x.onwards(nil, p, !c.desc))), c.over(run.beyond(c.desc))...)
}

func (o *opener) openScores(x index, path *plan.Path, seed schema.Row) (parts [][]cursor, err error) {
	ranges, err := o.scoreRanges(x, path, seed)
	among := o.within(x, path, seed)
	for _, s := range ranges {
		p := o.start
		score, ok := s.lo, len(p.values) > 0
		if ok && o.order.Cursor.After == 0 {
			score, ok = x.score(p.values[0])
			p.values = p.values[1:]
		}
		parts = append(parts, o.across(x, among, func(x index) []cursor {
			return scoreCursor{index: x, scores: s, order: o.order, want: o.want, held: o.held}.resumed(path.Nulls, score, p, ok)
		}))
	}
	return parts, err
}

// resumed returns the cursors for a range, and for the NULLs before it if they are
// wanted. If ok is set, they start at a score, and among its ties at a key.
func (c scoreCursor) resumed(nulls bool, score float64, key position, ok bool) (part []cursor) {
	desc := c.order.Desc
	rest := allScores
	if ok {
		rest = from(score, desc, key.strict || len(key.values) > 0)
	}
	if ok && len(key.values) > 0 && c.lo <= score && score <= c.hi && (score != noScore || nulls) {
		part = append(part, c.ties(score, c.primary().onwards(nil, key, c.order.TiesDesc)))
	}
	passed := ok && score == noScore && (key.strict || len(key.values) > 0)
	if nulls = nulls && !passed && rest.lo == noScore; nulls && !desc {
		part = append(part, c.ties(noScore, span{}))
	}
	if rest.hi != noScore {
		part = append(part, c.over(rest)...)
	}
	if nulls && desc {
		part = append(part, c.ties(noScore, span{}))
	}
	return part
}
