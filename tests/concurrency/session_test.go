package concurrency

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// moment is how long a statement gets to show that it does not wait. No test fails if it needs longer.
const moment = 100 * time.Millisecond

const deadlock = "error 1213"

// database is an empty database, as a source of pools. Sessions from two pools share nothing but the server.
type database func() *sql.DB

func onMariaDB(t *testing.T) database {
	d := servertest.MariaDB(t)
	return func() *sql.DB { return d.Open(t) }
}

func onRelkey(t *testing.T, url string) database {
	first := open(t, url)
	return func() *sql.DB {
		db := first.db
		if url != "mem:" {
			db = (*relkey.DB)(tabletest.Connect(t, url, first.namespace))
		}
		pool := newClient(db, url, first.namespace).sql
		t.Cleanup(func() { _ = pool.Close() })
		return pool
	}
}

// session is a connection whose statements run in the background, one at a time.
type session struct {
	conn *sql.Conn
	// outcome brings that of the running statement, and is nil if there is none.
	outcome chan string
}

func (d database) session(t *testing.T) *session {
	pool := d()
	// Closing the connection then ends the session.
	pool.SetMaxIdleConns(0)
	s := &session{conn: must(pool.Conn(t.Context()))(t)}
	t.Cleanup(func() { _ = s.conn.Close() })
	return s
}

func (s *session) start(ctx context.Context, statement string) {
	outcome := make(chan string, 1)
	s.outcome = outcome
	go func() { outcome <- outcomeOf(ctx, s.conn, statement) }()
}

// await returns the outcome of the running statement, unless that takes longer than the limit.
func (s *session) await(limit time.Duration) (outcome string, ended bool) {
	select {
	case outcome = <-s.outcome:
		s.outcome = nil
		return outcome, true
	case <-time.After(limit):
		return "", false
	}
}

// outcomeOf returns a query's answer, "changed N" for a write, "error N", or else "".
func outcomeOf(ctx context.Context, conn *sql.Conn, statement string) string {
	var outcome string
	var err error
	switch verb, _, _ := strings.Cut(statement, " "); verb {
	case "INSERT", "UPDATE", "DELETE", "REPLACE":
		var result sql.Result
		if result, err = conn.ExecContext(ctx, statement); err == nil {
			changed, _ := result.RowsAffected()
			outcome = fmt.Sprint("changed ", changed)
		}
	case "QUIT":
		err = conn.Close()
	default:
		outcome, err = answer(ctx, conn, statement)
	}
	if theirs, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return fmt.Sprint("error ", theirs.Number)
	} else if err != nil {
		return fmt.Sprint("error ", fault.ReportOf(err, "").Number)
	}
	return outcome
}

// step is a line of a script: a session's name, a colon, a statement, and after => its outcome.
type step struct{ session, statement, outcome string }

func parseScript(script string) []step {
	var steps []step
	for line := range strings.Lines(strings.TrimSpace(script)) {
		name, rest, _ := strings.Cut(line, ":")
		statement, outcome, _ := strings.Cut(rest, "=>")
		steps = append(steps, step{strings.TrimSpace(name), strings.TrimSpace(statement), strings.TrimSpace(outcome)})
	}
	return steps
}

// play holds a database to a script. The outcome "waits" says that a statement goes on, and a
// later line with no statement gives its real outcome. Each session first runs the prelude.
func play(t *testing.T, d database, script string, prelude ...string) {
	t.Helper()
	sessions := map[string]*session{}
	for i, st := range parseScript(script) {
		s := sessions[st.session]
		if s == nil {
			s = d.session(t)
			sessions[st.session] = s
			execAll(t, s.conn, prelude...)
		}
		if st.statement != "" {
			s.start(t.Context(), st.statement)
		}
		limit := patience
		if st.outcome == "waits" {
			limit = moment
		}
		got, ended := s.await(limit)
		if !ended {
			got = "waits"
		}
		if got != st.outcome {
			t.Fatalf("line %d, %s: %s gave %q, want %q", i+1, st.session, st.statement, got, st.outcome)
		}
	}
}

// onEach runs a test on MariaDB, which shows that it asks for the right answers, and on relkey.
func onEach(t *testing.T, test func(*testing.T, database)) {
	t.Run("mariadb", func(t *testing.T) { test(t, onMariaDB(t)) })
	servertest.Each(t, func(t *testing.T, url string) { test(t, onRelkey(t, url)) })
}
