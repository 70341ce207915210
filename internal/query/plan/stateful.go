package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/query/expr"
)

// A block that assigns a user variable is stateful: what it gives depends on the order in which its
// expressions are evaluated. Programs rely on MariaDB's, which is a row at a time, the
// conditions first and then the select list from left to right.

// OneByOne hands on the frames of Input singly, so that each passes all later nodes before the next does.
type OneByOne struct{ Input Node }

// Tally counts the frames of Input for FOUND_ROWS(). It reads them all, however few are taken.
type Tally struct{ Input Node }

func (*OneByOne) node() {}
func (*Tally) node()    {}

// sequential reports whether e must be evaluated a row at a time.
func (l *line) sequential(e expr.Expr) bool { return l.block.stateful && l.p.volatile(e) }

func (l *line) oneByOne() {
	if _, ok := l.node.(*OneByOne); !ok {
		l.node = &OneByOne{Input: l.node}
	}
}

// settle computes the whole select list now if one of the expressions needs a stateful item of it.
func (l *line) settle(list []expr.Expr, windowed bool) {
	if !slices.ContainsFunc(list, l.sequential) {
		return
	}
	for _, e := range l.block.outputExprs() {
		if windowed || !l.p.readsWindow(l.block, e) {
			l.ensure(e)
		}
	}
}
