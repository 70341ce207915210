package store

import (
	"context"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/redis/conn"
)

// guarded builds a transaction of plain commands, which runs only if a table is
// at its revision and each further read has the expected reply.
type guarded struct {
	conn.Transaction
	view  *View
	table *table
	tests []func(*rueidis.RedisMessage) bool
}

func newGuarded(v *View, t *table) *guarded {
	g := &guarded{view: v, table: t}
	g.Watch = t.guards[0]
	g.Allows = func(replies []rueidis.RedisMessage) bool {
		for i, test := range g.tests {
			if !test(&replies[i]) {
				return false
			}
		}
		return true
	}
	g.expectRevision(t)
	return g
}

// countStepSource is a job's step that does nothing but count.
var countStepSource = asJobStep("return 1")

// run sends the transaction, as a step of the view's job if it has one. It reports
// false if nothing was written.
func (g *guarded) run(ctx context.Context) (done bool, err error) {
	job := g.view.job
	if job != nil {
		// The reads and the writes share a connection, so no restart or failover comes between.
		counter := job.counter(g.table)
		g.expect(isAtLeast(counter.Steps), "HGET", counter.Key, job.progress.Token)
		count := g.view.conn.B().Eval().Script(countStepSource).Numkeys(1).Key(g.Watch).Arg(job.arguments(g.table, counter)...)
		g.Writes = append(g.Writes, count.Build())
	}
	replies, err := g.view.conn.Transact(ctx, g.Transaction)
	if replies != nil && job != nil {
		job.acknowledge(g.table)
	}
	return replies != nil, err
}

// expectRevision is for a table in the same slot.
func (g *guarded) expectRevision(t *table) {
	g.expect(isOneOf(t.Revision), "HGET", t.guards[0], t.field)
}

// watch keeps the writes from running if a key changes after this point of the reads.
func (g *guarded) watch(keys ...string) {
	if len(keys) > 0 {
		g.expect(isOneOf("OK"), "WATCH", keys[0], keys[1:]...)
	}
}

const longestRecycled = 128

// command builds a command whose keys all share the slot of the first.
func (v *View) command(name, key string, rest ...string) rueidis.Completed {
	command := v.conn.B().Arbitrary(name).Keys(key).Args(rest...).Build()
	// The client recycles commands, and in time each of its thousands would be as long as the longest.
	if len(rest) > longestRecycled {
		return command.Pin()
	}
	return command
}

func (g *guarded) expect(test func(*rueidis.RedisMessage) bool, name, key string, rest ...string) {
	g.Reads, g.tests = append(g.Reads, g.view.command(name, key, rest...)), append(g.tests, test)
}

func (g *guarded) expectAbsent(keys []string) {
	if len(keys) > 0 {
		g.expect(func(reply *rueidis.RedisMessage) bool {
			found, err := reply.AsInt64()
			return found == 0 && err == nil
		}, "EXISTS", keys[0], keys[1:]...)
	}
}

func (g *guarded) write(name, key string, rest ...string) {
	g.Writes = append(g.Writes, g.view.command(name, key, rest...))
}

func isOneOf(texts ...string) func(*rueidis.RedisMessage) bool {
	return func(reply *rueidis.RedisMessage) bool {
		text, err := reply.ToString()
		return err == nil && slices.Contains(texts, text)
	}
}

func isAtLeast(least int64) func(*rueidis.RedisMessage) bool {
	return func(reply *rueidis.RedisMessage) bool {
		n, _ := reply.AsInt64()
		return n >= least
	}
}
