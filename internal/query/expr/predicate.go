package expr

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

func boolInfo(notNull bool) Info { return Info{Type: intType, NotNull: notNull, boolean: true} }

func not(x *Compiled) *Compiled {
	return apply(boolInfo(x.NotNull), func(a args) value.Value { return value.Bool(a.v[0].Sign() == 0) }, asNumber(x))
}

// negated returns a step that puts NOT in front of a compiled predicate, if asked.
func negated(negate bool) func(*Compiled, error) (*Compiled, error) {
	return func(x *Compiled, err error) (*Compiled, error) {
		if err != nil || !negate {
			return x, err
		}
		return not(x), nil
	}
}

func logic(op Op, conditions []*Compiled) *Compiled {
	decisive := op == Or
	evals := make([]Evaluator, len(conditions))
	for i, x := range conditions {
		evals[i] = asNumber(x).Eval
	}
	return Computed(boolInfo(noneNull(conditions...)), func(env *Env, row []value.Value) (value.Value, error) {
		result := value.Bool(!decisive)
		for _, eval := range evals {
			switch v, err := eval(env, row); {
			case err != nil:
				return null, err
			case v.IsNull():
				result = null
			case (v.Sign() != 0) == decisive:
				return value.Bool(decisive), nil
			}
		}
		return result, nil
	})
}

func is(x *Compiled, test Test, negate bool) *Compiled {
	if test != IsNull {
		x = asNumber(x)
	}
	return Computed(boolInfo(true), func(env *Env, row []value.Value) (value.Value, error) {
		v, err := x.Eval(env, row)
		holds := v.IsNull()
		if test != IsNull {
			holds = !v.IsNull() && (v.Sign() != 0) == (test == IsTrue)
		}
		return value.Bool(holds != negate), err
	})
}

// side returns the evaluator of x's normalized values.
func (c *Comparer) side(x *Compiled, round bool) Evaluator {
	if c.class == classDateTime && x.kind() == value.KindTime {
		return asDateTime(x).Eval
	}
	x = c.Operand(x)
	eval := x.Eval
	if c.class == classDouble || c.class == classExact && !round {
		eval = x.exact()
	}
	own := classOf(x.Info)
	if own == c.class && !c.shortYears && c.class != classDouble && x.kind() != value.KindBytes {
		return eval
	}
	forSide := *c
	forSide.special = x.Info
	return remembered(x.constant && own == classString, func(env *Env, row []value.Value) (value.Value, error) {
		v, err := eval(env, row)
		if err == nil {
			err = env.Spend(v.Size())
		}
		return forSide.normalize(v), err
	})
}

// compare applies a comparison operator. MariaDB's operators round decimals to
// their type's scale, and its IN, BETWEEN and CASE do not.
func (c *Comparer) compare(op Op, left, right *Compiled, round bool) *Compiled {
	unquotes := op == Eq || op == Ne || op == NullSafeEq || left.byContent() || right.byContent()
	if c.class == classString && unquotes && left.extracted != right.extracted {
		left, right = unquoted(left), unquoted(right)
	}
	evalLeft, evalRight := c.side(left, round), c.side(right, round)
	outcomes := [...]value.Value{value.Bool(op.accepts(-1)), value.Bool(op.accepts(0)), value.Bool(op.accepts(1))}
	nullSafe, collation := op == NullSafeEq, c.collation
	info := boolInfo(nullSafe || noneNull(left, right) && c.class != classUUID)
	return Computed(info, func(env *Env, row []value.Value) (value.Value, error) {
		a, err := evalLeft(env, row)
		if err != nil || a.IsNull() && !nullSafe {
			return null, err
		}
		b, err := evalRight(env, row)
		if err != nil || b.IsNull() && !nullSafe {
			return null, err
		}
		return outcomes[value.Compare(a, b, collation)+1], env.Spend(a.Size() + b.Size())
	})
}

// columns compiles the items of a Row, or a single value.
func (c *compilation) columns(e Expr) ([]*Compiled, error) {
	if row, ok := e.(*Row); ok && len(row.Items) > 0 {
		return c.compileAll(row.Items...)
	}
	return c.compileAll(e)
}

// against compiles the right side of a comparison, and its comparers.
func (c *compilation) against(left []*Compiled, e Expr) ([]*Compiled, []Comparer, error) {
	right, err := c.columns(e)
	if err != nil {
		return nil, nil, err
	}
	if len(right) != len(left) {
		return nil, nil, fault.New(fault.ErrInvalid, "operand should contain %d column(s), not %d", len(left), len(right)).
			Numbered(fault.WrongOperandCount)
	}
	comparers := make([]Comparer, len(left))
	for i := range left {
		if comparers[i], err = newComparer(left[i].Info, right[i].Info); err != nil {
			return nil, nil, err
		}
	}
	return right, comparers, nil
}

