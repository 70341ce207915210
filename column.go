package relkey

// Column is the name of a column whose values are of type V. Its methods are the functions
// of the same names, with arguments that the compiler checks:
//
//	const Logins relkey.Column[int64] = "logins"
//
//	busy := users.Where(Logins.Ge(10)).OrderByDesc(Logins.Name())
//
// The command relkeygen writes them for a struct. For a field that can be NULL, V is the
// type inside the pointer or the sql.Null.
type Column[V any] string

// Name returns the name, for the calls that take one.
func (c Column[V]) Name() string { return string(c) }

// Eq is the function [Eq] for this column.
func (c Column[V]) Eq(value V) Condition { return Eq(string(c), value) }

// Ne is the function [Ne] for this column.
func (c Column[V]) Ne(value V) Condition { return Ne(string(c), value) }

// Lt is the function [Lt] for this column.
func (c Column[V]) Lt(value V) Condition { return Lt(string(c), value) }

// Le is the function [Le] for this column.
func (c Column[V]) Le(value V) Condition { return Le(string(c), value) }

// Gt is the function [Gt] for this column.
func (c Column[V]) Gt(value V) Condition { return Gt(string(c), value) }

// Ge is the function [Ge] for this column.
func (c Column[V]) Ge(value V) Condition { return Ge(string(c), value) }

// Between is the function [Between] for this column.
func (c Column[V]) Between(low, high V) Condition { return Between(string(c), low, high) }

// In is the function [In] for this column.
func (c Column[V]) In(values ...V) Condition { return isOneOf(string(c), anys(values)) }

// IsNull is the function [IsNull] for this column.
func (c Column[V]) IsNull() Condition { return IsNull(string(c)) }

// HasPrefix is the function [HasPrefix] for this column.
func (c Column[V]) HasPrefix(prefix string) Condition { return HasPrefix(string(c), prefix) }

// Contains is the function [Contains] for this column.
func (c Column[V]) Contains(part string) Condition { return Contains(string(c), part) }

// Set is the function [Set] for this column.
func (c Column[V]) Set(value V) Clause { return Set(string(c), value) }

// SetNull is the function [Set] with nil.
func (c Column[V]) SetNull() Clause { return Set(string(c), nil) }

// Add is the function [Add] for this column.
func (c Column[V]) Add(delta V) Clause { return Add(string(c), delta) }

// ListColumn is a [Column] that holds a list of tags of type E.
type ListColumn[E any] string

// Name returns the name, for the calls that take one.
func (c ListColumn[E]) Name() string { return string(c) }

// HasAll is the function [HasAll] for this column.
func (c ListColumn[E]) HasAll(elements ...E) Condition { return HasAll(string(c), anys(elements)...) }

// HasAny is the function [HasAny] for this column.
func (c ListColumn[E]) HasAny(elements ...E) Condition { return HasAny(string(c), anys(elements)...) }

// HasNone is the function [HasNone] for this column.
func (c ListColumn[E]) HasNone(elements ...E) Condition { return HasNone(string(c), anys(elements)...) }

// Set is the function [Set] for this column.
func (c ListColumn[E]) Set(elements []E) Clause { return Set(string(c), elements) }

// AddTags is the function [AddTags] for this column.
func (c ListColumn[E]) AddTags(elements ...E) Clause { return AddTags(string(c), anys(elements)...) }

// RemoveTags is the function [RemoveTags] for this column.
func (c ListColumn[E]) RemoveTags(elements ...E) Clause {
	return RemoveTags(string(c), anys(elements)...)
}

func anys[V any](values []V) []any {
	out := make([]any, len(values))
	for i, v := range values {
		out[i] = v
	}
	return out
}
