package script

// A table of weights has up to 250 KB. So a script carries only its lines for ASCII, and fails
// with LacksWeights at any other character. The caller then links it again with Request.Weights.

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
)

// LacksWeights is in the error of a script that needs Request.Weights. Its batch has been undone.
const LacksWeights = "the script lacks its weights"

// collationPrefix and a collation's number name its definition in Lua.
const collationPrefix = "COLLATION_"

// weighedEncoding is the encoding of text under a collation that has a table.
func weighedEncoding(c value.Collation) encoding {
	name, order := collationPrefix+strconv.Itoa(int(c)), "order_text"
	if c.Pads() {
		order = "order_padded"
	}
	return encoding{"escape(spell(" + name + ", %s))", order + "(sort_key(" + name + ", %s))", "from_sort_key(text_of(%s))"}
}

// collation returns the definition of the collation that weights.lua takes, or "" for another name.
func (l *linker) collation(name string) string {
	digits, found := strings.CutPrefix(name, collationPrefix)
	if !found {
		return ""
	}
	number, _ := strconv.Atoi(digits)
	c := value.Collation(number)
	lines := c.Table().Text
	if !l.Weights {
		lines = c.Table().ASCII()
	}
	// The signs of names and addresses need no search.
	keys := each([]string{"_", "@", ".", "-"}, func(sign string) string {
		return "[" + quote(sign) + "] = " + quote(c.Weights(sign))
	})
	return fmt.Sprintf("local %s = {whole = %t, pads = %t, spellings = {}, keys = %s, lines = %s}\n",
		name, l.Weights, c.Pads(), luaList(keys), strings.ReplaceAll(quote(lines), `\010`, `\n`))
}
