package plan

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// Outline is what the names of a query stand for. A view or a table is defined from it.
type Outline struct {
	// Columns have the names and types of the result. One that is a table's column also has its default and comment.
	Columns []schema.Column
	// Unnamed tells for each column whether its name is only the text of its expression.
	Unnamed []bool
	// Stars has the columns that each * stands for, by its Item.Offset.
	Stars map[int][]expr.Column
	// Reads has the columns of each table and view that the query itself names.
	Reads map[string][]string
	// Updatable is set if a view of this query could be written through.
	Updatable bool
}

// Describe resolves the names of a query, and does not plan it.
func Describe(q *query.Select, c Context) (*Outline, error) {
	p := newPlanner(c)
	p.outline = &Outline{Stars: map[int][]expr.Column{}, Reads: map[string][]string{}}
	b, err := p.bindSelect(q, &scope{})
	if p.fail(err); p.err != nil {
		return nil, p.err
	}
	for position, out := range b.outputs {
		var column schema.Column
		if from := p.declaration(out.value.Source); from != nil {
			column = schema.Column{Default: from.Default, DefaultNow: from.DefaultNow, OnUpdateNow: from.OnUpdateNow}
			column.Comment = from.Comment
			if e := from.DefaultExpression; e != nil && len(e.Tree.ColumnNames()) == 0 {
				column.DefaultExpression = e
			}
			if from.Auto {
				column.Default = new("0")
			}
		}
		column.Name, column.Type, column.NotNull = out.name, storable(out.value.Type), out.value.NotNull
		column.Type = bounded(column.Type, p.outputWidth([]*block{b}, position), widestDefined)
		p.outline.Columns = append(p.outline.Columns, column)
		p.outline.Unnamed = append(p.outline.Unnamed, p.isUnnamed(out))
	}
	for _, r := range b.relations {
		p.outline.Updatable = p.outline.Updatable || r.table != nil && mergeable(&query.View{Query: q}, false)
	}
	return p.outline, nil
}

// isUnnamed follows the column of a compound query to its first SELECT.
func (p *planner) isUnnamed(out output) bool {
	if r, i := p.columnOf(out.value.Source); r != nil && r.compound != nil {
		return p.isUnnamed(r.compound.inputs[0].outputs[i])
	}
	return out.unnamed
}

// addRead and addStar do nothing to a nil Outline.
func (o *Outline) addRead(name string, r *relation) {
	if o == nil {
		return
	}
	o.Reads[name] = nil
	for _, f := range namesOf(r).fields {
		o.Reads[name] = append(o.Reads[name], f.name())
	}
}

func (o *Outline) addStar(offset int, fields []field) {
	if o == nil || offset == 0 {
		return
	}
	o.Stars[offset] = nil
	for _, f := range fields {
		o.Stars[offset] = append(o.Stars[offset], expr.Column{Table: f.relation.alias, Name: f.name()})
	}
}

// storable returns the type of a column for the values of an expression.
func storable(t value.Type) value.Type {
	switch {
	case t.Base == value.TypeNull:
		return value.Type{Base: value.TypeBinary, Length: 1}
	case t.Kind() == value.KindFloat && t.Validate() != nil:
		t.Length, t.Scale = 0, 0
	case t.Kind().IsString():
		t.Scale = 0
	}
	return t
}
