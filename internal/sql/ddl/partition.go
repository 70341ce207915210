package ddl

import (
	"cmp"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/schema"
)

// partitionBy takes KEY and HASH alike: which rows share a partition is relkey's own
// affair, so LINEAR, ALGORITHM and the partitions' names change nothing.
func (t *translator) partitionBy(p *plan, n *ast.PartitionOptions) {
	const useKey = "use PARTITION BY KEY (columns), and a sorted index for ranges"
	names := n.ColumnNames
	column, plain := n.Expr.(*ast.ColumnNameExpr)
	switch {
	case n.Tp != ast.PartitionTypeKey && n.Tp != ast.PartitionTypeHash:
		t.omitOr(useKey, "PARTITION BY %s", n.Tp)
		return
	case n.Expr != nil && !plain:
		t.omitOr(useKey, "PARTITION BY HASH of an expression")
		return
	case plain:
		names = []*ast.ColumnName{column.Name}
	}
	p.add(setOptions, removePartitioning)
	p.add(finishTable, func(def *schema.Definition) error {
		def.Partitioning = &schema.Partitioning{Count: int(min(n.Num, 1<<31-1))}
		for _, name := range names {
			i := findColumn(def, name.Name.O)
			if i < 0 {
				return unknown(def, "partition column", name.Name.O)
			}
			def.Partitioning.Columns = append(def.Partitioning.Columns, cmp.Or(def.Columns[i].Stored, def.Columns[i].Name))
		}
		return nil
	})
}

func removePartitioning(def *schema.Definition) error {
	def.Partitioning = nil
	return nil
}
