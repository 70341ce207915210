package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// block is one SELECT with its names resolved to slots.
type block struct {
	// hasGroups is set for a GROUP BY, before that is bound.
	hasGroups  bool
	relations  []*relation
	from       region
	groupBy    []expr.Expr
	groupDesc  []bool
	rollup     *rollup
	groupings  []grouping
	aggregates []*aggregate
	having     expr.Expr
	windows    []*window
	distinct   bool
	outputs    []output
	order      []query.Order
	after      []expr.Expr
	limit      expr.Expr
	offset     expr.Expr
	withTies   bool
	// countsAll is set for SQL_CALC_FOUND_ROWS, and stateful if the block or a subquery of it is; see stateful.go.
	countsAll, stateful bool
	// totals is set for a rollup. Two columns of a merged view may be one expression, which it must tell apart.
	totals bool
	// named has the merged views besides the relations.
	named []*relation
	// front is the relation, if any, that is written through a view.
	front tables
	// list, if set, stands for the whole block.
	list *List
	// outer lists the slots of enclosing blocks that this one reads.
	outer []*expr.Slot
	// usual and unlinked are the routes for a plain request and for a listing, once
	// they have been chosen.
	usual, unlinked *route
}

type output struct {
	name  string
	value *Expr
	// unnamed is set if the name is only the text of the expression.
	unnamed bool
}

type aggregate struct {
	call *expr.Aggregate
	Function
}

// tables is a set of the relations of one block.
type tables uint64

func (t tables) has(other tables) bool { return other&^t == 0 }

// relation is a stored table, a derived one, the result of a set operation, or generated.
type relation struct {
	block   *block
	bit     tables
	alias   string
	columns []column
	// written is set if a write reads its columns, besides the block.
	written bool
	// optional is set if an outer join may fill its columns with NULL.
	optional bool
	// owner is the merged view in whose FROM it stands, or nil.
	owner *relation
	// source is the name by which the statement has found it.
	source string
	// One of these is set.
	view      *merger
	table     *schema.Table
	derived   *block
	compound  *compound
	generator generator
}

type column struct {
	name string
	info expr.Info
	// unseen hides it from a view that is older than it.
	unseen bool
	// truth marks a derived table's column that JSON writes as true or false.
	truth bool
	// slot is nil until the statement uses the column.
	slot *expr.Slot
	// local is what reads a virtual column, once that is known.
	local expr.Expr
}

type compound struct {
	op     query.SetOp
	all    bool
	inputs []*block
}

// region is an inner join: units that may be read in any order, and conditions.
type region struct {
	units []*unit
	conds []expr.Expr
}

// unit is a relation, or the optional side of an outer join with its ON conditions.
type unit struct {
	relation *relation
	optional *region
	bits     tables
}

// origin says what fills a slot.
type origin struct {
	block    *block
	relation *relation
	column   int
	// lazy is set for a slot that is filled just before its first use.
	lazy *lazy
	// aggregate marks a value that stands for many rows, and window the result of a window function among those.
	aggregate, window bool
}

// lazy is a subquery, or a volatile expression that is used more than once.
type lazy struct {
	name  string
	slots []*expr.Slot
	// reads are the expressions of the enclosing block that it needs.
	reads []expr.Expr

	volatile expr.Expr

	kind   expr.SubqueryKind
	op     expr.Op
	left   []expr.Expr
	query  *block
	excess int
	// condition is set if the subquery is a whole condition, so that NULL is as good as false.
	condition bool
}

func (b *block) grouped() bool { return len(b.groupBy)+len(b.aggregates) > 0 }

// groupOrder is the order in which GROUP BY sorts.
func (b *block) groupOrder() (order []query.Order) {
	for i, e := range b.groupBy {
		order = append(order, query.Order{Expr: e, Desc: b.groupDesc != nil && b.groupDesc[i]})
	}
	return order
}

// plain reports whether the block's rows are those of its FROM and WHERE.
func (b *block) plain() bool {
	return !b.grouped() && b.having == nil && b.windows == nil && b.limit == nil && b.offset == nil && b.after == nil
}

// merged reports whether MariaDB would merge the block, as a derived table, into the
// query around it. Otherwise it stores the rows, which rounds them.
func (b *block) merged() bool { return b.plain() && !b.distinct && len(b.relations) > 0 }

// sifted reports whether MariaDB stores the block's rows to drop duplicates, which rounds them.
func (b *block) sifted() bool {
	single := len(b.relations) == 0 || b.grouped() && len(b.groupBy) == 0
	return b.distinct && !single
}

func (b *block) outputExprs() []expr.Expr {
	list := make([]expr.Expr, len(b.outputs))
	for i, out := range b.outputs {
		list[i] = out.value.Source
	}
	return list
}

// exprs returns every expression of the block.
func (b *block) exprs() []expr.Expr {
	list := slices.Concat(b.outputExprs(), b.groupBy, []expr.Expr{b.having}, b.from.allConds(), b.from.operands())
	for _, a := range b.aggregates {
		list = append(list, a.call)
	}
	for _, w := range b.windows {
		list = append(list, w.call)
	}
	return append(list, termsOf(b.order)...)
}

