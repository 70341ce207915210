package web

import (
	"context"
	"errors"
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

var errReadOnly = fault.New(fault.ErrInvalid, "this page is read-only; start relkey ui with --write to change rows or tables")

type sqlRequest struct {
	SQL string `json:"sql"`
}

// transcript is what a run did. The statements before an error stay done.
type transcript struct {
	Outcomes []outcome `json:"outcomes"`
	Error    string    `json:"error"`
	// RolledBack says that the run ended inside a transaction.
	RolledBack bool `json:"rolledBack"`
}

type outcome struct {
	SQL string `json:"sql"`
	// Columns is nil for a statement that gives no rows.
	Columns []heading `json:"columns"`
	Rows    [][]*cell `json:"rows"`
	// More says that there were more rows than are shown.
	More     bool     `json:"more"`
	Affected int64    `json:"affected"`
	Notices  []string `json:"notices"`
	Plan     []string `json:"plan"`
	// Commands are the first of Sent.
	Commands   [][]string `json:"commands"`
	Sent       int        `json:"sent"`
	RoundTrips int        `json:"roundTrips"`
	// The milliseconds that parsing took, and planning and running.
	ParseMillis float64 `json:"parseMillis"`
	RunMillis   float64 `json:"runMillis"`
}

// sql runs statements in a session of their own, up to the first error.
func (s *server) sql(ctx context.Context, in sqlRequest) (transcript, error) {
	statements, err := split(in.SQL)
	if err != nil {
		return transcript{}, err
	}
	session := s.engine.Session()
	defer session.Close()
	if !s.Write {
		session.RefuseWrites(errReadOnly)
	}
	out := transcript{Outcomes: []outcome{}}
	for _, statement := range statements {
		done, err := s.runStatement(ctx, session, statement)
		if err != nil {
			out.Error = err.Error()
			break
		}
		out.Outcomes = append(out.Outcomes, done)
	}
	out.RolledBack = session.InTransaction()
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

func (s *server) runStatement(ctx context.Context, session *frontend.Session, statement script.Statement) (outcome, error) {
	began := time.Now()
	prepared, err := session.Prepare(statement)
	if err != nil {
		return outcome{}, err
	}
	out := outcome{SQL: textCell(statement.Text, inGrid).Text, ParseMillis: millisSince(began)}
	// A change of a table has no plan, and takes as long as it needs.
	var limit time.Duration
	// A statement that cannot be planned fails below, with its line.
	if plan, err := session.Explain(ctx, prepared); err == nil && plan != nil {
		out.Plan, _ = planOf(plan)
	}
	if out.Plan != nil || !s.Write {
		limit = s.limits.long
	}
	ctx, trace := conn.WithRecording(ctx, mostCommands)
	began = time.Now()
	err = within(ctx, limit, func(ctx context.Context) error {
		result, err := session.Exec(ctx, prepared)
		if err != nil {
			return err
		}
		return out.fill(result)
	})
	out.RunMillis, out.Sent, out.RoundTrips, out.Commands = millisSince(began), trace.Commands(), trace.RoundTrips(), [][]string{}
	for _, words := range trace.Recorded() {
		out.Commands = append(out.Commands, escapeCommand(words))
	}
	return out, err
}

func (o *outcome) fill(result *frontend.Result) error {
	o.Affected, o.Notices = result.Affected, result.Notices
	for _, c := range result.Columns {
		o.Columns = append(o.Columns, headingOf(c.Name, c.Type))
	}
	shown := func(row []value.Value, most int) []*cell {
		cells := make([]*cell, len(row))
		for i, v := range row {
			cells[i] = cellOf(result.Columns[i].Type, v, most)
		}
		return cells
	}
	// Rows are cut as they come, since a thousand whole ones may not fit in memory.
	var last []value.Value
	rows, err := take(result, largestPage+1, func(row []value.Value) []*cell {
		last = row
		return shown(row, inGrid)
	})
	// A lone row, such as that of SHOW CREATE TABLE, is there to be read whole.
	if len(rows) == 1 {
		rows[0] = shown(last, inDetail)
	}
	o.Rows, o.More = append([][]*cell{}, rows[:min(len(rows), largestPage)]...), len(rows) > largestPage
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
