package expr

import (
	"math"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// EarthRadius is the sphere of ST_DISTANCE_SPHERE, in metres.
const EarthRadius = 6370986

var pointType = value.Type{Base: value.TypePoint}

var geometryFunctions = map[string]function{
	"point": {2, 2, returning(pointType, func(a args) value.Value {
		return value.Point{X: a.float(0), Y: a.float(1)}.Value()
	}, asNumber)},
	"st_geomfromtext":     {1, 2, ofPoints(pointType, 1, withSRID)},
	"st_geometryfromtext": {1, 2, ofPoints(pointType, 1, withSRID)},
	"st_pointfromtext":    {1, 2, ofPoints(pointType, 1, withSRID)},
	"geomfromtext":        {1, 2, ofPoints(pointType, 1, withSRID)},
	"st_x":                {1, 1, ofPoints(doubleType, 1, func(p []value.Point, _ args) value.Value { return value.Float(p[0].X) })},
	"st_y":                {1, 1, ofPoints(doubleType, 1, func(p []value.Point, _ args) value.Value { return value.Float(p[0].Y) })},
	"st_srid":             {1, 1, ofPoints(bigintType, 1, func(p []value.Point, _ args) value.Value { return value.Int(int64(p[0].SRID)) })},
	"st_astext":           {1, 1, ofPoints(textType, 1, wellKnownText)},
	"astext":              {1, 1, ofPoints(textType, 1, wellKnownText)},
	"st_distance":         {2, 2, ofPoints(doubleType, 2, planeDistance)},
	"st_distance_sphere":  {2, 3, ofPoints(doubleType, 2, sphereDistance)},
}

// ofPoints builds a function whose first n arguments are points.
func ofPoints(result value.Type, n int, op func([]value.Point, args) value.Value) builder {
	return returning(result, func(a args) value.Value {
		points := make([]value.Point, n)
		for i := range points {
			var err error
			if points[i], err = a.v[i].Point(); err != nil {
				return a.fail(fault.New(fault.ErrUnsupported, "%s is not a POINT, the only geometry that functions take", a.v[i].Brief()))
			}
		}
		return op(points, a)
	}, asIs)
}

func withSRID(p []value.Point, a args) value.Value {
	if a.has(1) {
		p[0].SRID = uint32(a.v[1].Int64())
	}
	return p[0].Value()
}

func wellKnownText(p []value.Point, _ args) value.Value {
	return value.Point{X: p[0].X, Y: p[0].Y}.Value()
}

func planeDistance(p []value.Point, _ args) value.Value {
	dx, dy := p[0].X-p[1].X, p[0].Y-p[1].Y
	return value.Float(math.Sqrt(float64(dx*dx) + float64(dy*dy)))
}

func sphereDistance(p []value.Point, a args) value.Value {
	radius := float64(EarthRadius)
	if a.has(2) {
		radius = a.float(2)
	}
	if radius <= 0 {
		return a.fail(fault.New(fault.ErrInvalid, "the radius of ST_DISTANCE_SPHERE must be positive"))
	}
	for _, point := range p {
		if math.Abs(point.X) > 180 || math.Abs(point.Y) > 90 {
			return a.fail(fault.New(fault.ErrInvalid, "%s is not a longitude from -180 to 180 and a latitude from -90 to 90", point.Value()))
		}
	}
	return value.Float(SphereDistance(p[0], p[1], radius))
}

// SphereDistance returns the length of the shortest arc between two positions.
func SphereDistance(a, b value.Point, radius float64) float64 {
	radians := func(degrees float64) float64 { return degrees * math.Pi / 180 }
	lat1, lat2 := radians(a.Y), radians(b.Y)
	sinLat, sinLon := math.Sin((lat2-lat1)/2), math.Sin((radians(b.X)-radians(a.X))/2)
	haversine := sinLat*sinLat + math.Cos(lat1)*math.Cos(lat2)*sinLon*sinLon
	return 2 * radius * math.Asin(math.Sqrt(min(haversine, 1)))
}
