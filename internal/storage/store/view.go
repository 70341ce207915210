package store

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/script"
)

// ErrStale means that a table's definition changed after the view was loaded.
// Nothing was written, and the catalog tries again with a new view.
var ErrStale = fault.New(fault.ErrConflict, "the table's definition has changed; try again")

// BusyError means that a table cannot be used until the catalog has finished
// emptying, replacing or rebuilding it. Nothing was written.
type BusyError struct {
	// Stored is the table's name in keys.
	Stored string
}

func (e *BusyError) Error() string { return "table " + e.Stored + " is being replaced or rebuilt" }

// Unwrap returns fault.ErrConflict.
func (e *BusyError) Unwrap() error { return fault.ErrConflict }

// Binding is a table as the catalog has it.
type Binding struct {
	Table *schema.Table
	// Revision is what the ##version hash holds for it under RevisionField.
	Revision string
	// Hidden tables cannot be found by name, and have no foreign keys.
	Hidden bool
	// Busy tables cannot be found by name yet; Frozen ones cannot be written.
	Busy, Frozen bool
	// Unwritable is set if the table is Frozen for a reason that will not pass.
	Unwritable error
	// Lineage is that of its change log.
	Lineage changelog.Lineage
}

// RevisionField returns the field of the ##version hash that guards a table's keys.
func RevisionField(t *schema.Table) string {
	if t.Stage != "" {
		return "##stage:" + t.Stage
	}
	return keys.Escape(t.Stored)
}

// View is the tables of one version of the catalog, with the connection to their
// server. It answers questions about definitions; rows are reached through its Reader,
// Writer and Upkeep. All four are safe for concurrent use, and take only the view's own tables.
type View struct {
	conn     *conn.Conn
	space    keys.Space
	named    map[string]*table
	tables   map[*schema.Table]*table
	registry *keys.Registry
	denied   []string
	// refused has the errors of the tables that the catalog cannot use, by name.
	refused  map[string]error
	sqlViews map[string]*schema.View
	// scattered is set if some table lies outside the namespace's own slot.
	scattered bool
	// expires is set if the rows of some table can expire.
	expires bool
	keeper  *changelog.Keeper
	// oldFormat is set if the tables must be upgraded before they are written.
	oldFormat bool
	// job is set if the view's writes are the steps of one; see WriteAs.
	job *Job
	// hints is nil until there have been enough lookups by unique values.
	hints   atomic.Pointer[hintTable]
	lookups atomic.Int64

	mu      sync.RWMutex
	scripts map[scriptKey]func() (*linkedScript, error)
}

// Reader is the part of a View that fetches and counts rows.
type Reader struct{ *View }

// Writer is the part of a View that changes rows.
type Writer struct {
	*View
	// owner, if set, holds the locks of the transaction that writes.
	owner *lock.Owner
	// last is set if the owner needs its locks no longer once the write has succeeded.
	last bool
}

// Upkeep is the part of a View that builds, checks, mends and removes the keys of whole tables.
type Upkeep struct{ *View }

// Reader returns the calls that read.
func (v *View) Reader() Reader { return Reader{v} }

// Writer returns the calls that write.
func (v *View) Writer() Writer { return Writer{View: v} }

// Upkeep returns the calls that schema changes and repairs need.
func (v *View) Upkeep() Upkeep { return Upkeep{v} }

type table struct {
	Binding
	keys    *keys.Table
	guards  []string
	field   string
	fields  []string // the columns' stored names
	uniques []*schema.Index
	// features decide which fast paths take the table, and rowLane is that answer for express_row.lua.
	features script.Features
	rowLane  bool
	// physical has the pending columns as columns, if there are indexes on them; else it is the table itself.
	physical *table
	// parents are the table's foreign keys, and children those that refer to it.
	parents, children []*schema.Reference
	// reader puts the check of the revision behind reads.
	reader *conn.Reader
	log    *changelog.Log
	// lockedAt is when a write last met locks, as the time since started.
	lockedAt atomic.Int64
	// widest is the most bytes that a row can have, and rowBytes what rows had lately, or 0; see fetch.go.
	widest   int
	rowBytes atomic.Int64

	// For the whole of a partitioned table: its partitions, their columns, and an id
	// that its counter is known to have reached.
	parts        []*table
	partitionKey []int
	counted      atomic.Uint64
}

