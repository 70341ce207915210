package exec

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
)

// lookupsOnly reports whether a scan only gets rows by the values of one key.
func lookupsOnly(n *plan.Scan) bool {
	return (n.Order == nil || n.Order.Split == 0) &&
		!slices.ContainsFunc(n.Paths, func(path *plan.Path) bool {
			return !path.Lookup ||
				path.Index != n.Paths[0].Index
		})
}

// wanted is a row that a seed asks for.
type wanted struct {
	seed  int
	tuple schema.Row
	name  string
}

func (z *scanner) lookUp(emit sink) error {
	x := z.handle()
	path := z.node.Paths[0]
	if len(z.node.Paths) == 1 && path.Single() && x.Kind == schema.Primary && len(path.Equal) == 1 &&
		z.node.Table.Columns[x.Columns[0]].Type.IsInteger() {
		return z.lookUpIDs(x, path.Equal[0][0], emit)
	}
	var queue []wanted
	for seed, row := range z.seeds.rows {
		own, err := z.wantedBy(x, seed, row)
		if err != nil {
			return err
		}
		if len(queue) == 0 {
			queue = own
		} else {
			queue = append(queue, own...)
		}
		for len(queue) >= batchSize || len(queue) > 0 && seed == len(z.seeds.rows)-1 {
			n, err := z.get(x, queue[:min(len(queue), z.batchRows())], emit)
			if err != nil {
				return err
			}
			queue = queue[n:]
		}
	}
	return nil
}

// lookUpIDs is lookUp for the commonest join: each seed names one integer primary key.
func (z *scanner) lookUpIDs(x index.Handle, key *plan.Key, emit sink) error {
	for next := 0; next < len(z.seeds.rows); {
		seeds := z.seeds.rows[next:min(next+z.batchRows(), len(z.seeds.rows))]
		tuples, places, err := z.distinctIDs(key, next, seeds)
		if err != nil {
			return err
		}
		rows, err := z.rowsOf(x, tuples)
		if err != nil {
			return err
		}
		frames := z.frames.Take(len(seeds))[:0]
		for _, place := range places {
			if place > len(rows) {
				break
			}
			if place > 0 && rows[place-1] != nil {
				if err := z.offer(&frames, next, rows[place-1], false); err != nil {
					return err
				}
			}
			next++
		}
		if err := emit(frames); err != nil {
			return err
		}
	}
	return nil
}

// distinctIDs returns the ids that some seeds name. places has for each seed the position
// of its id, from 1, or 0 if it wants no row.
func (z *scanner) distinctIDs(
	key *plan.Key, first int, seeds []schema.Row,
) (tuples []schema.Row, places []int, _ error) {
	ids := z.arena.Row(len(seeds))[:0]
	tuples, places = z.arena.Rows(len(seeds))[:0], make([]int, len(seeds))
	// known stays nil while the ids rise, as they mostly do: none can have come before.
	var known map[uint64]int
	for i, seed := range seeds {
		place, ok, err := key.Place(&z.env, seed)
		if err != nil {
			return nil, nil, err
		} else if !ok || place.Value.IsNull() || place.Order != 0 || z.seeds.closed(first+i) {
			continue
		}
		id := place.Value.Uint64()
		if known == nil && len(ids) > 0 && id <= ids[len(ids)-1].Uint64() {
			known = make(map[uint64]int, len(seeds))
			for at, earlier := range ids {
				known[earlier.Uint64()] = at + 1
			}
		}
		places[i] = known[id]
		if places[i] > 0 {
			continue
		}
		ids = append(ids, place.Value)
		places[i], tuples = len(ids), append(tuples, slices.Clip(ids[len(ids)-1:]))
		if known != nil {
			known[id] = len(ids)
		}
	}
	return tuples, places, nil
}

// rowsOf fetches the row, or nil, of each tuple. If rows are large, it stops after the leading ones.
func (z *scanner) rowsOf(x index.Handle, tuples []schema.Row) (rows []schema.Row, err error) {
	if len(tuples) == 0 {
		return nil, nil
	}
	rows, err = z.reader.GetLeading(z.node.Table, x.Index, tuples)
	if err != nil {
		return nil, err
	}
	t := z.tallyOf(z.node)
	if t != nil {
		t.fetched += len(rows)
	}
	z.sizeRounds(rows)
	return rows, nil
}

// wantedBy returns the distinct keys that a seed looks up, in order.
func (z *scanner) wantedBy(x index.Handle, seed int, row schema.Row) (own []wanted, err error) {
	for _, path := range z.node.Paths {
		tuples, err := z.tuples(path, row)
		if err != nil {
			return nil, err
		}
		own = slices.Grow(own, len(tuples))
		for _, tuple := range tuples {
			own = append(own, wanted{seed: seed, tuple: tuple, name: x.NameOf(tuple)})
		}
	}
	slices.SortFunc(own, func(a, b wanted) int {
		return index.Directed(strings.Compare(a.name, b.name),
			z.source.Order.Desc)
	})
	return slices.CompactFunc(own, func(a, b wanted) bool { return a.name == b.name }), nil
}

// get fetches the start of a batch in one round trip, each row once however many seeds
// want it. It returns how much of the batch it has dealt with.
func (z *scanner) get(x index.Handle, batch []wanted, emit sink) (done int, _ error) {
	places := make(map[string]int, len(batch))
	var tuples []schema.Row
	for _, w := range batch {
		_, ok := places[w.name]
		if !ok && !z.seeds.closed(w.seed) {
			places[w.name], tuples = len(tuples), append(tuples, w.tuple)
		}
	}
	rows, err := z.rowsOf(x, tuples)
	if err != nil {
		return 0, err
	}
	frames := z.frames.Take(len(batch))[:0]
	for ; done < len(batch); done++ {
		w := batch[done]
		if z.seeds.closed(w.seed) {
			continue
		}
		place := places[w.name]
		if place >= len(rows) {
			break
		}
		if rows[place] == nil {
			continue
		}
		if err := z.offer(&frames, w.seed, rows[place], false); err != nil {
			return 0, err
		}
	}
	return done, emit(frames)
}

// point answers a plan that is one look-up without setting up a scan.
func (r *run) point(p *prepared, res *Result) error {
	path, out, into := p.point.Paths[0], r.arena.Row(len(p.Columns)), r.arena.Row(r.width)
	tuple, err := r.keyOf(path, r.arena.Row(len(path.Equal)))
	if tuple == nil {
		return err
	}
	row, err := r.reader.Lookup(p.point.Table, path.Index, tuple)
	if row == nil {
		return err
	}
	ok, err := r.admit(p.point, into, row)
	if !ok {
		return err
	}
	res.rows = r.arena.Rows(1)
	res.rows[0] = out
	return r.evaluate(p.Columns, into, out)
}

// keyOf evaluates a path of one constant value for each column into tuple. It returns
// nil if no row can have them.
func (r *run) keyOf(path *plan.Path, tuple schema.Row) (schema.Row, error) {
	return r.keyFor(path, nil, tuple)
}

// keyFor is keyOf for a path whose values depend on a seed.
func (r *run) keyFor(path *plan.Path, seed, tuple schema.Row) (schema.Row, error) {
	for i, alternatives := range path.Equal {
		place, ok, err := alternatives[0].Place(&r.env, seed)
		if !ok || place.Value.IsNull() || place.Order != 0 {
			return nil, err
		}
		tuple[i] = place.Value
	}
	return tuple, nil
}
