package store

// The calls by which locked ranges and uncommitted rows wait for each other; see ranges.lua.

import (
	"context"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/script"
)

// Arrivals are an owner's uncommitted changes that put entries into the indexes of a table or partition.
type Arrivals struct {
	Part *schema.Table
	// Keep is how many bytes stay of those that the server has, and Changes follow them.
	Keep    int
	Changes string
	// Yield makes them wait also for the ranges that others are waiting to lock.
	Yield bool
}

// PackArrival returns the indexed values of a change, for Arrivals. old is nil for an insert.
// The result is empty if the row keeps its place in every index.
func (v *View) PackArrival(def *schema.Table, old, row schema.Row) string {
	t := v.tables[def]
	indexed := func(column int) bool {
		has := func(ix *schema.Index) bool { return slices.Contains(ix.Columns, column) }
		return slices.Contains(def.Key, column) || slices.ContainsFunc(def.Indexes, has)
	}
	pack := func(row schema.Row) string {
		cells := make([]changelog.Cell, len(def.Columns))
		for column := range cells {
			if !indexed(column) {
				cells[column].Present = true
			} else if !row[column].IsNull() {
				cells[column] = changelog.Cell{Text: t.wire(column, row[column]), Present: true}
			}
		}
		return changelog.PackCells(cells)
	}
	if old == nil {
		return "i" + pack(row)
	}
	for column := range def.Columns {
		if old[column] != row[column] && indexed(column) {
			return "u" + pack(old) + pack(row)
		}
	}
	return ""
}

// putArrivals adds their operation. reserved counts, from 1, the operation that generates their ids, or is 0.
func (b *batch) putArrivals(a Arrivals, reserved int) {
	b.begin(script.OpArrive, b.view.tables[a.Part], 0)
	b.put(strconv.Itoa(a.Keep), a.Changes, strconv.FormatBool(a.Yield), strconv.Itoa(reserved))
}

// Announce shows arrivals to those who lock ranges, and returns the bytes that the server then has. If any
// lies in a locked range, it only returns whom to wait for. The writer's owner must have locks in the table.
func (v Writer) Announce(ctx context.Context, a Arrivals) (size int, blockers []string, _ error) {
	return v.runInTable(ctx, a.Part, nil, func(b *batch) { b.putArrivals(a, 0) })
}

// LockRanges gives the writer's owner a RangeNote, unless that is empty. If others have announced rows in
// the footprint that is new to it, it only returns those. The owner must have locks in the table or partition.
func (v Writer) LockRanges(
	ctx context.Context, part *schema.Table, added *index.Footprint, note string,
) (blockers []string, err error) {
	_, blockers, err = v.runInTable(ctx, part, []lock.Request{lock.Ranges}, func(b *batch) {
		b.begin(script.OpRanges, v.tables[part], 0)
		b.put(packOutline(part, added), note)
	})
	return blockers, err
}

// runInTable sends one operation of ranges.lua, behind some requests that cannot have to wait.
func (v Writer) runInTable(
	ctx context.Context, part *schema.Table, requests []lock.Request, put func(*batch),
) (size int, blockers []string, _ error) {
	b, key := v.newBatch(2), v.Keys(part).Locks()
	args, asked := v.owner.Ask(key, requests...)
	b.begin(script.OpLock, v.tables[part], 0)
	b.put(args...)
	put(b)
	replies, err := b.runRepeatably(ctx)
	if err != nil {
		return 0, nil, err
	}
	v.owner.Granted(key, asked...)
	size, blockers = readTurn(&replies[1])
	return size, blockers, nil
}

// readTurn decodes the reply of an operation of ranges.lua.
func readTurn(reply *rueidis.RedisMessage) (size int, blockers []string) {
	if !reply.IsArray() {
		return int(statusOf(reply)), nil
	}
	blockers, _ = reply.AsStrSlice()
	return 0, blockers
}
