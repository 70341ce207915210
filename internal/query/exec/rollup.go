package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
)

func (r *run) rollup(n *plan.Rollup, s *seeds, emit sink) error {
	return r.each(n.Input, s, func(f frame) error {
		keys, err := r.values(n.Keys, f.row, false)
		if err != nil {
			return err
		}
		for level := range len(keys) + 1 {
			row := slices.Clone(f.row)
			row[n.Level] = value.Int(int64(level))
			for i, v := range keys[:level] {
				row[n.Slots[i]] = v
			}
			for _, g := range n.Groupings {
				row[g.Slot] = summedOver(g.Terms, level)
			}
			if err := emit([]frame{{row: row, seed: f.seed}}); err != nil {
				return err
			}
		}
		return nil
	})
}

// summedOver returns the result of GROUPING for a row that has so many leading keys.
func summedOver(terms []int, level int) value.Value {
	var bits int64
	for _, term := range terms {
		bits <<= 1
		if term >= level {
			bits |= 1
		}
	}
	return value.Int(bits)
}
