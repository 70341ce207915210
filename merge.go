package relkey

import (
	"slices"

	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// applyMerging is applyGuarded for the update of a struct, and the operations behind it.
// Its JSON fields keep the stored members that their types do not have.
//
// That is compare-and-set on those columns alone, so writers of others do not disturb it.
// The first attempt guesses that they are unchanged. If not, the refusal brings the row,
// and the next attempt writes what was merged with it.
func (c call) applyMerging(u *update, behind ...store.Op) ([]store.Result, error) {
	op := u.Op
	// places are those of the JSON fields in u.Set, which starts with u.fields.
	var places []int
	for i, a := range u.fields {
		if c.Merges(a.Column) && !a.Value.IsNull() {
			places = append(places, i)
			op.If = append(slices.Clip(op.If), store.Condition{Column: a.Column, Value: a.Value})
			op.Return = true
		}
	}
	for {
		results, err := c.applyGuarded(u.guards, append([]store.Op{op}, behind...)...)
		if err != nil || len(op.If) == len(u.If) || results[0].Outcome != store.Unmatched {
			return results, err
		}
		stored := results[0].Row
		if stored == nil || !txn.Meets(c.Table, stored, u.If) {
			return results, nil
		}
		// An adopted row may spell a value so that the server never finds it equal.
		compare := !txn.Meets(c.Table, stored, op.If)
		op.If, op.Set = slices.Clone(u.If), slices.Clone(u.Set)
		for _, i := range places {
			a := &op.Set[i]
			a.Value = c.Merge(a.Column, stored[a.Column], a.Value)
			if compare {
				op.If = append(op.If, store.Condition{Column: a.Column, Value: stored[a.Column]})
			}
		}
	}
}
