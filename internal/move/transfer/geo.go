package transfer

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/geosearch"
)

// dropUnfitGeo leaves out the geo indexes that cannot hold their column's points.
// A SPATIAL key takes any point of a plane, and a geo set only places on the map.
func (im *importer) dropUnfitGeo(j *job) error {
	if j.Action == Increase || j.source.Borrowed {
		return nil
	}
	var kept []schema.IndexDef
	for _, ix := range j.def.Indexes {
		if ix.Kind == schema.Geo && len(ix.Columns) == 1 {
			obstacle, err := offMap(j.source, j.source.Column(ix.Columns[0]))
			if err != nil {
				return err
			} else if obstacle != "" {
				im.set.Skip("SPATIAL key", j.def.Name+"."+ix.Columns[0]+" ("+obstacle+")")
				continue
			}
		}
		kept = append(kept, ix)
	}
	j.def.Indexes = kept
	return nil
}

// offMap says what is wrong with the first point that a geo set refuses, or "".
func offMap(t *stage.Table, column *schema.Column) (string, error) {
	if column != nil && column.Type.Base != value.TypePoint {
		return "its column holds more than points", nil
	}
	for record, err := range t.Records() {
		if err != nil || column == nil {
			return "", err
		}
		at, given := record.Given(column.Name)
		if !given {
			continue
		}
		// A value that is no point is a bad row later.
		v, _ := record.Shape.Decode(at, record.Cells[at], column)
		p, _ := v.Point()
		if problem := (geosearch.Point{Lon: p.X, Lat: p.Y}).Check(); problem != nil {
			return problem.Error(), nil
		}
	}
	return "", nil
}
