package transfer

import (
	"context"
	"math/bits"
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// sampleRows is about how many rows of a table a dry run measures.
const sampleRows = 50_000

// What Redis 7 spends, in bytes, with jemalloc and its default settings.
const (
	slotCost      = 12 // a hash table's bucket, at its usual load
	entryCost     = 24 + slotCost
	objectCost    = 16
	skipNodeCost  = 53
	packedValue   = 64  // the longest value in a packed hash
	packedFields  = 128 // the most fields in one, and members in a packed sorted set
	packedNumbers = 512 // the most members in a set of integers
)

// rehearse converts every row, as the import would, and estimates the memory.
func (im *importer) rehearse(ctx context.Context, jobs []*job) error {
	for _, j := range jobs {
		names, err := im.db.Space().Table(j.Table)
		if err != nil {
			return err
		}
		c, err := newConverter(j.source, j.Table, im.bad.reject)
		if err != nil {
			return err
		}
		e := estimate{table: j.Table, names: names, chunks: map[string]int64{}, collections: map[string]*collection{}}
		ids, stride := &numbering{table: j.Table}, j.source.Count()/sampleRows+1
		for batch, err := range c.batches(j.source) {
			if err == nil {
				err = im.report(ctx, Progress{Step: "checking " + j.def.Name, Done: j.Rows, Total: j.source.Count()})
			}
			if err != nil {
				return err
			}
			for _, it := range batch {
				if ids.assign(it.row); j.Rows%stride == 0 {
					e.add(it.row)
				}
				j.Rows++
			}
		}
		j.Keys, j.Memory = names.Templates(), e.total(stride)
	}
	return nil
}

// estimate adds up the memory of a sample of rows.
type estimate struct {
	// chunks counts the sampled bits of each chunk of a bitmap.
	chunks      map[string]int64
	table       *schema.Table
	names       *keys.Table
	bytes       int64
	collections map[string]*collection
}

// collection is a set or a sorted set, with its size in each encoding.
type collection struct {
	members, packed, spread int64
	// limit is the most members that stay packed.
	limit int64
}

// allocated rounds up to jemalloc's size classes, of which each doubling has four.
func allocated(size int) int64 {
	step := 8
	if size > 64 {
		step = max(1<<(bits.Len(uint(size-1))-3), 16)
	}
	return int64((size + step - 1) / step * step)
}

func stringCost(text string) int64 { return allocated(len(text) + 4) }
func keyCost(key string) int64     { return entryCost + stringCost(key) + objectCost }

func isInteger(text string) bool {
	_, err := strconv.ParseInt(text, 10, 64)
	return err == nil
}

func packedCost(text string) int {
	if isInteger(text) {
		return 2 + len(text)/2
	}
	return len(text) + 2
}

func valueCost(text string) int64 {
	if isInteger(text) {
		return 0
	}
	return stringCost(text)
}

func (e *estimate) add(row schema.Row) {
	for i := range row {
		if row[i].IsNull() && e.table.Columns[i].Hidden {
			row[i] = value.Int(1)
		}
	}
	_ = e.table.Generate(row, schema.Writing{Author: schema.Copier}) // The import itself reports such a row.
	for _, entry := range e.names.Entries(row) {
		switch {
		case entry.Index == nil:
			e.bytes += keyCost(entry.Key)
		case entry.IsBit():
			e.chunks[entry.Key]++
		case entry.Index.Traits().Chunked: // A list of chunks is small beside them.
		case entry.Type == "string":
			e.bytes += keyCost(entry.Key) + valueCost(entry.Member)
		default:
			e.addMember(entry)
		}
	}
	e.bytes += e.content(row)
}

// content returns the size of a row's values.
func (e *estimate) content(row schema.Row) int64 {
	packed, spread, json, separate, fits := 7, int64(56), 1, int64(0), len(row) <= packedFields
	for i, v := range row {
		if !v.IsNull() {
			name, text := e.table.Columns[i].Stored, e.table.Columns[i].Type.Format(v)
			packed, fits = packed+packedCost(name)+packedCost(text), fits && len(text) <= packedValue
			spread += entryCost + stringCost(name) + stringCost(text)
			json, separate = json+len(name)+len(text)+5, separate+valueCost(text)
		}
	}
	switch {
	case e.table.Layout == schema.Link:
		return 0
	case e.table.Layout == schema.JSON:
		return allocated(json + 4)
	case e.table.Layout == schema.Columns:
		return separate
	case fits:
		return allocated(packed)
	}
	return spread
}

func (e *estimate) addMember(entry keys.Entry) {
	c := e.collections[entry.Key]
	if c == nil {
		c = &collection{limit: packedNumbers}
		e.collections[entry.Key] = c
	}
	c.members++
	c.packed += int64(packedCost(entry.Member))
	c.spread += entryCost + stringCost(entry.Member)
	if entry.Type == "zset" {
		c.spread, c.limit = c.spread+skipNodeCost, packedFields
	} else if !isInteger(entry.Member) {
		c.limit = 0
	}
}

// total scales the sample up, given that it holds one row in stride.
func (e *estimate) total(stride int64) int64 {
	total := e.bytes * stride
	for key, sampled := range e.chunks {
		size := keyCost(key) + allocated(keys.ChunkBytes)
		if sampled == 1 { // It stands for others that the sample has missed.
			size *= stride
		}
		total += size
	}
	for key, c := range e.collections {
		switch {
		case c.members == 1: // It stands for others that the sample has missed.
			total += (keyCost(key) + c.packed) * stride
		case c.members*stride <= c.limit:
			total += keyCost(key) + c.packed*stride
		default:
			total += keyCost(key) + c.spread*stride
		}
	}
	return total
}