// NewView binds tables to a connection. It fails if their foreign keys do not fit
// together or their templates collide.
func NewView(c *conn.Conn, space keys.Space, bindings []Binding) (*View, error) {
	v := &View{
		conn: c, space: space, keeper: changelog.NewKeeper(c),
		named: map[string]*table{}, tables: map[*schema.Table]*table{}, scripts: map[scriptKey]func() (*linkedScript,
			error){},
	}
	placed := map[string]*keys.Table{}
	var claimed []*keys.Table
	for _, b := range bindings {
		k, err := space.Table(b.Table)
		if err != nil {
			return nil, err
		}
		t := v.add(b, k)
		for i := 0; b.Table.Partitioned() && i < len(k.Parts()); i++ {
			t.parts = append(t.parts, v.add(b, k.Parts()[i]))
		}
		if err := v.addPhysical(t); err != nil {
			return nil, err
		}
		if !b.Hidden {
			v.named[b.Table.Name()] = t
		}
		// A table comes before its own remains, whose keys it is about to take over.
		if placed[t.field] == nil {
			placed[t.field] = t.keys
			claimed = append(claimed, t.keys)
		}
	}
	v.registry = keys.NewRegistry(claimed)
	return v, v.bindReferences()
}

// add binds a table, or one of its partitions.
func (v *View) add(b Binding, k *keys.Table) *table {
	b.Table = k.Table()
	t := &table{Binding: b, keys: k, guards: k.Space().Guards(), field: RevisionField(b.Table),
		partitionKey: b.Table.PartitionKey()}
	v.tables[b.Table], v.scattered = t, v.scattered || k.Space() != v.space
	t.physical, t.log = t, v.newLog(t)
	v.expires = v.expires || b.Table.Def.Options.Expires
	t.features = featuresOf(k)
	t.rowLane = t.features.HasRowLane()
	t.widest = widestRow(b.Table)
	t.reader = v.conn.Reader(t.guards[0], func() rueidis.Completed { return v.revisionCommand(t) },
		func(key string) rueidis.Completed { return v.keyCommand(t, key) })
	for _, c := range b.Table.Columns {
		t.fields = append(t.fields, c.Stored)
	}
	for _, ix := range b.Table.Indexes {
		if ix.Traits().Unique && ix.State != schema.Dropping {
			t.uniques = append(t.uniques, ix)
		}
	}
	return t
}

// addPhysical lets writes keep the indexes on a table's pending columns.
func (v *View) addPhysical(t *table) error {
	if len(t.Table.PendingIndexes) == 0 {
		return nil
	}
	k, err := v.space.Table(t.Table.Physical())
	if err != nil {
		return err
	}
	hidden := Binding{Revision: t.Revision, Hidden: true}
	t.physical = v.add(hidden, k)
	for i, part := range t.parts {
		part.physical = v.add(hidden, k.Parts()[i])
	}
	return nil
}

func (v *View) bindReferences() error {
	for _, child := range v.Tables() {
		for _, fk := range child.Def.ForeignKeys {
			var owner *schema.Table
			parent := v.named[fk.Parent]
			if parent != nil {
				owner = parent.Table
			}
			r, err := schema.Bind(child, fk, owner)
			if err != nil {
				return err
			}
			v.tables[child].parents = append(v.tables[child].parents, r)
			if parent != nil {
				parent.children = append(parent.children, r)
			}
		}
	}
	for _, t := range v.named {
		for _, part := range t.parts {
			part.parents, part.children = t.parents, t.children
		}
	}
	return nil
}

// Deny makes the view refuse to write, because the server would refuse these
// commands, and a write that needs one of them to undo itself would stay half done.
// Call it before the view is shared.
func (v *View) Deny(commands []string) { v.denied = commands }

// CheckTemplates refuses key templates that always collide.
func (v *View) CheckTemplates() error { return v.registry.CheckTemplates() }

