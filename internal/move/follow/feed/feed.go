// Package feed is what a followed database offers: a snapshot, and the changes after it.
package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// Source is one database. An error of a fault kind is final; any other may pass.
type Source interface {
	// Database returns the database's name.
	Database() string
	// Read stages the tables that the set's filter selects, from one snapshot. It changes nothing.
	Read(ctx context.Context, set *stage.Set) error
	// Snapshot checks and prepares the database, does what Read does, and returns
	// where the changes after that snapshot start. id tells the source's followers apart.
	Snapshot(ctx context.Context, id string, set *stage.Set) (Point, error)
	// Stream passes on the changes after a point until it fails, which may be with a
	// *ResyncError or a *RedefinedError.
	Stream(ctx context.Context, from Start, sink Sink) error
	// Drop removes what Snapshot has created in the database.
	Drop(ctx context.Context, id string) error
}

// Point is a moment of a source.
type Point struct {
	// Position has no spaces.
	Position string `json:"-"`
	// Shape is what the source must remember of its definitions.
	Shape json.RawMessage `json:"shape,omitempty"`
	// Cascades says that the stream lacks the rows that foreign keys change.
	Cascades bool `json:"cascades,omitempty"`
}

// Table is a followed table. Rows have the columns of Def.
type Table struct {
	Source stage.Name        `json:"source"`
	Def    schema.Definition `json:"definition"`
	// Omitted names the source's columns that the filter left out at the snapshot.
	Omitted []string `json:"omitted,omitempty"`
}

// Start says what to stream.
type Start struct {
	Point
	ID     string
	Filter stage.Filter
	Tables []Table
}

// Kind says what a Change does.
type Kind uint8

// The kinds of change.
const (
	Insert Kind = iota
	Update
	Delete
	Truncate
)

// Change is what happened to one row, or with Truncate to all.
type Change struct {
	Kind Kind
	// Table is a position in Start.Tables.
	Table int
	// Old has at least the key, and every value if the table has none.
	Old, New schema.Row
	// Kept marks the columns that an update leaves alone. New may lack their
	// values, unless the table has no key.
	Kept []bool
	// Cascades says that foreign keys acted on the change.
	Cascades bool
}

// Sink takes a stream.
type Sink interface {
	// Started says that the source has accepted the position.
	Started()
	// Change adds to the open transaction.
	Change(Change) error
	// Commit ends a transaction, which may be empty. The time is zero if there was
	// none and the source only reports its position.
	Commit(position string, at time.Time) error
	// Quiet says that the source had nothing more to send at a time. An idle one says so about once a second.
	Quiet(at time.Time)
	// Stored returns the position that Redis has. Any goroutine may call it.
	Stored() string
}

// ResyncError means that only a new snapshot can make the copy right.
type ResyncError struct{ Reason string }

func (e *ResyncError) Error() string { return e.Reason }

// Resync returns a *ResyncError.
func Resync(format string, args ...any) error { return &ResyncError{fmt.Sprintf(format, args...)} }

// RedefinedError ends a stream, between transactions, where tables gain or lose
// columns or indexes. The rows that exist take a new column's default.
type RedefinedError struct {
	Point
	// Tables replaces Start.Tables, in the same order.
	Tables []Table
}

func (*RedefinedError) Error() string { return "the source's tables have changed" }

// Problem is something about a source that keeps it from being followed.
type Problem struct {
	What string
	// Fix is the statements or settings that mend it, one a line, or empty.
	Fix string
}

// SetupError lists everything that must be mended first.
type SetupError struct{ Problems []Problem }

// Add notes a problem.
func (e *SetupError) Add(fix, format string, args ...any) {
	e.Problems = append(e.Problems, Problem{fmt.Sprintf(format, args...), fix})
}

// Err returns e, or nil if it has no problem.
func (e *SetupError) Err() error {
	if len(e.Problems) == 0 {
		return nil
	}
	return e
}

func (e *SetupError) Error() string {
	const most = 5
	var what []string
	for _, p := range e.Problems[:min(len(e.Problems), most)] {
		what = append(what, p.What)
	}
	if len(e.Problems) > most {
		what = append(what, fmt.Sprintf("and %d more", len(e.Problems)-most))
	}
	return "the source cannot be followed: " + strings.Join(what, "; ")
}

// Unwrap returns fault.ErrUnsupported.
func (*SetupError) Unwrap() error { return fault.ErrUnsupported }
