package relkey

import (
	"reflect"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/mapping"
)

// onColumn makes a condition about one column.
func onColumn(name, column string, build func(b *builder, column int) expr.Expr) Condition {
	return onColumnLike(name, column, nil, build)
}

// onColumnLike is onColumn with the type of a member of a JSON column whose struct gives it none.
func onColumnLike(name, column string, like reflect.Type, build func(b *builder, column int) expr.Expr) Condition {
	return Condition{name: name, build: func(b *builder) expr.Expr {
		owner, position, err := b.table.find(column, like)
		if b.fail(err) {
			return nil
		}
		return b.within(owner, func() expr.Expr { return build(b, position) })
	}}
}

// typeOf returns the type of the first value that is not nil.
func typeOf(values ...any) reflect.Type {
	for _, v := range values {
		if v != nil {
			return reflect.TypeOf(v)
		}
	}
	return mapping.Anything
}

// onValue is onColumnLike for a test of the column's value, which in SQL is unknown for NULL.
//
// A nullzero field reads NULL as zero. COALESCE(column, 0) would say that, but no index
// could serve it, so the column stays bare and the test takes in NULL if it holds for zero.
func onValue(name, column string, like reflect.Type, build func(b *builder, column int) expr.Expr) Condition {
	return onColumnLike(name, column, like, func(b *builder, column int) expr.Expr {
		test := build(b, column)
		zero, nullZero := b.table.Zero(column)
		if !nullZero || b.err != nil || test == nil || test == never {
			return test
		}
		holds := b.evaluator(test, column)
		if holds(value.Value{}) {
			return test // It asks for NULL itself.
		}
		if holds(zero) {
			b.note("or null", 0)
			return expr.AnyOf(test, &expr.Is{X: b.column(column), Test: expr.IsNull})
		}
		if b.negated {
			// Elsewhere unknown is as good as false.
			return expr.AllOf(test, &expr.Is{X: b.column(column), Test: expr.IsNull, Not: true})
		}
		return test
	})
}

// evaluator returns a function that says whether a test of one column holds for a value.
func (b *builder) evaluator(test expr.Expr, column int) func(value.Value) bool {
	holds, err := b.compile(test)
	b.fail(err)
	row := make(schema.Row, len(b.table.Table.Columns))
	return func(v value.Value) bool {
		if b.err != nil {
			return false
		}
		row[column] = v
		met, err := holds(row)
		b.fail(err)
		return met
	}
}

// Eq holds if a column equals a value. With nil it is [IsNull].
func Eq(column string, value any) Condition {
	c := onValue("Eq", column, typeOf(value), func(b *builder, column int) expr.Expr {
		return b.oneOf(column, []any{value})
	})
	c.equality = &equality{column, value}
	return c
}

// Ne holds if a column differs from a value. With nil it holds if it is not NULL.
func Ne(column string, value any) Condition { return Not(Eq(column, value)) }

// Lt holds if a column is less than a value.
func Lt(column string, value any) Condition { return compare(column, expr.Lt, value) }

// Le holds if a column is at most a value.
func Le(column string, value any) Condition { return compare(column, expr.Le, value) }

// Gt holds if a column is greater than a value.
func Gt(column string, value any) Condition { return compare(column, expr.Gt, value) }

// Ge holds if a column is at least a value.
func Ge(column string, value any) Condition { return compare(column, expr.Ge, value) }

func compare(column string, op expr.Op, value any) Condition {
	return onValue(string(op), column, typeOf(value), func(b *builder, column int) expr.Expr {
		operand, err := b.table.Operand(column, value)
		if b.skipEmpty && op == expr.Ge && operand.Kind().IsString() && operand.String() == "" {
			return nil
		}
		return &expr.Binary{Op: op, Left: b.column(column), Right: b.argument(operand, err)}
	})
}

// Between holds if a column is at least low and at most high.
func Between(column string, low, high any) Condition { return And(Ge(column, low), Le(column, high)) }

// In holds if a column equals one of the values. With none it never holds.
func In(column string, values ...any) Condition { return isOneOf(column, spread(values)) }

func isOneOf(column string, values []any) Condition {
	return onValue("In", column, typeOf(values...), func(b *builder, column int) expr.Expr {
		return b.oneOf(column, values)
	})
}

// IsNull holds if a column is NULL.
func IsNull(column string) Condition { return Eq(column, nil) }

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// HasPrefix holds if a column of text or bytes starts with prefix, in which no
// character is special.
func HasPrefix(column, prefix string) Condition { return hasText("HasPrefix", column, "", prefix) }

