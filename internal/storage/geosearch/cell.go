package geosearch

import "math"

// slack, in metres, keeps rounding from lifting a cell's lower bound above the
// distance of a point inside it. The haversine is least exact at the antipode.
const slack = 0.25

// cell is a rectangle of the quadtree. Level 0 is the world; at the last level
// a cell is one score.
type cell struct {
	x, y  uint32
	level int
}

// scores returns the half-open range of the scores inside c.
func (c cell) scores() (from, to uint64) {
	shift := 2 * (levels - c.level)
	prefix := interleave(c.x, c.y)
	return prefix << shift, (prefix + 1) << shift
}

func (c cell) children() [4]cell {
	x, y, level := 2*c.x, 2*c.y, c.level+1
	return [4]cell{{x, y, level}, {x + 1, y, level}, {x, y + 1, level}, {x + 1, y + 1, level}}
}

func (c cell) corners() (southWest, northEast Point) {
	edge := func(n uint32, limit float64) float64 {
		return -limit + math.Ldexp(float64(n), -c.level)*2*limit
	}
	return Point{edge(c.x, maxLongitude), edge(c.y, MaxLatitude)},
		Point{edge(c.x+1, maxLongitude), edge(c.y+1, MaxLatitude)}
}

func (c cell) centre() Point {
	sw, ne := c.corners()
	return Point{(sw.Lon + ne.Lon) / 2, (sw.Lat + ne.Lat) / 2}
}

// gap returns the degrees of longitude, the shorter way round, and of latitude
// that lie between p and c.
func (c cell) gap(p Point) (lon, lat float64) {
	sw, ne := c.corners()
	if p.Lon < sw.Lon || p.Lon > ne.Lon {
		lon = min(math.Abs(math.Remainder(sw.Lon-p.Lon, 360)), math.Abs(math.Remainder(ne.Lon-p.Lon, 360)))
	}
	return lon, max(0, sw.Lat-p.Lat, p.Lat-ne.Lat)
}

// nearest returns a lower bound of the distance from p to any point stored in
// c. At the last level it is exact.
func (c cell) nearest(p Point) float64 {
	if c.level == levels {
		return Distance(p, c.centre())
	}
	sw, ne := c.corners()
	lon, _ := c.gap(p)
	along := func(lat float64) float64 { return Distance(p, Point{p.Lon + lon, lat}) }
	least := min(along(sw.Lat), along(ne.Lat))
	// A meridian comes closest to p on the poleward side of p's own latitude.
	closest := math.Atan2(math.Sin(radians(p.Lat)), cos(p.Lat)*cos(lon)) * 180 / math.Pi
	if sw.Lat < closest && closest < ne.Lat {
		least = min(least, along(closest))
	}
	return least - slack
}
