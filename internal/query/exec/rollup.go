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
			if err := emit([]frame{{row: row, seed: f.seed}}); err != nil {
				return err
			}
		}
		return nil
	})
}
