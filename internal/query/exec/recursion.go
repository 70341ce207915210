package exec

import (
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
)

// defaultMaxRounds allows for the anchors, and for the default of max_recursive_iterations.
const defaultMaxRounds = 1 + 1000

const recursing = "run a recursive query"

// round holds the rows that one round of a recursion has added.
type round struct {
	rows []schema.Row
	held *hold
}

// recursion hands on each row as it is made, so a LIMIT ends it.
func (r *run) recursion(n *plan.Recursion, s *seeds, emit sink) error {
	seen := r.counter(n.Keys, recursing)
	last, next := round{held: r.hold(recursing)}, round{held: r.hold(recursing)}
	defer seen.held.Release()
	defer last.held.Release()
	defer next.held.Release()
	inputs := n.Anchors
	for rounds := 1; ; rounds++ {
		for _, input := range inputs {
			if err := r.addRows(n, input, seen, &next, s, emit); err != nil {
				return err
			}
		}
		switch {
		case len(next.rows) == 0 || s.allClosed():
			return nil
		case rounds == r.maxRounds:
			return r.warnOfRounds()
		}
		last.held.Release()
		last, next = next, round{held: last.held}
		r.keep(n, last.rows)
		inputs = n.Steps
	}
}

// addRows runs one query of a recursion. Its new rows go into a round, and to every seed.
func (r *run) addRows(n *plan.Recursion, input plan.Node, seen *counter, to *round, s *seeds, emit sink) error {
	moves := make([]plan.Move, len(n.Columns))
	for i, slot := range n.Columns {
		moves[i] = plan.Move{Column: i, Slot: slot.Index}
	}
	source := r.oneSeed()
	return r.exec(input, source, func(frames []frame) error {
		start := len(to.rows)
		for _, f := range frames {
			row, err := r.conform(n, f.row)
			fresh := true
			if err == nil && n.Keys != nil {
				fresh, err = seen.first(f)
			}
			if err == nil && fresh {
				to.rows = append(to.rows, row)
				err = to.held.Add(index.RowSize(row))
			}
			if err != nil {
				return err
			}
		}
		err := r.spread(to.rows[start:], moves, s, emit)
		if s.allClosed() {
			source.close(0)
		}
		return err
	})
}

// conform converts the columns of a recursion in a frame to their types, and returns them.
func (r *run) conform(n *plan.Recursion, frame schema.Row) (row schema.Row, err error) {
	row = make(schema.Row, len(n.Columns))
	for i, slot := range n.Columns {
		row[i], err = r.fitRecursive(slot.Type, n.Empty[i], frame[slot.Index])
		if err != nil {
			return nil, schema.PlaceError(err, n.Name, slot.Name[strings.LastIndexByte(slot.Name, '.')+1:])
		}
		frame[slot.Index] = row[i]
	}
	return row, r.env.Spend(index.RowSize(row))
}

// fitRecursive converts a value for a column of a recursion, which if it is empty holds no character.
func (r *run) fitRecursive(t value.Type, empty bool, v value.Value) (value.Value, error) {
	var err error
	var nearest value.Value
	exists := true
	switch {
	case v.IsNull():
		return v, nil
	case empty && strings.TrimRight(v.String(), " ") == "":
		return t.Zero(), nil
	case empty:
		nearest = t.Zero()
		err = fault.New(fault.ErrInvalid, "%s is too long, since the first SELECT gives no text", v.Brief()).
			Numbered(fault.DataTooLong)
	case t.Kind().IsString() && t.Length == 0:
		return expr.Info{Type: t}.Convert(v), nil
	default:
		var fitted value.Value
		if fitted, err = t.Coerce(v); err == nil {
			return fitted, nil
		}
		nearest, exists = t.Nearest(v)
	}
	if !r.env.Mode.Lax || !exists {
		return nearest, err
	}
	return nearest, r.env.Warn(fault.New(fault.ErrInvalid, "%v", err).Numbered(warningNumber(numberOf(err), t, v)))
}

func (r *run) lastRound(n *plan.LastRound, s *seeds, emit sink) error {
	rows, _ := r.kept[n.Of].([]schema.Row)
	return r.spread(rows, n.Columns, s, emit)
}

func (s *seeds) allClosed() bool {
	for i := range s.rows {
		if !s.closed(i) {
			return false
		}
	}
	return true
}

func (r *run) warnOfRounds() error {
	return r.env.Warn(fault.New(fault.ErrLimit, "a recursive query has reached max_recursive_iterations = %d", r.maxRounds-1).
		Numbered(1931).Worded("Query execution was interrupted. The query exceeded max_recursive_iterations = %d. "+
		"The query result may be incomplete", r.maxRounds-1))
}
