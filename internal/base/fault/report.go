package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Report is a failure as a MySQL server tells it to a client.
type Report struct {
	Number   uint16
	SQLState string
	Message  string
}

// wording is MySQL's message for a failure. It is put together when the database's name is known.
type wording struct {
	format string
	args   []any
}

type databaseName struct{}

// Database stands for the name of the current database among the arguments of Worded.
var Database databaseName

// Worded gives e MySQL's own message too, for failures whose text applications take apart. It returns e.
func (e *Error) Worded(format string, args ...any) *Error {
	e.wording = &wording{format, args}
	return e
}

func (w *wording) in(database string) string {
	args := slices.Clone(w.args)
	for i, arg := range args {
		if _, ok := arg.(databaseName); ok {
			args[i] = database
		}
	}
	return fmt.Sprintf(w.format, args...)
}

// ReportOf describes any error that a statement in the given database has met.
func ReportOf(err error, database string) Report {
	e, ok := errors.AsType[*Error](err)
	switch {
	case ok && e.wording != nil:
		return Report{e.Number, e.SQLState, e.wording.in(database)}
	case ok && e.Number == Syntax:
		// The error around it says where in the statement it is.
		return Report{e.Number, e.SQLState, err.Error()}
	case ok:
		return Report{e.Number, e.SQLState, e.Error()}
	case errors.Is(err, context.Canceled):
		return Report{Interrupted, State(Interrupted), "Query execution was interrupted"}
	case errors.Is(err, context.DeadlineExceeded):
		return Report{StatementTimeout, State(StatementTimeout), "Query execution was interrupted: its time has run out"}
	}
	return Report{Unknown, State(Unknown), err.Error()}
}
