package expr

import (
	"github.com/relkey/relkey/internal/base/value"
)

var controlFunctions = map[string]function{
	"if": {3, 3, func(c *call) (*Compiled, error) {
		return choose(c.args[:1], c.args[1:])
	}},
	"nvl2": {3, 3, func(c *call) (*Compiled, error) {
		return choose([]*Compiled{is(c.args[0], IsNull, true)}, c.args[1:])
	}},
	"coalesce":       {1, many, coalesce},
	"ifnull":         {2, 2, coalesce},
	"nvl":            {2, 2, coalesce},
	"nullif":         {2, 2, nullIf},
	"isnull":         {1, 1, func(c *call) (*Compiled, error) { return is(c.args[0], IsNull, false), nil }},
	"any_value":      {1, 1, func(c *call) (*Compiled, error) { return c.args[0], nil }},
	"name_const":     {2, 2, func(c *call) (*Compiled, error) { return c.args[1], nil }},
	"interval":       {2, many, intervalOf},
	"greatest":       {2, many, extreme(1)},
	"least":          {2, many, extreme(-1)},
	"last_insert_id": {0, 1, lastInsertID},
}

// alternatives returns the type that several results share, and their evaluators in it.
func alternatives(results []*Compiled) (Info, []Evaluator, error) {
	results = asTimestamps(results...)
	info, err := Merge(infosOf(results)...)
	evals := make([]Evaluator, len(results))
	for i, x := range results {
		if info.kind().IsNumber() {
			x = asNumber(x)
		} else if info.kind() == value.KindDateTime {
			x = asDateTime(x)
		}
		evals[i] = x.Eval
		if !x.Type.Equal(info.Type) {
			evals[i] = apply(info, first, x).exact()
		}
	}
	return info, evals, err
}

// choose gives the result of the first condition that holds, or the last result.
func choose(conditions, results []*Compiled) (*Compiled, error) {
	info, evals, err := alternatives(results)
	return Computed(info, func(env *Env, row []value.Value) (value.Value, error) {
		for i, condition := range conditions {
			if holds, err := condition.Holds(env, row); err != nil {
				return null, err
			} else if holds {
				return evals[i](env, row)
			}
		}
		return evals[len(conditions)](env, row)
	}), err
}

func (c *compilation) caseOf(e *Case) (*Compiled, error) {
	var whens, thens []Expr
	for _, when := range e.Whens {
		whens, thens = append(whens, when.Cond), append(thens, when.Then)
	}
	if thens = append(thens, e.Else); e.Else == nil {
		thens[len(whens)] = &Literal{}
	}
	conditions, err := c.conditions(e.Operand, whens)
	if err != nil {
		return nil, err
	}
	return c.with(func(results []*Compiled) (*Compiled, error) { return choose(conditions, results) }, thens...)
}

func (c *compilation) conditions(operand Expr, whens []Expr) ([]*Compiled, error) {
	if operand == nil {
		return c.compileAll(whens...)
	}
	all, err := c.candidates(operand, whens)
	if err != nil {
		return nil, err
	}
	return all.tests(false), nil
}

func coalesce(c *call) (*Compiled, error) {
	info, evals, err := alternatives(c.args)
	for _, x := range c.args {
		info.NotNull = info.NotNull || x.NotNull
	}
	return Computed(info, func(env *Env, row []value.Value) (value.Value, error) {
		for _, eval := range evals {
			if v, err := eval(env, row); err != nil || !v.IsNull() {
				return v, err
			}
		}
		return null, nil
	}), err
}

func nullIf(c *call) (*Compiled, error) {
	comparer, err := newComparer(infosOf(c.args)...)
	if err != nil {
		return nil, err
	}
	x, again := shared(c.args[0])
	return choose([]*Compiled{comparer.compare(Eq, x, c.args[1], true)}, []*Compiled{literal(&Literal{}), again})
}

// intervalOf counts the bounds, which ascend, that the first argument reaches.
func intervalOf(c *call) (*Compiled, error) {
	return applyTo(Info{Type: intType, NotNull: true}, func(a args) value.Value {
		if a.v[0].IsNull() {
			return integer(-1)
		}
		for i, bound := range a.v[1:] {
			if !bound.IsNull() && value.Compare(bound.Decimal(), a.v[0].Decimal(), value.Binary) > 0 {
				return integer(i)
			}
		}
		return integer(len(a.v) - 1)
	}, c.prepared(asNumber), true), nil
}

// extreme builds GREATEST for sign 1 and LEAST for -1.
func extreme(sign int) builder {
	return func(c *call) (*Compiled, error) {
		info, convert, err := c.extremeType()
		info.NotNull = noneNull(c.args...) && !info.kind().IsTemporal()
		fit := fitting(info)
		return c.apply(info, func(a args) value.Value {
			var best value.Value
			for _, v := range a.v {
				if !a.spend(best.Size()) {
					break
				}
				if !info.kind().IsTemporal() {
					v, _ = fit(v) // the result is checked again
				}
				if best.IsNull() || value.Compare(v, best, info.Type.Collation) == sign {
					best = v
				}
			}
			return best
		}, convert), err
	}
}

func (c *call) extremeType() (Info, param, error) {
	var temporal, numbers []Info
	hasText, digits := false, 0
	for _, x := range c.args {
		switch kind := x.kind(); {
		case kind.IsTemporal():
			temporal = append(temporal, x.Info)
		case kind.IsNumber():
			numbers = append(numbers, x.Info)
		case kind.IsString():
			hasText = true
		}
	}
	switch {
	case len(temporal) > 0:
		info, err := Merge(temporal...)
		for _, x := range c.args {
			digits = max(digits, c.digits(x, info.kind()))
		}
		if info.kind() == value.KindTime {
			return Info{Type: timeType(digits)}, orZero(asTime, timeType(0)), err
		}
		if info.kind() == value.KindDateTime {
			info.Type = dateTimeType(digits)
		}
		return info, orZero(asDateTime, dateType), err
	case len(numbers) > 0 && hasText:
		return Info{Type: doubleType}, asNumber, nil
	case len(numbers) > 0:
		info, err := Merge(numbers...)
		return info, asNumber, err
	}
	info, err := Merge(infosOf(c.args)...)
	return info, asIs, err
}

// orZero returns convert, made to give the zero of t for what it cannot convert.
func orZero(convert param, t value.Type) param {
	return func(x *Compiled) *Compiled {
		once, again := shared(x)
		converted := convert(again)
		return &Compiled{Info: x.Info, Eval: func(env *Env, row []value.Value) (value.Value, error) {
			v, err := once.Eval(env, row)
			if v.IsNull() {
				return v, err
			}
			if v, err = converted.Eval(env, row); v.IsNull() {
				v = t.Zero()
			}
			return v, err
		}}
	}
}

// lastInsertID builds LAST_INSERT_ID. With an argument it sets the id, to 0 for NULL.
func lastInsertID(c *call) (*Compiled, error) {
	c.variables++
	return applyTo(Info{Type: unsignedType}, func(a args) value.Value {
		if a.has(0) {
			a.env.LastInsertID, a.env.SetsInsertID = bitsOf(a.v[0]), true
		}
		if a.has(0) && a.v[0].IsNull() {
			return null
		}
		return value.Uint(a.env.LastInsertID)
	}, c.prepared(asNumber), true), nil
}
