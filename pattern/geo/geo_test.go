package geo_test

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern/geo"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

var center = geo.Point{Lon: 116.40, Lat: 39.90}

func open(t *testing.T, db *relkey.DB, name string, members map[string]geo.Point) *geo.Index {
	t.Helper()
	x := pt.Must(geo.New(db, name, geo.Options{}))
	pt.OK(t, x.AddMany(t.Context(), members))
	return x
}

func km(hits []geo.Hit) []string {
	var lines []string
	for _, hit := range hits {
		lines = append(lines, fmt.Sprintf("%s %.4f", hit.Member, hit.Distance.In(geo.Kilometer)))
	}
	return lines
}

func TestShopsAndSights(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		defer pt.Purge(t, db)
		ctx := t.Context()
		shops := open(t, db, "shops", map[string]geo.Point{
			"商家1": {Lon: 116.3956, Lat: 39.9299}, "商家2": {Lon: 116.41, Lat: 39.91}, "商家3": {Lon: 116.43, Lat: 39.90},
		})
		sights := open(t, db, "sights", map[string]geo.Point{
			"故宫": {Lon: 116.3972, Lat: 39.9165}, "天安门": {Lon: 116.4038, Lat: 39.9240}, "颐和园": {Lon: 116.4810, Lat: 39.9128},
		})
		pt.Equal(t, km(pt.Must(shops.Nearest(ctx, geo.Circle(center, 3*geo.Kilometer), 9))), []string{"商家2 1.4017", "商家3 2.5601"})
		pt.Equal(t, km(pt.Must(sights.Nearest(ctx, geo.Circle(center, 5*geo.Kilometer), 9))), []string{"故宫 1.8509", "天安门 2.6889"})
		pt.OneTrip(t, func(ctx context.Context) { pt.Must(sights.Nearest(ctx, geo.Circle(center, 5*geo.Kilometer), 9)) })
		pt.Equal(t, km(pt.Must(pt.Collect(sights.All(ctx, geo.Box(center, 15*geo.Kilometer, 4*geo.Kilometer))))),
			[]string{"故宫 1.8509", "颐和园 7.0563"})
		d := pt.Must(shops.DistanceTo(ctx, "商家1", center))
		pt.Equal(t, fmt.Sprintf("%.4f %.2f %.0f %v", d.In(geo.Kilometer), d.In(geo.Mile), d.In(geo.Foot), d), "3.3467 2.08 10980 3.347 km")
		pt.Equal(t, pt.Must(shops.Within(ctx, "商家1", geo.Circle(center, 2*geo.Kilometer))), false)
		pt.Equal(t, pt.Must(shops.Within(ctx, "商家1", geo.Circle(center, d))), true)
		pt.Equal(t, len(pt.Must(shops.Nearest(ctx, geo.Circle(center, d), 9))), 3)

		want := pt.Do(t, db, "GEODIST", pt.Keys(t, db)[0], "商家1", "商家2")
		pt.Equal(t, fmt.Sprintf("%.4f", pt.Must(shops.Distance(ctx, "商家1", "商家2")).In(geo.Meter)), pt.Must(want.ToString()))
		pt.Equal(t, pt.Must(shops.Remove(ctx, "商家2")), true)
		pt.Is(t, pt.Err(shops.Distance(ctx, "商家1", "商家2")), relkey.ErrNotFound)
		pt.Equal(t, pt.Must(shops.Count(ctx)), 2)
	})
}

func TestPointsAtTheEdgeAreFound(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, x := t.Context(), open(t, db, "edge", nil)
		for _, p := range []geo.Point{{Lon: 180}, {Lon: -180}, {Lat: 85.05112878}, {Lon: 180, Lat: -85.05112878}} {
			pt.OK(t, x.Add(ctx, "it", p))
			pt.Equal(t, pt.Must(x.Position(ctx, "it")).Distance(p) < geo.Meter/2, true)
			p.Lon = -p.Lon
			pt.Equal(t, len(pt.Must(x.Nearest(ctx, geo.Circle(p, geo.Meter), 1))), 1)
		}
		pt.OK(t, x.Clear(ctx))
	})
}

func TestStoredResultsStayPutWhileMembersMove(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, x, area := t.Context(), open(t, db, "cars", nil), geo.Circle(center, 50*geo.Kilometer)
		move := func(i int, lon float64) {
			pt.OK(t, x.Add(ctx, " car "+strconv.Itoa(i), geo.Point{Lon: lon + float64(i)/1000, Lat: 39.9}))
		}
		pt.Race(64, func(i int) { move(i, 116.4) })
		want := pt.Must(x.Nearest(ctx, area, 50))
		pt.Equal(t, pt.Must(x.Store(ctx, "ann", area, 50, time.Hour)), 50)
		pt.Race(64, func(i int) {
			move(i, 0)
			pt.Equal(t, pt.Must(x.Stored(ctx, "ann", 40, 20)), want[40:])
		})
		pt.Equal(t, pt.Must(x.Store(ctx, "ann", area, 50, time.Hour)), 0)
		pt.Equal(t, len(pt.Must(x.Stored(ctx, "ann", 0, 20))), 0)
		pt.Is(t, pt.Err(x.Stored(ctx, "bob", 0, 20)), relkey.ErrNotFound)
		pt.OK(t, x.Clear(ctx))
	})
}

func TestTheLargestStoredResult(t *testing.T) {
	ctx, x := t.Context(), open(t, pt.Redis(t), "pile", nil)
	for batch := range 11 {
		members := map[string]geo.Point{}
		for i := range 1000 {
			members[fmt.Sprintf("%05d", 1000*batch+i)] = center
		}
		pt.OK(t, x.AddMany(ctx, members))
	}
	pt.Equal(t, pt.Must(x.Store(ctx, "all", geo.Circle(center, geo.Meter), 10_000, time.Hour)), 10_000)
	pt.Equal(t, pt.Must(x.Stored(ctx, "all", 9999, 5))[0].Member, "09999")
	pt.OK(t, x.Clear(ctx))
}

func TestRefusals(t *testing.T) {
	ctx, area := t.Context(), geo.Circle(center, geo.Mile)
	db, fill := pt.Full(t)
	x := open(t, db, "x", map[string]geo.Point{"a": center})
	pt.Invalid(t, x.Add(ctx, "b", geo.Point{Lat: 91}), "latitude")
	pt.Invalid(t, x.AddMany(ctx, map[string]geo.Point{"b": center, "c": {Lon: 39.9, Lat: 116.4}}), "swapped")
	pt.Invalid(t, x.Add(ctx, "", center), "member")
	pt.Invalid(t, pt.Err(x.DistanceTo(ctx, "a", geo.Point{Lon: math.NaN()})), "longitude")
	pt.Invalid(t, pt.Err(x.Nearest(ctx, geo.Circle(center, -1), 1)), "radius")
	pt.Invalid(t, pt.Err(x.Nearest(ctx, area, 0)), "limit")
	pt.Invalid(t, pt.Err(x.Store(ctx, "r", area, 1, 0)), "ttl")
	pt.Is(t, pt.Err(x.Store(ctx, "r", area, 10_001, time.Hour)), relkey.ErrLimit)
	pt.Equal(t, pt.Must(x.Store(ctx, "r", area, 9, time.Hour)), 1)
	store := func() error {
		return pt.Err(x.Store(ctx, "r", geo.Circle(geo.Point{Lon: 116.4, Lat: 39.901}, geo.Mile), 9, time.Hour))
	}
	pt.EachKeyDamaged(t, db, store)
	fill()
	pt.RefusedWhole(t, db, store)
	pt.OK(t, x.Clear(ctx))
}
