package store

import "maps"

// Including returns v with one more table, which a later view has and which has no
// foreign keys or partitions. The tables of v stay the very same, so a transaction can go on.
func (v *View) Including(later *View, name string) (*View, error) {
	added, err := later.Table(name)
	if err != nil {
		return nil, err
	}
	wider := &View{
		conn: v.conn, space: v.space, named: maps.Clone(v.named), tables: maps.Clone(v.tables), registry: v.registry,
		denied: v.denied, refused: v.refused, sqlViews: v.sqlViews, scattered: v.scattered || later.scattered,
		expires: v.expires || later.expires, keeper: v.keeper, oldFormat: v.oldFormat,
		scripts: map[scriptKey]func() (*linkedScript, error){},
	}
	wider.named[name], wider.tables[added] = later.tables[added], later.tables[added]
	return wider, nil
}