func (c *compilation) comparison(op Op, leftSide, rightSide Expr) (*Compiled, error) {
	left, err := c.columns(leftSide)
	if err != nil {
		return nil, err
	}
	right, comparers, err := c.against(left, rightSide)
	if err != nil {
		return nil, err
	}
	for i := range left {
		pair := asTimestamps(left[i], right[i])
		left[i], right[i] = pair[0], pair[1]
	}
	if len(left) == 1 {
		comparers[0].prepareFor(left[0].Info, right[0].Info)
	}
	return compareColumns(op, comparers, left, right, true), nil
}

func compareColumns(op Op, comparers []Comparer, left, right []*Compiled, round bool) *Compiled {
	if len(left) == 1 {
		return comparers[0].compare(op, left[0], right[0], round)
	}
	return applyTo(boolInfo(op == NullSafeEq), func(a args) value.Value {
		return CompareRows(op, comparers, a.v[:len(left)], a.v[len(left):])
	}, slices.Concat(rowOperands(comparers, left), rowOperands(comparers, right)), true)
}

func between(x []*Compiled) (*Compiled, error) {
	x = asTimestamps(x...)
	comparer, err := newComparer(infosOf(x)...)
	if err != nil {
		return nil, err
	}
	comparer.prepareFor(x[0].Info)
	if comparer.class == classString && x[0].byContent() {
		x = []*Compiled{unquoted(x[0]), unquoted(x[1]), unquoted(x[2])}
	}
	evalX, evalLow, evalHigh := comparer.side(x[0], false), comparer.side(x[1], false), comparer.side(x[2], false)
	info, collation := boolInfo(noneNull(x...) && comparer.class != classUUID), comparer.collation
	return Computed(info, func(env *Env, row []value.Value) (value.Value, error) {
		v, err := evalX(env, row)
		if err != nil {
			return null, err
		}
		low, err := evalLow(env, row)
		if err != nil {
			return null, err
		}
		high, err := evalHigh(env, row)
		if err != nil {
			return null, err
		}
		return within(v, low, high, collation), env.Spend(v.Size() + low.Size() + high.Size())
	}), nil
}

func within(v, low, high value.Value, collation value.Collation) value.Value {
	switch {
	case v.IsNull():
		return null
	case !low.IsNull() && value.Compare(v, low, collation) < 0,
		!high.IsNull() && value.Compare(v, high, collation) > 0:
		return value.Bool(false)
	case low.IsNull() || high.IsNull():
		return null
	}
	return value.Bool(true)
}

// binaryTest is apply for a truth value of two operands. A scan asks it of every row, so it leaves out the stack.
func binaryTest(info Info, left, right Evaluator, holds func(env *Env, a, b value.Value) bool) *Compiled {
	return Computed(info, func(env *Env, row []value.Value) (value.Value, error) {
		a, err := left(env, row)
		if err != nil || a.IsNull() {
			return null, err
		}
		b, err := right(env, row)
		if err != nil || b.IsNull() {
			return null, err
		}
		result := holds(env, a, b)
		if env.failure != nil {
			err, env.failure = env.failure, nil
			return null, err
		}
		return value.Bool(result), env.Spend(a.Size() + b.Size())
	})
}

func has(x []*Compiled) (*Compiled, error) {
	return apply(boolInfo(false), func(a args) value.Value {
		found, err := a.v[0].HasElement(a.text(1))
		if err != nil {
			return a.fail(err)
		}
		return value.Bool(found)
	}, x...), nil
}

// AsHas returns e as a test for membership in a TypeList column, if it is one:
// a Has, or JSON_CONTAINS of such a Slot and a JSON string literal or JSON_QUOTE.
func AsHas(e Expr) (*Has, bool) {
	call, ok := e.(*Call)
	if !ok || !strings.EqualFold(call.Name, "json_contains") || len(call.Args) != 2 {
		has, ok := e.(*Has)
		return has, ok
	}
	if list, ok := call.Args[0].(*Slot); !ok || list.Type.Base != value.TypeList {
		return nil, false
	}
	switch arg := call.Args[1].(type) {
	case *Literal:
		if elements, err := value.Text("[" + arg.Value.String() + "]").Elements(); err == nil && len(elements) == 1 {
			return &Has{List: call.Args[0], Element: &Literal{Value: value.Text(elements[0])}}, true
		}
	case *Call:
		if strings.EqualFold(arg.Name, "json_quote") && len(arg.Args) == 1 {
			return &Has{List: call.Args[0], Element: arg.Args[0]}, true
		}
	}
	return nil, false
}
