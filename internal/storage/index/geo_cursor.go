package index

import (
	"cmp"
	"math"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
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
	// The search and the checks around it are calls apart, which must reach the same server.
	r.Ctx = conn.FromPrimary(r.Ctx)
	x := r.Handle(q.Table, in.Index)
	x.query = q
	among := x.confinedTo(in)
	z := nearScan{Handle: x, area: area, seen: Seen{}}
	for i := range x.partCount(among) {
		part := x.part(among, i)
		key := part.keyFor(nil)
		part.noteRead(key, everywhere)
		z.names, z.parts = append(z.names, key), append(z.parts, part.table)
	}
	// The search checks neither that the index is whole, nor that it is still the table's.
	if err := r.Source.Check(z.parts, x.Index); err != nil {
		return err
	}
	var hits []geosearch.Hit
	for hit, err := range geosearch.SearchAll(r.Ctx, r.Conn, z.names, area, q.Want) {
		if err != nil {
			return err
		}
		hits = append(hits, hit)
		if len(hits) < size {
			continue
		}
		more, err := z.deliver(hits, hit.Distance, visit)
		if !more || err != nil {
			return err
		}
		hits, size = nil, min(2*size, PageSize)
	}
	_, err := z.deliver(hits, math.Inf(1), visit)
	return err
}

// nearScan is the state of Nearest.
type nearScan struct {
	Handle
	area geosearch.Area
	// names has the key of each of the parts.
	names []string
	parts []*schema.Table
	seen  Seen
}

// deliver rewinds the hits up to a distance, and hands on those that are new.
func (z *nearScan) deliver(hits []geosearch.Hit, horizon float64, visit func([]Item) (bool, error)) (bool, error) {
	if err := z.session.Source.Check(z.parts, nil); err != nil {
		return false, err
	}
	var items []Item
	for _, hit := range z.rewindHits(hits, horizon) {
		first, err := z.seen.addMember(z.query.Budget, hit.Member)
		if err != nil {
			return false, err
		}
		row, err := z.keys.LocateIn(z.session.Arena, z.Index, nil, hit.Member)
		if err != nil {
			return false, err
		}
		if first {
			items = append(items, Item{Row: row, score: hit.Distance})
		}
	}
	return visit(items)
}

func (z *nearScan) rewindHits(hits []geosearch.Hit, horizon float64) []geosearch.Hit {
	edited := map[string]bool{}
	var former []geosearch.Hit
	for i, part := range z.parts {
		for e := range z.session.Source.History(part).of(z.names[i]).within(everywhere) {
			edited[e.member] = true
			hit, inside := z.area.Hit(e.member, uint64(e.score))
			if e.was && inside && hit.Distance <= horizon {
				former = append(former, hit)
			}
		}
	}
	hits = append(slices.DeleteFunc(hits, func(hit geosearch.Hit) bool { return edited[hit.Member] }), former...)
	slices.SortStableFunc(hits, func(a, b geosearch.Hit) int { return cmp.Compare(a.Distance, b.Distance) })
	return hits
}
