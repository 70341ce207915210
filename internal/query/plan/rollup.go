package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// Rollup yields each frame once for every number of leading Keys, from none to all. The
// copy has that number in the slot Level, and those keys in Slots; the other Slots stay NULL.
// Grouping by Level and Slots then gives the groups together with their totals.
type Rollup struct {
	Input Node
	Keys  []*Expr
	Slots []int
	Level int
	// Groupings get their results in each copy.
	Groupings []Grouping
}

// Grouping is a call of GROUPING. Its result has a bit for each term, which is 1 where a total sums over that term.
type Grouping struct {
	// Terms are positions in Rollup.Keys, and the last has the lowest bit.
	Terms []int
	Slot  int
}

func (*Rollup) node() {}

// rollup holds the slots of a block's Rollup.
type rollup struct {
	keys  []*expr.Slot
	level *expr.Slot
	// groupings are those of the block, in the same order.
	groupings []Grouping
}

// grouping is a call of GROUPING, which may be bound before GROUP BY is.
type grouping struct {
	args []expr.Expr
	slot *expr.Slot
}

func (p *planner) bindGrouping(call *expr.Call, s *scope) (expr.Expr, error) {
	const mostArgs = 63
	if s.block == nil || !s.block.totals || s.inAggregate || !s.takesAggregates() {
		return nil, fault.New(fault.ErrInvalid, "%s needs WITH ROLLUP, and stands only where an aggregate can", call).
			Numbered(fault.MisplacedAggregate)
	}
	if len(call.Args) == 0 || len(call.Args) > mostArgs {
		return nil, fault.New(fault.ErrInvalid, "GROUPING takes 1 to %d arguments", mostArgs).Numbered(fault.WrongArgumentCount)
	}
	args, err := p.bindAll(call.Args, s)
	if err != nil {
		return nil, err
	}
	info := expr.Info{Type: value.Type{Base: value.TypeBigInt}, NotNull: true}
	slot := p.newSlot(origin{block: s.block, aggregate: true}, info, call.String())
	s.block.groupings = append(s.block.groupings, grouping{args, slot})
	return slot, nil
}

// placeGroupings finds the arguments of each GROUPING in GROUP BY.
func (b *block) placeGroupings() error {
	const notGrouped = 3602
	for _, g := range b.groupings {
		placed := Grouping{Slot: g.slot.Index}
		for _, arg := range g.args {
			at := slices.IndexFunc(b.groupBy, func(key expr.Expr) bool { return expr.Equal(key, arg) })
			if at < 0 {
				return fault.New(fault.ErrInvalid, "an argument of %s is not in GROUP BY", g.slot.Name).Numbered(notGrouped)
			}
			placed.Terms = append(placed.Terms, at)
		}
		b.rollup.groupings = append(b.rollup.groupings, placed)
	}
	return nil
}

// bindRollup makes all that follows the grouping read the terms of GROUP BY from slots, which are NULL in a total.
func (p *planner) bindRollup(b *block) error {
	from := origin{block: b, aggregate: true}
	b.rollup = &rollup{level: p.newSlot(from, expr.Info{Type: truthType, NotNull: true}, "level")}
	for _, e := range b.groupBy {
		key, err := p.tryCompile(e)
		if err != nil {
			return err
		}
		info := key.Info
		info.NotNull = false
		b.rollup.keys = append(b.rollup.keys, p.newSlot(from, info, e.String()))
	}
	rolled := func(e expr.Expr) expr.Expr {
		e, _ = expr.Rewrite(e, func(node expr.Expr) (expr.Expr, error) {
			at := slices.IndexFunc(b.groupBy, func(key expr.Expr) bool {
				return key == node || expr.Equal(key, node) && !expr.Constant(key)
			})
			if at < 0 {
				return nil, nil
			}
			return b.rollup.keys[at], nil
		})
		return e
	}
	for i, out := range b.outputs {
		b.outputs[i].value = p.compile(rolled(out.value.Source))
	}
	for i, term := range b.order {
		b.order[i].Expr = rolled(term.Expr)
	}
	for _, w := range b.windows {
		w.call, _ = rolled(w.call).(*expr.Window)
	}
	b.having = rolled(b.having)
	return b.placeGroupings()
}

// rollUp groups the frames, and puts each total after the groups that it sums up.
func (l *line) rollUp() {
	b, r := l.block, l.block.rollup
	l.ensure(b.groupBy...)
	node := &Rollup{Input: l.node, Keys: l.p.compileAll(b.groupBy), Level: r.level.Index, Groupings: r.groupings}
	keys := []expr.Expr{r.level}
	var order []query.Order
	for i, term := range b.groupOrder() {
		node.Slots, keys = append(node.Slots, r.keys[i].Index), append(keys, r.keys[i])
		total := &expr.Binary{Op: expr.Le, Left: r.level, Right: &expr.Literal{Value: value.Int(int64(i))}}
		order = append(order, query.Order{Expr: total}, query.Order{Expr: r.keys[i], Desc: term.Desc})
	}
	for _, g := range b.groupings {
		keys = append(keys, g.slot)
	}
	l.node = node
	l.aggregate(keys, false)
	l.sortBy(order)
}
