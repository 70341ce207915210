package store

import (
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/script"
)

// plainUpdate reports whether op only gives values to columns that concern only score indexes, each once.
func (t *table) plainUpdate(op *Op) bool {
	if op.Kind != Update {
		return false
	}
	linked := script.Table{Def: t.Table, Parents: t.parents, Children: t.children}
	for i := range t.Table.Columns {
		if t.Table.Columns[i].OnUpdateNow && !linked.Unconstrained(i, schema.Score) {
			return false
		}
	}
	for i, a := range op.Set {
		if a.Value.IsNull() && a.Formula == nil || a.NullZero || rangeOf(t.Table, a.Column).Holes != nil ||
			!linked.Unconstrained(a.Column, schema.Score) ||
			slices.ContainsFunc(op.Set[:i], func(b Assignment) bool { return b.Column == a.Column }) {
			return false
		}
	}
	return true
}

// markExpress sends a batch of one read, or one plain update, to the express lane
// if its table has one. Such batches have a script of their own, so that no other holds them up.
func (b *batch) markExpress() {
	if b.ops == 1 && b.args[2] != oversizedTarget && b.tables[0].rowLane {
		b.uses |= script.ExpressRow
		b.toggle(1, script.FlagExpress)
	}
}

// packed returns a reply's text if that is a packed row. The only other text that an
// operation replies with is an id, which starts with a digit.
func packed(reply *rueidis.RedisMessage) (string, bool) {
	if !reply.IsString() {
		return "", false
	}
	text, _ := reply.ToString()
	return text, Outcome(text[0]) <= Deleted
}

// unpack reads a packed row: a byte for the outcome, one for each cell's length, then the cells.
func (t *table) unpack(text string) (result Result, err error) {
	result.Outcome, result.Row = Outcome(text[0]), make(schema.Row, len(t.fields))
	lengths, cells := text[1:1+len(t.fields)], text[1+len(t.fields):]
	for column := 0; err == nil && column < len(lengths); column++ {
		n := lengths[column]
		if n != changelog.PackedNull {
			result.Row[column], err = t.parse(column, cells[:n])
			cells = cells[n:]
		}
	}
	return result, err
}

// decodeRead reads the reply of script.OpRead.
func (t *table) decodeRead(reply *rueidis.RedisMessage) (schema.Row, error) {
	text, ok := packed(reply)
	if ok {
		result, err := t.unpack(text)
		return result.Row, err
	}
	return t.decodeTexts(reply)
}
