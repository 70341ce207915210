package exec

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/schema"
)

// lookupsOnly reports whether a scan only gets rows by the values of one key.
func lookupsOnly(n *plan.Scan) bool {
	return (n.Order == nil || n.Order.Split == 0) &&
		!slices.ContainsFunc(n.Paths, func(path *plan.Path) bool { return !path.Lookup || path.Index != n.Paths[0].Index })
}

// wanted is a row that a seed asks for.
type wanted struct {
	seed  int
	tuple schema.Row
	name  string
}

func (z *scanner) lookUp(emit sink) error {
	x := z.index(z.node.Table, z.node.Paths[0].Index)
	if path := z.node.Paths[0]; len(z.node.Paths) == 1 && path.Single() && x.Kind == schema.Primary && len(path.Equal) == 1 &&
		x.table.Columns[x.Columns[0]].Type.IsInteger() {
		return z.lookUpIDs(x, path.Equal[0][0], emit)
	}
	var queue []wanted
	for seed, row := range z.seeds.rows {
		own, err := z.wantedBy(x, seed, row)
		if err != nil {
			return err
		}
		queue = append(queue, own...)
		for len(queue) >= batchSize || len(queue) > 0 && seed == len(z.seeds.rows)-1 {
			n := min(len(queue), batchSize)
			if err := z.get(x, queue[:n], emit); err != nil {
				return err
			}
			queue = queue[n:]
		}
	}
	return nil
}

// lookUpIDs is lookUp for the commonest join: each seed names one integer primary key.
func (z *scanner) lookUpIDs(x index, key *plan.Key, emit sink) error {
	for first := 0; first < len(z.seeds.rows); first += batchSize {
		seeds := z.seeds.rows[first:min(first+batchSize, len(z.seeds.rows))]
		ids, tuples := make(schema.Row, 0, len(seeds)), make([]schema.Row, 0, len(seeds))
		// places has for each seed the position of its tuple, from 1, or 0 if it wants no row.
		places, known := make([]int, len(seeds)), make(map[uint64]int, len(seeds))
		for i, seed := range seeds {
			place, ok, err := key.Place(&z.env, seed)
			if err != nil {
				return err
			} else if !ok || place.Value.IsNull() || place.Order != 0 || z.seeds.closed(first+i) {
				continue
			}
			if places[i] = known[place.Value.Uint64()]; places[i] == 0 {
				ids = append(ids, place.Value)
				tuples = append(tuples, slices.Clip(ids[len(ids)-1:]))
				places[i], known[place.Value.Uint64()] = len(ids), len(ids)
			}
		}
		rows, err := z.rowsOf(x, tuples)
		frames, room := make([]frame, 0, len(seeds)), z.roomFor(len(seeds))
		for i := 0; err == nil && i < len(seeds); i++ {
			if places[i] > 0 && rows[places[i]-1] != nil {
				if room != nil {
					z.spare = room[i*z.width:][:0:z.width]
				}
				err = z.offer(&frames, first+i, rows[places[i]-1], false)
			}
		}
		if err == nil {
			err = emit(frames)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// roomFor returns the memory for the rows of n frames in one piece, or nil if they are
// many: a sort or a group that kept one of them would keep all.
func (r *run) roomFor(n int) schema.Row {
	if r.roomed += n; r.roomed > firstRound {
		return nil
	}
	return make(schema.Row, n*r.width)
}

// rowsOf fetches the row of each tuple, or nil, in one round trip.
func (z *scanner) rowsOf(x index, tuples []schema.Row) ([]schema.Row, error) {
	if t := z.tallyOf(z.node); t != nil {
		t.fetched += len(tuples)
	}
	switch {
	case len(tuples) == 0:
		return nil, nil
	case z.tx != nil:
		return z.tx.Get(z.ctx, x.table, x.Index, tuples)
	}
	return z.view.Get(z.ctx, x.table, x.Index, tuples)
}

// wantedBy returns the distinct keys that a seed looks up, in order.
func (o *opener) wantedBy(x index, seed int, row schema.Row) (own []wanted, err error) {
	for _, path := range o.node.Paths {
		tuples, err := o.tuples(path, row)
		if err != nil {
			return nil, err
		}
		for _, tuple := range tuples {
			own = append(own, wanted{seed: seed, tuple: tuple, name: x.nameOf(tuple)})
		}
	}
	slices.SortFunc(own, func(a, b wanted) int { return directed(strings.Compare(a.name, b.name), o.order.Desc) })
	return slices.CompactFunc(own, func(a, b wanted) bool { return a.name == b.name }), nil
}

// get fetches a batch in one round trip, each row once however many seeds want it.
func (z *scanner) get(x index, batch []wanted, emit sink) error {
	batch = slices.DeleteFunc(batch, func(w wanted) bool { return z.seeds.closed(w.seed) })
	places := make(map[string]int, len(batch))
	var tuples []schema.Row
	for _, w := range batch {
		if _, ok := places[w.name]; !ok {
			places[w.name], tuples = len(tuples), append(tuples, w.tuple)
		}
	}
	rows, err := z.rowsOf(x, tuples)
	// A row that trades its unique value between two batches would be found twice.
	repeats := x.Kind == schema.Unique && (len(z.node.Paths) > 1 || slices.ContainsFunc(z.node.Paths[0].Equal, func(list []*plan.Key) bool { return len(list) > 1 }))
	frames := make([]frame, 0, len(batch))
	for i := 0; err == nil && i < len(batch); i++ {
		if row := rows[places[batch[i].name]]; row != nil {
			err = z.offer(&frames, batch[i].seed, row, repeats)
		}
	}
	if err != nil {
		return err
	}
	return emit(frames)
}

// point answers a plan that is one look-up without setting up a scan. The key, the
// frame and the result's row share an allocation.
func (r *run) point(p *prepared, res *Result) error {
	path, columns := p.point.Paths[0], len(p.Columns)
	values := make(schema.Row, columns+r.width+len(path.Equal))
	out, into := values[:columns:columns], values[columns:columns+r.width]
	tuple, err := r.keyOf(path, values[columns+r.width:])
	if tuple == nil {
		return err
	}
	row, err := r.view.Lookup(r.ctx, p.point.Table, path.Index, tuple)
	if row == nil {
		return err
	}
	if ok, err := r.admit(p.point, into, row); !ok {
		return err
	}
	res.rows = append(res.first[:0], out)
	return r.evaluate(p.Columns, into, out)
}

// keyOf evaluates a path of one constant value for each column into tuple. It returns
// nil if no row can have them.
func (r *run) keyOf(path *plan.Path, tuple schema.Row) (schema.Row, error) {
	for i, alternatives := range path.Equal {
		place, ok, err := alternatives[0].Place(&r.env, nil)
		if !ok || place.Value.IsNull() || place.Order != 0 {
			return nil, err
		}
		tuple[i] = place.Value
	}
	return tuple, nil
}
