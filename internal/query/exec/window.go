package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
)

// windowing is the state of a Window. It holds one partition at a time.
type windowing struct {
	*run
	node *plan.Window
	expr.Partition
	seed int
	// keys are those of the latest row.
	keys []value.Value
	// done are the frames of finished partitions. They are counted in output, and the partition in held.
	done         []frame
	held, output *hold
}

func (r *run) overWindows(n *plan.Window, s *seeds, emit sink) error {
	const purpose = "compute window functions"
	w := &windowing{run: r, node: n, held: r.hold(purpose), output: r.hold(purpose)}
	w.Hold = w.held.Add
	defer w.held.Release()
	defer w.output.Release()
	flush := func() error {
		done := w.done
		w.done = nil
		return r.emitHeld(done, w.output, s, emit)
	}
	input := s.scope(0)
	input.inOrder = true
	err := r.exec(n.Input, input, func(frames []frame) error {
		for _, f := range frames {
			err := w.add(f)
			if err == nil && int(w.output.size) > r.memory.batchBytes() {
				err = flush()
			}
			if err != nil {
				return err
			}
		}
		return flush()
	})
	if err != nil {
		return err
	}
	if err := w.finish(); err != nil {
		return err
	}
	return flush()
}

func (w *windowing) add(f frame) error {
	keys := make([]value.Value, len(w.node.Keys))
	if err := w.sortKeys(w.node.Keys, f.row, keys); err != nil {
		return err
	}
	if len(w.Rows) > 0 && (f.seed != w.seed || compareKeys(w.node.Keys[:w.node.Partition], w.keys, keys) != 0) {
		if err := w.finish(); err != nil {
			return err
		}
	}
	if len(w.Rows) == 0 || compareKeys(w.node.Keys, w.keys, keys) != 0 {
		w.Steps = append(w.Steps, len(w.Rows))
	}
	// The results go into a copy, since the steps below may keep the row for long.
	w.Rows = append(w.Rows, slices.Clone(f.row))
	w.seed, w.keys = f.seed, keys
	return w.held.Add(entrySize + index.RowSize(f.row))
}

// finish computes the functions for the partition, and moves it to done.
func (w *windowing) finish() error {
	if len(w.Rows) == 0 {
		return nil
	}
	for _, f := range w.node.Functions {
		if err := f.Fill(&w.env, &w.Partition, f.Slot); err != nil {
			return err
		}
	}
	w.held.Release()
	size := 0
	for _, row := range w.Rows {
		w.done = append(w.done, frame{row: row, seed: w.seed})
		size += index.RowSize(row)
	}
	w.Rows, w.Steps = nil, w.Steps[:0]
	return w.output.Add(size)
}