// Contains is HasPrefix for text at any place. No index serves it, as one does [Match].
func Contains(column, part string) Condition { return hasText("Contains", column, "%", part) }

// hasText is LIKE for a text that comes after a pattern.
func hasText(name, column, before, text string) Condition {
	return onValue(name, column, reflect.TypeFor[string](), func(b *builder, column int) expr.Expr {
		typ := b.table.Table.Columns[column].Type
		if !typ.Kind().IsString() {
			b.fail(b.table.columnErrorf(column, ErrInvalid, "%s takes text or bytes, not %s", name, typ))
		}
		if b.skipEmpty && text == "" {
			return nil
		}
		pattern := before + likeEscaper.Replace(text) + "%"
		return &expr.Like{X: b.column(column), Pattern: b.argument(b.table.Operand(column, []byte(pattern)))}
	})
}

// HasAll holds if a slice column has every one of the elements.
func HasAll(column string, elements ...any) Condition {
	return hasEach(column, elements, And)
}

// HasAny holds if a slice column has at least one of the elements.
func HasAny(column string, elements ...any) Condition {
	return hasEach(column, elements, Or)
}

// HasNone holds if a slice column has none of the elements, or is NULL.
func HasNone(column string, elements ...any) Condition {
	return orNull(column, Not(HasAny(column, elements...)))
}

func hasEach(column string, elements []any, join func(...Condition) Condition) Condition {
	elements = spread(elements)
	conditions := make([]Condition, len(elements))
	for i, element := range elements {
		conditions[i] = onValue("Has", column, nil, func(b *builder, column int) expr.Expr {
			return &expr.Has{List: b.column(column), Element: b.argument(b.table.Element(column, element))}
		})
	}
	// The column is checked even if there are no elements.
	return onColumn("hasEach", column, func(b *builder, _ int) expr.Expr { return b.condition(join(conditions...)) })
}

// orNull also lets through the rows in which a column is NULL, if there can be any.
func orNull(column string, c Condition) Condition {
	return onColumn("orNull", column, func(b *builder, position int) expr.Expr {
		if b.table.Table.Columns[position].NotNull {
			return b.condition(c)
		}
		return b.condition(Or(IsNull(column), c))
	})
}

// notNull leaves out the rows in which a column is NULL, if there can be any.
func notNull(column string) Condition {
	return onColumn("notNull", column, func(b *builder, position int) expr.Expr {
		if b.table.Table.Columns[position].NotNull {
			return nil
		}
		return b.condition(Ne(column, nil))
	})
}

// located is the condition that Nearest implies. It is not one that the caller has chosen.
func located(column string) Condition {
	return Condition{name: "located", build: func(b *builder) expr.Expr {
		if b.skipEmpty {
			return nil
		}
		return b.condition(notNull(column))
	}}
}

// Within holds if a Point column is at most so many metres from a centre.
func Within(column string, centre Point, metres float64) Condition {
	return onValue("Within", column, nil, func(b *builder, column int) expr.Expr {
		if !(metres >= 0 && metres-metres == 0) {
			b.fail(b.table.errorf(ErrInvalid, "%v is not a distance", metres))
		}
		return &expr.Binary{Op: expr.Le, Left: b.distance(column, centre), Right: b.argument(value.Float(metres), nil)}
	})
}

// And holds if all the conditions do. With none it always holds.
func And(conditions ...Condition) Condition {
	conditions = slices.Clone(conditions)
	return Condition{name: "And", build: func(b *builder) expr.Expr { return b.all(conditions) }}
}

// Or holds if one of the conditions does. With none it never holds.
func Or(conditions ...Condition) Condition {
	conditions = slices.Clone(conditions)
	return Condition{name: "Or", build: func(b *builder) expr.Expr {
		parts := make([]expr.Expr, len(conditions))
		for i, c := range conditions {
			parts[i] = b.condition(c)
		}
		parts = slices.DeleteFunc(parts, func(e expr.Expr) bool { return e == never })
		if len(parts) == 0 {
			return never
		} else if slices.Contains(parts, nil) {
			return nil
		}
		return expr.AnyOf(parts...)
	}}
}

// Not holds if a condition fails.
func Not(condition Condition) Condition {
	return Condition{name: "Not", build: func(b *builder) expr.Expr {
		b.negated = !b.negated
		inner := b.condition(condition)
		b.negated = !b.negated
		if inner == never {
			return nil
		}
		switch e := inner.(type) {
		case nil:
			return never
		case *expr.Is:
			return &expr.Is{X: e.X, Test: e.Test, Not: !e.Not}
		default:
			return &expr.Unary{Op: expr.Not, X: e}
		}
	}}
}
