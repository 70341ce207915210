package relkey

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/mapping"
	"github.com/relkey/relkey/internal/query/stored"
)

// WithCheck declares that no row may fail a condition on its own columns. A write that would
// make one fails with ErrConstraint, whose Index is the name, whichever program makes it. As in
// SQL, a comparison with NULL passes. A migration replaces the check that has this name.
func WithCheck(name string, condition Condition) TableOption {
	return TableOption{func(s *tableSettings) {
		s.Checks = append(s.Checks, mapping.Check{Name: name, Condition: condition.forTable})
		if name == "" {
			s.err = fault.New(ErrInvalid, "a check needs a name")
		}
	}}
}

// WithUniqueWhere is [WithUnique] among the rows that meet a condition on their own columns:
//
//	relkey.WithUniqueWhere(relkey.IsNull("deleted_at"), "email")
//
// [Table.By] with these columns finds only such rows. The index also serves the queries that
// repeat the condition.
func WithUniqueWhere(condition Condition, columns ...string) TableOption {
	key := mapping.PartialKey{Columns: slices.Clone(columns), Where: condition.forTable}
	return TableOption{func(s *tableSettings) { s.PartialKeys = append(s.PartialKeys, key) }}
}

// forTable returns the condition as a table's definition holds it.
func (c Condition) forTable(fields *mapping.Binding) (expr.Expr, error) {
	b := call{binding: &binding{Binding: fields}}.newBuilder("")
	e := b.condition(c)
	if e == nil || e == never {
		b.fail(b.table.errorf(ErrInvalid, "the condition of a check or a key is empty"))
	}
	if b.err != nil {
		return nil, b.err
	}
	return b.inline(e), nil
}

// inline returns a condition that has been built as SQL would have it, without placeholders.
func (b *builder) inline(e expr.Expr) expr.Expr {
	inlined, _ := expr.Rewrite(e, func(node expr.Expr) (expr.Expr, error) {
		switch node := node.(type) {
		case *expr.Param:
			return &expr.Literal{Value: b.args[node.Index]}, nil
		case *expr.Has:
			element := &expr.Call{Name: "JSON_QUOTE", Args: []expr.Expr{b.inline(node.Element)}}
			return &expr.Call{Name: "JSON_CONTAINS", Args: []expr.Expr{node.List, element}}, nil
		}
		return nil, nil
	})
	return inlined
}

// forPartialKeys inlines the parts of a condition that repeat those of a partial key. A plan
// with placeholders must serve all values, and so could not use that key.
func (b *builder) forPartialKeys(where expr.Expr) expr.Expr {
	if where == nil || b.err != nil || len(b.table.Table.Computed) == 0 {
		return where
	}
	parts := slices.Clone(expr.Split(expr.And, where))
	for flag, condition := range b.table.Table.Flags() {
		for n, tree := range condition.Conjuncts() {
			kept, err := stored.Expr(tree, func(name string) expr.Expr { return &expr.Column{Name: name} })
			i := slices.IndexFunc(parts, func(part expr.Expr) bool { return expr.Equal(b.inline(part), kept) })
			if err == nil && i >= 0 {
				b.note("key", flag)
				b.note("has", n)
				b.note("at", i)
				parts[i] = kept
			}
		}
	}
	return expr.AllOf(parts...)
}
