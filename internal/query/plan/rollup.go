package plan

import (
	"slices"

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
}

func (*Rollup) node() {}

// rollup holds the slots of a block's Rollup.
type rollup struct {
	keys  []*expr.Slot
	level *expr.Slot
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
		info := expr.Info{Type: key.Type, Derivation: key.Derivation}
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
	return nil
}

// rollUp groups the frames, and puts each total after the groups that it sums up.
func (l *line) rollUp() {
	b, r := l.block, l.block.rollup
	l.ensure(b.groupBy...)
	node := &Rollup{Input: l.node, Keys: l.p.compileAll(b.groupBy), Level: r.level.Index}
	keys := []expr.Expr{r.level}
	var order []query.Order
	for i, term := range b.groupOrder() {
		node.Slots, keys = append(node.Slots, r.keys[i].Index), append(keys, r.keys[i])
		total := &expr.Binary{Op: expr.Le, Left: r.level, Right: &expr.Literal{Value: value.Int(int64(i))}}
		order = append(order, query.Order{Expr: total}, query.Order{Expr: r.keys[i], Desc: term.Desc})
	}
	l.node = node
	l.aggregate(keys, false)
	l.sortBy(order)
}
