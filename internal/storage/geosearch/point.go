// Package geosearch finds the members of a Redis geo set (a sorted set scored
// by 52-bit geohashes) in order of distance, in server calls of bounded work.
//
// GEOSEARCH visits every point in its area whatever COUNT says, and a growing
// radius does not help when a dense cluster lies some way off. This package
// walks the geohash quadtree instead, nearest cell first, and splits each cell
// that holds too many points. Its answers are those of GEOSEARCH ... ASC.
package geosearch

import (
	"math"

	"github.com/relkey/relkey/internal/base/fault"
)

const (
	// MaxLatitude is the limit, north and south, of what a geo set can hold.
	MaxLatitude  = 85.05112878
	maxLongitude = 180

	// earthRadius is the sphere that Redis measures on, in metres.
	earthRadius = 6372797.560856
	// levels is the number of bits that a score gives to each axis.
	levels = 26
)

// Point is a place on Earth in degrees.
type Point struct{ Lon, Lat float64 }

// Check reports an ErrInvalid unless a geo set can hold p.
func (p Point) Check() error { return p.check(MaxLatitude) }

// CheckOnEarth is Check for a point that is only measured from, which may lie
// anywhere up to the poles.
func (p Point) CheckOnEarth() error { return p.check(90) }

func (p Point) check(maxLat float64) error {
	// The comparisons are written so that NaN fails them.
	if !(math.Abs(p.Lon) <= maxLongitude) {
		return fault.New(fault.ErrInvalid, "longitude %v is not between -180 and 180", p.Lon)
	}
	if math.Abs(p.Lat) <= maxLat {
		return nil
	}
	hint := ""
	if math.Abs(p.Lat) <= maxLongitude && math.Abs(p.Lon) <= maxLat {
		hint = " (are longitude and latitude swapped?)"
	}
	return fault.New(fault.ErrInvalid, "latitude %v is not between -%v and %v%s", p.Lat, maxLat, maxLat, hint)
}

// Score returns the score to ZADD for a point that passes Check. It equals the
// score that GEOADD gives, except at longitude 180 and at MaxLatitude, where
// GEOADD overflows into a score that no search finds.
func (p Point) Score() uint64 {
	return interleave(slice(p.Lon, maxLongitude), slice(p.Lat, MaxLatitude))
}

// At returns the point that a score stands for, as GEOPOS does.
func At(score uint64) Point {
	var x, y uint32
	for bit := range levels {
		x |= uint32(score>>(2*bit+1)&1) << bit
		y |= uint32(score>>(2*bit)&1) << bit
	}
	return cell{x: x, y: y, level: levels}.centre()
}

// Distance returns the metres between two points, as GEODIST measures them.
func Distance(a, b Point) float64 {
	h := haversine(b.Lat-a.Lat) + cos(a.Lat)*cos(b.Lat)*haversine(b.Lon-a.Lon)
	return 2 * earthRadius * math.Asin(math.Sqrt(min(h, 1)))
}

// slice returns which of the finest slices of -limit..limit holds degrees.
func slice(degrees, limit float64) uint32 {
	return min(uint32((degrees+limit)/(2*limit)*(1<<levels)), 1<<levels-1)
}

func interleave(x, y uint32) uint64 {
	var score uint64
	for bit := range levels {
		score |= uint64(x>>bit&1)<<(2*bit+1) | uint64(y>>bit&1)<<(2*bit)
	}
	return score
}

func radians(degrees float64) float64 { return degrees * math.Pi / 180 }

func cos(degrees float64) float64 { return math.Cos(radians(degrees)) }

func haversine(degrees float64) float64 {
	s := math.Sin(radians(degrees) / 2)
	return s * s
}
