package expr

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Env is the state of one run of a statement. It serves one goroutine, and its
// Args and Now must not change once it has been used.
type Env struct {
	// Context, if set, ends long computations with its error.
	Context context.Context
	Args    []value.Value
	// Now is the statement's time, in the session's zone.
	Now time.Time
	Effects
	// MaxConcat, unless it is 0, is the length at which GROUP_CONCAT and JSON_ARRAYAGG are cut.
	MaxConcat int
	Mode      Mode
	// Locker, if set, lets GET_LOCK and its family work.
	Locker Locker
	// Uncommitted is set within a transaction.
	Uncommitted Uncommitted
	// Warnings, if set, collects what the statement raises.
	Warnings *fault.Warnings
	// Strict makes an error of each warning, such as that of a division by zero. It is for writes.
	Strict bool
	// Ignore is set under IGNORE, which makes a warning of some errors too.
	Ignore bool
	// LockCalls counts the calls that a Locker has answered.
	LockCalls int
	// State belongs to the caller's own evaluators.
	State any

	// stack holds the arguments of the calls in progress.
	stack []value.Value
	// operandBytes is the size of the stack, and keptBytes that of the memo; see budget.go.
	operandBytes, keptBytes int
	// work is what has been done since the last look at the context.
	work int
	// failure is the error of the function that has just returned.
	failure error
	// memo holds what has been derived from constants, such as compiled patterns.
	memo map[*int]any
	// peek stands in for Args while compiling.
	peek func(index int) value.Value
}

// Evaluator computes an expression for one row.
type Evaluator = func(env *Env, row []value.Value) (value.Value, error)

// Compiled is an expression that is ready to run. It is safe for concurrent use.
type Compiled struct {
	Info
	// Eval gives NULL or a value of Type.
	Eval Evaluator
	// unrounded, if set, gives a decimal before it is brought to the type's
	// scale. MariaDB computes on with those digits, so that 1/3*3 is 1.0000.
	unrounded Evaluator
	// fractional is set for a variable that began as an integer; see beside.
	fractional Evaluator
	// plain marks a slot, which costs nothing to read again.
	plain bool
	// utc, if set, gives the same time in UTC; see zones.go.
	utc *Compiled
}

// IsSlot reports whether the expression gives a value of the row as it is.
func (x *Compiled) IsSlot() bool { return x.plain }

// Holds reports whether the expression is true, which NULL is not.
func (x *Compiled) Holds(env *Env, row []value.Value) (bool, error) {
	v, err := x.exact()(env, row)
	if v.Kind().IsString() {
		err = cmp.Or(err, env.Spend(v.Size()))
		v = x.number(v)
		if err == nil && !v.IsNumeric() {
			err = env.misread(v, "DOUBLE")
		}
	}
	return err == nil && v.Sign() != 0, err
}

// Unrounded is like Eval, but keeps the digits of a decimal beyond its type's
// scale. Its result is for a Slot or for Computed, which round it for output.
func (x *Compiled) Unrounded(env *Env, row []value.Value) (value.Value, error) {
	return x.exact()(env, row)
}

func (x *Compiled) exact() Evaluator {
	if x.unrounded != nil {
		return x.unrounded
	}
	return x.Eval
}

// Compiler turns trees into evaluators.
type Compiler struct {
	// Params are the types of the placeholders; see TypeOf.
	Params []value.Type
	// Resolve, if set, is offered each node from the top down. It returns nil to
	// leave the node to the compiler.
	Resolve func(Expr) (*Compiled, error)
	// Arg, if set, gives a placeholder's value where a result's type depends on
	// it, as in ROUND(x, ?). Once it is called, the result serves only that value.
	// Without it such a placeholder is treated like a column.
	Arg func(index int) value.Value
	// Context, if set, ends the computing of such a value. The result of Compile is then of no use.
	Context context.Context
}

// Compile checks e and returns its evaluator.
func (c *Compiler) Compile(e Expr) (*Compiled, error) {
	return (&compilation{Compiler: c}).compile(e)
}

