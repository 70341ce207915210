package catalog

import (
	"context"
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/store"
)

// widens reports whether a column of old can become column i of next with its stored
// values and index entries as they are. Entries never hold trailing zeros, and scripts
// do not mind their absence from a row, so a scale may grow.
func widens(old, next *schema.Table, was schema.Column, i int) bool {
	is := next.Columns[i]
	to, from := is.Type, was.Type
	switch {
	case is.NotNull && !was.NotNull || !holdsAll(to, from):
		return false
	case from.IsInteger() != to.IsInteger() && slices.Contains(next.Key, i):
		// The columns layout stores a key column unless it is an integer.
		return false
	case to.Scale == from.Scale || from.Scale == 0:
		return true
	}
	// A double that was exact enough for the old scale may not be for the new one.
	const exactDigits = 15
	return to.Base == value.TypeTime || to.Base == value.TypeDecimal && to.Length <= exactDigits ||
		!isScored(old, old.Position(was.Stored)) && !isScored(next, i)
}

func isScored(t *schema.Table, column int) bool {
	return slices.ContainsFunc(t.Indexes, func(ix *schema.Index) bool {
		return ix.HasScore() && ix.Columns[0] == column
	})
}

// holdsAll reports whether a type takes every value of another, written the same but for trailing zeros.
func holdsAll(to, from value.Type) bool {
	switch {
	case to.IsInteger() && from.IsInteger():
		least, greatest := to.Range()
		low, high := from.Range()
		return least <= low && greatest >= high
	case to.Collation != from.Collation || to.Scale < from.Scale || to.Unsigned && !from.Unsigned:
		return false
	case to.Base == value.TypeDecimal && from.IsInteger():
		_, greatest := from.Range()
		return to.Length-to.Scale >= len(strconv.FormatUint(greatest, 10))
	case to.Base == value.TypeText && (from.Base == value.TypeVarChar || from.Base == value.TypeChar):
		const bytesPerCharacter = 4
		return to.Length == 0 || from.Length > 0 && to.Length >= bytesPerCharacter*from.Length
	case to.Base == value.TypeVarChar && from.Base == value.TypeChar, to.Base == value.TypeBlob && from.Base == value.TypeVarBinary:
	case to.Base != from.Base:
		return false
	case to.Base == value.TypeDecimal:
		return to.Length-to.Scale >= from.Length-from.Scale
	case to.Base == value.TypeEnum:
		return !slices.ContainsFunc(from.Members, func(m string) bool { return !slices.Contains(to.Members, m) })
	case to.Base == value.TypeSet:
		// A value lists its members in their declared order.
		return slices.Equal(from.Members, slices.DeleteFunc(slices.Clone(to.Members), func(m string) bool { return !slices.Contains(from.Members, m) }))
	case to.Base == value.TypeBinary || to.Kind() == value.KindFloat:
		return to.Length == from.Length && to.Scale == from.Scale
	}
	return to.Length == from.Length || to.Length == 0 || from.Length > 0 && to.Length > from.Length
}

// pad gives the values of widened columns their trailing zeros, for those who read the keys.
func (c *Catalog) pad(ctx context.Context, s *snapshot, job *store.Job, e entry) error {
	v, err := c.jobView(s, job, e.Table)
	if err != nil {
		return err
	}
	for _, name := range e.Unpadded {
		if column := e.Table.Position(name); column >= 0 {
			if err := v.Upkeep().Pad(ctx, e.Table, column); err != nil {
				return err
			}
		}
	}
	return c.editEntry(ctx, e.Table, func(d *draft, e *entry) {
		d.finish(job)
		e.Unpadded = nil
	})
}
