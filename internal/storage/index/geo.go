package index

import (
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/geosearch"
)

// geoKind is one sorted set of primary keys, scored as GEOADD does. Package geosearch searches it.
var geoKind = maintainer{
	kind:       schema.Geo,
	access:     geoAccess{},
	score:      func(p value.Value) string { return strconv.FormatUint(locationOf(p).Score(), 10) },
	checkPoint: func(p value.Value) error { return locationOf(p).Check() },
	commands:   []string{"GEOADD K 0 0 m"},
}

// locationOf takes a value that is known to be a point.
func locationOf(v value.Value) geosearch.Point {
	p, _ := v.Point()
	return geosearch.Point{Lon: p.X, Lat: p.Y}
}
