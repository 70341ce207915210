package plan

import (
	"sync/atomic"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// Node is one step of a plan. A nil Node yields each seed once. An operator such as
// Sort or Limit treats the frames of each seed on their own.
type Node interface{ node() }

// Scan reads the rows of a table that its paths find and that pass Filter.
type Scan struct {
	Table *schema.Table
	Alias string
	// Paths has several entries for an OR. A row is yielded once.
	Paths   []*Path
	Columns []Move
	// Needed lists the table's side of Columns. It is nil if the rows are changed or locked, which takes them whole.
	Needed []int
	// Filter holds every condition on the table, also those that the paths serve.
	Filter *Expr
	// Pushdown is set if the server can test the rows before they are fetched.
	Pushdown *Pushdown
	// Order is set if the plan relies on the order of the one index that the paths read.
	Order *Order
	// Skip is an OFFSET that is taken by rank, without reading the rows.
	Skip *Expr
	// Covered is set if the index entries hold all of Columns.
	Covered bool
	// Advice, on a full scan, is a CREATE INDEX that would avoid it, if there is one.
	Advice string
}

// Move copies a table's column to a slot.
type Move struct{ Column, Slot int }

// Order is the direction in which an index is read.
type Order struct {
	Desc bool
	// Split, unless it is 0, is a number of leading columns. Entries that agree in
	// them are ordered by the rest in the direction of TiesDesc. That order is not
	// the stored one: it runs the other way, or the index is a score index.
	Split    int
	TiesDesc bool
	// Cursor, if set, is where to start.
	Cursor *Bound
}

// Count puts the number of rows that a path covers in a slot.
type Count struct {
	Table *schema.Table
	Alias string
	Path  *Path
	// Set, if it is not nil, takes the place of Path. Its leaves are bitmaps of Table.
	Set  *Set
	Slot int
}

// SetOp is the operator of a Set.
type SetOp uint8

// The operators.
const (
	SetLeaf SetOp = iota
	SetAnd
	SetOr
	SetNot
)

// Set is a formula over set and bitmap indexes whose members are single, alike values.
type Set struct {
	Op   SetOp
	Args []*Set
	// A leaf is the union of the sets that Path names, for each frame of Source.
	Table  *schema.Table
	Path   *Path
	Source Node
}

// SetScan yields each member of a set once. It takes one seed.
type SetScan struct {
	Set  *Set
	Type value.Type
	// Slots all receive the member.
	Slots []int
	Order *Order
	// Bounds may leave out members that a later filter would drop.
	Bounds []Bound
	// Sparseness is the executor's note of how many candidates it has lately tested for
	// each member. It is the only part of a plan that changes, and no answer depends on it.
	Sparseness atomic.Int64
}

// SetFilter keeps the frames whose Member is in a set that is the same for all.
type SetFilter struct {
	Input  Node
	Set    *Set
	Member *Expr
}

// Join seeds Right with the frames of Left.
type Join struct {
	Left, Right Node
	// Ordered is set if the plan relies on the order of Left being kept.
	Ordered bool
}

// Optional yields the frames of Input, or the seed itself if there are none.
type Optional struct{ Input Node }

// Hash runs Build once for the statement, on an empty frame, and extends each seed
// with the Slots of those frames that match it in all Keys.
type Hash struct {
	Build Node
	Slots []int
	Keys  []HashKey
}

// HashKey is an equality between a frame of Hash.Build and a seed.
type HashKey struct {
	Build, Probe *Expr
	Comparer     expr.Comparer
}

// Filter keeps the frames for which Cond is true.
type Filter struct {
	Input Node
	Cond  *Expr
}

// Compute evaluates expressions into slots.
type Compute struct {
	Input  Node
	Values []*Expr
	Slots  []int
	// As, if set, gives the type that each value is converted to.
	As []expr.Info
	// Unrounded keeps the digits that a quotient has beyond its scale, unless it becomes a string.
	Unrounded bool
	// Name is that of the derived table whose columns the slots are.
	Name string
}

// Apply puts the result of a subquery in slots.
type Apply struct {
	Input Node
	Name  string
	Kind  expr.SubqueryKind
	Query Node
	// Outputs are the subquery's columns, and Left what they are compared with by Op.
	Outputs, Left []*Expr
	Op            expr.Op
	Comparers     []expr.Comparer
	// Slots receive a scalar subquery's columns, or the truth of any other.
	Slots []int
	// Unrounded is as in Compute.
	Unrounded bool
	// Excess is set to true when a scalar subquery has several rows. That fails
	// only the expressions that go on to use it.
	Excess int
	// Outer lists the slots that Query reads from its seeds. With none it runs once
	// for the statement.
	Outer []int
	// Stateful is set if Query runs for each frame all the same.
	Stateful bool
}

// Aggregate yields a frame for each group: its first, with the results added.
// With no Keys, a seed that has no frames still has a group.
type Aggregate struct {
	Input     Node
	Keys      []*Expr
	Functions []Function
	// Sorted is set if the frames of a group arrive together.
	Sorted bool
}

// Function is one aggregate function and the slot for its result.
type Function struct {
	*expr.Aggregator
	Name string
	Slot int
}

// Distinct keeps the first frame for each value of Keys.
type Distinct struct {
	Input Node
	Keys  []*Expr
}

// SortKey is one term of an order.
type SortKey struct {
	*Expr
	Desc bool
}

// Sort orders frames, and keeps equal ones as they came.
type Sort struct {
	Input Node
	Keys  []SortKey
	// Presorted is the number of leading keys that Input is in order by.
	Presorted int
	// Top, if set, is the Limit above: frames beyond it need not be kept.
	Top *Limit
}

// Seek keeps the frames that sort strictly after a cursor's values.
type Seek struct {
	Input Node
	Keys  []SortKey
	After []*Key
}

// Limit drops Offset frames and keeps Count. Either may be nil.
type Limit struct {
	Input         Node
	Count, Offset *Expr
	// Ties, if set, also keeps the frames that agree with the last in these keys.
	Ties []SortKey
	// Exhausts runs Input even for a Count of 0.
	Exhausts bool
}

// Combine is a set operation on Inputs that all fill the slots that Keys read. Only
// a union has more than two.
type Combine struct {
	Op     query.SetOp
	All    bool
	Inputs []Node
	Keys   []*Expr
}

func (*Scan) node()      {}
func (*Count) node()     {}
func (*SetScan) node()   {}
func (*SetFilter) node() {}
func (*Join) node()      {}
func (*Optional) node()  {}
func (*Hash) node()      {}
func (*Filter) node()    {}
func (*Compute) node()   {}
func (*Apply) node()     {}
func (*Aggregate) node() {}
func (*Distinct) node()  {}
func (*Sort) node()      {}
func (*Seek) node()      {}
func (*Limit) node()     {}
func (*Combine) node()   {}
