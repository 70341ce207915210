package ddl

import (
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
}

func (p *plan) add(when phase, edit func(*schema.Definition) error) {
	p.edits[when] = append(p.edits[when], edit)
}

func (p *plan) apply(def *schema.Definition) error {
	for _, edits := range p.edits {
		for _, edit := range edits {
			if err := edit(def); err != nil {
				return err
			}
		}
	}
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

// unknown returns the error for a name that was not found, or nil if IF EXISTS allows that.
func unknown(def *schema.Definition, what, name string, ifExists bool) error {
	if ifExists {
		return nil
	}
	return fault.New(fault.ErrSchema, "unknown %s %q", what, name).InTable(def.Name)
}
