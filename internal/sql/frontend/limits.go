package frontend

import (
	"math"
	"time"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/lower"
)

// leastValues has the variables that limit a query, each with the least value that it takes.
var leastValues = map[string]uint64{"group_concat_max_len": 4, "max_recursive_iterations": 0}

// heldValue returns a value as a variable holds it.
func heldValue(v lower.Variable, to value.Value) value.Value {
	least, limit := leastValues[v.Name]
	switch {
	case !v.System:
		return expr.VariableValue(to)
	case !limit:
		return to
	case to.Sign() < 0:
		return value.Uint(least)
	}
	return value.Uint(min(max(to.Uint64(), least), math.MaxUint32))
}

func (s *settings) deriveLimits() {
	// A result beyond the largest value is an error, and is not cut.
	if length, _ := s.get(systemVariable("group_concat_max_len")); length.Uint64() < value.MaxSize {
		s.maxConcat = int(length.Uint64())
	}
	rounds, _ := s.get(systemVariable("max_recursive_iterations"))
	s.maxRounds = 1 + int(min(rounds.Uint64(), math.MaxInt32-1))
	const year = 365 * 24 * 60 * 60
	s.timeLimit = time.Duration(min(s.values[maxStatementTime].Float64(), year) * float64(time.Second))
	s.selectTimeLimit = time.Duration(min(s.values[maxExecutionTime].Float64(), year*1000) * float64(time.Millisecond))
}
