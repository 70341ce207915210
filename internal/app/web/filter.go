package web

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
)

// mostWarnings is how many are shown of a filter or a statement.
const mostWarnings = 5

// condition returns nil for an empty filter.
func (s *server) condition(text string) (expr.Expr, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	session := s.engine.Session()
	defer session.Close()
	return session.Condition(text)
}

// mismatches words each constant that a filter compares with a column which cannot hold it.
// SQL converts those, and warns only if it happens to evaluate the comparison on a row.
func (s *server) mismatches(ctx context.Context, t *schema.Table, where expr.Expr) (warnings []string) {
	check := func(subject expr.Expr, others ...expr.Expr) {
		c, isColumn := subject.(*expr.Column)
		if !isColumn {
			return
		}
		position, known := t.Column(c.Name)
		for _, other := range others {
			if known && len(warnings) < mostWarnings && expr.Constant(other) {
				if text := mismatch(&t.Columns[position], other, s.evaluate(ctx, other)); text != "" {
					warnings = append(warnings, text)
				}
			}
		}
	}
	expr.Walk(where, func(node expr.Expr) bool {
		switch e := node.(type) {
		case *expr.Binary:
			if e.Op.IsComparison() {
				check(e.Left, e.Right)
				check(e.Right, e.Left)
			}
		case *expr.Between:
			check(e.X, e.Low, e.High)
		case *expr.In:
			check(e.X, e.List...)
		}
		return true
	})
	return warnings
}

// evaluate gives NULL for a constant that fails. The query itself then reports it.
func (s *server) evaluate(ctx context.Context, constant expr.Expr) value.Value {
	if literal, ok := constant.(*expr.Literal); ok {
		return literal.Value
	}
	rows, err := s.read(ctx, &query.Select{Items: []query.Item{{Expr: constant}}}, exec.Env{})
	if err != nil {
		return value.Value{}
	}
	return rows[0][0]
}

// mismatch says what is wrong with comparing a column with v, the value of e, or returns "".
func mismatch(c *schema.Column, e expr.Expr, v value.Value) string {
	kind, isText := c.Type.Kind(), v.Kind() == value.KindText
	_, isDate := v.ToDateBound()
	_, isTime := v.ToTime()
	_, refusal := c.Type.Coerce(v)
	var problem string
	switch {
	case v.IsNull():
	case kind.IsTemporal() && v.Kind().IsNumber() && isSubtraction(e):
		problem = fmt.Sprintf("without quotes the date is a subtraction, which gives %s", v)
	case kind == value.KindTime && !isTime:
		problem = v.Brief() + " is not a time"
	case kind.IsTemporal() && kind != value.KindTime && v.Kind() != value.KindTime && !isDate:
		problem = v.Brief() + " is not a date"
	case kind.IsNumber() && isText && !v.IsNumeric():
		problem = fmt.Sprintf("%s is not a number, and counts as %s", v.Brief(), v.Decimal())
	case c.Type.Base == value.TypeEnum && isText && refusal != nil:
		problem = v.Brief() + " is none of its values"
	case c.Type.IsText() && v.Kind().IsNumber():
		problem = fmt.Sprintf("%s has no quotes, so each text is read as a number, and most as 0", v)
	}
	if problem == "" {
		return ""
	}
	return fmt.Sprintf("Column %s is %s, but %s.", c.Name, c.Type.Base, problem)
}

func isSubtraction(e expr.Expr) bool {
	binary, ok := e.(*expr.Binary)
	return ok && binary.Op == expr.Sub && !expr.Contains(e, func(node expr.Expr) bool {
		_, isCall := node.(*expr.Call)
		return isCall
	})
}

// warningTexts returns the first few different warnings.
func warningTexts(warnings *fault.Warnings) (texts []string) {
	for _, w := range warnings.List {
		if text := w.Err.Error(); w.Level != fault.LevelError && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	if len(texts) > mostWarnings {
		return append(texts[:mostWarnings], fmt.Sprintf("There are %d warnings in all.", warnings.Count))
	}
	return texts
}
