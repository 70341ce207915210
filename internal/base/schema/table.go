package schema

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Row holds one value per column of a Table, or per column of an index.
type Row = []value.Value

// Table is a checked definition with its storage decided. It is immutable. The
// catalog stores the decisions too, so a later release cannot move a table's keys
// by deciding differently.
type Table struct {
	Def    Definition `json:"definition"`
	Layout Layout     `json:"layout"`
	// Indexes are the structures that exist in Redis. Several declared indexes may
	// share one, and foreign keys and link tables add their own.
	Indexes []*Index `json:"structures,omitempty"`
	// Key lists the columns that identify a row, as positions in Columns.
	Key []int `json:"key"`
	// Computed are the generated columns that keys need and users do not see.
	Computed []Column `json:"computed,omitempty"`
	// Pending are columns that rows store and users do not see: one that is being
	// added, which writes fill with its Default, or one being dropped, which has none.
	Pending []Column `json:"riders,omitempty"`
	// KeptPending are the stored names of pending columns that writes leave as they are: columns
	// being added as NULL, which take in any values that the rows have.
	KeptPending []string `json:"kept_pending,omitempty"`
	// PendingIndexes are the unfinished structures that have a pending column among their columns.
	// Pending are numbered on from Columns.
	PendingIndexes []*Index `json:"pending_structures,omitempty"`
	// Tags end the hash tags of a partitioned table's partitions.
	Tags []string `json:"tags,omitempty"`
	// Stage, if set, keeps the table's keys aside under this name until it replaces another.
	Stage string `json:"stage,omitempty"`

	// Stored is the table's name in keys.
	Stored string `json:"-"`
	// Columns are the declared columns, then the hidden one of a keyless table:
	// a row id, or in a link table the number that tells copies of a pair apart. Computed follow.
	Columns []Column `json:"-"`
	// Part is the number, from 1, of the partition that this Table stands for, or 0.
	Part int `json:"-"`
	// Primary orders all rows by Key.
	Primary *Index `json:"-"`

	positions map[string]int
	auto      int
	rules     *Rules
}

// State is where an index is in its life.
type State string

// The states of an index.
const (
	Ready    State = ""         // complete; queries use it
	Building State = "building" // writes keep it, and older rows are being added
	Dropping State = "dropping" // writes only remove its entries
)

// Index is one structure in Redis.
type Index struct {
	// Name is that of the first declared index that it serves.
	Name     string `json:"name"`
	Stored   string `json:"stored,omitempty"`
	Kind     Kind   `json:"kind"`
	Columns  []int  `json:"columns"`
	Template string `json:"template,omitempty"`
	Member   string `json:"member,omitempty"`
	State    State  `json:"state,omitempty"`
	// Build identifies one attempt to build or drop the index.
	Build string `json:"build,omitempty"`
}

// Ready reports whether queries may use the index.
func (ix *Index) Ready() bool { return ix.State == Ready }

// Groups is short for Traits().Groups().
func (ix *Index) Groups() bool { return ix.Traits().Groups() }

// Tuple returns a row's values for the index's columns.
func (ix *Index) Tuple(row Row) Row { return Pick(row, ix.Columns) }

// Pick returns the values of the given columns.
func Pick(row Row, columns []int) Row {
	out := make(Row, len(columns))
	for i, column := range columns {
		out[i] = row[column]
	}
	return out
}

// Name returns the table's SQL name.
func (t *Table) Name() string { return t.Def.Name }

// Column finds a declared column by its SQL name, in any case.
func (t *Table) Column(name string) (int, bool) {
	if i, ok := t.positions[name]; ok {
		return i, true
	}
	i, ok := t.positions[strings.ToLower(name)]
	return i, ok
}

// Positions finds several columns, and names the first that is unknown or repeated.
func (t *Table) Positions(names []string) ([]int, error) {
	out := make([]int, 0, len(names))
	for _, name := range names {
		i, ok := t.Column(name)
		if !ok {
			return nil, fault.New(fault.ErrSchema, "unknown column %q", name).InTable(t.Name()).
				Numbered(fault.UnknownKeyColumn)
		}
		if slices.Contains(out, i) {
			return nil, fault.New(fault.ErrInvalid, "named twice in one key").InColumn(t.Name(), name).
				Numbered(fault.DuplicateColumn)
		}
		out = append(out, i)
	}
	return out, nil
}

// Visible returns the number of declared columns.
func (t *Table) Visible() int { return len(t.Def.Columns) }

// Keyless reports whether a hidden column follows the declared ones.
func (t *Table) Keyless() bool { return len(t.Columns) > t.Visible() && t.Columns[t.Visible()].Hidden }

// Auto returns the position of the AUTO_INCREMENT column, or -1.
func (t *Table) Auto() int { return t.auto }

// KeyOf returns the values that identify a row.
func (t *Table) KeyOf(row Row) Row { return Pick(row, t.Key) }

// Rest returns the key columns that an index does not hold already. A link
// table's sets and bitmaps hold pairs, not copies, so there the copy number is left out.
func (t *Table) Rest(ix *Index) []int {
	return slices.DeleteFunc(slices.Clone(t.Key), func(column int) bool {
		return slices.Contains(ix.Columns, column) || t.Layout == Link && ix.Groups() && t.Columns[column].Hidden
	})
}

