package geosearch

import (
	"math"

	"github.com/relkey/relkey/internal/base/fault"
)

// Area is a circle or a box around a centre. Its edge belongs to it.
type Area struct {
	centre Point
	// radius is infinite for a box; width and height are infinite for a circle.
	radius, width, height float64
}

// Circle returns the area within radius metres of centre. An infinite radius
// covers the Earth.
func Circle(centre Point, radius float64) Area {
	return Area{centre: centre, radius: radius, width: math.Inf(1), height: math.Inf(1)}
}

// Box returns the area that GEOSEARCH BYBOX covers: width metres from west to
// east, measured at each point's own latitude, and height from south to north.
func Box(centre Point, width, height float64) Area {
	return Area{centre: centre, radius: math.Inf(1), width: width, height: height}
}

// Check reports an ErrInvalid for a centre that is not on Earth, or for a size
// that is negative or NaN.
func (a Area) Check() error {
	for i, metres := range [...]float64{a.radius, a.width, a.height} {
		if !(metres >= 0) {
			name := [...]string{"radius", "width", "height"}[i]
			return fault.New(fault.ErrInvalid, "%s must be zero or more, not %v", name, metres)
		}
	}
	return a.centre.CheckOnEarth()
}

// Contains reports whether p lies in the area.
func (a Area) Contains(p Point) bool {
	return Distance(a.centre, p) <= a.radius && a.boxReaches(p.Lon-a.centre.Lon, p.Lat-a.centre.Lat, p.Lat, 0)
}

// Hit returns a member of a geo set as a search would, and whether it lies in the area.
func (a Area) Hit(member string, score uint64) (Hit, bool) {
	p := At(score)
	return Hit{member, p, Distance(a.centre, p)}, a.Contains(p)
}

// mayTouch is false only if no point of c, at least nearest away, is in a.
func (a Area) mayTouch(c cell, nearest float64) bool {
	lon, lat := c.gap(a.centre)
	sw, ne := c.corners()
	return nearest <= a.radius && a.boxReaches(lon, lat, max(-sw.Lat, ne.Lat), slack)
}

// boxReaches reports whether the box, grown by margin, reaches lat degrees
// north or south, and lon degrees east or west at the latitude at.
func (a Area) boxReaches(lon, lat, at, margin float64) bool {
	if earthRadius*radians(math.Abs(lat)) > a.height/2+margin {
		return false
	}
	return math.IsInf(a.width, 1) || Distance(Point{0, at}, Point{lon, at}) <= a.width/2+margin
}

// level returns the finest level whose cells are as tall as the area's reach,
// so that a handful of them cover it.
func (a Area) level() int {
	reach := min(a.radius, max(a.width, a.height)/2)
	world := earthRadius * radians(2*MaxLatitude)
	return int(max(0, min(levels, math.Log2(world/reach))))
}
