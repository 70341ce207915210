package store

import "github.com/relkey/relkey/internal/storage/script"

// ErrOldFormat is the ErrStale of a write to tables that clients of an earlier format may
// still be writing. Nothing was written, and the catalog upgrades them before it tries again.
var ErrOldFormat error = oldFormatError{}

type oldFormatError struct{}

func (oldFormatError) Error() string {
	return "the tables must be upgraded to the current storage format before they are written"
}

func (oldFormatError) Unwrap() error { return ErrStale }

// MarkOldFormat makes the view's writes fail with ErrOldFormat. Call it before the view is shared.
func (v *View) MarkOldFormat() { v.oldFormat = true }

// checkFormat lets a sweep pass, which changes no answer, so that no read brings on an upgrade.
func (v *View) checkFormat(uses script.Routine) error {
	if v.oldFormat && (uses &^ script.OpSweep).Writes() {
		return ErrOldFormat
	}
	return nil
}
