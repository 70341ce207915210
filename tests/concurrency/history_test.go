package concurrency

import (
	"context"
	"database/sql"
	"encoding/json"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/history"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

const historyWorkers = 6

// extend runs workers, numbered from first, until so many more transactions have written.
func extend(t *testing.T, tables *history.Tables, j *history.Journal, level sql.IsolationLevel, first, count int) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	goal := j.Committed() + count
	var workers sync.WaitGroup
	for i := range historyWorkers {
		w := &history.Worker{Number: int64(first + i), Tables: tables, Level: level, Note: j.Note}
		workers.Go(func() {
			for j.Committed() < goal && !t.Failed() {
				if err := w.Step(ctx); err != nil {
					t.Error(err)
				}
			}
		})
	}
	workers.Wait()
}

func checkHistory(t *testing.T, tables *history.Tables, j *history.Journal) error {
	t.Helper()
	return history.Check(must(j.Close(t.Context(), tables))(t))
}

func TestRandomHistoriesAreSerializable(t *testing.T) {
	t.Parallel()
	servertest.Each(t, func(t *testing.T, url string) {
		c, j := open(t, url), new(history.Journal)
		tables := must(history.Define(t.Context(), c.db, c.sql))(t)
		count := sized(200, 2000)
		if url == "mem:" {
			count /= 5
		}
		extend(t, tables, j, sql.LevelDefault, 1, count)
		must(0, checkHistory(t, tables, j))(t)
	})
}

// awaitAnomaly extends a history until the checker rejects it.
func awaitAnomaly(t *testing.T, url string, level sql.IsolationLevel) {
	c, j := open(t, url), new(history.Journal)
	tables := must(history.Define(t.Context(), c.db, c.sql))(t)
	first := 1
	servertest.Eventually(t, "an anomaly", func() bool {
		extend(t, tables, j, level, first, 50)
		first += historyWorkers
		err := checkHistory(t, tables, j)
		t.Logf("after %d commits: %.200v", j.Committed(), err)
		return err != nil
	})
}

// READ COMMITTED leaves out the checks of what a transaction has read.
func TestTheCheckerRejectsReadCommitted(t *testing.T) {
	t.Parallel()
	awaitAnomaly(t, servertest.Redis(t), sql.LevelReadCommitted)
}

// The scripts are changed on their way to the server, so that one of a commit's checks fails nothing.
func TestTheCheckerRejectsCommitsThatLackACheck(t *testing.T) {
	t.Parallel()
	refusals := map[string]string{"ranges": "('moved'"}
	if servertest.Long() {
		// The check of ranges catches most of what this one would, so an anomaly takes longer.
		refusals["rows"] = "('conflict', t.slot, 0, row"
	}
	for name, refusal := range refusals {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := servertest.StartProxy(t, servertest.Redis(t))
			proxy.Replace("fail"+refusal, "type"+refusal)
			awaitAnomaly(t, proxy.URL, sql.LevelDefault)
		})
	}
}

func init() {
	// It runs one worker until it is killed, with its notes on standard output.
	roles["historian"] = func(ctx context.Context, c *client, args []string) error {
		tables, err := history.Define(ctx, c.db, c.sql)
		number, _ := strconv.ParseInt(args[0], 10, 64)
		notes := json.NewEncoder(os.Stdout)
		w := &history.Worker{Number: number, Tables: tables, Note: func(e history.Entry) { _ = notes.Encode(e) }}
		for err == nil {
			err = w.Step(ctx)
		}
		return err
	}
}

func TestHistoriesAreSerializableThroughKills(t *testing.T) {
	t.Parallel()
	c, j := open(t, servertest.Redis(t)), new(history.Journal)
	tables := must(history.Define(t.Context(), c.db, c.sql))(t)
	for i := range sized(1, 8) {
		first := 1 + i*(historyWorkers+1)
		victim := c.spawn(t, "historian", strconv.Itoa(first+historyWorkers))
		victim.awaitNote(t, j)
		var others sync.WaitGroup
		others.Go(func() { extend(t, tables, j, sql.LevelDefault, first, 100) })
		t.Cleanup(others.Wait)
		for range 10 + 3*i {
			victim.awaitNote(t, j)
		}
		must(0, victim.Process.Kill())(t)
		for victim.readNote(j) {
			// These were on their way.
		}
		_ = victim.Wait()
		others.Wait()
	}
	must(0, checkHistory(t, tables, j))(t)
	tabletest.OutwaitLocks(t, (*core.DB)(c.db))
}

func (p *process) readNote(j *history.Journal) bool {
	var e history.Entry
	if !p.output.Scan() || json.Unmarshal(p.output.Bytes(), &e) != nil {
		return false
	}
	j.Note(e)
	return true
}

func (p *process) awaitNote(t *testing.T, j *history.Journal) {
	t.Helper()
	if !p.readNote(j) {
		t.Fatalf("the process has ended: %v", p.Wait())
	}
}