// Eval computes an expression that reads no row.
func Eval(e Expr, env *Env) (value.Value, error) {
	c := Compiler{Context: env.Context}
	for _, arg := range env.Args {
		c.Params = append(c.Params, TypeOf(arg))
	}
	c.Arg = func(index int) value.Value { return env.Args[index] }
	x, err := c.Compile(e)
	if err != nil {
		return value.Value{}, err
	}
	return x.Eval(env, nil)
}

// compilation is the state of one call of Compile.
type compilation struct {
	*Compiler
	depth int
	// variables counts the nodes so far that may differ from row to row.
	variables int
}

func (c *compilation) compile(e Expr) (*Compiled, error) {
	c.depth++
	defer func() { c.depth-- }()
	if c.depth > MaxDepth {
		return nil, fault.New(fault.ErrLimit, "an expression is nested more than %d levels deep", MaxDepth)
	}
	if c.Resolve != nil {
		if x, err := c.Resolve(e); x != nil || err != nil {
			c.variables++
			return x, err
		}
	}
	before := c.variables
	x, err := c.node(e)
	if err != nil {
		return nil, err
	}
	result := *x
	result.constant = c.variables == before
	return &result, nil
}

// compileAll compiles operands, among which a TIMESTAMP counts as a DATETIME.
func (c *compilation) compileAll(list ...Expr) ([]*Compiled, error) {
	all := make([]*Compiled, len(list))
	for i, e := range list {
		x, err := c.compile(e)
		if err != nil {
			return nil, err
		}
		all[i] = x.Local()
	}
	return all, nil
}

// with compiles the operands and hands them to build.
func (c *compilation) with(build func(x []*Compiled) (*Compiled, error), operands ...Expr) (*Compiled, error) {
	x, err := c.compileAll(operands...)
	if err != nil {
		return nil, err
	}
	return build(x)
}

func (c *compilation) node(e Expr) (*Compiled, error) {
	switch e := e.(type) {
	case *Slot:
		c.variables++
		return slot(e), nil
	case *Literal:
		return literal(e), nil
	case *Param:
		return c.param(e)
	case *Unary:
		return c.with(func(x []*Compiled) (*Compiled, error) { return c.unary(e.Op, x[0]) }, e.X)
	case *Binary:
		return c.binary(e)
	case *Logic:
		return c.with(func(x []*Compiled) (*Compiled, error) { return logic(e.Op, x), nil }, e.Args...)
	case *Is:
		return c.with(func(x []*Compiled) (*Compiled, error) { return is(x[0], e.Test, e.Not), nil }, e.X)
	case *In:
		return negated(e.Not)(c.in(e))
	case *Between:
		return negated(e.Not)(c.with(between, e.X, e.Low, e.High))
	case *Like:
		return negated(e.Not)(c.with(func(x []*Compiled) (*Compiled, error) { return like(x, e.Escape) }, e.X, e.Pattern))
	case *Regexp:
		return negated(e.Not)(c.call(&Call{Name: "regexp_like", Args: []Expr{e.X, e.Pattern}}))
	case *Has:
		return c.with(has, e.List, e.Element)
	case *Match:
		return c.match(e)
	case *Call:
		return c.call(e)
	case *Case:
		return c.caseOf(e)
	case *Cast:
		return c.with(func(x []*Compiled) (*Compiled, error) { return e.convert(x[0]) }, e.X)
	case *Collate:
		return c.with(func(x []*Compiled) (*Compiled, error) { return collate(x[0], e.Collation) }, e.X)
	case *Variable:
		return c.userVariable(e.Name, e.Initial, variable)
	case *Assign:
		return c.userVariable(e.Name, e.X, assignment)
	case *Column:
		return nil, fault.New(fault.ErrSchema, "unknown column %s", e).Numbered(fault.UnknownColumn)
	case *Row:
		return nil, fault.New(fault.ErrInvalid, "operand should contain 1 column, not %d", len(e.Items)).
			Numbered(fault.WrongOperandCount)
	case nil:
		return nil, fault.New(fault.ErrInvalid, "an operand is missing")
	}
	return nil, fault.New(fault.ErrInvalid, "%s is not allowed here", e)
}

