package exec

import (
	"cmp"
	"math"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/geosearch"
	"github.com/relkey/relkey/internal/storage/index"
)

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
		centre = (geosearch.Point{Lon: p.X, Lat: p.Y})
		if err != nil {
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
	path := z.node.Paths[0]
	area, ok, err := z.area(path.Near)
	if !ok {
		return err
	}
	in, err := z.rangeOf(z.node.Table, path, nil)
	if err != nil {
		return err
	}
	size := firstRound
	if z.seeds.want > 0 {
		size = min(z.seeds.want+1, batchSize)
	}
	var pending []nearby
	err = z.reader.Nearest(&z.source.Query, in, area, size, func(hits []index.Item) (_ bool, err error) {
		pending, err = z.passNear(hits, pending, emit)
		return !z.seeds.closed(0), err
	})
	if err != nil || z.seeds.closed(0) {
		return err
	}
	_, err = z.yieldNear(pending, math.Inf(1), emit)
	return err
}

// passNear fetches the rows of hits, and yields those nearer than any that is still to come.
func (z *scanner) passNear(hits []index.Item, pending []nearby, emit sink) ([]nearby, error) {
	located := make([]schema.Row, len(hits))
	for i, hit := range hits {
		located[i] = hit.Row
	}
	for done := 0; done < len(hits) && !z.seeds.closed(0); {
		groups, err := z.load(located[done:])
		if err != nil {
			return nil, err
		}
		done += len(groups)
		pending, err = z.appendNear(pending, groups)
		if err != nil {
			return nil, err
		}
		pending, err = z.yieldNear(pending, hits[done-1].Distance()*sphereRatio-geoSlack, emit)
		if err != nil {
			return nil, err
		}
	}
	return pending, nil
}

// appendNear adds the rows that pass the filter to those that await their turn.
func (z *scanner) appendNear(pending []nearby, groups [][]schema.Row) ([]nearby, error) {
	var frames []frame
	for _, row := range slices.Concat(groups...) {
		if err := z.offer(&frames, 0, row, false); err != nil {
			return nil, err
		}
	}
	for _, f := range frames {
		distance, err := z.node.Paths[0].Near.Distance.Eval(&z.env, f.row)
		if err == nil {
			err = z.held.Add(index.RowSize(f.row))
		}
		if err != nil {
			return nil, err
		}
		pending = append(pending, nearby{f, distance.Float64()})
	}
	return pending, nil
}

// yieldNear yields in order the pending rows that are nearer than the horizon, and returns the others.
func (z *scanner) yieldNear(pending []nearby, horizon float64, emit sink) ([]nearby, error) {
	slices.SortStableFunc(pending, func(a, b nearby) int { return cmp.Compare(a.distance, b.distance) })
	var frames []frame
	for _, next := range pending {
		if next.distance >= horizon {
			break
		}
		frames = append(frames, next.frame)
	}
	return slices.Delete(pending, 0, len(frames)), z.emitHeld(frames, z.held, z.seeds, emit)
}
