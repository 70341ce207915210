package web

import (
	"errors"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/sql/script"
)

// rollbackTracker follows the transactions of a run, and marks the writes that they take back.
type rollbackTracker struct {
	// open says whether the last statement has left a transaction open, and pending are its writes.
	open    bool
	pending []*outcome
	// savepoints has how many writes were pending at each.
	savepoints map[string]int
}

// note takes a statement that has run, and whether a transaction is open after it.
func (l *rollbackTracker) note(sql string, o *outcome, open bool) {
	lex := script.NewLexer(sql)
	verb := lex.Next().Keyword()
	lex.Accept("WORK")
	switch {
	case verb == "SAVEPOINT":
		if l.savepoints == nil {
			l.savepoints = map[string]int{}
		}
		l.savepoints[strings.ToLower(lex.Next().Value())] = len(l.pending)
	case verb == "ROLLBACK" && lex.Accept("TO"):
		lex.Accept("SAVEPOINT")
		l.undo(min(len(l.pending), l.savepoints[strings.ToLower(lex.Next().Value())]))
	case (verb == "COMMIT" || verb == "ROLLBACK") && !l.open:
		o.Warnings = append(o.Warnings, "No transaction was open, so this did nothing. A transaction does not outlast its run.")
	case verb == "ROLLBACK":
		l.undo(0)
	case !open || verb == "BEGIN" || verb == "START":
		l.pending = nil // They are committed.
	case o.Wrote:
		l.pending = append(l.pending, o)
	}
	l.open = open
}

// fail takes the error of a statement, and returns how many writes are lost with it.
func (l *rollbackTracker) fail(sql string, err error, open bool) int {
	lex := script.NewLexer(sql)
	// A change of a table commits before it can fail.
	committed := !open && !lex.Accept("COMMIT") && !errors.Is(err, fault.ErrConflict)
	if committed || !open && errors.Is(err, fault.ErrOutcomeUnknown) {
		return 0
	}
	return l.undo(0)
}

// undo marks the pending writes from one on, and returns their number.
func (l *rollbackTracker) undo(from int) int {
	undone := l.pending[from:]
	for _, o := range undone {
		o.Undone = true
	}
	l.pending = l.pending[:from]
	return len(undone)
}
