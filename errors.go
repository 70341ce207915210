package relkey

import (
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
)

// The kinds of failure, for errors.Is.
var (
	// ErrNotFound means that the row or item does not exist.
	ErrNotFound = fault.ErrNotFound
	// ErrDuplicate means that a primary key, a unique value or a name is taken.
	ErrDuplicate = fault.ErrDuplicate
	// ErrConstraint means that a write breaks a foreign key, a CHECK or NOT NULL.
	ErrConstraint = fault.ErrConstraint
	// ErrConflict means that another writer changed what this one had read.
	ErrConflict = fault.ErrConflict
	// ErrUnmet means that a row does not meet the condition of an [If]. It also matches
	// ErrConflict. Any other conflict comes of contention, and may pass if the call is repeated.
	ErrUnmet = core.ErrUnmet
	// ErrOutcomeUnknown means that a write was sent and its reply was lost. It
	// was applied either whole or not at all.
	ErrOutcomeUnknown = fault.ErrOutcomeUnknown
	// ErrInvalid means that an argument, a value or a statement is wrong.
	ErrInvalid = fault.ErrInvalid
	// ErrSchema means that a table, column or index is unknown, or differs from
	// what the caller described.
	ErrSchema = fault.ErrSchema
	// ErrLimit means that a request is beyond one of the stated limits.
	ErrLimit = fault.ErrLimit
	// ErrUnsupported means that the request is understood and refused.
	ErrUnsupported = fault.ErrUnsupported
	// ErrDamaged means that a key holds something that relkey did not write.
	ErrDamaged = fault.ErrDamaged
)

// Error is a failure with its place, for errors.As on an *Error. Its fields are
// empty where they do not apply:
//
//	Kind                 error  // one of the Err variables
//	Table, Index, Column string // SQL names; Index also names a foreign key
//	Message              string // what went wrong, without the place
//	Number               uint16 // MySQL's error number, such as 1062
//	SQLState             string // the SQLSTATE of that number, such as "23000"
type Error = fault.Public

var errZero = fault.New(ErrInvalid, "a Table, Query or Relation is nil, or no function of this package has made it")

var errNilContext = fault.New(ErrInvalid, "the context is nil; context.Background() is the empty one")
