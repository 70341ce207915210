package relkey

import (
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// Point is a position on the globe, in degrees. A field of this type is a POINT
// column. With a geo index its latitude must lie between -85.05 and 85.05.
type Point struct{ Lon, Lat float64 }

// Distance returns the metres from p to q, as [Within] and [Query.Nearest] measure
// them: on the sphere of SQL's ST_Distance_Sphere.
func (p Point) Distance(q Point) float64 {
	return expr.SphereDistance(value.Point{X: p.Lon, Y: p.Lat}, value.Point{X: q.Lon, Y: q.Lat}, expr.EarthRadius)
}