func termsOf(order []query.Order) (list []expr.Expr) {
	for _, term := range order {
		list = append(list, term.Expr)
	}
	return list
}

// allConds returns the region's conditions and those of its outer joins.
func (r *region) allConds() []expr.Expr {
	list := slices.Clone(r.conds)
	for _, u := range r.units {
		if u.optional != nil {
			list = append(list, u.optional.allConds()...)
		}
	}
	return list
}

func (b *block) addName(r *relation) error {
	if slices.ContainsFunc(b.named, func(other *relation) bool { return other.alias == r.alias && other.owner == r.owner }) {
		return fault.New(fault.ErrInvalid, "not unique table or alias %q", r.alias).Numbered(fault.DuplicateAlias)
	}
	b.named = append(b.named, r)
	return nil
}

func (b *block) addRelation(r *relation) (*unit, error) {
	if len(b.relations) == MaxTables {
		return nil, fault.New(fault.ErrLimit, "a join has at most %d tables", MaxTables)
	}
	if err := b.addName(r); err != nil {
		return nil, err
	}
	r.block, r.bit = b, 1<<len(b.relations)
	b.relations = append(b.relations, r)
	return &unit{relation: r, bits: r.bit}, nil
}

func (r *region) bits() (all tables) {
	for _, u := range r.units {
		all |= u.bits
	}
	return all
}

func (p *planner) newSlot(from origin, info expr.Info, name string) *expr.Slot {
	p.slots = append(p.slots, from)
	return info.Slot(len(p.slots)-1, name)
}

// slotOf returns the slot of a relation's column.
func (p *planner) slotOf(r *relation, i int) *expr.Slot {
	c := &r.columns[i]
	if c.slot == nil {
		name := c.name
		if r.alias != "" {
			name = r.alias + "." + name
		}
		c.slot = p.newSlot(origin{block: r.block, relation: r, column: i}, c.info, name)
		c.slot.Bool = c.truth
	}
	return c.slot
}

// columnOf returns the relation and column that e is a bare reference to.
func (p *planner) columnOf(e expr.Expr) (*relation, int) {
	if s, ok := e.(*expr.Slot); ok {
		return p.slots[s.Index].relation, p.slots[s.Index].column
	}
	return nil, 0
}

// lazyOf returns the subquery whose result e is, or nil.
func (p *planner) lazyOf(e expr.Expr) *lazy {
	if s, ok := e.(*expr.Slot); ok {
		return p.slots[s.Index].lazy
	}
	return nil
}

// eachSlot visits the slots that e reads, also through its subqueries.
func (p *planner) eachSlot(e expr.Expr, visit func(*expr.Slot, origin)) {
	expr.Walk(e, func(node expr.Expr) bool {
		if s, ok := node.(*expr.Slot); ok {
			from := p.slots[s.Index]
			visit(s, from)
			if from.lazy != nil {
				for _, read := range from.lazy.reads {
					p.eachSlot(read, visit)
				}
			}
		}
		return true
	})
}

// needs returns the relations of b that e reads.
func (p *planner) needs(b *block, e expr.Expr) (all tables) {
	p.eachSlot(e, func(_ *expr.Slot, from origin) {
		if from.relation != nil && from.block == b {
			all |= from.relation.bit
		}
	})
	return all
}

// readsAny reports whether e reads a slot that match accepts.
func (p *planner) readsAny(e expr.Expr, match func(origin) bool) (found bool) {
	p.eachSlot(e, func(_ *expr.Slot, from origin) { found = found || match(from) })
	return found
}

// closed reports whether e reads nothing of the blocks around b.
func (p *planner) closed(b *block, e expr.Expr) bool {
	return !p.readsAny(e, func(from origin) bool { return from.block != b })
}

// resolve compiles the slots of a scalar subquery, which fail if it had several rows.
func (p *planner) resolve(e expr.Expr) (*expr.Compiled, error) {
	s, ok := e.(*expr.Slot)
	l := p.lazyOf(e)
	if ok && l != nil && expr.Stateful(l.volatile) {
		// A variable shows all the digits that it holds.
		return &expr.Compiled{Info: s.Info(), Eval: func(_ *expr.Env, frame []value.Value) (value.Value, error) {
			return frame[s.Index], nil
		}}, nil
	}
	if !ok || l == nil || l.query == nil || l.kind != expr.SubqueryScalar {
		return nil, nil
	}
	excess := l.excess
	return expr.Computed(s.Info(), func(env *expr.Env, frame []value.Value) (value.Value, error) {
		if frame[excess].IsNull() {
			return frame[s.Index], nil
		}
		err := fault.New(fault.ErrInvalid, "subquery returns more than 1 row").
			Numbered(fault.SubqueryRows).Worded("Subquery returns more than 1 row")
		if env.Ignore {
			return value.Value{}, env.Warn(err)
		}
		return value.Value{}, err
	}), nil
}
