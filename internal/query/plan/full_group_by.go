package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query/expr"
)

// noteUngrouped sets Plan.Ungrouped if a grouped block shows a column that it does not group by.
// Like MariaDB, it takes no account of keys, and allows an expression of GROUP BY only as a whole.
func (p *planner) noteUngrouped(b *block) {
	if !b.grouped() || p.plan.Ungrouped != nil {
		return
	}
	grouped := func(e expr.Expr) bool {
		return slices.ContainsFunc(b.groupBy, func(term expr.Expr) bool { return expr.Equal(term, e) })
	}
	for _, e := range slices.DeleteFunc(b.outputExprs(), grouped) {
		p.eachSlot(e, func(slot *expr.Slot, from origin) {
			if from.block == b && from.relation != nil && !grouped(slot) && p.plan.Ungrouped == nil {
				p.plan.Ungrouped = ungrouped(b, slot.Name)
			}
		})
	}
}

func ungrouped(b *block, column string) error {
	err := fault.New(fault.ErrInvalid, "%s is not in GROUP BY, which sql_mode ONLY_FULL_GROUP_BY demands", column)
	if len(b.groupBy) == 0 {
		return err.Numbered(fault.MixedAggregate)
	}
	return err.Numbered(fault.NotInGroupBy).Worded("'%s.%s' isn't in GROUP BY", fault.Database, column)
}
