package keys

import (
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Entry is one place where a table, or one of its rows, is kept.
type Entry struct {
	// What is "row", or says which index or bookkeeping key this is.
	What string
	// Type is the Redis type: hash, string, set or zset.
	Type string
	Key  string
	// Member is the member of a set or sorted set, or the value of a unique key. In
	// a template it describes the content.
	Member string
	// Field is where a hash has the member.
	Field string
	// Score is the member's score in a score index or a list of chunks.
	Score string
	// Index is nil for a row's own keys and for bookkeeping.
	Index *schema.Index
}

func indexEntry(ix *schema.Index, key, member string) Entry {
	what := string(ix.Kind) + " index " + ix.Name
	if ix.Kind == schema.Primary {
		what = "all rows"
	} else if ix.IsMirror() {
		what = "mirror " + ix.Name
	}
	return Entry{What: what, Type: ix.Traits().RedisType, Key: key, Member: member, Index: ix}
}

// Templates describes every key that the table may have.
func (k *Table) Templates() []Entry {
	t := k.table
	var out []Entry
	if k.parts != nil {
		out = k.parts[0].Templates()
		for i := range out {
			out[i].Key = k.AnyPart(out[i].Key)
		}
		return append(out, k.Bookkeeping()...)
	}
	switch t.Layout {
	case schema.Hash:
		out = append(out, Entry{What: "row", Type: "hash", Key: k.row.String(), Member: "column to value"})
	case schema.JSON:
		out = append(out, Entry{What: "row", Type: "string", Key: k.row.String(), Member: "JSON object"})
	case schema.Columns:
		out = append(out, Entry{What: "row", Type: "string", Key: k.row.String(), Member: "the column's value"})
	case schema.Link:
	}
	for _, ix := range slices.Concat(t.Indexes, []*schema.Index{t.Primary}) {
		content := strings.Join(t.StoredNames(k.Order(ix)), ", ")
		if label, ok := k.Label(ix); ok {
			content = label.String()
		}
		switch traits := ix.Traits(); {
		case traits.Chunked:
			out = append(out, k.bitmapTemplates(ix)...)
			continue
		case traits.Order == schema.ByMember:
			content += " in order"
		case ix.Kind == schema.MirrorHash:
			content = t.Columns[ix.Columns[0]].Stored + " to " + content
		case traits.Scored(), ix.HasScore():
			content += " scored by " + t.Columns[ix.Columns[0]].Stored
		}
		out = append(out, indexEntry(ix, k.Pattern(ix).String(), content))
	}
	return append(out, k.Bookkeeping()...)
}

// Bookkeeping returns the table's counters and its set of deadlines, where it has
// them. Partitions share one counter, and each has its own deadlines.
func (k *Table) Bookkeeping() []Entry {
	t := k.table
	var out []Entry
	if t.Auto() >= 0 && t.Part == 0 {
		out = append(out, Entry{
			What: "id counter", Type: "string", Key: k.Seq(), Member: "last " + t.Columns[t.Auto()].Stored,
		})
	}
	if t.Keyless() && t.Layout != schema.Link {
		out = append(out, Entry{What: "row id counter", Type: "string", Key: k.RowIDs(), Member: "last row id"})
	}
	if t.Def.Options.Expires && k.parts == nil {
		out = append(out, Entry{
			What: "deadlines", Type: "zset", Key: k.Expiry(), Member: "primary key scored by deadline",
		})
	}
	if t.Def.Options.RedisExpiry && k.parts == nil {
		out = append(out, Entry{What: "copies", Type: "hash", Key: k.Copies(), Member: "primary key to an expiring row"})
	}
	return out
}

// Entries returns every key and index entry that a row should have.
func (k *Table) Entries(row schema.Row) []Entry {
	if k.parts != nil {
		return k.parts[k.PartOf(row)].Entries(row)
	}
	t := k.table
	var out []Entry
	switch t.Layout {
	case schema.Hash:
		out = append(out, Entry{What: "row", Type: "hash", Key: k.row.Key(row)})
	case schema.JSON:
		out = append(out, Entry{What: "row", Type: "string", Key: k.row.Key(row)})
	case schema.Columns, schema.Link:
	}
	for _, cell := range k.cells {
		if !row[cell.Column].IsNull() {
			out = append(out, Entry{What: "row", Type: "string", Key: cell.Pattern.Key(row)})
		}
	}
	for _, ix := range slices.Concat(t.Indexes, []*schema.Index{t.Primary}) {
		out = append(out, k.IndexEntries(ix, row)...)
	}
	return out
}

// IndexEntries returns a row's entries in one index: none if the index leaves out
// NULL, and one per distinct element of a list. A bitmap has the two of BitEntries for each.
func (k *Table) IndexEntries(ix *schema.Index, row schema.Row) []Entry {
	tuple, first := ix.Tuple(row), k.table.Columns[ix.Columns[0]].Type
	if first.Base == value.TypeList {
		elements, _ := tuple[0].Elements()
		slices.Sort(elements)
		var out []Entry
		for _, element := range slices.Compact(elements) {
			out = append(out, k.entriesIn(ix, k.Index(ix, schema.Row{value.Text(element)}), row)...)
		}
		return out
	}
	if !ix.Traits().HoldsNull && slices.ContainsFunc(tuple, value.Value.IsNull) {
		return nil
	}
	entries := k.entriesIn(ix, k.Pattern(ix).Key(row), row)
	if ix.Kind == schema.MirrorHash {
		entries[0].Field = k.Verbatim(ix.Columns[0]).Key(row)
	}
	if ix.HasScore() {
		score, _ := Score(first, tuple[0])
		entries[0].Score = strconv.FormatFloat(score, 'f', -1, 64)
	}
	return entries
}

func (k *Table) entriesIn(ix *schema.Index, key string, row schema.Row) []Entry {
	if ix.Traits().Chunked {
		bit, listed := BitEntries(ix, key, BitOf(row[k.Order(ix)[0]]))
		return []Entry{bit, listed}
	}
	return []Entry{indexEntry(ix, key, k.Member(ix, row))}
}
