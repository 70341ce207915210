package expr

import (
	"math"

	"github.com/relkey/relkey/internal/base/value"
)

type count struct{ n int64 }

func (s *count) add([]value.Value) int { s.n++; return 0 }
func (s *count) result() value.Value   { return value.Int(s.n) }

func countAggregate(g *Aggregator, _ *Aggregate) error {
	g.Info = Info{Type: bigintType, NotNull: true}
	for i, x := range g.operands {
		g.operands[i] = x.timestamp()
	}
	g.start = func() state { return &count{} }
	return nil
}

// sumDigits is how many digits a sum may have beyond those of its terms.
const sumDigits = 22

type sum struct {
	total   value.Value
	n       int64
	double  bool
	average bool
}

func (s *sum) add(v []value.Value) int {
	s.n++
	if s.double {
		s.total = value.Float(s.total.Float64() + v[0].Float64())
	} else {
		s.total = s.total.Add(v[0])
	}
	return 0
}

func (s *sum) result() value.Value {
	switch {
	case !s.average || s.n == 0:
		return s.total
	case s.double:
		return value.Float(s.total.Float64() / float64(s.n))
	}
	return divide(s.total, value.Int(s.n))
}

func sumAggregate(average bool) func(*Aggregator, *Aggregate) error {
	return func(g *Aggregator, e *Aggregate) error {
		x := g.operands[0]
		scale, double := x.scale(), x.numberKind() == value.KindFloat
		whole := wholeDigits(x.Type) + sumDigits
		if average {
			whole, scale = wholeDigits(x.Type), scale+divisionDigits
		}
		if g.Type = decimalType(whole, scale); double {
			g.Type = doubleOf(scale)
		}
		if g.operands[0] = asNumber(x); e.Distinct {
			// Repeats are told by their numbers: '1' and '1.0' are one.
			number := Info{Type: numberType(x.Info)}
			g.operands[0], g.distinct[0] = apply(number, first, asNumber(x)), number.Comparer()
		}
		g.start = func() state { return &sum{double: double, average: average} }
		return nil
	}
}

type best struct {
	v    value.Value
	sign int
	// of is the type of the values.
	of *Info
}

func (s *best) add(v []value.Value) int {
	if !s.v.IsNull() && s.compare(v[0], s.v) != s.sign {
		return 0
	}
	grown := v[0].Size() - s.v.Size()
	s.v = v[0]
	return grown
}

func (s *best) compare(a, b value.Value) int {
	if s.of.byContent() {
		a, b = jsonKey(a), jsonKey(b)
	}
	return value.Compare(a, b, s.of.Type.Collation)
}

func (s *best) result() value.Value { return s.v }

func extremeAggregate(sign int) func(*Aggregator, *Aggregate) error {
	return func(g *Aggregator, _ *Aggregate) error {
		x := g.operands[0].timestamp()
		g.Info, g.distinct = pickedInfo(x), nil
		g.operands[0] = &Compiled{Eval: x.exact()}
		g.start = func() state { return &best{sign: sign, of: &g.Info} }
		return nil
	}
}

type bitFold struct {
	bits    uint64
	combine func(a, b uint64) uint64
}

func (s *bitFold) add(v []value.Value) int {
	s.bits = s.combine(s.bits, uint64(v[0].Int64()))
	return 0
}

func (s *bitFold) result() value.Value { return value.Uint(s.bits) }

func bitAggregate(op Op, initial uint64) func(*Aggregator, *Aggregate) error {
	return func(g *Aggregator, _ *Aggregate) error {
		g.Info, g.operands[0] = Info{Type: unsignedType, NotNull: true}, asNumber(g.operands[0])
		g.start = func() state { return &bitFold{initial, bitOperations[op]} }
		return nil
	}
}

// spread computes a variance by Welford's method, as MariaDB does.
type spread struct {
	n, mean, squares float64
	sample, root     bool
}

func (s *spread) add(v []value.Value) int {
	x := v[0].Float64()
	delta := x - s.mean
	s.n++
	s.mean += delta / s.n
	s.squares += float64(delta * (x - s.mean))
	return 0
}

func (s *spread) result() value.Value {
	n := s.n
	if s.sample {
		n--
	}
	switch {
	case n <= 0:
		return null
	case s.root:
		return value.Float(math.Sqrt(s.squares / n))
	}
	return value.Float(s.squares / n)
}

func spreadAggregate(initial spread) func(*Aggregator, *Aggregate) error {
	return func(g *Aggregator, _ *Aggregate) error {
		g.Type, g.operands[0] = doubleOf(g.operands[0].scale()+divisionDigits), asNumber(g.operands[0])
		g.start = func() state {
			s := initial
			return &s
		}
		return nil
	}
}
