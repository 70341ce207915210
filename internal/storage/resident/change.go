package resident

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/keys"
)

// layout says how a row's entries in one index are made.
type layout struct {
	// columns are those of the index and then the rest of the primary key, with their types.
	columns []int
	types   []value.Type
	// required are the columns in which a NULL leaves a row out.
	required []int
}

func layoutOf(k *keys.Table, ix *schema.Index) *layout {
	l := &layout{columns: k.SortOrder(ix)}
	for _, column := range l.columns {
		l.types = append(l.types, k.Table().Columns[column].Type)
	}
	// A score index has no NULLs in Redis either, but a scan may ask it for them.
	if traits := ix.Traits(); !traits.HoldsNull && !traits.Scored() {
		l.required = ix.Columns
	}
	return l
}

// appendEntries appends a row's entries: one for each distinct element of a list, and else one at most.
func (l *layout) appendEntries(dst []entry, row schema.Row) []entry {
	first := row[l.columns[0]]
	if l.types[0].Base == value.TypeList {
		elements, _ := first.Elements()
		slices.Sort(elements)
		for _, element := range slices.Compact(elements) {
			dst = append(dst, entry{l.key(value.Text(element), row), row})
		}
		return dst
	}
	if slices.ContainsFunc(l.required, func(column int) bool { return row[column].IsNull() }) {
		return dst
	}
	return append(dst, entry{l.key(first, row), row})
}

// key returns that of a row, with a value in place of the first column's.
func (l *layout) key(first value.Value, row schema.Row) key {
	var buffer [64]byte
	text := keys.AppendField(buffer[:0], l.types[0], first)
	for i := 1; i < len(l.columns); i++ {
		text = keys.AppendField(text, l.types[i], row[l.columns[i]])
	}
	return keyOf(text)
}

// moves reports whether a change may alter the keys of a row's entries.
func (l *layout) moves(old, row schema.Row) bool {
	return old == nil || row == nil ||
		slices.ContainsFunc(l.columns, func(column int) bool { return old[column] != row[column] })
}

// next returns a version to be changed, and then shared. Only one goroutine at a time may call it.
func (r *Rows) next(head changelog.Position) *Rows {
	next := *r
	next.head, next.indexes = head, slices.Clone(r.indexes)
	for i, x := range next.indexes {
		if x.tree != nil {
			next.indexes[i].tree = x.tree.Copy()
		}
	}
	return &next
}

// change puts one row in place of another with the same primary key. Either may be nil.
func (r *Rows) change(before, after schema.Row) {
	named := before
	if after != nil {
		after = detach(after)
		named = after
	} else if before == nil {
		return
	}
	primary := r.indexes[0]
	// The entries to remove are those of the row that is here, even if another program has changed the stored one.
	old, _ := primary.tree.Get(entry{key: primary.key(named[primary.columns[0]], named)})
	r.bytes += rowBytes(after) - rowBytes(old.row)
	r.replaced += textBytes(old.row)
	for _, x := range r.indexes {
		if x.tree != nil {
			r.move(x, old.row, after)
		}
	}
}

func (r *Rows) move(x Index, old, row schema.Row) {
	var buffer [1]entry
	if old != nil && x.moves(old, row) {
		for _, e := range x.appendEntries(buffer[:0], old) {
			if _, found := x.tree.Delete(e); found {
				r.bytes -= e.bytes()
			}
		}
	}
	if row == nil {
		return
	}
	for _, e := range x.appendEntries(buffer[:0], row) {
		if _, replaced := x.tree.Set(e); !replaced {
			r.bytes += e.bytes()
			r.added++
		}
	}
}
