package schema

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// shortText is the widest text column that makes a link table without being asked.
const shortText = 255

// chooseLayout settles Layout and Key.
func (t *Table) chooseLayout(*Table) error {
	t.Layout = t.Def.Options.Layout
	obstacle := t.linkObstacle()
	switch {
	case t.Layout == Link && obstacle != "":
		return fault.New(fault.ErrInvalid, "layout=link does not fit: %s", obstacle)
	case t.Layout == "" && obstacle == "" && t.looksLikeLink():
		t.Layout = Link
	case t.Layout == "":
		t.Layout = Hash
	}
	if t.Key == nil && t.Layout == Link {
		t.Key = t.uniquePair()
		if t.Key == nil {
			t.Key = []int{0, 1, t.Visible()}
		}
	} else if t.Key == nil {
		t.Key = []int{t.Visible()}
	}
	t.derive()
	return nil
}

// linkObstacle says why the table cannot be a link table, or returns "".
func (t *Table) linkObstacle() string {
	d := &t.Def
	switch {
	case len(d.Columns) != 2:
		return "a link table has exactly two columns"
	case len(d.PrimaryKey) == 1:
		return "a link table's primary key has both columns"
	case d.Options.Named || d.Options.Row != "" || d.Options.Expires:
		return "a link table has no row keys to name or expire"
	case d.HasGenerated():
		return "a link table has no room for generated values"
	}
	for _, c := range d.Columns {
		if !c.NotNull || c.Auto || !c.Type.IsInteger() && !plainText(c.Type) {
			return "both columns must be NOT NULL integers or text, without AUTO_INCREMENT"
		}
	}
	for _, ix := range d.Indexes {
		if ix.Mirror != "" {
			return "a link table's sets are named by key=, and it takes no hash=, set= or zset="
		}
		if ix.Kind.Traits().Order == ByScore || ix.Kind == Unique && len(ix.Columns) == 1 {
			return "a link table's columns have neither score nor unique indexes"
		}
	}
	return ""
}

func plainText(t value.Type) bool {
	return t.Base == value.TypeChar || t.Base == value.TypeVarChar || t.Base == value.TypeText ||
		t.Base == value.TypeUUID
}

// looksLikeLink reports whether a two-column table is keyed the way link tables are.
func (t *Table) looksLikeLink() bool {
	keyed := 0
	for _, c := range t.Def.Columns {
		unbounded := c.Type.Length == 0 && c.Type.Base != value.TypeUUID
		if plainText(c.Type) && (unbounded || c.Type.Length > shortText) {
			return false
		}
		if slices.ContainsFunc(t.Def.Indexes, func(ix IndexDef) bool { return ix.Columns[0] == c.Name }) ||
			slices.ContainsFunc(t.Def.ForeignKeys, func(fk ForeignKey) bool { return fk.Columns[0] == c.Name }) {
			keyed++
		}
	}
	return keyed == 2 || t.Key != nil || t.uniquePair() != nil
}

// uniquePair returns the columns of a link table's unique index, which then
// serves as its primary key, or nil.
func (t *Table) uniquePair() []int {
	for _, ix := range t.Def.Indexes {
		if ix.Kind == Unique {
			columns, _ := t.Positions(ix.Columns)
			return columns
		}
	}
	return nil
}
