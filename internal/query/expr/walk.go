package expr

import (
	"reflect"
	"slices"
	"strings"
)

// Walk calls visit on e and then, if that returns true, walks its operands. It
// does not enter the query of a Subquery. A nil e is skipped.
func Walk(e Expr, visit func(Expr) bool) {
	if e != nil && visit(e) {
		e.mapOperands(func(operand Expr) Expr {
			Walk(operand, visit)
			return operand
		})
	}
}

// Contains reports whether match accepts e or any node under it.
func Contains(e Expr, match func(Expr) bool) bool {
	found := false
	Walk(e, func(node Expr) bool {
		found = found || match(node)
		return !found
	})
	return found
}

// Rewrite returns a copy of e with some nodes replaced. It calls replace from
// the top down: a result that is not nil takes the node's place as it is, and
// nil keeps the node and goes on to its operands.
func Rewrite(e Expr, replace func(Expr) (Expr, error)) (Expr, error) {
	if e == nil {
		return nil, nil
	}
	result, err := replace(e)
	if result != nil || err != nil {
		return result, err
	}
	result = e.mapOperands(func(operand Expr) Expr {
		if err == nil {
			operand, err = Rewrite(operand, replace)
		}
		return operand
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// Equal reports whether two trees are the same, apart from the case of names
// and the labels of slots.
func Equal(a, b Expr) bool {
	if a == b || reflect.TypeOf(a) != reflect.TypeOf(b) {
		return a == b
	}
	switch x := a.(type) {
	case *Slot:
		y, ok := b.(*Slot)
		return ok && x.Index == y.Index
	case *Subquery:
		y, ok := b.(*Subquery)
		return ok && x.Query == y.Query && x.Kind == y.Kind && x.Op == y.Op && Equal(x.Left, y.Left)
	}
	nodeA, operandsA := dissect(a)
	nodeB, operandsB := dissect(b)
	return reflect.DeepEqual(nodeA, nodeB) && slices.EqualFunc(operandsA, operandsB, Equal)
}

// dissect returns a copy of e with no operands and lower-case names, and the operands.
func dissect(e Expr) (node Expr, operands []Expr) {
	node = e.mapOperands(func(operand Expr) Expr {
		operands = append(operands, operand)
		return nil
	})
	switch n := node.(type) {
	case *Column:
		node = &Column{Table: strings.ToLower(n.Table), Name: strings.ToLower(n.Name)}
	case *Call:
		n.Name, n.Arrow = strings.ToLower(n.Name), false
	case *Aggregate:
		n.Name = strings.ToLower(n.Name)
	}
	return node, operands
}

var volatileFunctions = map[string]bool{
	"rand": true, "uuid": true, "uuid_v7": true, "sysdate": true,
	"sleep": true, "random_bytes": true, "sys_guid": true,
	"get_lock": true, "release_lock": true, "release_all_locks": true, "is_free_lock": true, "is_used_lock": true,
}

// Volatile reports whether e can give different results for the same row within
// one statement.
func Volatile(e Expr) bool {
	return Contains(e, func(node Expr) bool {
		call, ok := node.(*Call)
		return Stateful(node) || ok && volatileFunctions[strings.ToLower(call.Name)]
	})
}

// Constant reports whether e has one value for a whole statement: it is made of
// literals, placeholders and functions that are not volatile.
func Constant(e Expr) bool {
	return !Volatile(e) && !Contains(e, func(node Expr) bool {
		switch node.(type) {
		case *Column, *Slot, *Aggregate, *Window, *Subquery, *Values, *Default:
			return true
		}
		return false
	})
}

func mapAll(list []Expr, f func(Expr) Expr) []Expr {
	mapped := make([]Expr, len(list))
	for i, e := range list {
		mapped[i] = f(e)
	}
	return mapped
}

func (e *Column) mapOperands(func(Expr) Expr) Expr  { return e }
func (e *Slot) mapOperands(func(Expr) Expr) Expr    { return e }
func (e *Literal) mapOperands(func(Expr) Expr) Expr { return e }
func (e *Param) mapOperands(func(Expr) Expr) Expr   { return e }
func (e *Values) mapOperands(func(Expr) Expr) Expr  { return e }
func (e *Default) mapOperands(func(Expr) Expr) Expr { return e }

func (e *Unary) mapOperands(f func(Expr) Expr) Expr    { return &Unary{e.Op, f(e.X)} }
func (e *Binary) mapOperands(f func(Expr) Expr) Expr   { return &Binary{e.Op, f(e.Left), f(e.Right)} }
func (e *Logic) mapOperands(f func(Expr) Expr) Expr    { return &Logic{e.Op, mapAll(e.Args, f)} }
func (e *Is) mapOperands(f func(Expr) Expr) Expr       { return &Is{f(e.X), e.Test, e.Not} }
func (e *In) mapOperands(f func(Expr) Expr) Expr       { return &In{f(e.X), mapAll(e.List, f), e.Not} }
func (e *Regexp) mapOperands(f func(Expr) Expr) Expr   { return &Regexp{f(e.X), f(e.Pattern), e.Not} }
func (e *Has) mapOperands(f func(Expr) Expr) Expr      { return &Has{f(e.List), f(e.Element)} }
func (e *Call) mapOperands(f func(Expr) Expr) Expr     { return &Call{e.Name, mapAll(e.Args, f), e.Arrow} }
func (e *Cast) mapOperands(f func(Expr) Expr) Expr     { return &Cast{f(e.X), e.Type, e.Column} }
func (e *Collate) mapOperands(f func(Expr) Expr) Expr  { return &Collate{f(e.X), e.Collation} }
func (e *Interval) mapOperands(f func(Expr) Expr) Expr { return &Interval{f(e.X), e.Unit} }
func (e *Row) mapOperands(f func(Expr) Expr) Expr      { return &Row{mapAll(e.Items, f)} }

func (e *Between) mapOperands(f func(Expr) Expr) Expr {
	return &Between{f(e.X), f(e.Low), f(e.High), e.Not}
}

func (e *Like) mapOperands(f func(Expr) Expr) Expr {
	return &Like{f(e.X), f(e.Pattern), e.Escape, e.Not}
}

func (e *Subquery) mapOperands(f func(Expr) Expr) Expr {
	return &Subquery{e.Kind, e.Query, f(e.Left), e.Op}
}

func (e *Case) mapOperands(f func(Expr) Expr) Expr {
	mapped := &Case{Operand: f(e.Operand)}
	for _, when := range e.Whens {
		mapped.Whens = append(mapped.Whens, When{f(when.Cond), f(when.Then)})
	}
	mapped.Else = f(e.Else)
	return mapped
}

func (e *Aggregate) mapOperands(f func(Expr) Expr) Expr {
	mapped := *e
	mapped.Args, mapped.OrderBy = mapAll(e.Args, f), mapOrder(e.OrderBy, f)
	return &mapped
}
