package expr_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

func TestRefusals(t *testing.T) {
	f := readFixture()
	for _, c := range []struct {
		sql  string
		kind error
		want string
	}{
		{"NO_SUCH_FUNCTION(s)", fault.ErrUnsupported, "the function NO_SUCH_FUNCTION is not supported"},
		{"ROUND(1, 2, 3)", fault.ErrInvalid, "ROUND takes 1 to 2 argument(s), not 3"},
		{"nothing + 1", fault.ErrSchema, "unknown column nothing"},
		{"(1, 2) = 1", fault.ErrInvalid, "operand should contain 2 column(s), not 1"},
		{"SUM(MAX(i))", fault.ErrInvalid, "MAX(i) is not allowed here"},
		{"b * b * b", fault.ErrInvalid, "BIGINT value is out of range"},
		{"u - 100", fault.ErrInvalid, "BIGINT UNSIGNED value is out of range"},
		{"1e308 * 10", fault.ErrInvalid, "DOUBLE value is out of range"},
		{"REPEAT('ab', 2000000000)", fault.ErrLimit, "longer than the limit"},
		{"REPLACE(REPEAT('a', 100000), 'a', REPEAT('b', 100000))", fault.ErrLimit, "longer than the limit"},
		{`s REGEXP '(a)\\1'`, fault.ErrInvalid, "RE2"},
		{"JSON_EXTRACT(j, '$**.a')", fault.ErrUnsupported, "'$**.a'"},
		{"ST_X('LINESTRING(0 0, 1 1)')", fault.ErrUnsupported, "not a POINT"},
		{"s COLLATE utf8mb4_bin = s COLLATE utf8mb4_general_ci", fault.ErrInvalid, "illegal mix of collations"},
	} {
		if _, _, err := f.run(c.sql); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %v: %s", c.sql, err, c.kind, c.want)
		}
	}
}

func TestStrictTurnsWarningsIntoErrors(t *testing.T) {
	for _, sql := range []string{"1 / 0", "1 % 0", "'1x' + 1", "DATE('x')", "LN(0)", "CAST(1000 AS DECIMAL(2))", "DATE '9999-12-31' + INTERVAL 1 DAY"} {
		e := must(parse(sql))
		if _, err := expr.Eval(e, &expr.Env{}); err != nil {
			t.Errorf("%s: %v", sql, err)
		}
		if _, err := expr.Eval(e, &expr.Env{Strict: true}); !errors.Is(err, fault.ErrInvalid) {
			t.Errorf("%s gives %v when strict", sql, err)
		}
	}
}

func TestDepthLimit(t *testing.T) {
	var e expr.Expr = &expr.Literal{Value: value.Int(1)}
	// Each level uses its operand twice, which must not double the work.
	for range expr.MaxDepth - 1 {
		e = &expr.In{X: e, List: []expr.Expr{&expr.Literal{Value: value.Int(0)}, &expr.Literal{Value: value.Int(1)}}}
	}
	if v, err := expr.Eval(e, &expr.Env{}); v != value.Int(1) {
		t.Errorf("got %s, %v", v, err)
	}
	if _, err := expr.Eval(&expr.Unary{Op: expr.Not, X: e}, &expr.Env{}); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestArgumentsDifferBetweenRuns(t *testing.T) {
	text := expr.TypeOf(value.Text(""))
	compiler := expr.Compiler{Params: []value.Type{text, text}, Arg: func(int) value.Value { panic("no type depends on a value") }}
	x := must(compiler.Compile(must(parse("'b' IN (?, 'c', 'd', 'e', 'f', 'g', 'h', 'i') AND DATE '2020-01-01' < ?"))))
	for _, c := range [][3]string{{"B", "2021-1-1", "1"}, {"a", "2021-1-1", "0"}, {"b", "2019-1-1", "0"}} {
		if got := must(x.Eval(&expr.Env{Args: []value.Value{value.Text(c[0]), value.Text(c[1])}}, nil)); got.String() != c[2] {
			t.Errorf("%v gives %s", c, got)
		}
	}
}

func TestArgumentDecidesScale(t *testing.T) {
	if got := must(expr.Eval(must(parse("ROUND(1.256, ?)")), &expr.Env{Args: []value.Value{value.Int(1)}})); got.String() != "1.3" {
		t.Errorf("got %s", got)
	}
}

func TestFunctionsWithState(t *testing.T) {
	env := &expr.Env{Effects: expr.Effects{LastInsertID: 4}}
	if got := must(expr.Eval(must(parse("LAST_INSERT_ID(LAST_INSERT_ID() + 1)")), env)); got != value.Uint(5) || env.LastInsertID != 5 {
		t.Errorf("got %s and %d", got, env.LastInsertID)
	}
	for _, sql := range []string{"RAND()", "RAND(1)", "UUID()"} {
		if _, rows, err := readFixture().run(sql); err != nil || rows[0] == rows[1] || expr.Constant(must(parse(sql))) {
			t.Errorf("%s gives %v, %v", sql, rows, err)
		}
	}
}

func TestListMembership(t *testing.T) {
	list := &expr.Slot{Type: value.Type{Base: value.TypeList}}
	row := []value.Value{must(value.List([]string{"go", `a"b`}))}
	for element, want := range map[string]bool{`"go"`: true, `"Go"`: false, `"a\u0022b"`: true} {
		call := &expr.Call{Name: "JSON_CONTAINS", Args: []expr.Expr{list, &expr.Literal{Value: value.Text(element)}}}
		has, ok := expr.AsHas(call)
		if !ok {
			t.Fatalf("%s is not seen as a membership test", call)
		}
		for _, e := range []expr.Expr{call, has} {
			if got := must(must(new(expr.Compiler).Compile(e)).Holds(&expr.Env{}, row)); got != want {
				t.Errorf("%s is %t", e, got)
			}
		}
	}
}

func TestAnyArgumentsGiveAValueOrAnError(t *testing.T) {
	constants := operands()
	for name, arity := range expr.Arities() {
		if name == "sleep" {
			continue // Large arguments would take years.
		}
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, uint64(len(name))))
			for range 10 * sqltest.Setting(t, "RELKEY_TEST_TRIES", 20) {
				call := &expr.Call{Name: name}
				for range min(arity[0]+r.IntN(3), arity[1]) {
					call.Args = append(call.Args, constants[r.IntN(len(constants))])
				}
				x, err := new(expr.Compiler).Compile(call)
				var v value.Value
				if err == nil {
					v, err = x.Eval(&expr.Env{Now: statementTime}, nil)
				}
				if _, ok := errors.AsType[*fault.Error](err); err != nil && !ok || err == nil && (v.IsNull() && x.NotNull || !v.IsNull() && v.Kind() != x.Type.Kind()) {
					t.Fatalf("%s gives %#v, %v", call, v, err)
				}
			}
		})
	}
}

