package script

import (
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Updates reports whether the lane's batches are updates rather than reads.
func (d *description) Updates() bool { return d.linker.Uses&OpUpdate != 0 }

// Header renders the header of a marked batch that does, or does not, want its row.
func (d *description) Header(returns bool) string {
	r, flags := OpRead, byte(FlagExpress)
	if d.Updates() {
		r = OpUpdate
	}
	if returns {
		flags |= FlagReturn
	}
	return quote(Header(r, 0, flags))
}

// Marked renders whether a header is one of those.
func (d *description) Marked(text string) string {
	return text + " == " + d.Header(true) + " or " + text + " == " + d.Header(false)
}

// Scored lists the score indexes that a plain update may have to keep.
func (d *description) Scored() []indexDescription { return d.kept(schema.Score) }

// Ordinal counts from 1, as Lua does.
func (*description) Ordinal(i int) string { return strconv.Itoa(i + 1) }

// KeyColumn is the number of the primary key's one column.
func (d *description) KeyColumn() string { return d.Ordinal(d.table.Def.Key[0]) }

// KeyOfID renders a row's key from its ID.
func (d *description) KeyOfID(id string) string {
	return strings.Join(each(d.table.Keys.Row().Parts(), func(part schema.Part) string {
		if part.IsValue() {
			return id
		}
		return quote(part.Literal)
	}), " .. ")
}

// KeyValueOfID renders the value of the primary key's one column from a row's ID.
func (d *description) KeyValueOfID(id string) string {
	def := d.table.Def
	if keys.ClassOf(def.Columns[def.Key[0]].Type) == keys.ClassInteger {
		return id
	}
	return "unescape(" + id + ")"
}

// FieldList lists the arguments of HMGET.
func (d *description) FieldList() string {
	return strings.Join(each(d.table.Def.Columns, storedName), ", ")
}

// PacksShort reports whether PackShort gives all that the log needs of a row, within Lua's limits.
func (d *description) PacksShort() bool { return d.Expiry == "" && d.Width <= laneColumns }

// PackShort renders a packed row in one expression, which is false if any of its cells is long.
func (d *description) PackShort(row string) string {
	short := d.eachCell(row, " and ", func(cell string) string {
		return "#(" + cell + " or '') < " + strconv.Itoa(changelog.PackedSame)
	})
	lengths := d.eachCell(row, ", ", func(cell string) string {
		return cell + " and #" + cell + " or " + strconv.Itoa(changelog.PackedNull)
	})
	texts := d.eachCell(row, " .. ", func(cell string) string { return "(" + cell + " or '')" })
	return short + " and char(" + lengths + ") .. " + texts
}
