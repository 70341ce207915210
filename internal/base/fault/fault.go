// Package fault defines the errors that every layer reports. The root package
// re-exports them, so they are part of the public API.
package fault

import (
	"errors"
	"fmt"
)

// The kinds of failure, for errors.Is.
var (
	// ErrNotFound means that the row or item does not exist.
	ErrNotFound = errors.New("not found")
	// ErrDuplicate means that a primary key, a unique value or a name is taken.
	ErrDuplicate = errors.New("duplicate")
	// ErrConstraint means that a write breaks a foreign key, a CHECK or NOT NULL.
	ErrConstraint = errors.New("constraint violated")
	// ErrConflict means that another writer changed what this one had read.
	ErrConflict = errors.New("conflict")
	// ErrOutcomeUnknown means that a write was sent and its reply was lost. It
	// was applied either whole or not at all.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrInvalid means that an argument, a value or a statement is wrong.
	ErrInvalid = errors.New("invalid")
	// ErrSchema means that a table, column or index is unknown, or differs from
	// what the caller described.
	ErrSchema = errors.New("schema mismatch")
	// ErrLimit means that a request is beyond one of the stated limits.
	ErrLimit = errors.New("limit exceeded")
	// ErrUnsupported means that the request is understood and refused.
	ErrUnsupported = errors.New("not supported")
	// ErrDamaged means that a key holds something that relkey did not write.
	ErrDamaged = errors.New("damaged data")
	// ErrPositionLost means that a watcher cannot go on without missing changes.
	ErrPositionLost = errors.New("position lost")
)

// Error is a failure with its place. Fields that do not apply are empty.
type Error struct {
	// Kind is one of the Err variables; errors.Is matches it.
	Kind error
	// Table, Index and Column are SQL names. Index also names a foreign key.
	Table, Index, Column string
	// Message says what went wrong, on one line and without the place.
	Message string
	// Number and SQLState are those that MariaDB gives such a failure.
	Number   uint16
	SQLState string

	wording *wording
}

// New returns an error of the given kind, with the number of that kind and no place yet.
func New(kind error, format string, args ...any) *Error {
	e := &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
	return e.Numbered(numberOfKind(kind))
}

// InTable sets the table and returns e.
func (e *Error) InTable(table string) *Error {
	e.Table = table
	return e
}

// InColumn sets the table and the column and returns e.
func (e *Error) InColumn(table, column string) *Error {
	e.Table, e.Column = table, column
	return e
}

// InIndex sets the table and the index and returns e.
func (e *Error) InIndex(table, index string) *Error {
	e.Table, e.Index = table, index
	return e
}

// Error returns the place, then the message.
func (e *Error) Error() string {
	place := ""
	for _, part := range [...][2]string{{"table", e.Table}, {"index", e.Index}, {"column", e.Column}} {
		if part[1] != "" {
			place += ", " + part[0] + " " + part[1]
		}
	}
	if place == "" {
		return e.Message
	}
	return place[len(", "):] + ": " + e.Message
}

// Unwrap returns the kind.
func (e *Error) Unwrap() error { return e.Kind }

// Public is an Error as users see it: without the methods that build one.
type Public Error //nolint:errname // Users know it as relkey.Error.

// Error returns the place, then the message.
func (p *Public) Error() string { return (*Error)(p).Error() }

// Unwrap returns the kind.
func (p *Public) Unwrap() error { return p.Kind }

// As lets errors.As find e as a *Public.
func (e *Error) As(target any) bool {
	public, ok := target.(**Public)
	if ok {
		*public = (*Public)(e)
	}
	return ok
}
