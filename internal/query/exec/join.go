package exec

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
)

func (r *run) join(n *plan.Join, s *seeds, emit sink) error {
	return r.exec(n.Left, s, func(left []frame) error {
		right := &seeds{want: s.want, inOrder: s.inOrder || n.Ordered, borrows: s.borrows, parent: s}
		right.rows, right.origin = r.arena.Rows(len(left)), make([]int, len(left))
		for i, f := range left {
			right.rows[i], right.origin[i] = f.row, f.seed
		}
		return r.exec(n.Right, right, func(frames []frame) error {
			for i := range frames {
				frames[i].seed = right.origin[frames[i].seed]
			}
			return emit(frames)
		})
	})
}

func (r *run) optional(n *plan.Optional, s *seeds, emit sink) error {
	matched := make([]bool, len(s.rows))
	next := 0
	// unmatched adds the seeds before end that have had no frame.
	unmatched := func(out []frame, end int) []frame {
		for ; next < end; next++ {
			if !matched[next] && !s.closed(next) {
				out = append(out, r.copyOf(s, next))
			}
		}
		return out
	}
	err := r.exec(n.Input, s, func(frames []frame) error {
		out := make([]frame, 0, len(frames))
		for _, f := range frames {
			matched[f.seed] = true
			if s.inOrder {
				out = unmatched(out, f.seed)
			}
			out = append(out, f)
		}
		return emit(out)
	})
	if err != nil {
		return err
	}
	return emit(unmatched(nil, len(s.rows)))
}

// hashTable holds the slots of a Hash's rows under their keys.
type hashTable map[string][]schema.Row

func (r *run) hash(n *plan.Hash, s *seeds, emit sink) error {
	table, err := once(r, n, func() (hashTable, error) { return r.buildHash(n) })
	if err != nil {
		return err
	}
	var out []frame
	var key []byte
	for i, seed := range s.rows {
		key, err = r.hashKey(key[:0], n, seed, false)
		if err != nil {
			return err
		}
		for _, values := range table[string(key)] {
			if s.closed(i) {
				break
			}
			f := r.copyOf(s, i)
			for j, slot := range n.Slots {
				f.row[slot] = values[j]
			}
			out = append(out, f)
			if len(out) == r.batchRows() {
				if err := r.emitAll(out, s, emit); err != nil {
					return err
				}
				out = nil
			}
		}
	}
	return r.emitAll(out, s, emit)
}

func (r *run) buildHash(n *plan.Hash) (hashTable, error) {
	table, held := hashTable{}, r.hold("join without an index")
	var key []byte
	err := r.each(n.Build, r.oneSeed().borrowing(0), func(f frame) (err error) {
		key, err = r.hashKey(key[:0], n, f.row, true)
		if err != nil || len(key) == 0 {
			return err
		}
		values := schema.Pick(f.row, n.Slots)
		table[string(key)] = append(table[string(key)], values)
		return held.Add(len(key) + entrySize + index.RowSize(values))
	})
	return table, err
}

// hashKey returns an empty key if a value is NULL, which equals nothing.
func (r *run) hashKey(key []byte, n *plan.Hash, row schema.Row, build bool) ([]byte, error) {
	for i := range n.Keys {
		k := &n.Keys[i]
		e := k.Probe
		if build {
			e = k.Build
		}
		v, err := e.Eval(&r.env, row)
		if err != nil || v.IsNull() {
			return key[:0], err
		}
		key = k.Comparer.AppendKey(key, v)
		if err := r.memory.fitRow(len(key)); err != nil {
			return key[:0], err
		}
	}
	return append(key, 0), r.env.Spend(len(key))
}
