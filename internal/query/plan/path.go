package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Path is a way to find rows through one index.
type Path struct {
	Index *schema.Index
	// Equal holds the values that each leading column may have. Every combination
	// is read, in index order.
	Equal [][]*Key
	// Bounds all apply.
	Bounds []Bound
	// Lookup is set if each combination of Equal names at most one row.
	Lookup bool
	// Nulls is set if the rows that a score index leaves out are wanted too.
	Nulls bool
	// Within, if set, holds the values that each partition column may have.
	Within [][]*Key
	// Near is set for a geo index.
	Near *Near
}

// Key is a value that a column is compared with.
type Key struct {
	*Expr
	*Comparison
	// Null is set if NULL stands for itself, instead of matching nothing.
	Null bool
	// Element is set for an element of a list column, which is used as it is.
	Element bool
	// Scored is set for a bound on a score index.
	Scored bool
}

// Comparison is how a key meets its column. The keys of a long list share one.
type Comparison struct {
	// Column is the type of the column, and Comparer has it on the left.
	Column   value.Type
	Comparer expr.Comparer
	// zone is that of the keys if the column is a TIMESTAMP and they are not, and else UTC.
	zone value.Zone
}

// Eval computes the key. That of a literal may have no evaluator; see shareType.
func (k *Key) Eval(env *expr.Env, frame schema.Row) (value.Value, error) {
	if literal, ok := k.Source.(*expr.Literal); ok {
		return literal.Value, nil
	}
	return k.Expr.Eval(env, frame)
}

// shareType lets a literal in a long list drop its compiled form, for the type alone of the key before it.
func (k *Key) shareType(previous *Key) {
	switch _, literal := k.Source.(*expr.Literal); {
	case !literal:
	case previous.Expr.Eval == nil:
		k.Compiled = previous.Compiled
	default:
		k.Compiled = &expr.Compiled{Info: k.Info}
	}
}

// Bound limits the entries of an ordered index.
type Bound struct {
	// Op is Lt, Le, Gt, Ge or Like. It compares the columns that follow the first
	// After ones with Keys, as a row.
	Op    expr.Op
	After int
	Keys  []*Key
	// Escape belongs to Like.
	Escape rune
}

// Upper reports whether the bound is an upper one.
func (b *Bound) Upper() bool { return b.Op == expr.Lt || b.Op == expr.Le }

// Like is the Op of a Bound whose key is a pattern.
const Like expr.Op = "LIKE"

// Near is a search by distance.
type Near struct {
	// Distance is the SQL distance of a frame from Centre. Radius may be nil.
	Distance, Centre, Radius *Expr
}

// Place is where a key falls among the values of its column.
type Place struct {
	// Value is a value of the column with no other between it and the key.
	Value value.Value
	// Order is the sign of Value minus the key.
	Order int
	// None is set if the key is a NULL that matches nothing.
	None bool
}

// Place evaluates the key. It reports false if no index can take this value.
func (k *Key) Place(env *expr.Env, frame schema.Row) (Place, bool, error) {
	v, err := k.Eval(env, frame)
	switch {
	case err != nil:
		return Place{}, false, err
	case v.IsNull():
		return Place{None: !k.Null}, true, nil
	case k.Element:
		return Place{Value: value.Text(v.String())}, true, nil
	}
	bound, order, ok := k.Comparer.Bound(v)
	place := Place{Value: bound, Order: order}
	if ok && !k.zone.IsUTC() {
		place, ok = place.inUTC(k.zone)
	}
	if ok && k.Scored {
		_, ok = keys.Score(k.Column, place.Value)
	}
	return place, ok, nil
}

// alike reports whether values of two types compare as each does with its own
// kind, and are encoded the same in keys.
func alike(a, b value.Type) bool {
	whole := func(t value.Type) bool { return t.IsInteger() && t.Base != value.TypeBit }
	switch {
	case whole(a) && whole(b):
		return true
	case a.IsText() && b.IsText():
		return a.Collation == b.Collation
	case a.Kind() == value.KindBytes && b.Kind() == value.KindBytes:
		return true
	}
	return a.Equal(b) && sortable(a) && a.Kind() != value.KindFloat && a.Base != value.TypeYear
}

