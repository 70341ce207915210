package relkey

import (
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/storage/store"
)

// addCondition takes in the condition of an If. The server compares stored text, so
// it gets only the equalities for which that is the same as SQL's.
func (w *write) addCondition(b *binding, c *Condition) error {
	if c.equality != nil {
		column, err := b.Column(c.equality.column)
		if err != nil {
			return err
		}
		v, err := b.Value(column, c.equality.value)
		typ := b.Table.Columns[column].Type
		exact := v.IsNull() || typ.Collation == value.Binary || typ.Base == value.TypeEnum
		if zero, _ := b.Zero(column); !zero.IsNull() && c.equality.value != nil {
			// Zero has two spellings there: NULL and itself.
			exact = exact && !v.IsNull() && value.Compare(v, zero, typ.Collation) != 0
		}
		if exact || err != nil {
			w.If = append(w.If, store.Condition{Column: column, Value: v})
			return err
		}
	}
	w.guards = append(w.guards, *c)
	return nil
}

func (w *write) unmet() error {
	err := fault.New(ErrConflict, "the row does not meet the condition of If").InTable(w.Table.Name())
	if len(w.If) == 1 && len(w.guards) == 0 {
		err.Column, err.Message = w.Table.Columns[w.If[0].Column].Name, "the row's value is not "+w.If[0].Value.Brief()
	}
	return &core.UnmetError{Err: err}
}

// applyGuarded is apply, unless the row that the first operation is for exists and
// fails the guards. Then nothing is applied, and the one result is Unmatched.
func (c call) applyGuarded(guards []Condition, ops ...store.Op) ([]store.Result, error) {
	if len(guards) == 0 {
		return c.apply(ops...)
	}
	holds, err := c.compile(guards)
	if err != nil {
		return nil, err
	}
	var results []store.Result
	err = c.atomically(func(c call) error {
		rows, err := c.get(ops[0].By, []schema.Row{ops[0].Key})
		met := true
		if err == nil && rows[0] != nil {
			met, err = holds(rows[0])
		}
		if results = []store.Result{{Outcome: store.Unmatched}}; err == nil && met {
			results, err = c.apply(ops...)
		}
		return err
	})
	return results, err
}

// compile returns a test of whether a row of the table meets the conditions.
func (c call) compile(conditions []Condition) (func(schema.Row) (bool, error), error) {
	b := c.newBuilder("if")
	e := b.all(conditions)
	if b.err != nil || e == nil {
		return func(schema.Row) (bool, error) { return true, nil }, b.err
	}
	return b.compile(e)
}

// compile returns a test of whether a row meets a condition that has been built.
func (b *builder) compile(e expr.Expr) (func(schema.Row) (bool, error), error) {
	t := b.table.Table
	var compiler expr.Compiler
	for _, arg := range b.args {
		compiler.Params = append(compiler.Params, expr.TypeOf(arg))
	}
	compiler.Resolve = func(e expr.Expr) (*expr.Compiled, error) {
		switch e := e.(type) {
		case *expr.Subquery:
			return nil, fault.New(ErrUnsupported, "If takes no condition on another table; use Where or Transact").
				InTable(t.Name())
		case *expr.Column:
			column, _ := t.Column(e.Name)
			return compiler.Compile(&expr.Slot{Index: column, Type: t.Columns[column].Type, Name: e.Name})
		}
		return nil, nil
	}
	compiled, err := compiler.Compile(e)
	return func(row schema.Row) (bool, error) { return compiled.Holds(&expr.Env{Args: b.args}, row) }, err
}
