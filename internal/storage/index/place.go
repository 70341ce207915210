package index

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
)

// place is where an entry stands in its key, as a sorted set orders it. The score is 0 in a
// kind that has none, the chunk's number in a bitmap, and noScore for a NULL in a score index.
type place struct {
	score  float64
	member string
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.score, other.score), strings.Compare(p.member, other.member))
}

// next returns the first place after p.
func (p place) next() place { return place{p.score, p.member + "\x00"} }

func (e Item) place() place { return place{e.score, e.member} }

// interval is the places from lo up to, and without, hi.
type interval struct{ lo, hi place }

// everywhere is all of a key.
var everywhere = interval{place{score: math.Inf(-1)}, place{score: math.Inf(1)}}

func (in interval) holds(p place) bool { return in.lo.compare(p) <= 0 && p.compare(in.hi) < 0 }

// upTo returns what a reader has covered once it has passed p.
func (in interval) upTo(p place, desc bool) interval {
	if desc {
		return interval{p, in.hi}
	}
	return interval{in.lo, p.next()}
}

// after returns what such a reader has left.
func (in interval) after(p place, desc bool) interval {
	if desc {
		return interval{in.lo, p}
	}
	return interval{p.next(), in.hi}
}

func (s span) interval() interval {
	if s.hi == "" {
		return interval{place{member: s.lo}, everywhere.hi}
	}
	return interval{place{member: s.lo}, place{member: s.hi}}
}

// interval leaves out the NULLs, unless they are all that s stands for.
func (s scores) interval() interval {
	lo := s.lo
	if s.hi != noScore {
		lo = max(lo, -math.MaxFloat64)
	}
	return interval{place{score: lo}, place{score: math.Nextafter(s.hi, math.Inf(1))}}
}

// address is the key and the place of one entry.
type address struct {
	key string
	place
}

// addressesOf returns where a row is in an index. A nil row is nowhere.
func addressesOf(k *keys.Table, ix *schema.Index, row schema.Row) (out []address) {
	if row == nil {
		return nil
	}
	traits := ix.Traits()
	if traits.Order == schema.ByScore && row[ix.Columns[0]].IsNull() {
		return []address{{k.Index(ix, nil), place{noScore, k.Member(ix, row)}}}
	}
	for _, e := range Entries(k, ix, row) {
		score, _ := strconv.ParseFloat(e.Score, 64)
		switch {
		case e.IsBit():
			// The entry in the list of chunks, which comes next, stands for both.
		case traits.Chunked:
			out = append(out, address{e.Key, place{score, row[k.Order(ix)[0]].String()}})
		default:
			out = append(out, address{e.Key, place{score, e.Member}})
		}
	}
	return out
}

// keepsPlace reports whether a change is sure to leave a row's entries in an index as they are.
func keepsPlace(ix *schema.Index, before, after schema.Row) bool {
	differs := func(column int) bool { return before[column] != after[column] }
	return before != nil && after != nil && !slices.ContainsFunc(ix.Columns, differs)
}
