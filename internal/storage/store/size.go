package store

import (
	"slices"
	"sort"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/script"
)

// Lua works through indexed text, lists and JSON piece by piece, while every other client
// waits. These limits bound that work for one row, and work.lua bounds it for a batch.
// They hold for values that are written. A row that is stored already is never refused.
const (
	// MaxKeyBytes is the most text that a row has in one key or index, or in one element of a list.
	MaxKeyBytes = script.MaxKeyBytes
	// MaxElements and MaxListBytes bound the indexed lists of one row together.
	MaxElements  = script.MaxElements
	MaxListBytes = script.MaxListBytes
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
	// No limit is less than this, so ordinary rows need no closer look.
	if tupleBytes(row) <= MaxElements {
		return nil
	}
	var found []excess
	check := func(columns []int, fit func(schema.Row) bool, err error) {
		over := overflow(row, columns, fit)
		if len(over) > 0 {
			found = append(found, excess{over, err})
		}
	}
	var lists, texts []int
	for _, ix := range slices.Concat([]*schema.Index{t.Primary}, t.Indexes) {
		switch {
		case ix.State == schema.Dropping:
		case t.Columns[ix.Columns[0]].Type.Base == value.TypeList:
			lists = append(lists, ix.Columns[0])
		default:
			check(ix.Columns, keyFits, keySizeError(t, ix))
		}
	}
	slices.Sort(lists)
	check(slices.Compact(lists), listsFit, listSizeError(t))
	for column, v := range row {
		// Binary values are stored as base64, which has no marks.
		if t.Layout == schema.JSON && v.Kind() == value.KindText {
			texts = append(texts, column)
		}
	}
	check(texts, jsonFits, jsonSizeError(t))
	return found
}

// overflow returns the columns, longest value first, without which the rest fit.
func overflow(row schema.Row, columns []int, fit func(schema.Row) bool) []int {
	longestFirst := func(a, b int) int { return textBytes(row[b]) - textBytes(row[a]) }
	columns = slices.SortedFunc(slices.Values(columns), longestFirst)
	n := sort.Search(len(columns), func(n int) bool { return fit(schema.Pick(row, columns[n:])) })
	return columns[:n]
}

func textBytes(v value.Value) int {
	if !v.Kind().IsString() {
		return 0
	}
	return len(v.String())
}

func tupleBytes(tuple schema.Row) int {
	size := 0
	for _, v := range tuple {
		size += textBytes(v)
	}
	return size
}

func keyFits(tuple schema.Row) bool { return tupleBytes(tuple) <= MaxKeyBytes }

func listsFit(lists schema.Row) bool {
	if tupleBytes(lists) > MaxListBytes {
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

func jsonFits(texts schema.Row) bool {
	if tupleBytes(texts) <= MaxJSONMarks {
		return true
	}
	marks := 0
	for _, v := range texts {
		for _, mark := range []string{`"`, `\`, ",", "[", "]", "{", "}"} {
			marks += strings.Count(v.String(), mark)
		}
	}
	return marks <= MaxJSONMarks
}

func jsonSizeError(t *schema.Table) error {
	return fault.New(fault.ErrLimit,
		"a row of the json layout holds at most %d quotes, backslashes, commas and brackets; the hash layout takes more",
		MaxJSONMarks).InTable(t.Name())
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

// checkNew is checkSize for an insert. It passes a row that comes from a staged table in
// the same batch: that is stored already, and past the switch must arrive.
func (b *batch) checkNew(t *table, row schema.Row) error {
	if len(b.tables) > 0 && b.tables[0] != t && b.tables[0].Table.Stage != "" {
		return nil
	}
	return checkSize(t.Table, row)
}

// oversizedTarget starts a target whose primary key is beyond the limit; see take_target.
const oversizedTarget = "?"

// putWriteTarget is putTarget that spares Lua a key beyond the limit, unless a stored row has it.
func (b *batch) putWriteTarget(t *table, ix *schema.Index, key schema.Row) {
	start := len(b.args)
	b.putTarget(t, ix, key)
	if ix.Kind == schema.Primary && t.Table.Layout != schema.Link && !keyFits(key) {
		b.args[start] = t.keys.Prefix(ix, key)
		b.args = slices.Insert(b.args, start, oversizedTarget)
	}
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
	err.Message += "; row " + formatValues(row, t.Key) + " has more"
	return err
}

// TooLargeError means that a batch is more than one call may do. Fewer rows at a time will pass.
type TooLargeError struct{ cause error }

func (e *TooLargeError) Error() string { return e.cause.Error() }

// Unwrap returns a fault.ErrLimit with its table.
func (e *TooLargeError) Unwrap() error { return e.cause }

func workError(t *schema.Table) error {
	return &TooLargeError{fault.New(fault.ErrLimit,
		"the rows have too much text, JSON or list elements for one atomic write, so nothing was changed; "+
			"write fewer at a time").InTable(t.Name())}
}
