package store

// A look-up by a unique value takes a script, since the row's key is not known before the index has been
// read. But the same values are looked up again and again, so a view remembers which id each has led to.
// That is only a hint: the row is read from the server by that id, and counts if it still has the value.

import (
	"context"
	"errors"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

const (
	// hintBuckets of hintsPerBucket take 2 MiB.
	hintBuckets    = 1 << 15
	hintsPerBucket = 4
	// hintsAfter is the number of look-ups after which a view spends that memory.
	hintsAfter = 1000
)

var hintSeed = maphash.MakeSeed()

// hint has the hash of a unique key's name, and an id. A reader may see them of different writes,
// which is one more way for a hint to be wrong.
type hint struct{ name, id atomic.Uint64 }

type hintTable [hintBuckets][hintsPerBucket]hint

// find returns the hint for a name, or nil.
func (h *hintTable) find(name uint64) *hint {
	bucket := &h[name%hintBuckets]
	for i := range bucket {
		if bucket[i].name.Load() == name {
			return &bucket[i]
		}
	}
	return nil
}

// add takes a free place in the name's bucket, or else any.
func (h *hintTable) add(name, id uint64) {
	bucket := &h[name%hintBuckets]
	place := &bucket[rand.N(hintsPerBucket)]
	for i := range bucket {
		if bucket[i].name.Load() == 0 {
			place = &bucket[i]
		}
	}
	place.id.Store(id)
	place.name.Store(name)
}

// hintsFor returns the view's hints if they serve look-ups in an index, and else nil.
func (v *View) hintsFor(t *table, ix *schema.Index) *hintTable {
	def := t.Table
	byID := len(def.Key) == 1 && def.Columns[def.Key[0]].Type.IsInteger()
	// Other programs may have left a value in several rows of an adopted table.
	if !byID || ix.Kind != schema.Unique || !t.plain() || t.parts != nil || def.Def.Adopted {
		return nil
	}
	hints := v.hints.Load()
	if hints == nil && v.lookups.Add(1) == hintsAfter {
		v.hints.Store(&hintTable{})
	}
	return hints
}

// readHinted is readScripted for one unique key.
func (v *View) readHinted(
	ctx context.Context, arena *schema.Arena, hints *hintTable, t *table, ix *schema.Index, key schema.Row,
) ([]schema.Row, error) {
	name := maphash.String(hintSeed, t.keys.Index(ix, key))
	if known := hints.find(name); known != nil {
		rows, err := v.readKeys(ctx, arena, t, []schema.Row{t.probeFor(arena, known.id.Load())}, likely)
		switch {
		case errors.Is(err, fault.ErrDamaged) || errors.Is(err, errUnkeyed):
			// That row may have nothing to do with the value any more.
		case err != nil:
			return nil, err
		case t.hasKey(rows[0], ix, key):
			return rows, nil
		}
		known.name.Store(0)
	}
	rows, err := v.readScripted(ctx, t, ix, []schema.Row{key})
	if err == nil && rows[0] != nil {
		hints.add(name, rows[0][t.Table.Key[0]].Uint64())
	}
	return rows, err
}

// probeFor returns a row that has only its primary key, which is an integer with these bits.
func (t *table) probeFor(arena *schema.Arena, id uint64) schema.Row {
	column, probe := t.Table.Key[0], arena.Row(len(t.fields))
	probe[column] = value.Int(int64(id))
	if t.Table.Columns[column].Type.Kind() == value.KindUint {
		probe[column] = value.Uint(id)
	}
	return probe
}

// hasKey reports whether a row, which may be nil, is the one that a key finds in a unique index.
func (t *table) hasKey(row schema.Row, ix *schema.Index, key schema.Row) bool {
	if row == nil {
		return false
	}
	own := ix.Tuple(row)
	return slices.Equal(own, key) || !slices.ContainsFunc(own, value.Value.IsNull) && sameEntries(t.keys, ix, own, key)
}
