package lower_test

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

var plainRows = []string{
	`(1,-2,18446744073709551615,-9223372036854775808,007,-0)`,
	`(1.50,-.5,5.,1e3,-2.5E-3,0.0),(NULL,null,TRUE,false)`,
	`('','it''s',"a""b",'\0\b\n\r\t\Z\\\'\"\%\_\q','名')`,
	`(0x41,X'41',x'',_binary'a',_binary 'b',N'c',_utf8mb4'd')`,
	"( /* a */ 1 , /*!50605 2,*/ /*!50705 4,*/ -- b\n 3 # c\n), ();",
}

func scan(rows string) (*query.Insert, bool) {
	r, ok := lower.ScanInsert("INSERT INTO t VALUES "+rows, syntax.Mode{})
	if !ok {
		return nil, false
	}
	return r.PlainInsert()
}

func TestPlainRowsAvoidTheGrammar(t *testing.T) {
	for _, rows := range plainRows {
		if _, ok := scan(rows); !ok {
			t.Errorf("%s is not read as plain", rows)
		}
	}
}

// FuzzRows checks that the grammar reads the same values wherever the direct
// path reads any.
func FuzzRows(f *testing.F) {
	for _, rows := range plainRows {
		f.Add(rows)
	}
	f.Fuzz(func(t *testing.T, rows string) {
		direct, ok := scan(rows)
		if !ok || strings.Contains(rows, strings.Repeat("0", 30)) {
			return
		}
		tree, err := syntax.Parse(script.Text("INSERT INTO t VALUES "+rows), syntax.Mode{})
		if err != nil {
			t.Fatal(err)
		}
		l := lower.New(tree)
		parsed, _ := l.Statement(tree.Node).(*query.Insert)
		if l.Err != nil || len(parsed.Rows) != len(direct.Rows) {
			t.Fatalf("%d rows against %d, %v", len(direct.Rows), len(parsed.Rows), l.Err)
		}
		for i, row := range parsed.Rows {
			if len(row) != len(direct.Rows[i]) {
				t.Fatalf("row %d: %v against %v", i, direct.Rows[i], row)
			}
			for j, e := range row {
				got, _ := direct.Rows[i][j].(*expr.Literal)
				want, err := lower.Constant(e, nil)
				if err != nil || got.Hex != want.Hex || !same(got.Value, want.Value) {
					t.Fatalf("%#v against %#v, %v", *got, want, err)
				}
			}
		}
	})
}

// same allows for the grammar's minus, which is an operator and may change a kind.
func same(a, b value.Value) bool {
	return a == b || a.Kind().IsNumber() && a.Sign() <= 0 && a.Scale() == b.Scale() && value.Compare(a, b, value.Binary) == 0
}
