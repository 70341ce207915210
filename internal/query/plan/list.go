package plan

import (
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// listedRows is the guess at the size of a relation that is made in memory.
const listedRows = 100

// List yields the rows of a relation that is made in memory.
type List struct {
	Listing *query.Listing
	Columns []Move
	// Equal has constants that a later filter compares columns with, by the columns' names.
	Equal map[string]*Expr
}

func (*List) node() {}

// listRelation binds a listing as a derived table whose query is never planned.
func listRelation(listing *query.Listing) *relation {
	r := &relation{alias: listing.Alias, derived: &block{list: &List{Listing: listing, Equal: map[string]*Expr{}}}}
	for _, c := range listing.Columns {
		r.columns = append(r.columns, column{name: c.Name, info: expr.Info{Type: c.Type, NotNull: c.NotNull}})
	}
	return r
}

// narrowList notes the conditions that let the maker of a relation leave rows out.
func (p *planner) narrowList(r *relation, conds []expr.Expr) {
	for _, e := range conds {
		x, values := alternatives(e)
		owner, column := p.columnOf(x)
		if owner == r && len(values) == 1 && expr.Constant(values[0]) {
			r.derived.list.Equal[r.columns[column].name] = p.compile(values[0])
		}
	}
}
