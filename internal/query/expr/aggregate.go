package expr

import (
	"math"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Aggregator is a compiled aggregate function. It is safe for concurrent use.
type Aggregator struct {
	Info
	// operands are the arguments, then the terms of ORDER BY.
	operands []*Compiled
	// arguments is the number of operands whose NULL makes a row be skipped.
	arguments int
	// distinct has a comparer for each argument, if repeats are skipped.
	distinct []Comparer
	// limit and offset may be nil.
	limit, offset *Compiled
	start         func() state
}

// state is what an aggregate keeps of one group.
type state interface {
	// add takes operands, which it must not keep, and returns how many bytes it grew.
	add(operands []value.Value) int
	result() value.Value
}

var aggregates = map[string]func(g *Aggregator, e *Aggregate) error{
	"COUNT":        countAggregate,
	"SUM":          sumAggregate(false),
	"AVG":          sumAggregate(true),
	"MIN":          extremeAggregate(-1),
	"MAX":          extremeAggregate(1),
	"BIT_AND":      bitAggregate(BitAnd, math.MaxUint64),
	"BIT_OR":       bitAggregate(BitOr, 0),
	"BIT_XOR":      bitAggregate(BitXor, 0),
	"VARIANCE":     spreadAggregate(spread{}),
	"VAR_POP":      spreadAggregate(spread{}),
	"VAR_SAMP":     spreadAggregate(spread{sample: true}),
	"STD":          spreadAggregate(spread{root: true}),
	"STDDEV":       spreadAggregate(spread{root: true}),
	"STDDEV_POP":   spreadAggregate(spread{root: true}),
	"STDDEV_SAMP":  spreadAggregate(spread{root: true, sample: true}),
	"GROUP_CONCAT": concatAggregate,

	"JSON_ARRAYAGG":  jsonArrayAggregate,
	"JSON_OBJECTAGG": jsonObjectAggregate,
}

// CompileAggregate checks e and compiles its arguments, which read a group's rows.
func (c *Compiler) CompileAggregate(e *Aggregate) (*Aggregator, error) {
	_, all := dissect(e)
	operands, err := (&compilation{Compiler: c}).compileAll(all...)
	if err != nil {
		return nil, err
	}
	g, err := newAggregator(e, operands)
	if err == nil && e.Limit != nil {
		g.limit, err = c.Compile(e.Limit)
	}
	if err == nil && e.Offset != nil {
		g.offset, err = c.Compile(e.Offset)
	}
	return g, err
}

func newAggregator(e *Aggregate, operands []*Compiled) (*Aggregator, error) {
	name := strings.ToUpper(e.Name)
	build, least, most := aggregates[name], 1, 1
	switch {
	case build == nil:
		return nil, fault.New(fault.ErrUnsupported, "the aggregate function %s is not supported", name)
	case name == "GROUP_CONCAT", name == "COUNT" && e.Distinct:
		most = many
	case name == "COUNT":
		least = 0
	case name == "JSON_OBJECTAGG":
		least, most = 2, 2
	}
	if err := checkCount(name, len(e.Args), least, most); err != nil {
		return nil, err
	}
	g := &Aggregator{operands: operands, arguments: len(e.Args)}
	if e.Distinct {
		for _, x := range operands[:g.arguments] {
			g.distinct = append(g.distinct, x.Comparer())
		}
	}
	return g, build(g, e)
}

// Accumulator computes an aggregate function for one group.
type Accumulator struct {
	of    *Aggregator
	state state
	seen  map[string]struct{}
}

// New starts an empty group.
func (g *Aggregator) New() *Accumulator { return &Accumulator{of: g, state: g.start()} }

// Add takes in a row, and returns about how many more bytes are held for it.
func (a *Accumulator) Add(env *Env, row []value.Value) (grown int, err error) {
	g := a.of
	switch {
	case len(g.operands) == 0:
		return a.state.add(nil), nil
	case len(g.operands) > 1 || g.distinct != nil:
		return a.addFromStack(env, row)
	}
	v, err := g.operands[0].Eval(env, row)
	if err != nil || v.IsNull() && g.arguments > 0 {
		return 0, err
	}
	base := len(env.stack)
	env.stack = append(env.stack, v)
	grown = a.state.add(env.stack[base:])
	env.stack = env.stack[:base]
	return grown, env.Spend(v.Size())
}

// addFromStack is Add for operands that are held together, or compared with earlier ones.
func (a *Accumulator) addFromStack(env *Env, row []value.Value) (grown int, err error) {
	base := env.mark()
	defer env.pop(base)
	for i, x := range a.of.operands {
		v, err := x.Eval(env, row)
		if err != nil || v.IsNull() && i < a.of.arguments {
			return 0, err
		}
		if err := env.push(v); err != nil {
			return 0, err
		}
	}
	operands := env.stack[base.operands:]
	if err := env.Spend(env.operandBytes - base.bytes); err != nil {
		return 0, err
	}
	if a.of.distinct != nil {
		if grown = a.remember(operands); grown == 0 {
			return 0, nil
		}
	}
	return grown + a.state.add(operands), nil
}

// remember returns the bytes that it takes to note new arguments, or 0 for a repeat.
func (a *Accumulator) remember(operands []value.Value) int {
	var buf [64]byte
	key := buf[:0]
	for i := range a.of.distinct {
		key = a.of.distinct[i].AppendKey(key, operands[i])
	}
	if _, ok := a.seen[string(key)]; ok {
		return 0
	}
	if a.seen == nil {
		a.seen = map[string]struct{}{}
	}
	a.seen[string(key)] = struct{}{}
	return entryOverhead + len(key)
}

// Result returns the value for the rows so far. A decimal may have more digits
// than the type, which count in further arithmetic; a compiled Slot rounds them off.
func (a *Accumulator) Result(env *Env) (value.Value, error) {
	if list, ok := a.state.(*concatenation); ok {
		if err := list.finish(env); err != nil {
			return null, err
		}
	}
	v := a.state.result()
	if v.IsNull() {
		return v, nil
	}
	return fitting(a.of.Info)(v)
}
