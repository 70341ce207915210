package exec

import (
	"cmp"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// keepOrder deals with rows that changed between the reading of their entries and
// their own. Such a row is sorted into the page if its new place is there. Otherwise
// it is left for the scan to meet later, or the scan has passed it.
func (z *scanner) keepOrder(p *part, entries []entry, groups [][]schema.Row) [][]schema.Row {
	x := z.index(z.node.Table, z.node.Paths[0].Index)
	end := entries[len(entries)-1]
	defer func() { p.last = &end }()
	current := func(row schema.Row) entry {
		if x.Kind == schema.Score {
			return entry{row: row, score: x.scoreOf(row)}
		}
		return entry{row: row}
	}
	moved := false
	for i, rows := range groups {
		if len(rows) != 1 || z.compare(x, current(rows[0]), entries[i]) == 0 {
			continue
		}
		now := current(rows[0])
		early := p.last != nil && z.compare(x, now, *p.last) < 0 || p.last == nil && p.shared && z.compare(x, now, entries[0]) < 0
		late := z.compare(x, now, end) > 0 && (!p.exhausted() || !p.final)
		if moved = true; early || late {
			groups[i] = nil
		}
	}
	if moved {
		groups = slices.DeleteFunc(groups, func(rows []schema.Row) bool { return len(rows) == 0 })
		slices.SortStableFunc(groups, func(a, b []schema.Row) int { return z.compare(x, current(a[0]), current(b[0])) })
	}
	return groups
}

// compare orders two entries as the scan reads them.
func (z *scanner) compare(x index, a, b entry) int {
	o, columns := z.order, x.keys.Order(x.Index)
	split := cmp.Or(o.Split, len(columns))
	if x.Kind == schema.Score {
		if a.score != b.score || o.Split == 0 {
			return directed(cmp.Compare(a.score, b.score), o.Desc)
		}
		split = 0
	}
	for i, column := range columns {
		if order := value.Compare(a.row[column], b.row[column], x.table.Columns[column].Type.Collation); order != 0 {
			return directed(order, i < split && o.Desc || i >= split && o.TiesDesc)
		}
	}
	return 0
}
