package index

import (
	"slices"

	"github.com/relkey/relkey/internal/base/value"
)

func (s *Set) isBitmap() bool { return s.op == setLeaf && s.Traits().Chunked }

func (s *Set) isSet() bool { return s.op == setLeaf && !s.Traits().Chunked }

func byKind(leaves []*Set) (sets, bitmaps []*Set) {
	for _, leaf := range leaves {
		if leaf.isSet() {
			sets = append(sets, leaf)
		} else {
			bitmaps = append(bitmaps, leaf)
		}
	}
	return sets, bitmaps
}

// allBitmaps reports whether every leaf is a bitmap.
func (s *Set) allBitmaps() bool {
	return s.isBitmap() || s.op != setLeaf &&
		!slices.ContainsFunc(s.args, func(arg *Set) bool { return !arg.allBitmaps() })
}

// splitBitmaps divides a set into an intersection of bitmaps, which is nil unless its
// members can be listed, and one of all else.
func (s *Set) splitBitmaps() (bitmaps, rest *Set) {
	if s.allBitmaps() && s.listable() {
		return s, &Set{op: setAnd}
	}
	bitmaps, rest = &Set{op: setAnd}, &Set{op: setAnd}
	args := s.args
	if s.op != setAnd {
		args = []*Set{s}
	}
	for _, arg := range args {
		if arg.allBitmaps() {
			bitmaps.args = append(bitmaps.args, arg)
		} else {
			rest.args = append(rest.args, arg)
		}
	}
	if !bitmaps.listable() {
		return nil, s
	}
	return bitmaps, rest
}

func (s *Set) listable() bool {
	switch s.op {
	case setOr:
		return !slices.ContainsFunc(s.args, func(arg *Set) bool { return !arg.listable() })
	case setAnd:
		return slices.ContainsFunc(s.args, (*Set).listable)
	default:
		return s.op == setLeaf
	}
}

// byBitmaps is splitBitmaps where the bitmaps are the better part to list. Unless
// they are all there is, it measures the set to decide.
func (r *Session) byBitmaps(s *Set) (bitmaps, rest *Set, err error) {
	// A bitmap's member costs about this much less to pass over than a set's.
	const advantage = 4
	bitmaps, rest = s.splitBitmaps()
	if bitmaps == nil || len(rest.args) == 0 {
		return bitmaps, rest, nil
	}
	err = r.measure(s)
	_, own := bitmaps.cover()
	_, other := rest.cover()
	if own/advantage > other {
		return nil, s, err
	}
	return bitmaps, rest, err
}

// readerFor returns the reader of a scan's bitmaps, within its bounds.
func (z *setScanner) readerFor(bitmaps *Set, start Position) *bitReader {
	b := newBitReader(bitmaps, z.Order.Desc, z.Want > 0)
	b.unsigned = z.Type.Unsigned
	if len(start.Values) > 0 && !start.Values[0].IsNull() {
		b.startAt(start.Values[0])
	}
	for _, bound := range z.Bounds {
		switch {
		case len(bound.Values) == 0 || bound.Values[0].IsNull():
		case bound.Upper == z.Order.Desc:
			b.startAt(bound.Values[0])
		default:
			b.stopAt(bound.Values[0])
		}
	}
	return b
}

// scanBitmaps yields the ids of bitmaps that the rest of the set has too.
func (z *setScanner) scanBitmaps(bitmaps, rest *Set, start Position) error {
	b := z.readerFor(bitmaps, start)
	seen, tested := 0, len(rest.args) > 0
	size := func() int {
		if tested {
			return stride(z.Want, z.yielded, seen)
		}
		return z.size
	}
	_, err := z.readBits(b, size, func(ids []value.Value) (more bool, err error) {
		seen++
		if len(start.Values) > 0 && start.Strict && seen == 1 && z.compare(ids[0], start.Values[0]) == 0 {
			ids = ids[1:]
		}
		seen += max(len(ids)-1, 0)
		if tested {
			var has []bool
			has, err = z.contains(rest, formatIDs(ids), nil)
			if err == nil {
				ids = Selected(ids, has)
			}
		}
		if err != nil {
			return false, err
		}
		return z.yield(ids)
	})
	return err
}
