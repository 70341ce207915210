package txn

import (
	"context"

	"github.com/relkey/relkey/internal/base/schema"
)

// Change is a row as it is stored, and as a commit would leave it. Nil is no row.
type Change struct{ Old, New schema.Row }

// Changes returns what a commit would do to the first rows that the transaction has written in a
// table, cascades included, and how many there are in all. A row whose key changes counts as two.
func (tx *Tx) Changes(ctx context.Context, t *schema.Table, most int) (changes []Change, total int, err error) {
	slots := tx.written[t]
	var keys []schema.Row
	for _, s := range slots[:min(len(slots), most)] {
		probe, err := tx.view.Keys(t).ParseID(s.id)
		if err != nil {
			return nil, 0, err
		}
		tx.reveal(t, s)
		keys, changes = append(keys, t.KeyOf(probe)), append(changes, Change{New: tx.own[s]})
	}
	if len(keys) == 0 {
		return nil, len(slots), nil
	}
	stored, err := tx.view.Reader().Get(ctx, t, t.Primary, keys)
	for i, row := range stored {
		changes[i].Old = row
	}
	return changes, len(slots), err
}
