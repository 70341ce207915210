package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

// What the console takes, and shows of each statement.
const (
	mostStatements = 100
	mostCommands   = 200
	mostWords      = 40
)

type sqlRequest struct {
	SQL string `json:"sql"`
	// ReadOnly is set by a tab that says so, and binds whatever the server allows.
	ReadOnly bool `json:"readOnly"`
	// ID names a run that may write.
	ID string `json:"id"`
}

// transcript is what a run did. The statements before an error stay done, unless they are marked Undone.
type transcript struct {
	Outcomes []*outcome `json:"outcomes"`
	// Statements counts those of the script.
	Statements int            `json:"statements"`
	Error      string         `json:"error"`
	Position   *errorPosition `json:"position"`
	// LeftOpen says that the script ended inside a transaction. Lost counts the writes that were rolled back for that, or for the error.
	LeftOpen bool `json:"leftOpen"`
	Lost     int  `json:"lost"`
}

type outcome struct {
	SQL *cell `json:"sql"`
	// Wrote is set for a statement that writes rows, and Undone if its transaction was rolled back.
	Wrote  bool `json:"wrote"`
	Undone bool `json:"undone"`
	// Columns is nil for a statement that gives no rows.
	Columns []heading `json:"columns"`
	Rows    [][]*cell `json:"rows"`
	// More says that there were more rows than are shown.
	More     bool     `json:"more"`
	Affected int64    `json:"affected"`
	Warnings []string `json:"warnings"`
	Plan     []string `json:"plan"`
	// Commands are the first of Sent.
	Commands   [][]string `json:"commands"`
	Sent       int        `json:"sent"`
	RoundTrips int        `json:"roundTrips"`
	// The milliseconds that parsing took, and planning and running.
	ParseMillis float64 `json:"parseMillis"`
	RunMillis   float64 `json:"runMillis"`
}

func (s *server) sql(ctx context.Context, in sqlRequest) (transcript, error) {
	if in.ReadOnly || !s.Write {
		return s.runScript(ctx, in.SQL, false)
	}
	return s.runs.once(ctx, in.ID, func(ctx context.Context) (transcript, error) { return s.runScript(ctx, in.SQL, true) })
}

// runScript runs statements in a session of their own, up to the first error.
func (s *server) runScript(ctx context.Context, sql string, write bool) (transcript, error) {
	statements, err := split(sql)
	if err != nil {
		return transcript{}, err
	}
	session := s.engine.Session()
	defer session.Close()
	if !write {
		session.RefuseWrites(errReadOnly)
	}
	out := transcript{Outcomes: []*outcome{}, Statements: len(statements)}
	var writes rollbackTracker
	budget := &rowBudget{s.limits.bytes}
	for _, statement := range statements {
		if ctx.Err() != nil {
			out.Error, out.Lost = fmt.Sprintf("stopped before the statement on line %d", statement.Line), writes.undo(0)
			return out, nil
		}
		done, err := s.runStatement(ctx, session, statement, write, budget)
		if err != nil {
			out.Error, out.Position = locate(statement, err)
			if errors.Is(err, context.Canceled) {
				out.Error = strings.ReplaceAll(out.Error, context.Canceled.Error(), "stopped")
			}
			out.Lost = writes.fail(statement.Text, err, session.InTransaction())
			return out, nil
		}
		writes.note(statement.Text, done, session.InTransaction())
		out.Outcomes = append(out.Outcomes, done)
	}
	out.LeftOpen, out.Lost = session.InTransaction(), writes.undo(0)
	return out, nil
}

func split(sql string) (statements []script.Statement, err error) {
	for reader := script.NewReader(strings.NewReader(sql)); len(statements) <= mostStatements; {
		statement, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return statements, nil
		} else if err != nil {
			return nil, err
		}
		statements = append(statements, statement)
	}
	return nil, fault.New(fault.ErrLimit, "the console runs up to %d statements at a time; run long scripts with relkey sql -f", mostStatements)
}

func (s *server) runStatement(
	ctx context.Context, session *frontend.Session, statement script.Statement, write bool, budget *rowBudget,
) (*outcome, error) {
	began := time.Now()
	prepared, err := session.Prepare(statement)
	if err != nil {
		return nil, err
	}
	out := &outcome{SQL: s.values.text(statement.Text, inGrid), ParseMillis: millisSince(began)}
	// A change of a table has no plan, and takes as long as it needs.
	var limit time.Duration
	// A statement that cannot be planned fails below, with its line.
	if plan, err := session.Explain(ctx, prepared); err == nil && plan != nil {
		out.Plan, _ = planOf(plan)
	}
	if out.Plan != nil || !write {
		limit = s.limits.long
	}
	ctx, trace := conn.WithRecording(ctx, mostCommands)
	began = time.Now()
	err = within(ctx, limit, func(ctx context.Context) error {
		result, err := session.Exec(ctx, prepared)
		if err != nil {
			return err
		}
		return out.fill(s.values, result, budget)
	})
	out.RunMillis, out.Sent, out.RoundTrips, out.Commands = millisSince(began), trace.Commands(), trace.RoundTrips(), [][]string{}
	for _, words := range trace.Recorded() {
		out.Commands = append(out.Commands, escapeCommand(words))
	}
	return out, s.explain(err)
}

func (o *outcome) fill(values *valueCache, result *frontend.Result, budget *rowBudget) error {
	o.Affected, o.Wrote = result.Affected, result.WroteRows()
	for _, c := range result.Columns {
		o.Columns = append(o.Columns, headingOf(c.Name, c.Type))
	}
	shown := func(row []value.Value, most int) []*cell {
		cells := make([]*cell, len(row))
		for i, v := range row {
			cells[i] = values.value(result.Columns[i].Type, v, most)
		}
		return cells
	}
	// Rows are cut as they come, since a thousand whole ones may not fit in memory.
	var last []value.Value
	source := &budgetedRows{rowSource: result, budget: budget, most: inGrid}
	rows, err := take(source, largestPage+1, func(row []value.Value) []*cell {
		last = row
		return shown(row, inGrid)
	})
	// A lone row, such as that of SHOW CREATE TABLE, is there to be read whole.
	if len(rows) == 1 && budget.left > 0 {
		budget.spend(last, inDetail)
		rows[0] = shown(last, inDetail)
	}
	o.Rows, o.More = append([][]*cell{}, rows[:min(len(rows), largestPage)]...), len(rows) > largestPage || source.cut
	o.Warnings = warningTexts(result.Warnings)
	return err
}

func escapeCommand(words []string) (out []string) {
	for _, word := range words[:min(len(words), mostWords)] {
		out = append(out, escapeStart(word))
	}
	if len(words) > mostWords {
		out = append(out, "…")
	}
	return out
}
