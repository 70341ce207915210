package store_test

import (
	"slices"

	"pgregory.net/rapid"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/script"
	"github.com/relkey/relkey/internal/storage/store"
)

// addFormulas gives some updates and deletes a condition, and has some assignments worked out by the server.
func (w *world) addFormulas(t *rapid.T, op *store.Op) {
	if op.Kind == store.Insert || !rapid.Bool().Draw(t, "formulas") {
		return
	}
	n := slices.Index(w.model.tables, op.Table)
	op.When = w.drawTest(t, n, 2)
	for i, a := range op.Set {
		// Beside a key template, such as a mirror's, the server computes only numbers.
		allowed := script.IsExact(op.Table.Columns[a.Column].Type) || !w.view.Custom()
		if !a.Add && allowed && store.CanCompute(op.Table, a.Column) && rapid.Bool().Draw(t, "computed") {
			choice := slices.Concat(w.drawTest(t, n, 0), w.drawOperand(t, n, a.Column), w.drawOperand(t, n, a.Column))
			op.Set[i] = store.Assignment{Column: a.Column, Formula: append(choice, store.Step{Operator: store.Choose})}
		}
	}
}

func (w *world) drawTest(t *rapid.T, n, depth int) store.Formula {
	table := w.model.tables[n]
	if depth > 0 && rapid.IntRange(0, 2).Draw(t, "logic") == 2 {
		join := store.Step{Operator: rapid.SampledFrom([]store.Operator{store.Or, store.And}).Draw(t, "join")}
		return append(slices.Concat(w.drawTest(t, n, depth-1), w.drawTest(t, n, depth-1)), join)
	}
	column := rapid.IntRange(0, table.Visible()-1).Draw(t, "tested")
	read := store.Formula{{Operator: store.Read, Column: column}}
	if !store.CanCompare(table, column) {
		return append(read, store.Step{Operator: store.IsNull})
	}
	accepts := store.Orders(rapid.Uint8Range(1, 6).Draw(t, "orders"))
	return append(slices.Concat(read, w.drawOperand(t, n, column)),
		store.Step{Operator: store.Compare, Column: column, Accepts: accepts})
}

// drawOperand generates a value like those of a column: a constant, any column of its type, or a sum of those.
func (w *world) drawOperand(t *rapid.T, n, column int) store.Formula {
	table := w.model.tables[n]
	typ := table.Columns[column].Type
	simple := func() store.Step {
		other := rapid.IntRange(0, table.Visible()-1).Draw(t, "other")
		if table.Columns[other].Type.Equal(typ) && rapid.Bool().Draw(t, "read") {
			return store.Step{Operator: store.Read, Column: other}
		}
		return store.Step{Operator: store.Constant, Column: column, Value: w.drawValue(t, n, column)}
	}
	if !script.IsExact(typ) || typ.Base == value.TypeYear || !rapid.Bool().Draw(t, "arithmetic") {
		return store.Formula{simple()}
	}
	operator := rapid.SampledFrom([]store.Operator{store.Add, store.Subtract}).Draw(t, "operator")
	return store.Formula{simple(), simple(), {Operator: operator, Type: &typ}}
}

// outcome is a value of the model's formulas, unless it is undecided.
type outcome struct {
	value.Value
	undecided bool
}

func (o outcome) is(truth bool) bool { return !o.IsNull() && (o.Sign() != 0) == truth }

// evaluate is the model of formula.lua.
func evaluate(t *schema.Table, f store.Formula, row schema.Row) (value.Value, error) {
	var stack []outcome
	pop := func() outcome {
		top := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		return top
	}
	for _, s := range f {
		var result outcome
		switch s.Operator {
		case store.Read:
			result.Value = row[s.Column]
		case store.Constant:
			result.Value = s.Value
		case store.IsNull:
			result = pop()
			result.Value = value.Bool(result.IsNull())
		case store.Choose:
			otherwise, then, test := pop(), pop(), pop()
			result = otherwise
			if test.is(true) {
				result = then
			}
			result.undecided = result.undecided || test.undecided
		default:
			b, a := pop(), pop()
			result = combine(t, s, a, b)
			result.undecided = result.undecided || a.undecided || b.undecided
		}
		stack = append(stack, result)
	}
	if stack[0].undecided {
		return value.Value{}, store.ErrUndecided
	}
	return stack[0].Value, nil
}

func combine(t *schema.Table, s store.Step, a, b outcome) outcome {
	decisive := s.Operator == store.Or
	switch logic := decisive || s.Operator == store.And; {
	case logic && (a.is(decisive) || b.is(decisive)):
		return outcome{Value: value.Bool(decisive)}
	case a.IsNull() || b.IsNull():
		return outcome{}
	case logic:
		return outcome{Value: value.Bool(!decisive)}
	case s.Operator == store.Compare:
		order := value.Compare(a.Value, b.Value, t.Columns[s.Column].Type.Collation)
		return outcome{Value: value.Bool(s.Accepts&(1<<(max(-1, min(order, 1))+1)) != 0)}
	case s.Operator == store.Subtract:
		b.Value = b.Neg()
	}
	sum, err := s.Type.Coerce(a.Add(b.Value))
	return outcome{sum, err != nil}
}
