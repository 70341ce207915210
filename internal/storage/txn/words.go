package txn

// InnoDB adds a row's words to its FULLTEXT keys at the commit. Until then no search finds a
// row that is new, or whose searched text has changed.

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
)

// noteWords follows a change from old, which may be nil, to row.
func (tx *Tx) noteWords(t *schema.Table, old, row schema.Row) {
	searched := t.Searched()
	if searched == nil {
		return
	}
	differs := func(column int) bool { return old[column] != row[column] }
	pending := old == nil || tx.unindexed[tx.primary(t, old)] || slices.ContainsFunc(searched, differs)
	s := tx.primary(t, row)
	before := tx.unindexed[s]
	if tx.unindexed == nil {
		tx.unindexed = map[slot]bool{}
	}
	tx.unindexed[s] = pending
	tx.undo = append(tx.undo, func() { tx.unindexed[s] = before })
}

// Unindexed reports whether searches must pass over the row with a primary key.
func (tx *Tx) Unindexed(t *schema.Table, key schema.Row) bool {
	if len(tx.unindexed) == 0 {
		return false
	}
	probe, _ := tx.probe(t, t.Primary, key)
	return probe != nil && tx.unindexed[tx.primary(t, probe)]
}