// Custom reports whether any table has a key template of its own.
func (v *View) Custom() bool { return v.registry.Custom() }

// Conn returns the connection.
func (v *View) Conn() *conn.Conn { return v.conn }

// NoSuchTable returns the error for a name that no table has.
func (v *View) NoSuchTable(name string) error {
	if v.sqlViews[name] != nil {
		return fault.New(fault.ErrSchema, "it is a view, not a table").InTable(name).
			Numbered(1347).Worded("'%s.%s' is not of type 'BASE TABLE'", fault.Database, name)
	}
	message := "no such table"
	for _, other := range v.Tables() {
		if strings.EqualFold(other.Name(), name) {
			message += "; did you mean " + other.Name() + "?"
			break
		}
	}
	return fault.New(fault.ErrSchema, "%s", message).InTable(name).
		Numbered(fault.NoSuchTable).Worded("Table '%s.%s' doesn't exist", fault.Database, name)
}

// Table finds a table by its SQL name, in which case matters.
func (v *View) Table(name string) (*schema.Table, error) {
	t := v.named[name]
	switch {
	case v.refused[name] != nil:
		return nil, v.refused[name]
	case t == nil:
		return nil, v.NoSuchTable(name)
	case t.Busy:
		return nil, t.busy()
	}
	return t.Table, nil
}

// Tables returns every table, in order of name. Find one with Table before reading it.
func (v *View) Tables() []*schema.Table {
	out := make([]*schema.Table, 0, len(v.named))
	for _, t := range v.named {
		out = append(out, t.Table)
	}
	slices.SortFunc(out, func(a, b *schema.Table) int { return strings.Compare(a.Name(), b.Name()) })
	return out
}

// Choose finds each of the named tables once, or all if there are no names.
func (v *View) Choose(names []string) ([]*schema.Table, error) {
	if len(names) == 0 {
		names = mapped(v.Tables(), (*schema.Table).Name)
	}
	var out []*schema.Table
	for _, name := range names {
		t, err := v.Table(name)
		if err != nil {
			return nil, err
		} else if !slices.Contains(out, t) {
			out = append(out, t)
		}
	}
	return out, nil
}

// Parser returns the templates of every table, hidden ones last.
func (v *View) Parser() *keys.Parser {
	var visible, hidden []*keys.Table
	for _, t := range v.Tables() {
		visible = append(visible, v.Keys(t))
	}
	for _, t := range v.tables {
		if t.Hidden && t.Table.Part == 0 {
			hidden = append(hidden, t.keys)
		}
	}
	return keys.NewParser(append(visible, hidden...))
}

// Keys returns a table's key names.
func (v *View) Keys(t *schema.Table) *keys.Table { return v.tables[t].keys }

// Parents returns a table's foreign keys.
func (v *View) Parents(t *schema.Table) []*schema.Reference { return v.tables[t].parents }

// Children returns the foreign keys that refer to a table.
func (v *View) Children(t *schema.Table) []*schema.Reference { return v.tables[t].children }

// neighbours returns the tables on the other ends of a table's foreign keys, in its own slot.
func (v *View) neighbours(t *table) (out []*table) {
	for _, r := range slices.Concat(t.parents, t.children) {
		for _, end := range []*schema.Table{r.Owner, r.Child} {
			other := v.tables[end]
			if other != nil && t.Table.Part > 0 {
				other = other.parts[t.Table.Part-1]
			}
			if other != nil && other != t && !slices.Contains(out, other) {
				out = append(out, other)
			}
		}
	}
	return out
}

// bound returns the view's own state for a table that may be used now.
func (v *View) bound(t *schema.Table) (*table, error) {
	own := v.tables[t]
	switch {
	case own == nil:
		return nil, ErrStale
	case own.Busy:
		return nil, own.busy()
	}
	return own, nil
}

func (t *table) busy() error {
	if t.Unwritable != nil && !t.Busy {
		return t.Unwritable
	}
	return &BusyError{t.Table.Stored}
}

// Retryable reports whether err only says that the view must be loaded again.
func Retryable(err error) bool {
	_, busy := errors.AsType[*BusyError](err)
	return busy || errors.Is(err, ErrStale)
}
