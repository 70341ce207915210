package exec

import (
	"errors"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
)

// errSeedClosed ends the rows of one document.
var errSeedClosed = errors.New("no more rows are needed")

func (r *run) jsonTable(n *plan.JSONTable, s *seeds, emit sink) error {
	held := r.hold("take a JSON document apart")
	defer held.Release()
	out := &extender{run: r, moves: n.Moves, seeds: s, emit: emit}
	for i, seed := range s.rows {
		text, err := n.Document.Eval(&r.env, seed)
		if err != nil {
			return err
		}
		err = n.Each(&r.env, text, held.Add, func(row schema.Row) error {
			if s.closed(i) {
				return errSeedClosed
			}
			return out.add(i, row)
		})
		if err != nil && !errors.Is(err, errSeedClosed) {
			return err
		}
		held.Release()
	}
	return out.flush()
}
