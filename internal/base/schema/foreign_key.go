package schema

import (
	"slices"
	"strings"
)

// Action is what happens to child rows when their parent goes or changes its key.
type Action string

// The actions. Restrict is the zero value, and also stands for NO ACTION.
const (
	Restrict Action = ""
	Cascade  Action = "cascade"
	SetNull  Action = "set null"
)

// ForeignKey refers to the primary key or a unique key of a parent table. Empty
// ParentColumns mean the parent's primary key.
type ForeignKey struct {
	Name          string   `json:"name"`
	Columns       []string `json:"columns"`
	Parent        string   `json:"parent"`
	ParentColumns []string `json:"parent_columns,omitempty"`
	OnDelete      Action   `json:"on_delete,omitempty"`
	OnUpdate      Action   `json:"on_update,omitempty"`
	// NoActionOnDelete and NoActionOnUpdate are set where Restrict was spelled NO ACTION. Migration tools compare that.
	NoActionOnDelete bool `json:"no_action_on_delete,omitempty"`
	NoActionOnUpdate bool `json:"no_action_on_update,omitempty"`
}

const restrictRule = "RESTRICT"

func (a Action) rule(noAction bool) string {
	switch {
	case a != Restrict:
		return strings.ToUpper(string(a))
	case noAction:
		return "NO ACTION"
	}
	return restrictRule
}

// DeleteRule returns OnDelete as SQL has declared it.
func (fk *ForeignKey) DeleteRule() string { return fk.OnDelete.rule(fk.NoActionOnDelete) }

// UpdateRule returns OnUpdate as SQL has declared it.
func (fk *ForeignKey) UpdateRule() string { return fk.OnUpdate.rule(fk.NoActionOnUpdate) }

// Clauses returns ON DELETE and ON UPDATE, each after a space, unless it is RESTRICT.
func (fk *ForeignKey) Clauses() (text string) {
	if rule := fk.DeleteRule(); rule != restrictRule {
		text += " ON DELETE " + rule
	}
	if rule := fk.UpdateRule(); rule != restrictRule {
		text += " ON UPDATE " + rule
	}
	return text
}

// madeUpInfix stands between the table's name and a number in the name of a foreign key that was declared without one.
const madeUpInfix = "_ibfk_"

// nameAfterRename returns what a foreign key is called once its table has another name.
func nameAfterRename(key, from, to string) string {
	number, madeUp := strings.CutPrefix(key, from+madeUpInfix)
	if name := to + madeUpInfix + number; madeUp && len(name) <= MaxNameLength {
		return name
	}
	return key
}

// Rename changes the table's name. As in InnoDB, the foreign keys that are named after it follow.
func (d *Definition) Rename(to string) {
	for i := range d.ForeignKeys {
		fk := &d.ForeignKeys[i]
		name := nameAfterRename(fk.Name, d.Name, to)
		if !slices.ContainsFunc(d.ForeignKeys, func(other ForeignKey) bool { return strings.EqualFold(other.Name, name) }) {
			fk.Name = name
		}
	}
	d.Name = to
}

// Renamed returns the table under another name, with all its keys in Redis.
func (t *Table) Renamed(to string) *Table {
	renamed := *t
	renamed.Def, renamed.Indexes = t.Def.Clone(), slices.Clone(t.Indexes)
	renamed.Def.Rename(to)
	for i, fk := range t.Def.ForeignKeys {
		added := slices.IndexFunc(t.Indexes, func(ix *Index) bool { return ix.Name == fk.Name })
		declared := slices.ContainsFunc(t.Def.Indexes, func(ix IndexDef) bool { return ix.Name == fk.Name })
		if added >= 0 && !declared {
			renamed.Indexes[added] = new(*t.Indexes[added])
			renamed.Indexes[added].Name = renamed.Def.ForeignKeys[i].Name
		}
	}
	return &renamed
}