func TestEveryFunctionIsDocumented(t *testing.T) {
	page := string(must(os.ReadFile("../../../docs/functions.md")))
	for name := range expr.Arities() {
		if !strings.Contains(page, "`"+strings.ToUpper(name)+"`") {
			t.Errorf("%s is missing", name)
		}
	}
}

func TestTreesPrintAsTheSameSQL(t *testing.T) {
	for _, sql := range []string{
		"(a + 1) * (-b)", "NOT (a IS NOT NULL)", "t.a = ? AND (b < 2.50 OR c >= 1e0)", "a NOT IN (1, 'it''s', NULL, 0x1F)",
		"a NOT BETWEEN DATE '2020-01-02' AND DATE_ADD(b, INTERVAL 1 DAY)", "a LIKE 'x%' ESCAPE '!'", "(a COLLATE utf8mb4_bin) NOT REGEXP 'x'",
		"CASE a WHEN 1 THEN CAST(b AS CHAR(3)) ELSE CAST(c AS UNSIGNED) END", "(a, b) <=> (1, 2)", "COUNT(*)",
		"GROUP_CONCAT(DISTINCT a, b ORDER BY c DESC, d SEPARATOR ';')",
	} {
		if got := must(parse(sql)).String(); got != sql {
			t.Errorf("got %s, want %s", got, sql)
		}
	}
}

func TestEqual(t *testing.T) {
	for sql, want := range map[string]bool{
		"(upper(A) + 1, UPPER(a) + 1)": true, "(a + 1, a + 1.0)": false, "('a', 'A')": false, "(a IN (1), a NOT IN (1))": false, "(?, ?)": false,
		"(CASE a WHEN 1 THEN 2 END, CASE WHEN a THEN 1 ELSE 2 END)": false, "(SUM(a), SUM(DISTINCT a))": false, "(t.a, a)": false,
	} {
		if pair := must(parse(sql)).(*expr.Row).Items; expr.Equal(pair[0], pair[1]) != want {
			t.Errorf("%s: want %t", sql, want)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	f := readFixture()
	for _, sql := range []string{"i > 5", "s = 'hello world' AND dt >= '2020-01-01'", "d * i + 1", "s LIKE '%wor%'", "YEAR(dt)"} {
		b.Run(sql, func(b *testing.B) {
			x, env := must(new(expr.Compiler).Compile(f.bind(must(parse(sql))))), &expr.Env{}
			b.ReportAllocs()
			for b.Loop() {
				must(x.Eval(env, f.rows[0]))
			}
		})
	}
}

func TestHiddenDigitsPassThroughComputed(t *testing.T) {
	third := must(new(expr.Compiler).Compile(must(parse("1 / 3"))))
	compiler := expr.Compiler{Resolve: func(e expr.Expr) (*expr.Compiled, error) {
		if _, ok := e.(*expr.Column); ok {
			return expr.Computed(third.Info, third.Unrounded), nil
		}
		return nil, nil
	}}
	if got := must(must(compiler.Compile(must(parse("CONCAT(q, ' ', q * 3)")))).Eval(&expr.Env{}, nil)); got.String() != "0.3333 1.0000" {
		t.Errorf("got %s", got)
	}
}
