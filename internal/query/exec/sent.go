package exec

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
)

// asSent returns what a column takes for the value of e, which is nil for a literal. Text
// that a client has sent for a binary column gets back the bytes that it had before conversion.
func (w *writer) asSent(c *schema.Column, e *plan.Expr, v value.Value) value.Value {
	client := w.options.Client
	if client == nil || client.Encoding == nil || v.Kind() != value.KindText || c.Type.Kind() != value.KindBytes {
		return v
	}
	if e != nil {
		switch e.Source.(type) {
		case *expr.Literal, *expr.Param:
		default:
			return v
		}
	}
	return value.Bytes(string(client.Append(nil, v.String())))
}
