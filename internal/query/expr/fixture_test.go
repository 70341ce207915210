package expr_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/ddl"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

var statementTime = time.Date(2024, 5, 6, 7, 8, 9, 123456000, time.UTC)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parseStatement(sql string) (query.Statement, error) {
	tree, err := syntax.Parse(script.Text(sql), syntax.Mode{})
	if err != nil {
		return nil, err
	}
	l := lower.New(tree)
	return l.Statement(tree.Node), l.Err
}

func parse(sql string) (expr.Expr, error) {
	statement, err := parseStatement("SELECT " + sql)
	if err != nil {
		return nil, err
	}
	return statement.(*query.Select).Items[0].Expr, nil
}

// fixture is the table in testdata/table.sql, in memory.
type fixture struct {
	statements []string
	columns    []schema.Column
	rows       [][]value.Value
}

func readFixture() *fixture {
	f := &fixture{statements: strings.Split(string(must(os.ReadFile("testdata/table.sql"))), ";")}
	tree := must(syntax.Parse(script.Text(f.statements[0]), syntax.Mode{}))
	f.columns = ddl.Translate(lower.New(tree), tree, false).(*ddl.CreateTable).Def.Columns
	for _, literals := range must(parseStatement(f.statements[1])).(*query.Insert).Rows {
		var row []value.Value
		for i, e := range literals {
			row = append(row, must(f.columns[i].Type.Coerce(must(expr.Eval(e, &expr.Env{})))))
		}
		f.rows = append(f.rows, row)
	}
	return f
}

// bind replaces the columns in e with slots.
func (f *fixture) bind(e expr.Expr) expr.Expr {
	return must(expr.Rewrite(e, func(node expr.Expr) (expr.Expr, error) {
		if column, ok := node.(*expr.Column); ok {
			if i := slices.IndexFunc(f.columns, func(c schema.Column) bool { return c.Name == column.Name }); i >= 0 {
				return &expr.Slot{Index: i, Type: f.columns[i].Type, Name: column.Name}, nil
			}
		}
		return nil, nil
	}))
}

// run computes SELECT sql FROM t.
func (f *fixture) run(sql string) (*expr.Compiled, []value.Value, error) {
	e, err := parse(sql)
	if err != nil {
		return nil, nil, err
	}
	env := &expr.Env{Now: statementTime}
	e, rows, err := f.aggregate(f.bind(e), env)
	if err != nil {
		return nil, nil, err
	}
	x, err := new(expr.Compiler).Compile(e)
	results := make([]value.Value, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		results[i], err = x.Eval(env, rows[i])
	}
	return x, results, err
}

// aggregate returns e and the rows that it reads: the table's, or one of e's aggregates.
func (f *fixture) aggregate(e expr.Expr, env *expr.Env) (expr.Expr, [][]value.Value, error) {
	var results []value.Value
	e, err := expr.Rewrite(e, func(node expr.Expr) (expr.Expr, error) {
		call, ok := node.(*expr.Aggregate)
		if !ok {
			return nil, nil
		}
		g, err := new(expr.Compiler).CompileAggregate(call)
		if err != nil {
			return nil, err
		}
		group := g.New()
		for _, row := range f.rows {
			if _, err := group.Add(env, row); err != nil {
				return nil, err
			}
		}
		v, err := group.Result(env)
		results = append(results, v)
		return g.Slot(len(results)-1, ""), err
	})
	if results == nil {
		return e, f.rows, err
	}
	return e, [][]value.Value{results}, err
}
