package lower

import (
	"time"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// Constant evaluates an expression that reads no table.
func Constant(e expr.Expr, args []value.Value) (expr.Literal, error) {
	if literal, ok := e.(*expr.Literal); ok {
		return *literal, nil
	}
	v, err := expr.Eval(e, &expr.Env{Args: args, Now: time.Now(), Strict: true})
	return expr.Literal{Value: v}, err
}

// Assign converts a literal for a column of type t.
func Assign(t value.Type, literal *expr.Literal) (value.Value, error) {
	return t.Coerce(ValueFor(t, literal))
}

// ValueFor returns what a literal means to a column of type t, before it is converted.
func ValueFor(t value.Type, literal *expr.Literal) value.Value {
	if literal.Hex && t.Kind().IsNumber() {
		if n, fits := literal.Value.BigEndian(); fits {
			return value.Uint(n)
		}
	}
	return literal.Value
}
