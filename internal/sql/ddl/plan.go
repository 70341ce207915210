package ddl

import (
	"errors"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/sqltext"
)

// phase orders the clauses of a statement. As in MariaDB, their written order
// matters little: drops and changes name the old columns, and all else the new.
type phase int

const (
	setOptions phase = iota
	dropForeignKeys
	dropKeys
	dropColumns
	changeColumns
	finishRenames
	placeColumns
	addKeys
	finishTable
	phases
)

// plan is the edits that one statement makes to a definition.
type plan struct {
	edits  [phases][]func(*schema.Definition) error
	nextID uint64
	// notes are the clauses that the latest apply has skipped.
	notes fault.Warnings
}

func (p *plan) add(when phase, edit func(*schema.Definition) error) {
	p.edits[when] = append(p.edits[when], edit)
}

func (p *plan) apply(def *schema.Definition) error {
	p.notes = fault.Warnings{}
	for _, edits := range p.edits {
		for _, edit := range edits {
			err := edit(def)
			if note, ok := errors.AsType[skipError](err); ok {
				p.notes.Add(fault.LevelNote, note.error)
			} else if err != nil {
				return err
			}
		}
	}
	spellColumns(def)
	return nil
}

// setCollation sets the table's default, and with convert that of every column.
func (p *plan) setCollation(collation value.Collation, convert bool) {
	p.add(setOptions, func(def *schema.Definition) error {
		if def.Collation = nil; collation != value.GeneralCI {
			def.Collation = &collation
		}
		for i := range def.Columns {
			if c := &def.Columns[i]; convert && sqltext.HasCollation(c.Type) {
				c.Type.Collation = collation
			}
		}
		return nil
	})
}

func named(name string) func(string) bool {
	return func(other string) bool { return strings.EqualFold(name, other) }
}

func findColumn(def *schema.Definition, name string) int {
	return slices.IndexFunc(def.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) })
}

func findIndex(def *schema.Definition, name string) int {
	return slices.IndexFunc(def.Indexes, func(ix schema.IndexDef) bool { return strings.EqualFold(ix.Name, name) })
}

func findForeignKey(def *schema.Definition, name string) int {
	return slices.IndexFunc(def.ForeignKeys, func(fk schema.ForeignKey) bool { return strings.EqualFold(fk.Name, name) })
}

// skipError is the failure of a clause that IF EXISTS or IF NOT EXISTS excuses.
type skipError struct{ error }

// unknown returns the error for a name that was not found.
func unknown(def *schema.Definition, what, name string) *fault.Error {
	return fault.New(fault.ErrSchema, "unknown %s %q", what, name).InTable(def.Name)
}

func unknownColumn(def *schema.Definition, name string) error {
	return unknown(def, "column", name).Numbered(fault.UnknownColumn).Worded("Unknown column '%s' in '%s'", name, def.Name)
}

func cannotDrop(def *schema.Definition, what, name string, ifExists bool) error {
	err := unknown(def, what, name).Numbered(fault.CannotDrop).
		Worded("Can't DROP %s `%s`; check that it exists", strings.ToUpper(what), name)
	if ifExists {
		return skipError{err}
	}
	return err
}

// present is the note that IF NOT EXISTS leaves for a column or a key.
func present(what, name string, number uint16) error {
	return skipError{fault.New(fault.ErrDuplicate, "Duplicate %s name '%s'", what, name).Numbered(number)}
}
