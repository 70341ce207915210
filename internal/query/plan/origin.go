package plan

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/expr"
)

// Origin says which column of a relation a result's column shows. It is zero for a computed value.
type Origin struct {
	// Alias names the relation in the query, and Name the column in the relation.
	Alias, Name string
	// Table is the stored table that has the values, also behind a derived one, or nil.
	// Column is the position in it.
	Table  *schema.Table
	Column int
}

// declaration returns the column of a stored table, in any database, that e is a bare reference to, or nil.
func (p *planner) declaration(e expr.Expr) *schema.Column {
	switch r, i := p.columnOf(e); {
	case r != nil && r.table != nil:
		return &r.table.Columns[i]
	case r != nil && r.derived != nil && r.derived.list != nil:
		return r.derived.list.Listing.Columns[i].Stored
	}
	return nil
}

func (p *planner) originOf(e expr.Expr) Origin {
	r, i := p.columnOf(e)
	if r == nil {
		return Origin{}
	}
	origin := Origin{Table: r.table, Column: i}
	if r.derived != nil && i < len(r.derived.outputs) {
		origin = p.originOf(r.derived.outputs[i].value.Source)
	}
	origin.Alias, origin.Name = r.alias, r.columns[i].name
	return origin
}
