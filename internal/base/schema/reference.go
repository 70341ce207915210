package schema

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Reference is a foreign key bound to its two tables.
type Reference struct {
	ForeignKey
	Child *Table
	// From lists the child's columns, and To the parent's in the same order.
	From, To []int
	// Target is the parent's primary or unique index over To, and Owner its table.
	// Both are nil while the parent does not exist.
	Owner  *Table
	Target *Index
}

// Bind checks a foreign key of child against its parent, which may be nil.
func Bind(child *Table, fk ForeignKey, parent *Table) (*Reference, error) {
	r := &Reference{ForeignKey: fk, Child: child, Owner: parent}
	var err error
	r.From, err = child.Positions(fk.Columns)
	if err != nil || parent == nil {
		return r, err
	}
	refuse := func(kind error, format string, args ...any) (*Reference, error) {
		return nil, fault.New(kind, format, args...).InIndex(child.Name(), fk.Name).Numbered(fault.CannotCreateTable)
	}
	names := fk.ParentColumns
	if len(names) == 0 {
		names = parent.Def.PrimaryKey
	}
	r.To, err = parent.Positions(names)
	if err != nil {
		return refuse(fault.ErrSchema, "the foreign key refers to %v", err)
	}
	if len(r.To) != len(r.From) {
		return refuse(fault.ErrInvalid, "the foreign key has %d columns, and refers to %d of %s",
			len(r.From), len(r.To), parent.Name())
	}
	r.Target = parent.uniqueOver(r.To)
	if r.Target == nil {
		return refuse(fault.ErrUnsupported,
			"a foreign key must refer to a primary or unique key, and %s (%s) is neither",
			parent.Name(), strings.Join(names, ", "))
	}
	if !r.colocated() {
		return refuse(fault.ErrUnsupported, "a foreign key cannot span hash slots: %s", r.wayToColocate())
	}
	if parent.Def.Options.Expires {
		return refuse(fault.ErrUnsupported, "a foreign key cannot refer to %s, whose rows expire", parent.Name())
	}
	for i := range r.From {
		from, to := child.Columns[r.From[i]], parent.Columns[r.To[i]]
		if !canRefer(from.Type, to.Type, fk.OnUpdate == Cascade) {
			return refuse(fault.ErrUnsupported,
				"column %s (%s) cannot refer to %s.%s (%s): the types or collations differ",
				from.Name, from.Type, parent.Name(), to.Name, to.Type)
		}
	}
	return r, nil
}

func (t *Table) uniqueOver(columns []int) *Index {
	for _, ix := range append([]*Index{t.Primary}, t.Indexes...) {
		if ix.Traits().Unique && ix.Ready() && len(ix.Columns) == len(columns) && leads(columns, ix.Columns) {
			return ix
		}
	}
	return nil
}

// canRefer reports whether equal values of two types are encoded alike in keys,
// and, if the parent's are to be copied, whether they fit. Text lengths are
// checked when they are copied.
func canRefer(from, to value.Type, copied bool) bool {
	if from.IsInteger() && to.IsInteger() {
		least, greatest := from.Range()
		low, high := to.Range()
		return !copied || least <= low && greatest >= high
	}
	if from.Kind() != to.Kind() || from.Kind() == value.KindText && from.Collation != to.Collation {
		return false
	}
	return !copied || from.IsText() || from.Base == to.Base && from.Length >= to.Length && from.Scale == to.Scale &&
		slices.Equal(from.Members, to.Members)
}

// Lookup returns the values under which the parent's Target holds the row that a
// child refers to, or nil if the child refers to none.
func (r *Reference) Lookup(child Row) Row {
	tuple := Pick(child, r.From)
	if slices.ContainsFunc(tuple, value.Value.IsNull) {
		return nil
	}
	if r.Target != nil {
		for i, column := range r.Target.Columns {
			tuple[i] = child[r.From[slices.Index(r.To, column)]]
		}
	}
	return tuple
}
