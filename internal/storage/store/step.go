package store

import (
	"context"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/script"
)

// A script cannot read a clock that moves, so a step is bounded by estimates. These are
// in microseconds of a server's time, and come from BenchmarkSlowestCall in internal/admin/verify.
const (
	stepMicros  = 1000
	rowMicros   = 5
	entryMicros = 5
	// cellMicros is for a value that has a key of its own, and fieldsPerMicro for the others.
	cellMicros     = 2
	fieldsPerMicro = 2
	// Lua copies most bytes, but looks at each one of a JSON object or a list.
	copiedPerMicro = 128
	parsedPerMicro = 16
	// embeddedSteps are taken at once on the embedded engine, which compiles the script for each call.
	embeddedSteps = 4
)

// Step returns how many rows, and how many bytes of them, keep the server for about a
// millisecond if each has entries in the given number of indexes changed.
func (v Upkeep) Step(t *schema.Table, indexes int) (rows, bytes int) {
	budget, perRow, rate := stepMicros, rowMicros+indexes*entryMicros, copiedPerMicro
	if v.conn.Embedded() {
		budget *= embeddedSteps
	}
	if t.Layout == schema.Columns {
		perRow += len(t.Columns) * cellMicros
	} else {
		perRow += len(t.Columns) / fieldsPerMicro
	}
	if t.Layout == schema.JSON || slices.ContainsFunc(t.Columns, func(c schema.Column) bool { return c.Type.Base == value.TypeList }) {
		rate = parsedPerMicro
	}
	return max(1, budget/perRow), budget * rate
}

func (b *batch) putStep(t *schema.Table, indexes int) {
	rows, bytes := b.view.Upkeep().Step(t, indexes)
	b.put(strconv.Itoa(rows), strconv.Itoa(bytes))
}

// Bookmarks has, for a table or each of its partitions, the member of ##rows up to which work is done.
type Bookmarks map[int][]byte

// tableScan is a routine's way through a whole table.
type tableScan struct {
	routine script.Routine
	// only is the one index that it works on, if any.
	only *schema.Index
	args []string
	from Bookmarks
	// stepped, if set, gets each reply. Partitions call it concurrently.
	stepped func(part *table, after string, reply []rueidis.RedisMessage) error
}

// walkWith runs a scan, a step at a time.
func (v *View) walkWith(ctx context.Context, t *table, job tableScan) error {
	if t.parts != nil {
		return t.eachPart(ctx, func(ctx context.Context, part *table) error { return v.walkWith(ctx, part, job) })
	}
	indexes := len(t.Table.Indexes)
	if job.only != nil || job.routine == script.OpFillPending {
		indexes = 1
	}
	for after := string(job.from[t.Table.Part]); ; {
		b := v.newBatch(1)
		b.begin(job.routine, t, 0)
		b.put(job.args...)
		b.putStep(t.Table, indexes)
		b.put(after)
		replies, err := b.runOwn(ctx, job.only)
		if err != nil {
			return err
		}
		reply, _ := replies[0].ToArray()
		if after, _ = reply[0].ToString(); job.stepped != nil {
			err = job.stepped(t, after, reply)
		}
		if err != nil || after == "" {
			return err
		}
	}
}
