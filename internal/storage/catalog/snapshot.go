package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/store"
)

// The fields of the ##catalog hash, and the one of ##version that guards it.
const (
	tablePrefix  = "table:"
	versionField = "##catalog"
)

// entry is everything that lives, or still lies, under one stored table name.
type entry struct {
	// Needs are the features of its tables. encode fills it in.
	Needs []string `json:"needs,omitempty"`
	// Table is what users see. It is nil after a drop and during a first load.
	Table *schema.Table `json:"table,omitempty"`
	// Load is being filled by the holder of Token: staged if there is a Table, and else in place.
	Load  *schema.Table `json:"load,omitempty"`
	Token string        `json:"token,omitempty"`
	// Frozen keeps writers off Table while it is copied to Load.
	Frozen bool `json:"frozen,omitempty"`
	// Source is a staged table whose rows are to move into Table.
	Source *schema.Table `json:"source,omitempty"`
	// Remains are earlier tables whose keys are to be removed.
	Remains []*schema.Table `json:"remains,omitempty"`
	// Adoption is set while existing keys are being taken over; see Adoption.
	Adoption *adopting `json:"adoption,omitempty"`
	// Built says how far the build of each unfinished index, by its buildName, has come.
	Built map[string]store.Bookmarks `json:"built,omitempty"`
	// Steps are the writes that Built or Source rests on, which the server must still have.
	Steps *store.Progress `json:"steps,omitempty"`
	// Reverted is the token of a load whose switch was taken back, because its rows were lost.
	Reverted string `json:"reverted,omitempty"`
	// Unpadded are the stored names of columns whose scale has grown, until all values have its digits.
	Unpadded []string `json:"unpadded,omitempty"`
	// Lineage is that of Table's change log; see lineage.go.
	Lineage changelog.Lineage `json:"lineage,omitzero"`
	// View is set, and nothing else, in the entry of a SQL view; see views.go.
	View *schema.View `json:"view,omitempty"`

	// refused is set, and nothing else, if this release cannot use the entry.
	refused *refusedEntry
}

// busy reports whether the table's own keys are not yet what Table says.
func (e entry) busy() bool {
	return e.Source != nil || slices.ContainsFunc(e.Remains, func(t *schema.Table) bool { return t.Stage == "" })
}

func (e entry) empty() bool {
	return e.Table == nil && e.Load == nil && e.Source == nil && len(e.Remains) == 0 && e.Adoption == nil && e.View == nil && e.refused == nil
}

// encode returns the entry as ##catalog holds it.
func (e entry) encode() string {
	if e.refused != nil {
		return e.refused.text
	}
	e.Needs = e.needs()
	return text(e)
}

// all returns the entry's tables, the visible one first.
func (e entry) all() []*schema.Table {
	return slices.DeleteFunc(append([]*schema.Table{e.Table, e.Load, e.Source}, e.Remains...), func(t *schema.Table) bool { return t == nil })
}

// discard returns the entry with some of its tables added to the remains.
func (e entry) discard(tables ...*schema.Table) entry {
	e.Remains = slices.Clone(e.Remains)
	for _, t := range tables {
		if t != nil {
			e.Remains = append(e.Remains, t.Staged(t.Stage))
		}
	}
	return e
}

// cancelLoad returns the entry without its load.
func (e entry) cancelLoad() entry {
	e = e.discard(e.Load)
	e.Load, e.Token, e.Frozen = nil, "", false
	return e
}

// entries maps stored names to what they hold.
type entries map[string]entry

// find returns the visible table with a SQL name, or nil.
func (es entries) find(name string) *schema.Table {
	for _, e := range es {
		if e.Table != nil && e.Table.Name() == name {
			return e.Table
		}
	}
	return nil
}

// snapshot is one version of the catalog. It is immutable.
type snapshot struct {
	version   string
	entries   entries
	revisions map[string]string
	denied    []string
	view      *store.View
	// oldFormat is set until the first write; see format.go.
	oldFormat bool
	// committed is set in the snapshot that a change returns: the version that it made.
	committed string
	// rewinds are the versions that this client has seen the catalog go back to.
	rewinds []string
}

func (c *Catalog) readSnapshot(reply []rueidis.RedisMessage, denied []string) (*snapshot, error) {
	s := &snapshot{entries: entries{}, denied: denied}
	s.version, _ = reply[0].ToString()
	s.revisions, _ = reply[1].AsStrMap()
	for field, text := range s.revisions {
		// While a large write has closed a table, its token follows.
		s.revisions[field], _, _ = strings.Cut(text, " ")
	}
	fields, _ := reply[2].AsStrMap()
	var err error
	if s.oldFormat, err = c.readFormat(fields); err != nil {
		return nil, err
	}
	for field, text := range fields {
		if place, isEntry := placeOf(field); isEntry {
			s.entries[place] = c.readEntry(place, text)
		}
	}
	s.view, err = c.view(s, s.entries)
	return s, err
}

// view binds the given entries with a snapshot's revisions.
func (c *Catalog) view(s *snapshot, es entries) (*store.View, error) {
	var bindings []store.Binding
	for _, stored := range slices.Sorted(maps.Keys(es)) {
		e := es[stored]
		for _, t := range e.all() {
			visible := t == e.Table
			b := store.Binding{Table: t, Revision: s.revisions[store.RevisionField(t)], Hidden: !visible}
			if visible {
				b.Unwritable, b.Lineage = es.unwritable(t), e.Lineage
				b.Busy, b.Frozen = e.busy(), e.Frozen || b.Unwritable != nil
			}
			bindings = append(bindings, b)
		}
	}
	v, err := c.bind(s, bindings)
	if err == nil {
		v.Refuse(es.refusals())
		v.SetSQLViews(es.views())
	}
	return v, err
}

// private binds tables that users cannot reach now, for the job that works on them.
func (c *Catalog) private(s *snapshot, tables ...*schema.Table) (*store.View, error) {
	bindings := make([]store.Binding, len(tables))
	for i, t := range tables {
		bindings[i] = store.Binding{Table: t, Revision: s.revisions[store.RevisionField(t)], Hidden: true}
	}
	return c.bind(s, bindings)
}

// jobView is private for a job whose writes must all last until it ends.
func (c *Catalog) jobView(s *snapshot, job *store.Job, tables ...*schema.Table) (*store.View, error) {
	v, err := c.private(s, slices.Compact(tables)...)
	if err == nil {
		v.WriteAs(job)
	}
	return v, err
}

func (c *Catalog) bind(s *snapshot, bindings []store.Binding) (*store.View, error) {
	v, err := store.NewView(c.conn, c.space, bindings)
	if err != nil {
		return nil, err
	}
	v.Deny(s.denied)
	if s.oldFormat {
		v.MarkOldFormat()
	}
	return v, nil
}
