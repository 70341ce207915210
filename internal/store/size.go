package store

import (
	"slices"

	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/value"
)

// Lua works through indexed text, lists and JSON piece by piece, while every other client
// waits. These limits bound that work for one row, and work.lua bounds it for a batch.
// They hold for values that are written. A row that is stored already is never refused.
const (
	// MaxKeyBytes is the most text that a row has in one key or index, or in one element of a list.
	MaxKeyBytes = 65_535
	// MaxElements and MaxListBytes bound the indexed lists of one row together.
	MaxElements  = 10_000
	MaxListBytes = 1 << 20
	// MaxJSONMarks is the most quotes, backslashes, commas and brackets in a row of the json layout.
	MaxJSONMarks = 1_000_000
)

// excess is values of a row that are beyond a limit.
type excess struct {
	columns []int
	err     error
}

// checkSize refuses a new row that is beyond a limit.
func checkSize(t *schema.Table, row schema.Row) error {
	found := excesses(t, row)
	if found == nil {
		return nil
	}
	return found[0].err
}

// excesses finds the values that are beyond a limit. Those that are not given are NULL.
func excesses(t *schema.Table, row schema.Row) []excess {
	size := 0
	for i := range row {
		size += textBytes(row[i])
	}
	// No limit is less than this, so ordinary rows need no closer look.
	if size <= MaxElements {
		return nil
	}
	var found []excess
	var lists []int
	for _, ix := range slices.Concat([]*schema.Index{t.Primary}, t.Indexes) {
		switch {
		case ix.State == schema.Dropping:
		case t.Columns[ix.Columns[0]].Type.Base == value.TypeList:
			lists = append(lists, ix.Columns[0])
		case keyBytes(ix.Tuple(row)) > MaxKeyBytes:
			found = append(found, excess{ix.Columns, keySizeError(t, ix)})
		}
	}
	if !listsFit(schema.Pick(row, lists)) {
		found = append(found, excess{lists, listSizeError(t)})
	}
	if t.Layout == schema.JSON && size > MaxJSONMarks {
		found = append(found, jsonExcess(t, row)...)
	}
	return found
}

func textBytes(v value.Value) int {
	if !v.Kind().IsString() {
		return 0
	}
	return len(v.String())
}

func keyBytes(tuple schema.Row) int {
	size := 0
	for _, v := range tuple {
		size += textBytes(v)
	}
	return size
}

func listsFit(lists schema.Row) bool {
	if keyBytes(lists) > MaxListBytes {
		return false
	}
	count := 0
	for _, list := range lists {
		elements, _ := list.Elements() // The list has been admitted.
		count += len(elements)
		if slices.ContainsFunc(elements, func(element string) bool { return len(element) > MaxKeyBytes }) {
			return false
		}
	}
	return count <= MaxElements
}

func jsonExcess(t *schema.Table, row schema.Row) []excess {
	var columns []int
	total := 0
	for column, v := range row {
		// Binary values are stored as base64, which has no marks.
		if v.Kind() != value.KindText {
			continue
		}
		marks := jsonMarks(v.String())
		if marks > 0 {
			columns = append(columns, column)
			total += marks
		}
	}
	if total <= MaxJSONMarks {
		return nil
	}
	err := fault.New(fault.ErrLimit,
		"a row of the json layout holds at most %d quotes, backslashes, commas and brackets; the hash layout takes more",
		MaxJSONMarks)
	return []excess{{columns, err.InTable(t.Name())}}
}

func jsonMarks(text string) int {
	marks := 0
	for i := range len(text) {
		switch text[i] {
		case '"', '\\', ',', '[', ']', '{', '}':
			marks++
		}
	}
	return marks
}

func keySizeError(t *schema.Table, ix *schema.Index) *fault.Error {
	return fault.New(fault.ErrLimit, "a key or an index holds at most %d bytes of a row's text", MaxKeyBytes).
		InIndex(t.Name(), ix.Name)
}

func listSizeError(t *schema.Table) *fault.Error {
	return fault.New(fault.ErrLimit,
		"the indexed lists of a row hold at most %d elements and %d MiB, and one element %d bytes",
		MaxElements, MaxListBytes>>20, MaxKeyBytes).InTable(t.Name())
}

// excessesOf is excesses for the values that an operation assigns.
func excessesOf(op *Op) []excess {
	if !slices.ContainsFunc(op.Set, func(a Assignment) bool { return textBytes(a.Value) > MaxElements/len(op.Set) }) {
		return nil
	}
	given := make(schema.Row, len(op.Table.Columns))
	for _, a := range op.Set {
		// A value that its column refuses has an error of its own.
		admitted, err := Admit(op.Table, a.Column, a.Value)
		if err == nil {
			given[a.Column] = admitted
		}
	}
	return excesses(op.Table, given)
}

// excessError returns the error of the limit that a column's value is beyond, or nil.
func excessError(found []excess, column int) error {
	for _, e := range found {
		if slices.Contains(e.columns, column) {
			return e.err
		}
	}
	return nil
}

// oversizedRowError says that an index cannot be built over a stored row.
func oversizedRowError(t *schema.Table, ix *schema.Index, row schema.Row) error {
	err := keySizeError(t, ix)
	if t.Columns[ix.Columns[0]].Type.Base == value.TypeList {
		err = listSizeError(t)
	}
	err.Message += "; row " + spellValues(row, t.Key) + " has more"
	return err
}

// WorkError means that a batch has used up what work.lua allows it. Fewer rows at a time will pass.
type WorkError struct{ cause error }

func (e *WorkError) Error() string { return e.cause.Error() }

// Unwrap returns a fault.ErrLimit with its table.
func (e *WorkError) Unwrap() error { return e.cause }

func workError(t *schema.Table) error {
	return &WorkError{fault.New(fault.ErrLimit,
		"the rows have too much text, JSON or list elements for one atomic write, so nothing was changed; "+
			"write fewer at a time").InTable(t.Name())}
}
