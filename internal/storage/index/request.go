package index

import (
	"embed"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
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

// Request is a read of one table's keys, in a form that EXPLAIN can print.
type Request struct {
	Table *schema.Table
	// Index is the one that it reads, or nil.
	Index *schema.Index
	// name is that of a Redis command, or in lower case that of a script.
	name       string
	keys, args []string
}

func newRequest(t *schema.Table, name, key string, args ...string) Request {
	return Request{Table: t, name: name, keys: []string{key}, args: args}
}

// Build returns the command to send.
func (c Request) Build(b rueidis.Builder) rueidis.Completed {
	if source, ok := scripts[c.name]; ok {
		return b.EvalRo().Script(source).Numkeys(int64(len(c.keys))).Key(c.keys...).Arg(c.args...).Build()
	}
	return b.Arbitrary(c.name).Keys(c.keys...).Args(c.args...).ReadOnly()
}

// Words returns a request that is no script as its command's words.
func (c Request) Words() []string { return slices.Concat([]string{c.name}, c.keys, c.args) }

// String quotes the words that need it as redis-cli reads them.
func (c Request) String() string {
	words := []string{c.name}
	if scripts[c.name] != "" {
		words = []string{"EVAL_RO", c.name + ".lua", strconv.Itoa(len(c.keys))}
	}
	for _, list := range [][]string{c.keys, c.args} {
		for _, word := range list {
			quoted := strconv.Quote(word)
			if word == "" || len(quoted) != len(word)+2 ||
				strings.ContainsAny(word, " '") {
				word = quoted
			}
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// integer reads a reply that has been checked for errors.
func integer(reply *rueidis.RedisMessage) int {
	n, _ := reply.AsInt64()
	return int(n)
}

// luaBool encodes a truth value for a script.
func luaBool(on bool) string {
	if on {
		return "1"
	}
	return "0"
}
