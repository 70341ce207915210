package plan

import (
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// Limits of a statement.
const (
	// MaxTables is the most tables in one join.
	MaxTables = 61
	// MaxNesting is how deeply queries may nest.
	MaxNesting = 63
	// MaxQueries is the most SELECTs in a statement, counting each use of a WITH.
	MaxQueries = 4096
	// MaxItems is the most expressions in a select list, a GROUP BY or an ORDER BY.
	MaxItems = 10_000
)

// Context is what a plan is made for.
type Context struct {
	// Table finds a table by its SQL name.
	Table func(name string) (*schema.Table, error)
	// View, unless it is nil, finds a view by its name, or returns nil.
	View func(name string) (*query.View, error)
	// Temporary has the names, for Table, of the temporary tables that hide others.
	Temporary map[string]string
	// Size returns how many index entries a path with constant keys covers. It
	// reports false if it does not know yet.
	Size func(t *schema.Table, p *Path) (float64, bool)
	// Dirty reports whether a transaction holds writes to the table that its
	// indexes do not show. It is nil outside a transaction.
	Dirty func(t *schema.Table) bool
	// Locks is set if the statement locks rows, and so must read each that it depends on.
	Locks bool
	// Env holds sample arguments. The plan is right for all arguments of the same
	// types that pass its Guards.
	Env *expr.Env
	// NoFullScan refuses a statement that would read a whole table.
	NoFullScan bool
	// Session is set for a statement of a SQL session.
	Session bool
}

// Plan is a statement ready to run. It is immutable.
type Plan struct {
	// Width is the number of slots in a frame.
	Width int
	// Root produces the frames of a query's result, or those that a write works on.
	Root Node
	// Columns describe the result of a query, or of RETURNING.
	Columns []Column
	// CountsAll is set if Root has a Tally, and Offset is the OFFSET of the result, or nil.
	CountsAll bool
	Offset    *Expr
	// Exhaustive is set if the query must run to its end, for what it leaves in its session.
	Exhaustive bool
	// Write is nil for a query.
	Write *Write
	// Settled are the conditions of an UPDATE that were worked out in planning. They only warn.
	Settled []*Expr
	// Unsettled are those that other arguments could make such; see Settles.
	Unsettled []*Expr
	// Guards are the keys that an index can take with some arguments only.
	Guards []*Key
	// Narrow is set if the plan serves only the sample arguments.
	Narrow bool
	// Sized is set if other index sizes might have given another plan.
	Sized bool
	// FullScans are the scans that may read a whole table.
	FullScans []*Scan
	// Ungrouped is the error, if any, that the statement has under ONLY_FULL_GROUP_BY.
	Ungrouped error
}

// Column is one column of a result.
type Column struct {
	Name   string
	Value  *Expr
	Origin Origin
}

// Expr is a compiled expression over a frame.
type Expr struct {
	*expr.Compiled
	Source expr.Expr
}

// String returns the expression as SQL.
func (e *Expr) String() string { return e.Source.String() }

// operandOf returns e with the warnings that a comparison raises for values that it cannot read.
func (e *Expr) operandOf(c expr.Comparer) *Expr {
	return &Expr{Compiled: c.Operand(e.Compiled), Source: e.Source}
}

// planner holds the state of one Build.
type planner struct {
	Context
	plan     Plan
	compiler expr.Compiler
	// latestKey is the last that newKey has made, for latestColumn.
	latestKey    *Key
	latestColumn *expr.Slot
	slots        []origin
	queries      int
	// view is the view whose query is being bound, and merging the relation of the innermost that is being merged.
	view    *query.View
	merging *relation
	// outline is nil unless the statement is only described.
	outline *Outline
	// err is the first failure after binding, where few things can fail and
	// carrying on does no harm.
	err error
}

func newPlanner(c Context) *planner {
	p := &planner{Context: c}
	p.compiler.Resolve = p.resolve
	p.compiler.Context = p.Env.Context
	p.compiler.Arg = func(index int) value.Value {
		p.plan.Narrow = true
		return c.Env.Args[index]
	}
	for _, arg := range c.Env.Args {
		p.compiler.Params = append(p.compiler.Params, expr.TypeOf(arg))
	}
	return p
}

// Build plans a statement other than an Explain.
func Build(statement query.Statement, c Context) (*Plan, error) {
	p := newPlanner(c)
	var err error
	switch s := statement.(type) {
	case *query.Select:
		err = p.query(s)
	case *query.Insert:
		err = p.insert(s)
	case *query.Update:
		err = p.update(s)
	case *query.Delete:
		err = p.delete(s)
	default:
		err = fault.New(fault.ErrUnsupported, "only SELECT, INSERT, UPDATE and DELETE have a plan")
	}
	if p.fail(err); p.err != nil {
		return nil, p.err
	}
	p.plan.Width = len(p.slots)
	return &p.plan, nil
}

func (p *planner) query(s *query.Select) error {
	b, err := p.bindSelect(byRelevance(s), &scope{})
	if err != nil {
		return err
	}
	b.countsAll = s.CountsAll
	p.plan.CountsAll, p.plan.Offset = b.countsAll, p.compile(b.offset)
	p.plan.Exhaustive = p.plan.Exhaustive || b.countsAll
	p.plan.Root = p.build(b, b.outputExprs()).node
	for _, out := range b.outputs {
		if s.Unrounded {
			out.value = &Expr{Compiled: &expr.Compiled{Info: out.value.Info, Eval: out.value.Unrounded}, Source: out.value.Source}
		}
		p.plan.Columns = append(p.plan.Columns, Column{Name: out.name, Value: p.shown(out.value), Origin: p.originOf(out.value.Source)})
	}
	return nil
}

func (p *planner) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *planner) tryCompile(e expr.Expr) (*Expr, error) {
	compiled, err := p.compiler.Compile(e)
	return &Expr{Compiled: compiled, Source: e}, err
}

// compile returns nil for nil. After a failure it returns a stand-in.
func (p *planner) compile(e expr.Expr) *Expr {
	if e == nil {
		return nil
	}
	compiled, err := p.tryCompile(e)
	if err != nil {
		p.fail(err)
		compiled.Compiled = &expr.Compiled{Eval: func(*expr.Env, []value.Value) (value.Value, error) { return value.Value{}, err }}
	}
	return compiled
}

func (p *planner) compileAll(list []expr.Expr) []*Expr {
	out := make([]*Expr, len(list))
	for i, e := range list {
		out[i] = p.compile(e)
	}
	return out
}

// sample returns a LIMIT or an OFFSET for the sample arguments. A bad one is
// reported when the plan runs.
func (p *planner) sample(e expr.Expr) float64 {
	v, _ := p.compile(e).Eval(p.Env, nil)
	return max(v.Float64(), 1)
}

func (p *planner) dirty(t *schema.Table) bool { return p.Dirty != nil && p.Dirty(t) }