// Finder returns an index that finds the rows with given values in these
// columns, whatever their order, or nil.
func (t *Table) Finder(columns []int) *Index {
	for _, ix := range append([]*Index{t.Primary}, t.Indexes...) {
		traits := ix.Traits()
		ordered := traits.Order == ByMember
		whole := traits.PerValue && !traits.Chunked && len(ix.Columns) == len(columns)
		if ix.Ready() && (ordered || whole) && leads(columns, ix.Columns) {
			return ix
		}
	}
	return nil
}

// leads reports whether columns, in some order, are the first ones of all.
func leads(columns, all []int) bool {
	return len(columns) <= len(all) && !slices.ContainsFunc(all[:len(columns)], func(column int) bool {
		return !slices.Contains(columns, column)
	})
}

// NewRow returns a row of default values. A column with no default is NULL.
func (t *Table) NewRow(now time.Time) Row {
	row := make(Row, len(t.Columns))
	for i := range t.Columns {
		row[i] = t.Columns[i].DefaultValue(now)
	}
	return row
}

// DefaultValue returns the column's default, or NULL if it has none.
func (c *Column) DefaultValue(now time.Time) value.Value {
	// Resolve has checked that both kinds of default fit the type.
	var v value.Value
	if c.DefaultNow {
		v, _ = c.Type.Coerce(c.Type.Now(now))
	} else if c.Default != nil {
		v, _ = c.Type.Parse(*c.Default)
	}
	return v
}

// WithIndexes returns a copy of t that has other structures, on its columns or pending columns.
func (t *Table) WithIndexes(indexes []*Index) *Table {
	out := *t
	out.Indexes, out.PendingIndexes = nil, nil
	for _, ix := range indexes {
		if slices.Max(ix.Columns) < len(t.Columns) {
			out.Indexes = append(out.Indexes, ix)
		} else {
			out.PendingIndexes = append(out.PendingIndexes, ix)
		}
	}
	return &out
}

// WithPending returns a copy of t that has other pending columns.
func (t *Table) WithPending(pending []Column, kept []string) *Table {
	out := *t
	out.Pending, out.KeptPending = pending, kept
	return &out
}

// Physical returns the table as its keys hold it: with the pending columns among its columns,
// and their indexes among its own. It serves to keep those indexes, not to add rows.
func (t *Table) Physical() *Table {
	if len(t.Pending) == 0 {
		return t
	}
	out := t.WithPending(nil, nil)
	out.Columns = slices.Concat(t.Columns, t.Pending)
	return out.WithIndexes(slices.Concat(t.Indexes, t.PendingIndexes))
}

// Staged returns a copy of t whose keys lie aside under the given name. An empty
// name gives the table in its real place.
func (t *Table) Staged(name string) *Table {
	out := *t
	out.Stage = name
	return &out
}

// UnmarshalJSON reads a table from the catalog.
func (t *Table) UnmarshalJSON(data []byte) error {
	type fields Table
	if err := json.Unmarshal(data, (*fields)(t)); err != nil {
		return err
	}
	t.derive()
	if slices.Contains(t.Indexes, nil) || slices.Contains(t.PendingIndexes, nil) {
		return fault.New(fault.ErrDamaged, "an index has no definition").InTable(t.Name())
	}
	for _, ix := range slices.Concat(t.Indexes, t.PendingIndexes, []*Index{t.Primary}) {
		width := len(t.Columns)
		if slices.Contains(t.PendingIndexes, ix) {
			width += len(t.Pending)
		}
		if ix != t.Primary && ix.Kind.check() != nil {
			return fault.New(fault.ErrUnsupported, "unknown index kind %q", string(ix.Kind))
		}
		if len(ix.Columns) == 0 || slices.Min(ix.Columns) < 0 || slices.Max(ix.Columns) >= width {
			return fault.New(fault.ErrDamaged, "a key refers to a column that does not exist").InTable(t.Name())
		}
	}
	if p := t.Def.Partitioning; p != nil && (p.Count < 1 || len(t.Tags) != p.Count || len(t.PartitionKey()) == 0) {
		return fault.New(fault.ErrDamaged, "its partitions lack their columns or tags").InTable(t.Name())
	}
	if t.Layout == "" || t.Layout.check() != nil {
		return fault.New(fault.ErrUnsupported, "unknown layout %q", string(t.Layout))
	}
	return t.compileRules(nil)
}

// derive fills the fields that the catalog does not store.
func (t *Table) derive() {
	t.Stored = t.Def.Stored
	t.Columns = slices.Clone(t.Def.Columns)
	t.Primary = &Index{Name: "PRIMARY", Kind: Primary, Columns: t.Key}
	t.positions = make(map[string]int, 2*len(t.Columns))
	t.auto = -1
	for i := range t.Columns {
		c := &t.Columns[i]
		t.positions[c.Name], t.positions[strings.ToLower(c.Name)] = i, i
		if c.Auto {
			t.auto = i
		}
	}
	if slices.Contains(t.Key, t.Visible()) {
		t.Columns = append(t.Columns, Column{
			Name: hiddenName, Stored: hiddenName, Type: value.Type{Base: value.TypeBigInt}, NotNull: true, Hidden: true,
		})
	}
	t.Columns = append(t.Columns, t.Computed...)
}
