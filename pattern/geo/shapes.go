package geo

import (
	"strconv"

	"github.com/relkey/relkey/internal/storage/geosearch"
)

// Point is a place on Earth in degrees. It converts to and from a table's
// relkey.Point, whose distances are those of SQL's slightly smaller sphere.
type Point struct {
	// Lon is from -180 (west) to 180.
	Lon float64
	// Lat is from -90 (south) to 90. A stored point lies within ±85.05112878.
	Lat float64
}

// Distance returns the great-circle distance to q, on the sphere that Redis
// uses. It is up to 0.6% off the distance on the real Earth.
func (p Point) Distance(q Point) Distance {
	return Distance(geosearch.Distance(p.inner(), q.inner()))
}

func (p Point) inner() geosearch.Point { return geosearch.Point{Lon: p.Lon, Lat: p.Lat} }

func pointOf(p geosearch.Point) Point { return Point{Lon: p.Lon, Lat: p.Lat} }

// Distance is a length in metres. Write one as 3 * geo.Kilometer.
type Distance float64

// The units of distance.
const (
	Meter     Distance = 1
	Kilometer Distance = 1000
	Mile      Distance = 1609.344
	Foot      Distance = 0.3048
)

// In returns d as a number of units: d.In(geo.Mile).
func (d Distance) In(unit Distance) float64 { return float64(d / unit) }

// String returns d in metres or kilometres, to the metre: "850 m", "1.402 km".
func (d Distance) String() string {
	if d < Kilometer {
		return strconv.FormatFloat(d.In(Meter), 'f', 0, 64) + " m"
	}
	return strconv.FormatFloat(d.In(Kilometer), 'f', 3, 64) + " km"
}

// Area is where to search. Its edge belongs to it, and it may cross the 180th
// meridian.
type Area struct {
	inner geosearch.Area
}

// Circle returns the area within radius of center. An infinite radius covers the
// Earth.
func Circle(center Point, radius Distance) Area {
	return Area{geosearch.Circle(center.inner(), float64(radius))}
}

// Box returns the area around center that is width from west to east, measured
// at each point's own latitude, and height from south to north.
func Box(center Point, width, height Distance) Area {
	return Area{geosearch.Box(center.inner(), float64(width), float64(height))}
}
