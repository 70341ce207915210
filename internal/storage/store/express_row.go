package store

import (
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
)

// packedNull stands in a packed row in the place of a cell's length.
const packedNull = 255

// expressRows reports whether express_row.lua can take the table's rows: each must be
// one hash, whose name has the row's id in it as that is.
func (t *table) expressRows() bool {
	def := t.Table
	return def.Layout == schema.Hash && t.plain() && len(def.Key) == 1 && len(def.Pending) == 0 &&
		len(def.Columns) <= expressColumns && len(def.Indexes) <= expressIndexes &&
		!slices.ContainsFunc(t.keys.Row().Parts(), func(part schema.Part) bool { return part.Raw })
}

// unbound reports whether a change to a column concerns no key but the row's own and indexes of one kind.
func (t *table) unbound(column int, kind schema.Kind) bool {
	binds := func(ix *schema.Index) bool {
		return slices.Contains(ix.Columns, column) && (ix.Kind != kind || ix.State == schema.Dropping)
	}
	return !binds(t.Table.Primary) && !slices.ContainsFunc(t.Table.Indexes, binds) &&
		!slices.ContainsFunc(t.parents, func(r *schema.Reference) bool { return slices.Contains(r.From, column) }) &&
		!slices.ContainsFunc(t.children, func(r *schema.Reference) bool { return slices.Contains(r.To, column) })
}

// plainUpdate reports whether op only gives values to columns that concern only score indexes, each once.
func (t *table) plainUpdate(op *Op) bool {
	if op.Kind != Update || len(op.If) > 0 {
		return false
	}
	for i := range t.Table.Columns {
		if t.Table.Columns[i].OnUpdateNow && !t.unbound(i, schema.Score) {
			return false
		}
	}
	for i, a := range op.Set {
		if a.Value.IsNull() || a.NullZero || !t.unbound(a.Column, schema.Score) ||
			slices.ContainsFunc(op.Set[:i], func(b Assignment) bool { return b.Column == a.Column }) {
			return false
		}
	}
	return true
}

// markExpress sends a batch of one read, or one plain update, to the express lane
// if its table has one. Such batches have a script of their own, so that no other holds them up.
func (b *batch) markExpress() {
	if b.ops == 1 && b.args[2] != oversizedTarget && b.tables[0].expressRows() {
		b.uses |= expressRow
		b.toggle(1, flagExpress)
	}
}

// Updates reports whether the lane's batches are updates rather than reads.
func (d *description) Updates() bool { return d.linker.uses&opUpdate != 0 }

// Header spells the header of a marked batch that does, or does not, want its row.
func (d *description) Header(returns bool) string {
	r, flags := opRead, byte(flagExpress)
	if d.Updates() {
		r = opUpdate
	}
	if returns {
		flags |= flagReturn
	}
	return quote(header(r, 0, flags))
}

// Marked spells whether a header is one of those.
func (d *description) Marked(text string) string {
	return text + " == " + d.Header(true) + " or " + text + " == " + d.Header(false)
}

// Scored lists the score indexes that a plain update may have to keep.
func (d *description) Scored() []indexDescription { return d.kept(schema.Score) }

// Ordinal counts from 1, as Lua does.
func (*description) Ordinal(i int) string { return strconv.Itoa(i + 1) }

// KeyColumn is the number of the primary key's one column.
func (d *description) KeyColumn() string { return d.Ordinal(d.table.Table.Key[0]) }

// KeyOfID spells a row's key from its ID.
func (d *description) KeyOfID(id string) string {
	return strings.Join(each(d.table.keys.Row().Parts(), func(part schema.Part) string {
		if part.IsValue() {
			return id
		}
		return quote(part.Literal)
	}), " .. ")
}

// KeyValueOfID spells the value of the primary key's one column from a row's ID.
func (d *description) KeyValueOfID(id string) string {
	def := d.table.Table
	if keys.ClassOf(def.Columns[def.Key[0]].Type) == keys.ClassInteger {
		return id
	}
	return "unescape(" + id + ")"
}

// FieldList lists the arguments of HMGET.
func (d *description) FieldList() string { return strings.Join(each(d.table.fields, quote), ", ") }

// AllShort spells whether a row can be packed.
func (d *description) AllShort(row string) string {
	return d.eachCell(row, " and ", func(cell string) string { return "#(" + cell + " or '') < " + strconv.Itoa(packedNull) })
}

// Lengths lists the lengths of a packed row's cells.
func (d *description) Lengths(row string) string {
	return d.eachCell(row, ", ", func(cell string) string { return cell + " and #" + cell + " or " + strconv.Itoa(packedNull) })
}

// Joined spells a row's cells as one text.
func (d *description) Joined(row string) string {
	return d.eachCell(row, " .. ", func(cell string) string { return "(" + cell + " or '')" })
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
		if n := lengths[column]; n != packedNull {
			result.Row[column], err = t.parse(column, cells[:n])
			cells = cells[n:]
		}
	}
	return result, err
}

// decodeRead reads the reply of opRead.
func (t *table) decodeRead(reply *rueidis.RedisMessage) (schema.Row, error) {
	if text, ok := packed(reply); ok {
		result, err := t.unpack(text)
		return result.Row, err
	}
	return t.decodeTexts(reply)
}
