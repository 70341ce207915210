package bulk

import (
	"context"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/store"
)

// guarded builds a transaction of plain commands, which runs only if its tables are
// at their revisions and each read has the expected reply.
type guarded struct {
	conn.Transaction
	view   *store.View
	tables []*schema.Table
	tests  []func(*rueidis.RedisMessage) bool
}

func newGuarded(v *store.View, tables ...*schema.Table) *guarded {
	return &guarded{view: v, tables: tables}
}

// run reports false if nothing was written.
func (g *guarded) run(ctx context.Context) (done bool, err error) {
	g.Allows = func(replies []rueidis.RedisMessage) bool {
		for i, test := range g.tests {
			if !test(&replies[i]) {
				return false
			}
		}
		return true
	}
	return g.view.Writer().Transact(ctx, g.Transaction, g.tables...)
}

// watch keeps the writes from running if a key changes after this point of the reads.
func (g *guarded) watch(keys ...string) {
	if len(keys) > 0 {
		g.expect(isOneOf("OK"), "WATCH", keys[0], keys[1:]...)
	}
}

const longestRecycled = 128

// newCommand builds a command whose keys all share the slot of the first.
func newCommand(v *store.View, name, key string, rest ...string) rueidis.Completed {
	command := v.Conn().B().Arbitrary(name).Keys(key).Args(rest...).Build()
	// The client recycles commands, and in time each of its thousands would be as long as the longest.
	if len(rest) > longestRecycled {
		return command.Pin()
	}
	return command
}

func (g *guarded) expect(test func(*rueidis.RedisMessage) bool, name, key string, rest ...string) {
	g.Reads = append(g.Reads, newCommand(g.view, name, key, rest...))
	g.tests = append(g.tests, test)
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
	g.Writes = append(g.Writes, newCommand(g.view, name, key, rest...))
}

func isOneOf(texts ...string) func(*rueidis.RedisMessage) bool {
	return func(reply *rueidis.RedisMessage) bool {
		text, err := reply.ToString()
		return err == nil && slices.Contains(texts, text)
	}
}
