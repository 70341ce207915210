package exec

import (
	"cmp"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/txn"
)

// expect names the tables of a query that resident rows may serve. A query that gets one
// row by key names none: it asks Redis, and so sees even a key that another program has changed.
// Under REPEATABLE READ it is to see the transaction's moment, and no later change of any kind.
func (r *run) expect(p *prepared) {
	repeatable := r.tx != nil && r.tx.Options().Isolation == txn.RepeatableRead
	if p.Write == nil && (repeatable || !getsOneRow(p.Root)) {
		r.reader.Expect(p.tables)
	}
}

func getsOneRow(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return len(n.Paths) == 1 && n.Paths[0].Single()
	case *plan.Limit:
		return getsOneRow(n.Input)
	case *plan.Compute:
		return getsOneRow(n.Input)
	case *plan.Sort:
		return getsOneRow(n.Input)
	}
	return false
}

// isResident reports whether the scan's rows are in the process.
func (z *scanner) isResident() (bool, error) {
	var few [4]*schema.Index
	indexes := few[:0]
	for _, path := range z.node.Paths {
		indexes = append(indexes, path.Index)
	}
	return z.source.Resident(indexes, lookupsOnly(z.node))
}

// walker is a scan of resident rows. It goes seed by seed, and waits for nothing.
type walker struct {
	*scanner
	emit sink
	// batch has the frames that have not been handed on.
	batch []frame
	// full is the length at which it must be.
	full int
	seed int
	// due is the number of frames after which to ask whether the seed needs more, and given how many it has had.
	due, given int
	fetched    int
	err        error
}

// firstBatch is the room for frames with which a walk to the end starts.
const firstBatch = 128

func (z *scanner) scanResident(emit sink) error {
	w := &walker{scanner: z, emit: emit, full: z.batchRows()}
	single, likely := len(z.node.Paths) == 1 && z.node.Paths[0].Single(), len(z.seeds.rows)
	if !single {
		likely = max(likely, cmp.Or(z.seeds.want, firstBatch))
	}
	w.batch = z.frames.Take(min(likely, w.full))[:0]
	if single {
		w.getEach(z.node.Paths[0])
	} else {
		w.walkEach()
	}
	if t := z.tallyOf(z.node); t != nil {
		t.fetched += w.fetched
	}
	if w.err == nil {
		w.flush()
	}
	return w.err
}

// getEach gets the one row that each seed names.
func (w *walker) getEach(path *plan.Path) {
	rows, buffer := w.source.Lookups(path.Index, len(w.seeds.rows)), w.arena.Row(len(path.Equal))
	w.due = w.full
	for ; w.seed < len(w.seeds.rows) && w.err == nil; w.seed++ {
		if w.seeds.closed(w.seed) {
			continue
		}
		var tuple schema.Row
		tuple, w.err = w.keyFor(path, w.seeds.rows[w.seed], buffer)
		if tuple == nil {
			continue
		}
		if row := rows.Row(tuple); row != nil {
			w.take(row)
		}
	}
}

// walkEach reads the ranges of each seed.
func (w *walker) walkEach() {
	var skip int
	skip, w.err = w.amount(w.node.Skip, 0)
	// Short batches cost little, unless a later step goes to Redis for each.
	shortBatches := w.reader.AllResident()
	// The method value goes to the heap, so it is made once and not for each seed.
	take := w.take
	for ; w.seed < len(w.seeds.rows) && w.err == nil; w.seed++ {
		if w.seeds.closed(w.seed) {
			continue
		}
		w.given = 0
		if w.due == 0 || shortBatches {
			w.due = cmp.Or(w.seeds.want, batchSize)
		}
		w.ranges, w.err = w.appendRanges(w.ranges[:0], w.node.Table, w.node.Paths, w.seeds.rows[w.seed])
		if w.err != nil {
			return
		}
		err := w.source.Walk(w.ranges, skip, take)
		w.err = cmp.Or(w.err, err, w.ctx.Err())
	}
}

// take makes a frame of a row that passes the filter. It reports whether the seed needs more.
func (w *walker) take(row schema.Row) bool {
	w.fetched++
	had := len(w.batch)
	w.err = w.offer(&w.batch, w.seed, row, false)
	if len(w.batch) == had {
		return w.err == nil
	}
	w.given++
	if w.given < w.due && len(w.batch) < w.full {
		return true
	}
	w.given, w.due = 0, min(4*w.due, batchSize)
	w.flush()
	return w.err == nil && !w.seeds.closed(w.seed)
}

func (w *walker) flush() {
	w.err = w.emitAll(w.batch, w.seeds, w.emit)
	w.batch = w.batch[:0]
}
