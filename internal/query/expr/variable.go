package expr

import (
	"maps"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
)

// Variable reads a user variable that its statement also assigns. Any other is a Param.
type Variable struct {
	Name string
	// Initial is its value before the statement, which decides its type, as in MariaDB.
	Initial Expr
}

// Assign is @Name := X.
type Assign struct {
	Name string
	X    Expr
}

func (e *Variable) String() string { return "@" + e.Name }
func (e *Assign) String() string   { return "(@" + e.Name + " := " + e.X.String() + ")" }

func (e *Variable) mapOperands(f func(Expr) Expr) Expr { return &Variable{e.Name, f(e.Initial)} }
func (e *Assign) mapOperands(f func(Expr) Expr) Expr   { return &Assign{e.Name, f(e.X)} }

// Stateful reports whether a node assigns a variable, or reads one that is assigned.
// The order in which such nodes are evaluated matters.
func Stateful(node Expr) bool {
	switch node.(type) {
	case *Variable, *Assign:
		return true
	}
	return false
}

// Effects is what the expressions of a statement have done to its session. They are
// handed over when it ends, so an attempt that is repeated leaves no trace.
type Effects struct {
	// Variables are those that have been assigned, by name.
	Variables map[string]value.Value
	// LastInsertID is what LAST_INSERT_ID() gives. SetsInsertID says that it has been given an argument.
	LastInsertID uint64
	SetsInsertID bool
}

// Clone returns a copy that later assignments leave alone.
func (e Effects) Clone() Effects {
	e.Variables = maps.Clone(e.Variables)
	return e
}

// VariableValue returns v as a user variable holds it: a date or time is text, and a FLOAT a DOUBLE.
func VariableValue(v value.Value) value.Value {
	switch {
	case v.Kind().IsTemporal():
		return value.Text(v.String())
	case v.Kind() == value.KindFloat:
		return value.Float(v.Float64())
	}
	return v
}

func (c *compilation) userVariable(name string, operand Expr, build func(string, *Compiled) *Compiled) (*Compiled, error) {
	c.variables++
	x, err := c.compile(operand)
	if err != nil {
		return nil, err
	}
	return build(name, x.Local()), nil
}

func assignment(name string, x *Compiled) *Compiled {
	info := Info{Type: numberType(x.Info), NotNull: x.NotNull}
	if !x.kind().IsNumber() {
		info = x.stringInfo()
	} else if x.kind() == value.KindFloat {
		info.Type = doubleType
	}
	return &Compiled{Info: info, Eval: func(env *Env, row []value.Value) (value.Value, error) {
		v, err := x.Unrounded(env, row)
		if err != nil {
			return null, err
		}
		if env.Variables == nil {
			env.Variables = map[string]value.Value{}
		}
		v = VariableValue(v)
		grown := v.Size() - env.Variables[name].Size()
		env.Variables[name] = v
		if info.kind() != value.KindDecimal {
			v = info.Convert(v)
		}
		return v, env.keep(grown)
	}}
}

func variable(name string, initial *Compiled) *Compiled {
	info := Info{Type: initial.Type, Derivation: initial.Derivation}
	if info.kind() == value.KindNull {
		info.Type = textType
	}
	held := func(env *Env, row []value.Value) (value.Value, error) {
		if v, ok := env.Variables[name]; ok {
			return v, nil
		}
		return initial.Eval(env, row)
	}
	// keeping converts to the variable's type, but for a decimal if the reader takes one.
	keeping := func(decimals bool) Evaluator {
		return func(env *Env, row []value.Value) (value.Value, error) {
			v, err := held(env, row)
			if decimals && v.Kind() == value.KindDecimal {
				return v, err
			}
			return info.Convert(v), err
		}
	}
	x := &Compiled{Info: info, Eval: keeping(info.kind() == value.KindDecimal)}
	if info.kind().IsInteger() {
		x.fractional = keeping(true)
	}
	return x
}

// beside returns x as an operand of arithmetic with other. A variable that began as an integer
// keeps its fraction there if the result can hold one, so that @total + price adds up.
func (x *Compiled) beside(other *Compiled) *Compiled {
	if x.fractional == nil || other.numberKind().IsInteger() {
		return x
	}
	return &Compiled{Info: x.Info, Eval: x.fractional}
}

// HasEffects reports whether evaluating e may change the Effects, or depend on that.
func HasEffects(e Expr) bool {
	return Contains(e, func(node Expr) bool {
		call, ok := node.(*Call)
		return Stateful(node) || ok && len(call.Args) > 0 && strings.EqualFold(call.Name, "last_insert_id")
	})
}
