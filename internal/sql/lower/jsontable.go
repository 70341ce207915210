package lower

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// jsonTable returns the JSON_TABLE that a derived table stands for, or else that table.
func (l *Lowering) jsonTable(derived *query.Derived) query.Source {
	if len(derived.Query.Items) != 1 {
		return derived
	}
	call, ok := derived.Query.Items[0].Expr.(*expr.Call)
	if !ok || !strings.EqualFold(call.Name, syntax.JSONTableCall) || len(call.Args) != 2 {
		return derived
	}
	n, ok := call.Args[1].(*expr.Literal)
	if !ok || n.Value.Uint64() >= uint64(len(l.tree.JSONTables)) {
		return derived
	}
	table := l.tree.JSONTables[n.Value.Uint64()]
	for column, definition := range table.Types {
		column.Type = l.jsonColumnType(definition)
	}
	return &query.JSONTable{Document: call.Args[0], Rows: table.Rows, Alias: derived.Alias}
}

func (l *Lowering) jsonColumnType(definition *ast.ColumnDef) value.Type {
	t, ownCollation := l.ColumnType(definition.Name.Name.O, definition.Tp)
	if !ownCollation && sqltext.HasCollation(t) {
		t.Collation = value.GeneralCI
	}
	for _, option := range definition.Options {
		l.RefuseIf(option.Tp != ast.ColumnOptionCollate, "an attribute of a column of JSON_TABLE")
		if sqltext.HasCollation(t) {
			t.Collation = value.CollationByName(option.StrValue)
		}
	}
	if t.Base == value.TypeTimestamp {
		// The text is a time of the session's zone, and is shown in that.
		t.Base = value.TypeDateTime
	}
	l.Fail(t.Validate())
	return t
}
