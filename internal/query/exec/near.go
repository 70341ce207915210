package exec

import (
	"cmp"
	"math"
	"slices"

	"github.com/relkey/relkey/internal/geosearch"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/schema"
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
	among := z.within(x, z.node.Paths[0], nil)
	names := make([]string, x.width(among))
	for i := range names {
		names[i] = x.part(among, i).keys.Index(x.Index, nil)
	}
	for hit, err := range geosearch.SearchAll(z.ctx, z.view.Conn(), names, area, z.seeds.want) {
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
		if _, err := z.view.Read(z.ctx, x.part(nil, 0).table); err != nil {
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
