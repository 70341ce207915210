package store

import (
	"errors"

	"github.com/relkey/relkey/internal/base/fault"
)

// verdict is a refusal of a value by the script, which has checked the table's revision first.
type verdict struct{ error }

func (v verdict) Unwrap() error { return v.error }

// MayBeOutdated reports whether a client can have come to an error by itself, from definitions
// that are no longer the server's: a column may have been added or widened, or a check dropped.
func MayBeOutdated(err error) bool {
	failure, ok := errors.AsType[*fault.Error](err)
	if _, judged := errors.AsType[verdict](err); judged || !ok {
		return errors.Is(err, fault.ErrSchema)
	}
	if errors.Is(err, fault.ErrConstraint) {
		return failure.Number != fault.NoReferencedRow && failure.Number != fault.RowIsReferenced
	}
	return errors.Is(err, fault.ErrSchema) || errors.Is(err, fault.ErrInvalid) || errors.Is(err, fault.ErrUnsupported)
}