// sortable reports whether an index keeps a type in the order of ORDER BY.
func sortable(t value.Type) bool { return t.Base != value.TypeEnum && t.Base != value.TypeSet }

// exactInIndex reports whether an index entry gives a type's values back exactly.
func exactInIndex(t value.Type) bool {
	class := keys.ClassOf(t)
	return class != keys.ClassPadded && class != keys.ClassFolded && class != keys.ClassFloat && t.Base != value.TypeList
}

// newKey prepares the comparison of a column with e. It returns nil if an index
// cannot serve it.
func (p *planner) newKey(column *expr.Slot, e expr.Expr) *Key {
	compiled, err := p.tryCompile(e)
	if err != nil || p.volatile(e) {
		return nil
	}
	compiled = p.comparedWith(compiled, column.Type)
	comparer, err := expr.NewComparer(column.Info(), compiled.Info)
	if err != nil {
		return nil
	}
	k := &Key{Expr: compiled}
	if p.latestKey != nil && p.latestColumn == column && p.latestKey.Same(compiled.Info) {
		k.Comparison = p.latestKey.Comparison
		k.shareType(p.latestKey)
	} else {
		k.Comparison = &Comparison{Column: column.Type, Comparer: comparer, zone: p.zoneOf(column.Type, compiled.Type)}
	}
	p.latestKey, p.latestColumn = k, column
	switch {
	case compiled.Type.Base == value.TypeNull:
	case !comparer.Indexable():
		return nil
	case expr.Constant(e):
		if _, ok, _ := k.Place(p.Env, nil); !ok {
			p.plan.Narrow = true
			return nil
		}
	case k.doubtful():
		return nil
	}
	return k
}

// inexact reports whether a comparison may see more digits of e than its value has.
func (p *planner) inexact(e *Expr) bool {
	return e.Type.Kind() == value.KindDecimal && expr.Contains(e.Source, func(node expr.Expr) bool {
		quotient, ok := node.(*expr.Binary)
		if slot, _ := node.(*expr.Slot); slot != nil {
			from := p.slots[slot.Index]
			return from.aggregate || from.lazy != nil || from.relation != nil && from.relation.derived != nil
		}
		return ok && quotient.Op == expr.Div
	})
}

// doubtful reports whether Place can fail for some values of the key.
func (k *Key) doubtful() bool {
	exact := func(t value.Type) bool {
		return t.Kind() == value.KindDecimal || t.IsInteger()
	}
	column, key := k.Column, k.Type
	sure := alike(column, key) || exact(column) && exact(key) || column.IsText() && key.IsText() ||
		keys.ClassOf(column) == keys.ClassDate && keys.ClassOf(key) == keys.ClassDate && k.zone.IsUTC()
	return !k.Element && key.Base != value.TypeNull && !sure
}

// guard records the keys of a chosen path that must be checked for each run.
func (p *planner) guard(equal [][]*Key, bounds []Bound) {
	add := func(list []*Key, bound bool) {
		for _, k := range list {
			// Text that is not UTF-8 equals nothing, but has no place in the order either.
			if _, literal := k.Source.(*expr.Literal); !literal && (k.doubtful() || bound && expr.Constant(k.Source)) {
				p.plan.Guards = append(p.plan.Guards, k)
			}
		}
	}
	for _, list := range equal {
		add(list, false)
	}
	for _, bound := range bounds {
		if bound.Op != Like {
			add(bound.Keys, true)
		}
	}
}

// Single reports whether the path names at most one row.
func (path *Path) Single() bool { return path.Lookup && path.probes() == 1 }

// Constant reports whether the path is the same for every seed.
func (path *Path) Constant() bool {
	return !slices.ContainsFunc(keysOf([]*Path{path}), func(e expr.Expr) bool { return !expr.Constant(e) })
}

// probes returns the number of combinations of Equal.
func (path *Path) probes() float64 {
	n := 1.0
	for _, list := range path.Equal {
		n *= float64(len(list))
	}
	return n
}
