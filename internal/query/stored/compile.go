package stored

import (
	"slices"
	"strings"
	"sync"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/fulltext"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

func init() { schema.RegisterCompiler(compile) }

var (
	// clockFunctions give the time, which only a default may ask for.
	clockFunctions = strings.Fields(`NOW SYSDATE CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP UTC_TIMESTAMP
		CURDATE CURRENT_DATE UTC_DATE CURTIME CURRENT_TIME UTC_TIME`)
	// sessionFunctions need a session, which a Go program does not have.
	sessionFunctions = strings.Fields(`LAST_INSERT_ID FOUND_ROWS ROW_COUNT SLEEP BENCHMARK
		GET_LOCK RELEASE_LOCK RELEASE_ALL_LOCKS IS_FREE_LOCK IS_USED_LOCK`)
)

func readsClock(e expr.Expr) bool {
	call, ok := e.(*expr.Call)
	return ok && (slices.Contains(clockFunctions, call.Name) || call.Name == "UNIX_TIMESTAMP" && len(call.Args) == 0)
}

func needsSession(e expr.Expr) bool {
	call, ok := e.(*expr.Call)
	return ok && slices.Contains(sessionFunctions, call.Name)
}

// compile is a schema.Compiler. Its formulas work in the zone of the write's time.
func compile(t *schema.Table, tree schema.Node, strict bool) (*schema.Formula, error) {
	if tree.Op == schema.OpWords {
		return compileWords(t, tree)
	}
	e, err := Expr(tree, func(name string) expr.Expr {
		column, _ := t.Column(name)
		return &expr.Slot{Index: column, Type: t.Columns[column].Type, Name: name}
	})
	if err != nil {
		return nil, err
	}
	if expr.Contains(e, needsSession) {
		return nil, fault.New(fault.ErrInvalid, "a table's definition cannot hold %s, which depends on the session", e).
			Numbered(forbiddenInRule)
	}
	compiled, err := (&expr.Compiler{}).Compile(e)
	if err != nil {
		return nil, err
	}
	f := &schema.Formula{Type: compiled.Type, Volatile: expr.Volatile(e) || expr.Contains(e, readsClock)}
	// An Env keeps what follows from constants, such as compiled patterns.
	envs := &sync.Pool{New: func() any { return &expr.Env{Strict: strict} }}
	f.Eval = func(row schema.Row, w schema.Writing) (value.Value, error) {
		if f.Volatile || !value.ZoneOf(w.Now).IsUTC() || strict && (w.Lax || w.QuietDivision) {
			env := &expr.Env{Now: w.Now, Strict: strict && !w.Lax, Mode: expr.Mode{QuietDivision: w.QuietDivision}}
			if strict {
				env.Warnings = w.Warnings
			}
			return compiled.Eval(env, row)
		}
		env, _ := envs.Get().(*expr.Env)
		v, err := compiled.Eval(env, row)
		if err == nil {
			envs.Put(env)
		}
		return v, err
	}
	return f, nil
}

// Search returns the analyzer and the columns of a FULLTEXT key, given its hidden column's tree.
func Search(t *schema.Table, tree schema.Node) (fulltext.Analyzer, []int) {
	analyzer := fulltext.Analyzer{Parser: fulltext.Parser(tree.Text)}
	columns, _ := t.Positions(tree.ColumnNames())
	if len(columns) > 0 {
		analyzer.Collation = t.Columns[columns[0]].Type.Collation
	}
	return analyzer, columns
}

func compileWords(t *schema.Table, tree schema.Node) (*schema.Formula, error) {
	analyzer, columns := Search(t, tree)
	if analyzer.Parser != fulltext.Words && analyzer.Parser != fulltext.NGram {
		return nil, fault.New(fault.ErrUnsupported, "unknown full-text parser %q; the only one is ngram", tree.Text)
	}
	entries := func(row schema.Row, _ schema.Writing) (value.Value, error) {
		var texts []string
		for _, column := range columns {
			if !row[column].IsNull() {
				texts = append(texts, row[column].String())
			}
		}
		return value.List(analyzer.Entries(texts))
	}
	return &schema.Formula{Type: value.Type{Base: value.TypeList}, Eval: entries}, nil
}
