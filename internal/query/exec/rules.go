package exec

// Storage obeys a table's expressions, and tells nobody what a lax write has let pass. So a
// statement that collects warnings goes through the expressions once more.

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/store"
)

// writing returns the statement as a table's expressions see it.
func (w *writer) writing() schema.Writing {
	mode := &w.options.Mode
	author := schema.Author{Session: w.options.Session, Lax: mode.Lax || w.Ignore, QuietDivision: mode.QuietDivision}
	author.Upserts = w.Verb == plan.Insert
	author.Overwrites = w.Table.Rules() != nil && slices.ContainsFunc(w.Set, w.overwrites)
	return schema.Writing{Author: author, Now: w.env.Now}
}

// overwrites reports whether neither an assignment nor the table's expressions read its column.
func (w *writer) overwrites(a plan.Assignment) bool {
	return !w.Table.Rules().Concerned[a.Column] && !expr.Contains(a.Value.Source, func(node expr.Expr) bool {
		slot, ok := node.(*expr.Slot)
		return ok && slot.Index == w.Slots[a.Column]
	})
}

func isStored(c schema.Column) bool { return c.Generated != nil && !c.Virtual }

func (w *writer) warnsOfRules(t *schema.Table) bool {
	return t.Rules() != nil && w.env.Warnings != nil && w.writing().Lax
}

// warnOfRules raises the warnings of the row that an update makes.
func (w *writer) warnOfRules(t *plan.Target, frame schema.Row, set []store.Assignment) {
	if len(set) > 0 && w.warnsOfRules(t.Table) {
		w.obeyAloud(t.Table, newRow(t, frame, set))
	}
}

func (w *writer) obeyAloud(t *schema.Table, row schema.Row) {
	writing := w.writing()
	writing.Warnings = w.env.Warnings
	writing.Clipped = func(column int, v value.Value, why error) {
		c := &t.Columns[column]
		w.env.Report(fault.LevelWarning, w.misfit(t, c, v, warningNumber(numberOf(why), c.Type, v)))
	}
	_ = t.Obey(row, writing) // Storage reports what fails.
}

// checkLaterRow applies the checks to a new row that others precede. Storage would do so
// before it tries any of those, whose failure must come first.
func (w *writer) checkLaterRow(frame schema.Row, before int) error {
	if before == 0 || w.Ignore {
		return nil
	}
	return atRow(w.Table.CheckRow(frame, w.writing()), before, true)
}

// newRow returns a target's row in a frame, with some assignments made.
func newRow(t *plan.Target, frame schema.Row, set []store.Assignment) schema.Row {
	row := schema.Pick(frame, t.Slots)
	for _, a := range set {
		row[a.Column] = a.Value
	}
	return row
}
