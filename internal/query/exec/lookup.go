package exec

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/geosearch"
	"github.com/relkey/relkey/internal/query/expr"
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
	// name is equal for tuples that find the same row, and sorts as the primary key does.
	name string
}

func (z *scanner) lookUp(emit sink) error {
	x := z.index(z.node.Table, z.node.Paths[0].Index)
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

// wantedBy returns the distinct keys that a seed looks up, in order.
func (o *opener) wantedBy(x index, seed int, row schema.Row) (own []wanted, err error) {
	for _, path := range o.node.Paths {
		tuples, err := o.tuples(path, row)
		if err != nil {
			return nil, err
		}
		for _, tuple := range tuples {
			w := wanted{seed: seed, tuple: tuple}
			if x.Kind == schema.Primary {
				w.name = x.keys.Prefix(x.Index, tuple)
			} else {
				w.name = x.keys.Index(x.Index, tuple)
			}
			own = append(own, w)
		}
	}
	slices.SortFunc(own, func(a, b wanted) int { return directed(strings.Compare(a.name, b.name), o.order.Desc) })
	return slices.CompactFunc(own, func(a, b wanted) bool { return a.name == b.name }), nil
}

// get fetches a batch in one round trip, each row once however many seeds want it.
func (z *scanner) get(x index, batch []wanted, emit sink) (err error) {
	batch = slices.DeleteFunc(batch, func(w wanted) bool { return z.seeds.closed(w.seed) })
	places := make(map[string]int, len(batch))
	var tuples, rows []schema.Row
	for _, w := range batch {
		if _, ok := places[w.name]; !ok {
			places[w.name], tuples = len(tuples), append(tuples, w.tuple)
		}
	}
	switch {
	case len(tuples) == 0:
	case z.tx != nil:
		rows, err = z.tx.Get(z.ctx, x.table, x.Index, tuples)
	default:
		rows, err = z.view.Get(z.ctx, x.table, x.Index, tuples)
	}
	if t := z.tallyOf(z.node); t != nil {
		t.fetched += len(tuples)
	}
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

// point answers a plan that is one look-up without setting up a scan. It returns nil
// if there is no such row.
func (r *run) point(n *plan.Scan) (schema.Row, error) {
	tuple, err := r.keyOf(n.Paths[0])
	if tuple == nil {
		return nil, err
	}
	row, err := r.view.Lookup(r.ctx, n.Table, n.Paths[0].Index, tuple)
	if row == nil {
		return nil, err
	}
	into := make(schema.Row, r.width)
	if ok, err := r.admit(n, into, row); !ok {
		return nil, err
	}
	return into, nil
}

// keyOf evaluates a path of one constant value for each column. It returns nil if no
// row can have them.
func (r *run) keyOf(path *plan.Path) (schema.Row, error) {
	tuple := make(schema.Row, len(path.Equal))
	for i, alternatives := range path.Equal {
		place, ok, err := alternatives[0].Place(&r.env, nil)
		if !ok || place.Value.IsNull() || place.Order != 0 {
			return nil, err
		}
		tuple[i] = place.Value
	}
	return tuple, nil
}

// A geo index measures on a slightly larger sphere than SQL does, from points that
// are rounded by up to half a metre.
const (
	sphereRatio = expr.EarthRadius / 6372797.560856
	geoSlack    = 1.5
)

// nearby is a frame and its distance as SQL measures it.
type nearby struct {
	frame
	distance float64
}

// area evaluates where to search. It reports false if no row can be found.
func (r *run) area(near *plan.Near) (geosearch.Area, bool, error) {
	v, err := near.Centre.Eval(&r.env, nil)
	radius, bounded := v, near.Radius != nil
	if err == nil && bounded {
		radius, err = near.Radius.Eval(&r.env, nil)
	}
	if err != nil || bounded && (v.IsNull() || radius.IsNull() || radius.Float64() < 0) {
		return geosearch.Area{}, false, err
	}
	// From a NULL centre every distance is NULL, and any order will do.
	var centre geosearch.Point
	if !v.IsNull() {
		p, err := v.Point()
		if centre = (geosearch.Point{Lon: p.X, Lat: p.Y}); err != nil {
			return geosearch.Area{}, false, err
		}
	}
	metres := math.Inf(1)
	if bounded {
		metres = radius.Float64()/sphereRatio + geoSlack
	}
	return geosearch.Circle(centre, metres), true, nil
}

// near yields the rows of a geo index for one seed, nearest first.
func (z *scanner) near(emit sink) error {
	x := z.index(z.node.Table, z.node.Paths[0].Index)
	area, ok, err := z.area(z.node.Paths[0].Near)
	if !ok {
		return err
	}
	size := firstRound
	if z.seeds.want > 0 {
		size = min(z.seeds.want+1, batchSize)
	}
	var members []string
	var pending []nearby
	for hit, err := range geosearch.Search(z.ctx, z.view.Conn(), x.keys.Index(x.Index, nil), area, z.seeds.want) {
		if members = append(members, hit.Member); err == nil && len(members) == size {
			pending, err = z.passNear(x, members, pending, hit.Distance*sphereRatio-geoSlack, emit)
			members, size = nil, min(2*size, batchSize)
		}
		if err != nil || z.seeds.closed(0) {
			return err
		}
	}
	if len(members) == 0 {
		// The search does not check that the index is still the table's.
		if _, err := z.view.Read(z.ctx, x.table); err != nil {
			return err
		}
	}
	_, err = z.passNear(x, members, pending, math.Inf(1), emit)
	return err
}

// passNear fetches members, and yields the rows nearer than any that is still to come.
func (z *scanner) passNear(x index, members []string, pending []nearby, horizon float64, emit sink) ([]nearby, error) {
	entries, err := x.locate(nil, members)
	if err != nil {
		return nil, err
	}
	located := make([]schema.Row, len(entries))
	for i, e := range entries {
		located[i] = e.row
	}
	groups, err := z.load(located)
	var frames []frame
	for i := 0; err == nil && i < len(groups); i++ {
		if len(groups[i]) > 0 {
			err = z.offer(&frames, 0, groups[i][0], false)
		}
	}
	for i := 0; err == nil && i < len(frames); i++ {
		distance, failed := z.node.Paths[0].Near.Distance.Eval(&z.env, frames[i].row)
		pending, err = append(pending, nearby{frames[i], distance.Float64()}), failed
	}
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(pending, func(a, b nearby) int { return cmp.Compare(a.distance, b.distance) })
	for frames = nil; len(pending) > 0 && pending[0].distance < horizon; pending = pending[1:] {
		frames = append(frames, pending[0].frame)
	}
	return pending, z.emitAll(frames, z.seeds, emit)
}