// Info describes the slot's values.
func (e *Slot) Info() Info {
	return Info{
		column: true, Type: e.Type, NotNull: e.NotNull, Derivation: e.Derivation,
		boolean: e.Bool, extracted: e.typedJSON, typedJSON: e.typedJSON,
	}
}

func slot(e *Slot) *Compiled {
	index := e.Index
	x := Computed(e.Info(), func(_ *Env, row []value.Value) (value.Value, error) { return row[index], nil })
	x.plain = true
	return x
}

// Computed returns the expression that eval computes. A decimal from eval may
// have any scale: Eval rounds it to the type's, and further arithmetic does not.
func Computed(info Info, eval Evaluator) *Compiled {
	if info.kind() != value.KindDecimal {
		return &Compiled{Info: info, Eval: eval}
	}
	scale := info.Type.Scale
	return &Compiled{Info: info, unrounded: eval, Eval: func(env *Env, row []value.Value) (value.Value, error) {
		v, err := eval(env, row)
		if v.IsNull() {
			return v, err
		}
		return v.Round(scale), err
	}}
}

// Type returns the literal's type.
func (e *Literal) Type() value.Type {
	v := e.Value
	t := TypeOf(v)
	switch {
	case v.Kind() == value.KindInt && math.Abs(v.Float64()) < 1e9:
		return intType
	case v.Kind() == value.KindText && e.Collation != 0:
		t.Collation = e.Collation
	case v.Kind() == value.KindDecimal:
		return decimalType(max(v.IntegerDigits(), 1), v.Scale())
	}
	return t
}

func (e *Literal) info() Info {
	return Info{Type: e.Type(), NotNull: !e.Value.IsNull(), Derivation: DerivationLiteral, constant: true, hex: e.Hex, boolean: e.Bool}
}

func literal(e *Literal) *Compiled {
	v := e.Value
	return Computed(e.info(), func(*Env, []value.Value) (value.Value, error) { return v, nil })
}

func (c *compilation) param(e *Param) (*Compiled, error) {
	index := e.Index
	missing := func() error { return fault.New(fault.ErrInvalid, "placeholder %d has no argument", index+1) }
	if index < 0 || index >= len(c.Params) {
		return nil, missing()
	}
	info := Info{Type: c.Params[index], Derivation: DerivationLiteral}
	if e.Model != nil {
		info = e.Model.info()
	}
	read := func(env *Env, _ []value.Value) (value.Value, error) {
		switch {
		case index < len(env.Args):
			return env.Args[index], nil
		case env.peek != nil:
			return env.peek(index), nil
		}
		return value.Value{}, missing()
	}
	if e.User && info.kind() == value.KindDecimal {
		// As in MariaDB, it shows its own digits, and what is computed from it all that a DECIMAL can have.
		info.Type.Scale = value.MaxScale
		return &Compiled{Info: info, Eval: read}, nil
	}
	return Computed(info, read), nil
}

// known returns the value of a constant while compiling, for a type that depends on it.
func (c *compilation) known(x *Compiled) (value.Value, bool) {
	if !x.constant {
		return value.Value{}, false
	}
	v, err := x.Eval(&Env{Context: c.Context, Now: time.Now(), peek: c.Arg}, nil)
	return v, err == nil
}

// remembered returns build, made to run only once for each Env if constant is true.
func remembered[T any](constant bool, build func(*Env, []value.Value) (T, error)) func(*Env, []value.Value) (T, error) {
	if !constant {
		return build
	}
	key := new(int)
	return func(env *Env, row []value.Value) (T, error) {
		if result, ok := env.memo[key].(T); ok {
			return result, nil
		}
		result, err := build(env, row)
		if err == nil {
			if env.memo == nil {
				env.memo = map[*int]any{}
			}
			env.memo[key] = result
		}
		return result, err
	}
}

func infosOf(list []*Compiled) []Info {
	infos := make([]Info, len(list))
	for i, x := range list {
		infos[i] = x.Info
	}
	return infos
}

func noneNull(list ...*Compiled) bool {
	for _, x := range list {
		if !x.NotNull {
			return false
		}
	}
	return true
}
