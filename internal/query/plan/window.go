package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// Window puts the results of window functions in the frames of Input, which is in order by Keys.
type Window struct {
	Input Node
	// Keys are the Partition terms of PARTITION BY, and then those of the window's ORDER BY.
	Keys      []SortKey
	Partition int
	Functions []WindowFunction
}

// WindowFunction is one window function and the slot for its result.
type WindowFunction struct {
	*expr.WindowFunction
	Name string
	Slot int
}

func (*Window) node() {}

// window is a call of a window function. Its arguments are bound where it stands, and its
// window at the end of the block, since that may name any item of the select list.
type window struct {
	call *expr.Window
	slot *expr.Slot
}

func misplacedWindow(where clause) error {
	return fault.New(fault.ErrInvalid, "a window function cannot be used in %s", where).Numbered(4015)
}

func (p *planner) bindWindow(call *expr.Window, s *scope) (_ expr.Expr, err error) {
	if s.inAggregate {
		return nil, fault.New(fault.ErrInvalid, "a window function cannot be used in an aggregate function").Numbered(4074)
	}
	if s.clause != inFields && s.clause != inOrder {
		return nil, misplacedWindow(s.clause)
	}
	bound := *call
	bound.Args, err = p.bindAll(call.Args, s)
	if err != nil {
		return nil, err
	}
	info, err := p.windowType(bound, s)
	if err != nil {
		return nil, err
	}
	slot := p.newSlot(origin{block: s.block, aggregate: true, window: true}, info, call.String())
	slot.Bool = info.IsBool()
	s.block.windows = append(s.block.windows, &window{call: &bound, slot: slot})
	return slot, nil
}

// windowType returns the type of a call of which only the arguments are bound.
func (p *planner) windowType(call expr.Window, s *scope) (info expr.Info, err error) {
	// Only a percentile takes its type from ORDER BY. It has the one term, which is no alias.
	term := expr.Order{Expr: &expr.Literal{}}
	if call.Percentile() {
		term.Expr, err = p.bind(call.OrderBy[0].Expr, s)
		if err != nil {
			return info, err
		}
	}
	f, err := p.compiler.CompileWindow(&expr.Window{Name: call.Name, Args: call.Args, OrderBy: []expr.Order{term}})
	if err != nil {
		return info, err
	}
	return f.Info, nil
}

// bindWindows resolves PARTITION BY and ORDER BY of the block's windows.
func (p *planner) bindWindows(s *scope) error {
	b := s.block
	if p.readsWindow(b, b.having) {
		return misplacedWindow(inHaving)
	}
	s = s.in(inOrder)
	// A window function among the terms is appended meanwhile, and refused with the one around it.
	for _, w := range b.windows {
		if err := p.bindWindowTerms(w.call, s); err != nil {
			return err
		}
		if p.readsWindow(b, w.call) {
			return misplacedWindow("another window function")
		}
		if _, err := p.compiler.CompileWindow(w.call); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) bindWindowTerms(call *expr.Window, s *scope) (err error) {
	call.PartitionBy, call.OrderBy = slices.Clone(call.PartitionBy), slices.Clone(call.OrderBy)
	bind := func(term *expr.Expr) {
		if err != nil {
			return
		}
		// A bare name is an alias first, as in ORDER BY, but a number is no position.
		if _, name := (*term).(*expr.Column); name && !call.Percentile() {
			*term, err = p.bindTerm(*term, s)
		} else {
			*term, err = p.bind(*term, s)
		}
		if err == nil {
			*term, err = p.once(*term, s.block)
		}
	}
	for i := range call.PartitionBy {
		bind(&call.PartitionBy[i])
	}
	for i := range call.OrderBy {
		bind(&call.OrderBy[i].Expr)
	}
	return err
}

func (p *planner) readsWindow(b *block, e expr.Expr) bool {
	return p.readsAny(e, func(from origin) bool { return from.window && from.block == b })
}

// order returns the order in which a window needs its rows.
func (w *window) order() (terms []query.Order) {
	for _, e := range w.call.PartitionBy {
		terms = append(terms, query.Order{Expr: e})
	}
	for _, term := range w.call.OrderBy {
		terms = append(terms, query.Order(term))
	}
	return terms
}

func (w *window) sharesRows(other *window) bool {
	same := func(a, b query.Order) bool { return a.Desc == b.Desc && expr.Equal(a.Expr, b.Expr) }
	return len(w.call.PartitionBy) == len(other.call.PartitionBy) && slices.EqualFunc(w.order(), other.order(), same)
}

// windows adds a Sort and a Window for each different window. The first comes last,
// so that it leaves the rows in its order, as in MariaDB.
func (l *line) windows(pending []*window) {
	if len(pending) == 0 {
		return
	}
	first := pending[0]
	l.windows(slices.DeleteFunc(slices.Clone(pending), first.sharesRows))
	node := &Window{Partition: len(first.call.PartitionBy)}
	for _, w := range pending {
		if first.sharesRows(w) {
			l.ensure(w.call)
			f, err := l.p.compiler.CompileWindow(w.call)
			l.p.fail(err)
			node.Functions = append(node.Functions, WindowFunction{WindowFunction: f, Name: w.slot.Name, Slot: w.slot.Index})
		}
	}
	node.Keys = l.sortBy(first.order())
	node.Input, l.node = l.node, node
}

// sortBy puts the frames in an order, and returns its keys.
func (l *line) sortBy(order []query.Order) (keys []SortKey) {
	for _, term := range order {
		keys = append(keys, SortKey{Expr: l.p.compile(term.Expr), Desc: term.Desc})
	}
	if len(keys) > 0 {
		l.node = &Sort{Input: l.node, Keys: keys}
	}
	return keys
}
