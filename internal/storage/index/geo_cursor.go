package index

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/geosearch"
)

// geoAccess stands for a geo index, which has no ranges: it is read by Nearest alone.
type geoAccess struct{ sortedAccess }

func (geoAccess) readTemplate(x Handle, _, _ bool) []Request {
	return []Request{newRequest(x.table, "ZRANGE", x.keyTemplate(), "<cell>", "<next-cell>", "BYSCORE", "WITHSCORES")}
}

// Distance returns the metres from the centre of a search to an entry of a geo index.
func (e Item) Distance() float64 { return e.score }

// Nearest hands the entries of a geo index within an area to visit, nearest first, until that
// returns false. Its pages start at size entries, and grow.
func (r *Session) Nearest(q *Query, in Range, area geosearch.Area, size int, visit func([]Item) (bool, error)) error {
	x := r.Handle(q.Table, in.Index)
	among := x.confinedTo(in)
	names := make([]string, x.partCount(among))
	parts := make([]*schema.Table, len(names))
	for i := range names {
		part := x.part(among, i)
		names[i], parts[i] = part.keys.Index(x.Index, nil), part.table
	}
	// The search checks neither that the index is whole, nor that it is still the table's.
	if err := r.Source.Check(parts, x.Index); err != nil {
		return err
	}
	var items []Item
	for hit, err := range geosearch.SearchAll(r.Ctx, r.Conn, names, area, q.Want) {
		if err != nil {
			return err
		}
		row, err := x.keys.LocateIn(r.Arena, x.Index, nil, hit.Member)
		if err != nil {
			return err
		}
		items = append(items, Item{Row: row, score: hit.Distance})
		if len(items) < size {
			continue
		}
		more, err := visit(items)
		if !more || err != nil {
			return err
		}
		items, size = nil, min(2*size, PageSize)
	}
	if len(items) == 0 {
		// The index may have been dropped during the search.
		return r.Source.Check([]*schema.Table{x.part(nil, 0).table}, nil)
	}
	_, err := visit(items)
	return err
}
