package ddl

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query"
)

// fromQuery leaves the definition of CREATE TABLE ... SELECT until the query's columns are known.
func (t *translator) fromQuery(create *CreateTable, n *ast.CreateTableStmt, p *plan) {
	create.Fill = &query.Insert{
		Query:  t.Select(n.Select),
		Ignore: n.OnDuplicate == ast.OnDuplicateKeyHandlingIgnore, Replace: n.OnDuplicate == ast.OnDuplicateKeyHandlingReplace,
	}
	create.With = func(selected []schema.Column) (schema.Definition, error) {
		def, whole := schema.Definition{Name: create.Def.Name}, *p
		whole.edits[placeColumns] = append(slices.Clip(p.edits[placeColumns]), func(def *schema.Definition) error {
			addSelected(def, selected)
			return nil
		})
		err := whole.apply(&def)
		return def, err
	}
}

// addSelected puts a query's columns after the declared ones. A declared column of the same name takes the place of one.
func addSelected(def *schema.Definition, selected []schema.Column) {
	var last []schema.Column
	for _, c := range selected {
		i := findColumn(def, c.Name)
		if i >= 0 {
			c = def.Columns[i]
			def.Columns = slices.Delete(def.Columns, i, i+1)
		}
		last = append(last, c)
	}
	def.Columns = append(def.Columns, last...)
}
