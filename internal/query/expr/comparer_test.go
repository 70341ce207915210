package expr_test

import (
	"bytes"
	"cmp"
	"testing"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// operands returns constants of every kind, with awkward values among them.
func operands() []expr.Expr {
	var all []expr.Expr
	for _, item := range must(parse(`(NULL, 0, 1, -1, 2, 7, 20, 99, 127, 128, -129, 1900, 2020, 2156, 2147483648, 9007199254740993,
		9223372036854775807, -9223372036854775807 - 1, 18446744073709551615, 0.5, 2.000, 12.50, 12.505, -0.05, 10.25, 1.1, 99999999.995,
		99999999999999999999999999999999999999999999999999999999999999999, 0.1e0, 2e0, -0e0, 9007199254740992e0, 1e39, -1e308, 1e-320,
		'', ' ', 'abc', 'ABC  ', 'ecole', 'large', 'x,a', '7', '7 apples', '12.5', '1e999', '%', '$.a', '$[0]', '{"a": [1]}', '%Y%j%f%p%D', 'DAY', '+14:00',
		'2020-02-29', '2020-02-29 13:14:15.0001', '0000-00-00', '2020-02-30', '2020-00-15', '9999-12-31 23:59:59', '12:34:56.5', '-838:59:59',
		x'ff', x'616263', 0x07, DATE '2021-03-04', TIMESTAMP '2019-12-31 23:59:59.125', TIME '08:30:00', TIME '-100:00:00', POINT(1, 2))`)).(*expr.Row).Items {
		literal, ok := item.(*expr.Literal)
		if !ok {
			literal = &expr.Literal{Value: must(expr.Eval(item, &expr.Env{}))}
		}
		all = append(all, literal)
	}
	return all
}

// eachComparison calls test for each column of the fixture and each constant.
func eachComparison(test func(c expr.Comparer, column value.Type, stored []value.Value, v value.Value)) {
	f := readFixture()
	for _, e := range operands() {
		x := must(new(expr.Compiler).Compile(e))
		for i, column := range f.columns {
			var stored []value.Value
			for _, row := range f.rows {
				stored = append(stored, row[i])
			}
			test(must(expr.NewComparer(expr.Info{Type: column.Type}, x.Info)), column.Type, stored, must(x.Eval(&expr.Env{}, nil)))
		}
	}
}

func TestKeysAreEqualExactlyWhenValuesAre(t *testing.T) {
	eachComparison(func(c expr.Comparer, column value.Type, stored []value.Value, v value.Value) {
		for _, s := range stored {
			a, b := c.AppendKey(nil, s), c.AppendKey(nil, v)
			if equal := c.Compare(s, v) == 0; bytes.HasPrefix(a, b) != equal || bytes.HasPrefix(b, a) != equal {
				t.Errorf("%s %s and %s have the keys %q and %q", column, s.Brief(), v.Brief(), a, b)
			}
		}
	})
}

func TestBoundsSelectTheSameRows(t *testing.T) {
	bounded := 0
	eachComparison(func(c expr.Comparer, column value.Type, stored []value.Value, v value.Value) {
		bound, order, ok := c.Bound(v)
		if !ok {
			return
		}
		bounded++
		if _, err := column.Parse(column.Format(bound)); err != nil || bound.Kind() != column.Kind() {
			t.Errorf("the bound %#v for %s is no %s", bound, v.Brief(), column)
		}
		for _, s := range stored {
			viaIndex, direct := cmp.Or(value.Compare(s, bound, column.Collation), order), c.Compare(s, v)
			if (viaIndex == 0) != (direct == 0) || c.Ordered() && viaIndex != direct {
				t.Errorf("%s %s against %s is %d, but %d through the bound %s, %d", column, s.Brief(), v.Brief(), direct, viaIndex, bound.Brief(), order)
			}
		}
	})
	if bounded < 1000 {
		t.Errorf("only %d comparisons can use an index", bounded)
	}
}

func TestIndexable(t *testing.T) {
	f := readFixture()
	for sql, want := range map[string]bool{
		"i = '7'": true, "i = 7e0": true, "d = b": true, "da = '2020-01-01'": true, "ts = da": true, "sb = s": true, "e = 'x'": true,
		"sb = JSON_EXTRACT(j, '$.a')": false,
		"s = 7":                       false, "s = sb": false, "s = da": false, "s = BINARY 'a'": false, "tm = dt": false, "e = 1": false,
	} {
		sides := f.bind(must(parse(sql))).(*expr.Binary)
		left, right := must(new(expr.Compiler).Compile(sides.Left)), must(new(expr.Compiler).Compile(sides.Right))
		if got := must(expr.NewComparer(left.Info, right.Info)).Indexable(); got != want {
			t.Errorf("%s: got %t", sql, got)
		}
	}
}

func TestSetFollowsThreeValuedLogic(t *testing.T) {
	c := expr.Info{Type: value.Type{Base: value.TypeInt}}.Comparer()
	one, two, null := value.Int(1), value.Int(2), value.Value{}
	set := expr.NewSet([]expr.Comparer{c, c})
	check := func(a, b value.Value, want string) {
		t.Helper()
		if got := set.Contains([]value.Value{a, b}); got.String() != want {
			t.Errorf("(%s, %s) gives %s, want %s", a, b, got, want)
		}
	}
	check(null, null, "0")
	if set.Add([]value.Value{one, one}) == 0 || set.Add([]value.Value{one, one}) != 0 {
		t.Error("only a new row takes memory")
	}
	check(one, one, "1")
	check(one, null, "NULL")
	check(two, null, "0")
	set.Add([]value.Value{two, null})
	check(two, one, "NULL")
	check(two, null, "NULL")
	check(one, two, "0")
}

func TestLikePrefix(t *testing.T) {
	for _, c := range []struct {
		pattern string
		escape  rune
		prefix  string
		whole   bool
	}{
		{"ab%c", 0, "ab", false}, {`é\%_`, 0, "é%", false}, {"%a", 0, "", false}, {`a\`, 0, `a\`, true},
		{`a\!_`, '!', `a\_`, true}, {`a\%`, expr.NoEscape, `a\`, false}, {"\xff\xfe%", 0, "\xff\xfe", false},
	} {
		if prefix, whole := expr.LikePrefix(c.pattern, c.escape); prefix != c.prefix || whole != c.whole {
			t.Errorf("%q gives %q, %t", c.pattern, prefix, whole)
		}
	}
}
