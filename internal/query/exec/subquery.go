package exec

import (
	"encoding/binary"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
)

// answer is what a subquery gave for one seed.
type answer struct {
	count int
	// rows are kept for a scalar subquery, ANY and ALL; set for IN.
	rows []schema.Row
	set  *expr.Set
}

func (r *run) apply(n *plan.Apply, s *seeds, emit sink) error {
	return r.exec(n.Input, s, func(frames []frame) error {
		held := r.hold("hold the rows of a subquery")
		answers, err := r.answersFor(n, frames, held)
		if len(n.Outer) > 0 || n.Stateful {
			defer held.Release()
		}
		if err != nil {
			return err
		}
		return r.extend(frames, n.Slots, s, emit, func(i int, row schema.Row) error {
			return r.conclude(n, answers[i], row)
		})
	})
}

// answersFor runs a subquery for a batch, once for each distinct set of outer values.
func (r *run) answersFor(n *plan.Apply, frames []frame, held *hold) ([]*answer, error) {
	answers := make([]*answer, len(frames))
	if len(n.Outer) == 0 && !n.Stateful {
		only, err := once(r, n, func() (*answer, error) {
			a := &answer{}
			return a, r.ask(n, r.oneSeed(), []*answer{a}, held)
		})
		for i := range answers {
			answers[i] = only
		}
		return answers, err
	}
	s, known := &seeds{}, map[string]*answer{}
	var asked []*answer
	var key []byte
	for i, f := range frames {
		key = appendIdentity(key[:0], f.row, n.Outer)
		answers[i] = known[string(key)]
		if answers[i] == nil {
			answers[i] = &answer{}
			known[string(key)] = answers[i]
			s.rows, asked = append(s.rows, f.row), append(asked, answers[i])
		}
	}
	return answers, r.ask(n, s, asked, held)
}

// appendIdentity appends bytes that are equal only if the slots hold the very same values.
func appendIdentity(key []byte, row schema.Row, slots []int) []byte {
	for _, slot := range slots {
		v, start := row[slot], len(key)
		key = append(key, byte(v.Kind()))
		if v.Kind() == value.KindFloat {
			v = value.Float(v.Float64()) // A FLOAT prints fewer digits than it has.
		}
		key = v.AppendText(key)
		key = binary.BigEndian.AppendUint32(key, uint32(len(key)-start))
	}
	return key
}

func (r *run) ask(n *plan.Apply, s *seeds, answers []*answer, held *hold) error {
	s.borrows = true
	switch n.Kind {
	case expr.SubqueryExists:
		s.want = 1
	case expr.SubqueryScalar:
		s.want = 2
	default:
	}
	return r.each(n.Query, s, func(f frame) error {
		a := answers[f.seed]
		if s.closed(f.seed) {
			return nil
		}
		a.count++
		if a.count == s.want {
			s.close(f.seed)
			return nil
		}
		row, err := r.values(n.Outputs, f.row, n.Unrounded)
		if err != nil {
			return err
		}
		if n.Kind != expr.SubqueryIn {
			a.rows = append(a.rows, row)
			return held.Add(index.RowSize(row))
		}
		if a.set == nil {
			a.set = expr.NewSet(n.Comparers)
		}
		return held.Add(a.set.Add(row))
	})
}

// conclude puts a subquery's result in a frame.
func (r *run) conclude(n *plan.Apply, a *answer, row schema.Row) error {
	if n.Kind == expr.SubqueryScalar {
		for i := 0; a.count > 0 && i < len(n.Slots); i++ {
			row[n.Slots[i]] = a.rows[0][i]
		}
		if a.count > 1 {
			row[n.Excess] = value.Bool(true)
		}
		return nil
	}
	left, err := r.values(n.Left, row, false)
	switch result := &row[n.Slots[0]]; {
	case err != nil:
	case n.Kind == expr.SubqueryExists || n.Kind == expr.SubqueryIn && a.count == 0:
		*result = value.Bool(a.count > 0)
	case n.Kind == expr.SubqueryIn:
		// A NULL on either side makes it compare with the rows one by one.
		*result, err = a.set.Contains(left), r.ctx.Err()
	default:
		*result, err = r.quantify(n, left, a.rows)
	}
	return err
}

// quantify answers ANY, which one true comparison decides, or ALL, which a false one does.
func (r *run) quantify(n *plan.Apply, left schema.Row, rows []schema.Row) (value.Value, error) {
	decisive := value.Bool(n.Kind == expr.SubqueryAny)
	result := value.Bool(n.Kind != expr.SubqueryAny)
	work := index.RowSize(left)
	for _, row := range rows {
		if err := r.env.Spend(work); err != nil {
			return value.Value{}, err
		}
		switch v := expr.CompareRows(n.Op, n.Comparers, left, row); {
		case v == decisive:
			return v, nil
		case v.IsNull():
			result = v
		}
	}
	return result, nil
}
