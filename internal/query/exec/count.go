package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
)

// countPath returns the number of entries that a path covers for each seed.
func (r *run) countPath(t *schema.Table, path *plan.Path, seeds []schema.Row) ([]int64, error) {
	return r.reader.Count(t, path.Index, len(seeds), func(i int) (index.Range, error) {
		return r.rangeOf(t, path, seeds[i])
	})
}

// countSet returns the size of a set of bitmaps, which is the same for all seeds.
func (r *run) countSet(n *plan.Count, seeds int) ([]int64, error) {
	total, err := once(r, n, func() (int64, error) {
		s, err := r.resolve(n.Set)
		if err != nil {
			return 0, err
		}
		return r.reader.CountSet(s)
	})
	return slices.Repeat([]int64{total}, seeds), err
}

func (r *run) count(n *plan.Count, s *seeds, emit sink) error {
	var totals []int64
	err := r.reader.Sweep(n.Table)
	if err == nil && n.Set != nil {
		totals, err = r.countSet(n, len(s.rows))
	} else if err == nil {
		totals, err = r.countPath(n.Table, n.Path, s.rows)
	}
	if err != nil {
		return err
	}
	frames := make([]frame, len(s.rows))
	for i := range frames {
		frames[i] = r.copyOf(s, i)
		frames[i].row[n.Slot] = value.Int(totals[i])
	}
	return emit(frames)
}
