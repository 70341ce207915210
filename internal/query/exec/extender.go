package exec

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
)

// extender extends seeds with rows that are at hand, and hands the frames on in batches.
type extender struct {
	*run
	moves []plan.Move
	seeds *seeds
	emit  sink
	batch []frame
	size  int
}

func (e *extender) add(seed int, row schema.Row) error {
	size := index.RowSize(row)
	if size > largeRow {
		e.retire()
	}
	f := e.copyOf(e.seeds, seed)
	for _, m := range e.moves {
		f.row[m.Slot] = row[m.Column]
	}
	e.batch, e.size = append(e.batch, f), e.size+size
	if len(e.batch) < e.batchRows() && e.size < roundBytes {
		return nil
	}
	return e.flush()
}

func (e *extender) flush() error {
	batch := e.batch
	e.batch, e.size = batch[:0], 0
	return e.emitAll(batch, e.seeds, e.emit)
}

// spread extends every seed with each of some rows.
func (r *run) spread(rows []schema.Row, moves []plan.Move, s *seeds, emit sink) error {
	out := &extender{run: r, moves: moves, seeds: s, emit: emit}
	for seed := range s.rows {
		for i := 0; i < len(rows) && !s.closed(seed); i++ {
			if err := out.add(seed, rows[i]); err != nil {
				return err
			}
		}
	}
	return out.flush()
}
