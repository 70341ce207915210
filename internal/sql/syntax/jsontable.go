package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/script"
)

// JSONTableCall carries a JSON_TABLE, which the grammar sees as (SELECT relkey_json_table(document, n)).
// The number is its place in Tree.JSONTables.
const JSONTableCall = "relkey_json_table"

// JSONTable is what follows the document in a JSON_TABLE.
type JSONTable struct {
	Rows *expr.JSONColumn
	// Types has the types of the columns as the grammar has read them. Rows has none yet.
	Types map[*expr.JSONColumn]*ast.ColumnDef
}

// jsonTableReader reads one JSONTable. After an error it goes on harmlessly.
type jsonTableReader struct {
	*rewriter
	JSONTable
	next int
	err  error
}

func (r *rewriter) bridgeJSONTable(i int) error {
	comma, end := r.find(i+1, ","), r.closing(i)
	if comma < 0 {
		return Unexpected(r.st, r.at(end).Offset)
	}
	j := &jsonTableReader{rewriter: r, next: comma + 1, JSONTable: JSONTable{Types: map[*expr.JSONColumn]*ast.ColumnDef{}}}
	j.Rows = j.nested()
	j.expect(")")
	if j.err != nil {
		return j.err
	}
	r.drop(comma+1, end-comma)
	r.edits[i], r.edits[end] = "(SELECT "+JSONTableCall, fmt.Sprint(len(r.tree.JSONTables), "))")
	r.tree.JSONTables = append(r.tree.JSONTables, j.JSONTable)
	return nil
}

func (j *jsonTableReader) fail() {
	if j.err == nil {
		j.err = Unexpected(j.st, j.at(j.next).Offset)
	}
}

func (j *jsonTableReader) accept(words ...string) bool {
	if j.err != nil || !j.match(j.next, words...) {
		return false
	}
	j.next += len(words)
	return true
}

func (j *jsonTableReader) expect(words ...string) {
	if !j.accept(words...) {
		j.fail()
	}
}

// take returns the value of the next token, which must be of one of some kinds.
func (j *jsonTableReader) take(kinds ...script.Kind) string {
	token := j.at(j.next)
	if !slices.Contains(kinds, token.Kind) {
		j.fail()
	}
	j.next++
	return token.Value()
}

func (j *jsonTableReader) path() string { return j.take(script.String) }

func (j *jsonTableReader) nested() *expr.JSONColumn {
	c := &expr.JSONColumn{Kind: expr.JSONNested, Path: j.path()}
	j.expect("COLUMNS", "(")
	for more := j.err == nil; more; more = j.accept(",") {
		c.Columns = append(c.Columns, j.column())
	}
	j.expect(")")
	return c
}

func (j *jsonTableReader) column() *expr.JSONColumn {
	if j.accept("NESTED", "PATH") || j.at(j.next+1).Kind == script.String && j.accept("NESTED") {
		return j.nested()
	}
	c := &expr.JSONColumn{Name: j.take(script.Word, script.Name, script.String)}
	if j.accept("FOR", "ORDINALITY") {
		c.Kind, c.Type = expr.JSONOrdinality, value.Type{Base: value.TypeInt}
		return c
	}
	j.Types[c] = j.columnType()
	if j.accept("EXISTS") {
		c.Kind = expr.JSONExists
	}
	j.expect("PATH")
	c.Path = j.path()
	if c.Kind == expr.JSONValue && j.fallback(c) {
		j.fallback(c)
	}
	return c
}

// columnType has the grammar read the words up to the path, as those of a table's column.
func (j *jsonTableReader) columnType() *ast.ColumnDef {
	start := j.next
	for j.next < len(j.tokens) && !j.match(j.next, "PATH") && !j.match(j.next, "EXISTS") {
		j.next++
	}
	if j.err != nil {
		return nil
	}
	name := "`" + strings.ReplaceAll(j.at(start-1).Value(), "`", "``") + "` "
	text := name + j.st.Text[j.at(start).Offset:j.at(j.next).Offset]
	if tree, err := Parse(script.Text("CREATE TABLE t ("+text+")"), Mode{}); err == nil && tree.Types == nil {
		if table, ok := tree.Node.(*ast.CreateTableStmt); ok && len(table.Cols) == 1 {
			j.tree.Unserved = append(j.tree.Unserved, tree.Unserved...)
			return table.Cols[0]
		}
	}
	j.next = start
	j.fail()
	return nil
}

// fallback reads an ON EMPTY or ON ERROR clause, if one comes next.
func (j *jsonTableReader) fallback(c *expr.JSONColumn) bool {
	var to expr.JSONFallback
	switch {
	case j.accept("DEFAULT", "-"):
		to.Value = value.Text("-" + j.take(script.Number))
	case j.accept("DEFAULT", "NULL"), j.accept("NULL"):
	case j.accept("DEFAULT"):
		to.Value = value.Text(j.take(script.String, script.Number))
	case j.accept("ERROR"):
		to.Fail = true
	default:
		return false
	}
	if j.accept("ON", "EMPTY") {
		c.OnEmpty = to
	} else {
		j.expect("ON", "ERROR")
		c.OnError = to
	}
	return true
}
