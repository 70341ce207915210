package postgres

import (
	"fmt"

	"github.com/relkey/relkey/internal/base/value"
)

// A NUMERIC without a scale takes any number of places. Its DECIMAL gets as many as its values need.

func isOpenDecimal(typ value.Type) bool {
	return typ.Base == value.TypeDecimal && typ.Length == value.MaxPrecision
}

// addPlaces makes room for a value. It serves a table that exists too, since a dump's schema may have come without the rows.
func (t *table) addPlaces(col *column, typ *value.Type, text string) {
	if !isOpenDecimal(*typ) {
		return
	}
	if wider := col.typ.Widen(*typ, text, &col.whole); isOpenDecimal(wider) && wider.Scale > typ.Scale {
		typ.Scale, t.Altered = wider.Scale, true
	}
}

// settleScales gives a generated column the places of its expression, since a dump lacks its values.
func (r *Reader) settleScales(t *table) {
	for i := range t.Def.Columns {
		c := &t.Def.Columns[i]
		switch {
		case !isOpenDecimal(c.Type), t.Borrowed && !t.Altered:
		case c.Generated != nil:
			c.Type.Scale = max(c.Type.Scale, t.scaleOfGenerated(c.Name))
		default:
			r.set.List("numeric columns that round new values to the most places seen", fmt.Sprintf("%s (%d)", t.place(c.Name), c.Type.Scale))
		}
	}
}

func (t *table) scaleOfGenerated(column string) int {
	columns, err := t.Columns()
	if err != nil {
		return 0 // The import reports a definition that does not resolve.
	}
	formula, err := columns.Compile(t.Column(column).Generated.Tree, "", false)
	if err != nil || formula.Type.Kind() == value.KindFloat {
		return maxScale
	}
	return min(formula.Type.Scale, maxScale)
}
