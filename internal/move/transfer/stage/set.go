// Package stage holds what an import has read before Redis is touched: table
// definitions in memory and their rows in a temporary file. Readers fill a Set,
// and may change a definition after its rows, as dumps do.
package stage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Name is a table's name in its source. Schema, which is a database in MySQL,
// may be empty.
type Name struct{ Schema, Table string }

func (n Name) String() string {
	if n.Schema == "" {
		return n.Table
	}
	return n.Schema + "." + n.Table
}

// Set is the tables of one import. It is not safe for concurrent use.
type Set struct {
	// Live returns the table of that name in Redis, or nil.
	Live func(name string) *schema.Table
	// Reject gets each bad row, and returns an error to end the import.
	Reject func(*RowError) error
	Filter Filter
	// Zone is the time zone in which each dump starts.
	Zone value.Zone
	// KeepsViews is set if the views of a MySQL source are wanted.
	KeepsViews bool

	tables []*Table
	views  []View
	// offered lists the names that the filter has judged.
	offered map[Name]bool
	// omitting lists the patterns of columns that have matched one.
	omitting        map[string]bool
	spool           spool
	notes           []string
	noted           map[string]bool
	skipped, listed []Group
}

// Group is the names that one line of a summary is about.
type Group struct {
	Title string
	Names []string
}

// NewSet returns an empty Set that sees no live table and refuses bad rows.
func NewSet() *Set {
	return &Set{
		Live:     func(string) *schema.Table { return nil },
		Reject:   func(bad *RowError) error { return bad },
		offered:  map[Name]bool{},
		omitting: map[string]bool{},
		noted:    map[string]bool{},
	}
}

// Close removes the temporary file.
func (s *Set) Close() { s.spool.close() }

// Tables returns the tables in the order they were defined.
func (s *Set) Tables() []*Table { return s.tables }

// Find returns the table that a source calls by this name, or nil. Letter case and
// a missing schema matter only where they tell tables apart.
func (s *Set) Find(name Name) *Table {
	if t := s.Exact(name); t != nil {
		return t
	}
	for _, t := range s.tables {
		if strings.EqualFold(t.Name.Table, name.Table) && (t.Name.Schema == name.Schema || t.Name.Schema == "" || name.Schema == "") {
			return t
		}
	}
	return nil
}

// Exact returns the table of exactly this name, or nil.
func (s *Set) Exact(name Name) *Table {
	if i := slices.IndexFunc(s.tables, func(t *Table) bool { return t.Name == name }); i >= 0 {
		return s.tables[i]
	}
	return nil
}

// Define adds a table. Of two that share a name, the later gets its schema as a
// prefix, unless it has none.
func (s *Set) Define(name Name, def schema.Definition) (*Table, error) {
	if s.Exact(name) != nil {
		return nil, fault.New(fault.ErrDuplicate, "defined twice").InTable(name.Table)
	}
	holder := func(local string) int {
		return slices.IndexFunc(s.tables, func(t *Table) bool { return t.Def.Name == local })
	}
	def.Name = name.Table
	if at := holder(def.Name); at >= 0 {
		source, local := name, &def.Name
		if other := s.tables[at]; name.Schema == "" && !other.Borrowed {
			source, local = other.Name, &other.Def.Name
		}
		*local = schema.FreeName(strings.ReplaceAll(source.String(), ".", "_"), func(local string) bool { return holder(local) >= 0 })
		s.Note("%s is imported as %s, since its name is taken", source, *local)
	}
	t := &Table{Name: name, Def: def, set: s}
	s.tables = append(s.tables, t)
	return t, nil
}

// Target returns the table that a source writes to: one that it has defined,
// or else the live one.
func (s *Set) Target(name Name) (*Table, error) {
	if t := s.Find(name); t != nil {
		t.OnlyRead = false
		return t, nil
	}
	live := s.Live(name.Table)
	if live == nil {
		return nil, fault.New(fault.ErrSchema, "not defined; name the file with its CREATE TABLE first").InTable(name.Table)
	}
	t := &Table{Name: name, Def: live.Def.Clone(), Borrowed: true, set: s}
	s.tables = append(s.tables, t)
	return t, nil
}

// Scratch returns a table that shares the temporary file, and is not one of the set.
func (s *Set) Scratch(def schema.Definition) *Table { return &Table{Def: def, set: s} }

// Remove forgets a table and its rows.
func (s *Set) Remove(t *Table) {
	t.Clear()
	s.tables = slices.DeleteFunc(s.tables, func(other *Table) bool { return other == t })
}

// Note records something that the user should know, once.
func (s *Set) Note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !s.noted[note] {
		s.noted[note] = true
		s.notes = append(s.notes, note)
	}
}

// Notes returns what Note and List recorded.
func (s *Set) Notes() []string {
	notes := slices.Clone(s.notes)
	for _, group := range s.listed {
		notes = append(notes, group.Title+": "+strings.Join(group.Names, ", "))
	}
	return notes
}

// Skip records an object that is left out, such as a "view".
func (s *Set) Skip(kind, name string) { s.skipped = s.group(s.skipped, kind, name) }

// List adds a name to those that one remark is about.
func (s *Set) List(remark, name string) { s.listed = s.group(s.listed, remark, name) }

func (s *Set) group(groups []Group, title, name string) []Group {
	i := slices.IndexFunc(groups, func(group Group) bool { return group.Title == title })
	if i < 0 {
		i, groups = len(groups), append(groups, Group{Title: title})
	}
	if key := title + "\x00" + name; !s.noted[key] {
		s.noted[key] = true
		groups[i].Names = append(groups[i].Names, name)
	}
	return groups
}

// Skipped returns what Skip recorded, by kind.
func (s *Set) Skipped() []Group { return s.skipped }
