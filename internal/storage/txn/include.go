package txn

import "github.com/relkey/relkey/internal/storage/store"

// Include lets the transaction use a temporary table that was made after it began, and that a later view has.
func (tx *Tx) Include(later *store.View, name string) error {
	wider, err := tx.view.Including(later, name)
	if err == nil {
		tx.view = wider
	}
	return err
}
