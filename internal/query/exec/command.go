package exec

import (
	"embed"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/store"
)

//go:embed lua/*.lua
var lua embed.FS

// The scripts are short and seldom needed, so they are sent whole. That lets them
// share a pipeline with plain commands, with no reloading after a restart.
var scripts = map[string]string{
	"page":     conn.MustLua(lua, "lua/page"),
	"rank":     conn.MustLua(lua, "lua/rank"),
	"unscored": conn.MustLua(lua, "lua/unscored"),
}

// command is a read of one table's keys, in a form that EXPLAIN can print.
type command struct {
	table *schema.Table
	// index is the one that it reads, or nil.
	index *schema.Index
	// name is that of a Redis command, or in lower case that of a script.
	name       string
	keys, args []string
}

func newCommand(t *schema.Table, name, key string, args ...string) command {
	return command{table: t, name: name, keys: []string{key}, args: args}
}

func (c command) build(b rueidis.Builder) rueidis.Completed {
	if source, ok := scripts[c.name]; ok {
		return b.EvalRo().Script(source).Numkeys(int64(len(c.keys))).Key(c.keys...).Arg(c.args...).Build()
	}
	return b.Arbitrary(c.name).Keys(c.keys...).Args(c.args...).ReadOnly()
}

// String quotes the words that need it as redis-cli reads them.
func (c command) String() string {
	words := []string{c.name}
	if scripts[c.name] != "" {
		words = []string{"EVAL_RO", c.name + ".lua", strconv.Itoa(len(c.keys))}
	}
	for _, list := range [][]string{c.keys, c.args} {
		for _, word := range list {
			if quoted := strconv.Quote(word); word == "" || len(quoted) != len(word)+2 || strings.ContainsAny(word, " '") {
				word = quoted
			}
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// pipeline is the most commands in one round trip.
const pipeline = 4 * batchSize

// read sends commands, for whatever tables and partitions, in one round trip for each batch.
func (r *run) read(cmds []command) (replies []rueidis.RedisMessage, err error) {
	for batch := range slices.Chunk(cmds, pipeline) {
		var tables []*schema.Table
		var checks []store.SizeCheck
		built := make([]rueidis.Completed, len(batch))
		for i, cmd := range batch {
			if built[i] = cmd.build(r.view.Conn().B()); i == 0 || cmd.table != batch[i-1].table {
				tables = append(tables, cmd.table)
			}
			checks = r.appendCheck(checks, cmd.table, cmd.index)
		}
		got, err := r.view.Reader().ReadChecked(r.ctx, tables, checks, built...)
		if err != nil || len(got) == len(cmds) {
			return got, err
		}
		replies = append(replies, got...)
	}
	return replies, nil
}

// appendCheck adds the check that an index is whole, unless the statement has made it already.
func (r *run) appendCheck(checks []store.SizeCheck, t *schema.Table, ix *schema.Index) []store.SizeCheck {
	if ix == nil {
		return checks
	}
	check, ok := r.view.Reader().SizeCheckFor(t, ix)
	if !ok || slices.Contains(r.checked, check) {
		return checks
	}
	r.checked = append(r.checked, check)
	return append(checks, check)
}

// integer reads a reply that has been checked for errors.
func integer(reply *rueidis.RedisMessage) int {
	n, _ := reply.AsInt64()
	return int(n)
}
