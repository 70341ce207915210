package store

import (
	"errors"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/script"
)

const (
	// MaxRows is the most rows that one batch may change, cascades included. That many keep
	// Redis busy for about a quarter of a second, so only imports and followers go beyond CallRows.
	MaxRows = script.MaxRows
	// MaxChanges is the most rows that one statement or transaction may change, cascades included.
	MaxChanges = 2_000_000
	// MaxDepth is the most foreign keys that one cascade may follow in a chain.
	MaxDepth = script.MaxDepth
	// MaxBatchBytes is the most text that one batch may carry.
	MaxBatchBytes = 256 << 20
	// Forever as a time to live takes a row's deadline away.
	Forever time.Duration = -1
)

// Kind says what an Op does.
type Kind uint8

// The kinds of operation.
const (
	// Insert adds Row.
	Insert Kind = iota + 1
	// Update applies Set to the row with Key.
	Update
	// Delete removes the row with Key. In a link table, a NULL copy number stands for every copy.
	Delete
	// Check fails the batch with fault.ErrConflict unless the row with Key is Row, or absent if Row is nil.
	Check
	// Reserve generates the ids that an Insert of Row would, and returns them in an otherwise empty row.
	Reserve
	// control runs one of the script's routines that name no row.
	control
)

// OnDuplicate says what an Insert does when a row holds its primary key or a unique value.
type OnDuplicate uint8

// The choices.
const (
	// Refuse fails with fault.ErrDuplicate.
	Refuse OnDuplicate = iota
	// Skip leaves that row, with the outcome Unchanged.
	Skip
	// Merge applies Set to that row.
	Merge
	// Once is Skip that also leaves a keyless link table alone if it has the pair.
	Once
)

// Op is one operation of a batch.
type Op struct {
	Kind  Kind
	Table *schema.Table
	// Row has a value for each column. NULL in an AUTO_INCREMENT or hidden column
	// is replaced by the next id.
	Row         schema.Row
	OnDuplicate OnDuplicate
	// By is the unique index that Key has the values of, or nil for the primary key.
	By  *schema.Index
	Key schema.Row
	// Set is applied in order. Columns with ON UPDATE CURRENT_TIMESTAMP that it
	// leaves out are set to Now if another changes.
	Set []Assignment
	// If and When must hold of the row, or the outcome is Unmatched.
	If   []Condition
	When Formula
	// TTL gives the row a new deadline. Zero leaves it, or on insert takes the table's.
	TTL time.Duration
	// Deadline is set by ExpireAt.
	Deadline Deadline
	// Now is the statement's time; zero means the present.
	Now time.Time
	// Author says how the table's expressions treat the row.
	Author schema.Author
	// Return asks for Result.Row.
	Return bool
	// Unchecked skips foreign keys and their actions.
	Unchecked bool
	// Required makes an Update that finds no row fail the batch with fault.ErrConflict.
	Required bool

	// mark is set on the operations of Writer.Advance.
	mark *Mark
	// call is set for the kind control.
	call *routineCall
	// derived says that Set has the generated columns, and that the checks have passed; see rules.go.
	derived bool
}

type routineCall struct {
	routine script.Routine
	words   []string
}

// controlOp returns an operation on a table that has no partitions, or on one partition.
func controlOp(part *schema.Table, r script.Routine, words ...string) Op {
	return Op{Kind: control, Table: part, call: &routineCall{r, words}}
}

// onlyChecks reports whether an operation changes no row.
func (op *Op) onlyChecks() bool { return op.Kind == Check || op.Kind == control }

// Assignment sets a column, or with Add, adds to it; see CanAdd.
type Assignment struct {
	Column int
	Value  value.Value
	Add    bool
	// NullZero makes an addition take NULL for zero, and store a sum of zero as NULL.
	NullZero bool
	// Formula, if set, takes the place of Value. It sees the assignments before it; see CanCompute.
	Formula Formula
}

// Condition holds when a column has exactly this value, whatever its collation. NULL equals NULL.
type Condition struct {
	Column int
	Value  value.Value
}

// Outcome is what became of an Op.
type Outcome uint8

// The outcomes.
const (
	Missing   Outcome = script.Missing
	Unmatched Outcome = script.Unmatched
	Unchanged Outcome = script.Unchanged
	Inserted  Outcome = script.Inserted
	Updated   Outcome = script.Updated
	Deleted   Outcome = script.Deleted
)

// Result is the result of one Op.
type Result struct {
	Outcome Outcome
	// ID is the AUTO_INCREMENT value that was generated, or NULL.
	ID value.Value
	// Row is the row as it is now, or as it was before a Delete, if it was asked for.
	Row schema.Row
}

// OpError says which operation failed its batch.
type OpError struct {
	Op  int
	Err error
}

func (e *OpError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *OpError) Unwrap() error { return e.Err }

// Shift renumbers the operation of an *OpError, for a caller whose list starts elsewhere. If the
// operation lies before that list, only the cause is left.
func Shift(err error, by int) error {
	failed, ok := errors.AsType[*OpError](err)
	switch {
	case !ok:
		return err
	case failed.Op+by < 0:
		return failed.Err
	}
	return &OpError{failed.Op + by, failed.Err}
}
