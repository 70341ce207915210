package schema

import (
	"cmp"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// nameIndexes checks each declared index, and names those that have no name.
func (t *Table) nameIndexes(*Table) error {
	defs := t.Def.Indexes
	if len(defs) > MaxIndexes || len(t.Def.ForeignKeys) > MaxIndexes {
		return fault.New(fault.ErrLimit, "a table has at most %d indexes and as many foreign keys", MaxIndexes)
	}
	seen := names{"primary": true}
	for _, def := range defs {
		if def.Name != "" && seen.has(def.Name) {
			return fault.New(fault.ErrDuplicate, "there is already an index named %s", def.Name).
				Numbered(fault.DuplicateKeyName).Worded("Duplicate key name '%s'", def.Name)
		}
		seen.add(def.Name)
	}
	for i := range defs {
		def := &defs[i]
		columns, err := t.plainColumns(def)
		if err != nil {
			return err
		}
		t.trimParts(def)
		if def.Name == "" {
			def.Name = seen.claim(cmp.Or(def.Columns[0], "functional_index"))
		}
		if err := checkName("index", def.Name); err != nil {
			return err
		}
		if err := def.Kind.check(); err != nil {
			return err.InIndex("", def.Name)
		}
		if err := t.checkIndexTypes(&Index{Name: def.Name, Kind: def.Kind, Columns: columns}); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) checkIndexTypes(ix *Index) error {
	traits, single := ix.Traits(), len(ix.Columns) == 1
	for _, column := range ix.Columns {
		switch typ := t.Columns[column].Type; {
		case typ.Base == value.TypeList && (!traits.Groups() || !single):
			const rule = "a list column takes only a set or bitmap index of its own"
			return fault.New(fault.ErrInvalid, rule).InIndex("", ix.Name)
		case traits.takes != nil && (!traits.takes(typ) || !single):
			return fault.New(fault.ErrInvalid, "%s", traits.rule).InIndex("", ix.Name)
		}
	}
	return nil
}

// planIndexes decides which structures serve the declared indexes and foreign keys.
func (t *Table) planIndexes(old *Table) error {
	stored := names{}
	for _, ix := range old.Indexes {
		stored.add(ix.Stored)
	}
	for _, def := range t.Def.Indexes {
		stored.add(def.Stored)
	}
	// Unique indexes come first, so that a set index on the same columns shares one
	// wherever it is declared, and so that a write meets its likeliest refusal early.
	for rank := range 3 {
		for i := range t.Def.Indexes {
			if def := &t.Def.Indexes[i]; t.rankOf(def) == rank {
				if err := t.planDeclared(def, old, stored); err != nil {
					return err
				}
			}
		}
	}
	for side := 0; t.Layout == Link && side < 2; side++ {
		if ix := (&Index{Name: t.Columns[side].Name, Kind: Set, Columns: []int{side}}); t.sharedBy(ix) == nil {
			t.Indexes = append(t.Indexes, ix)
		}
	}
	for _, fk := range t.Def.ForeignKeys {
		if columns, _ := t.Positions(fk.Columns); t.Finder(columns) == nil {
			ix := &Index{Name: fk.Name, Kind: Sorted, Columns: columns}
			t.nameStructure(ix, old, stored)
			t.Indexes = append(t.Indexes, ix)
		}
	}
	return nil
}

// rankOf puts the unique indexes that hold no NULL before the other unique ones, as
// MariaDB does. That decides which row an upsert changes when it meets two.
func (t *Table) rankOf(def *IndexDef) int {
	columns, _ := t.Positions(def.Columns)
	switch {
	case def.Kind != Unique:
		return 2
	case def.HasExpression(), slices.ContainsFunc(columns, func(column int) bool { return !t.Columns[column].NotNull }):
		return 1
	}
	return 0
}

func (t *Table) planDeclared(def *IndexDef, old *Table, stored names) error {
	kind, columns, err := t.structureOf(def)
	if err != nil {
		return err
	}
	ix := &Index{
		Name: def.Name, Stored: def.Stored, Kind: kind, Columns: columns,
		Template: def.Template,
	}
	if def.Mirror == "" {
		ix.Member = def.Member
	}
	if ix.Member != "" && ix.Traits().Order != ByScore {
		return fault.New(fault.ErrInvalid, "only kind=score takes a member template, and a key with hash=, set= or zset=").InIndex("", def.Name)
	}
	if ix.Traits().Chunked {
		if err := t.checkBitmap(ix); err != nil {
			return err
		}
	} else if t.Layout == Link && len(columns) == 1 {
		ix.Kind = Set
	}
	if t.Layout == Link && len(columns) == 2 && ix.Kind != Sorted {
		ix.Kind, ix.Columns = Sorted, t.Key[:2]
	}
	if shared := t.sharedBy(ix); shared != nil {
		if def.Template != "" && def.Template != shared.Template || ix.Member != "" && ix.Member != shared.Member {
			return fault.New(fault.ErrInvalid, "it shares the keys of index %s, so it cannot have a template of its own",
				shared.Name).InIndex("", def.Name)
		}
		ix = shared
	} else {
		t.nameStructure(ix, old, stored)
		t.Indexes = append(t.Indexes, ix)
	}
	def.Stored = ix.Stored
	return nil
}

// checkBitmap makes sure that one integer tells apart the rows that share a value.
func (t *Table) checkBitmap(ix *Index) error {
	var problem string
	switch rest := t.Rest(ix); {
	case ix.Template != "":
		problem = "a bitmap index takes no key template"
	case len(rest) != 1 || !t.Columns[rest[0]].Type.IsInteger() || t.Columns[rest[0]].Type.Base == value.TypeBit:
		problem = "a bitmap index needs a primary key that is one integer, apart from the indexed column; " +
			"kind=set takes any key"
	default:
		return nil
	}
	return fault.New(fault.ErrInvalid, "%s", problem).InIndex("", ix.Name)
}

// nameStructure gives a sorted index its name in keys. The other kinds are named
// after their columns.
func (t *Table) nameStructure(ix *Index, old *Table, stored names) {
	if ix.Traits().Order != ByMember {
		ix.Stored = ""
		return
	}
	for _, earlier := range old.Indexes {
		sameName := earlier.Name == ix.Name || nameAfterRename(earlier.Name, old.Name(), t.Name()) == ix.Name
		if ix.Stored == "" && sameName && t.sameStructure(ix, old, earlier) {
			ix.Stored = earlier.Stored
		}
	}
	if ix.Stored == "" {
		ix.Stored = stored.claim(ix.Name)
	}
}

// sharedBy returns the structure that makes ix redundant, or nil.
func (t *Table) sharedBy(ix *Index) *Index {
	// A unique index wider than the key stays, since a foreign key may refer to it.
	if ix.Kind == Set && len(t.Rest(ix)) == 0 ||
		ix.Kind == Unique && len(ix.Columns) == len(t.Key) && leads(ix.Columns, t.Key) ||
		ix.Kind == Sorted && slices.Equal(ix.Columns, t.Key[:min(len(t.Key), len(ix.Columns))]) {
		return t.Primary
	}
	for _, other := range t.Indexes {
		serves := other.Kind == ix.Kind || ix.Kind == Set && other.Kind == Unique
		if serves && slices.Equal(other.Columns, ix.Columns) {
			return other
		}
	}
	return nil
}

// Counterpart returns the structure of t that holds the same keys and entries as
// ix does in another revision of the table, or nil.
func (t *Table) Counterpart(other *Table, ix *Index) *Index {
	for _, own := range t.Indexes {
		if own.Stored == ix.Stored && t.sameStructure(own, other, ix) {
			return own
		}
	}
	return nil
}

func (t *Table) sameStructure(own *Index, other *Table, ix *Index) bool {
	return own.Kind == ix.Kind && own.Template == ix.Template && own.Member == ix.Member &&
		slices.Equal(t.StoredNames(own.Columns), other.StoredNames(ix.Columns))
}

// StoredNames returns the names that the given columns have in keys.
func (t *Table) StoredNames(columns []int) []string {
	out := make([]string, len(columns))
	for i, column := range columns {
		out[i] = t.Columns[column].Stored
	}
	return out
}
