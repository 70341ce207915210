package index

import (
	"slices"
	"sync/atomic"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// smallSet is a number of members that one round trip handles with ease.
const smallSet = 256

// SetScan says how the members of a set expression are to be read.
type SetScan struct {
	Set *Set
	// Type is that of the members.
	Type  value.Type
	Order Order
	// Bounds only save work: members beyond them may still be given.
	Bounds []Bound
	// Want is the number of members that will probably do, or 0 for all.
	Want int
	// Sparseness carries from one scan to the next how many candidates it took to find a member.
	Sparseness *atomic.Int64
}

// setScanner is the state of a SetScan.
type setScanner struct {
	*Session
	SetScan
	visit func([]value.Value) (more bool, err error)
	// size is the number of members that are handed on at once. Each costs a
	// look-up above, so it starts at what is wanted.
	size    int
	yielded int
}

func (r *Session) newSetScanner(scan SetScan, visit func([]value.Value) (more bool, err error)) *setScanner {
	z := &setScanner{Session: r, SetScan: scan, visit: visit, size: PageSize}
	if z.Want > 0 {
		z.size = min(z.Want, PageSize)
	}
	z.Set.NoteLeaves()
	return z
}

// ScanSet hands each member of a set to visit once, in batches, until that returns false.
func (r *Session) ScanSet(scan SetScan, visit func([]value.Value) (more bool, err error)) error {
	z := r.newSetScanner(scan, visit)
	start := z.Order.Start
	bitmaps, rest, err := z.byBitmaps(z.Set)
	switch {
	case err != nil:
		return err
	case bitmaps != nil:
		return z.scanBitmaps(bitmaps, rest, start)
	case !z.Order.Sorted:
		return z.listAll()
	}
	over, err := z.walk(&start)
	if over || err != nil {
		return err
	}
	return z.sortAll(start)
}

// yield hands on members, and reports whether more are wanted.
func (z *setScanner) yield(values []value.Value) (bool, error) {
	for len(values) > 0 {
		batch := values[:min(z.size, len(values))]
		values = values[len(batch):]
		z.yielded += len(batch)
		if z.yielded < z.Want {
			z.size = min(z.Want-z.yielded, PageSize)
		} else if z.Want > 0 {
			z.size = min(max(z.yielded, lookahead), PageSize)
		}
		more, err := z.visit(batch)
		if !more || err != nil {
			return false, err
		}
	}
	return true, nil
}

// listAll yields the whole set in any order.
func (z *setScanner) listAll() error {
	if err := z.measure(z.Set); err != nil {
		return err
	}
	return z.list(z.Set, func(members []string) (bool, error) {
		values, err := z.parse(members)
		if err != nil {
			return false, err
		}
		return z.yield(values)
	})
}

func (z *setScanner) parse(members []string) (values []value.Value, err error) {
	values = make([]value.Value, len(members))
	for i := 0; err == nil && i < len(members); i++ {
		values[i], err = keys.ParseSegment(z.Type, members[i])
	}
	return values, err
}

func (z *setScanner) compare(a, b value.Value) int {
	return Directed(value.Compare(a, b, z.Type.Collation), z.Order.Desc)
}

// sortAll lists the whole set and yields it in order from a position on.
func (z *setScanner) sortAll(start Position) error {
	var all []value.Value
	held := z.Memory.Hold("sort a set")
	defer held.Release()
	err := z.list(z.Set, func(members []string) (bool, error) {
		values, err := z.parse(members)
		if len(start.Values) > 0 {
			values = slices.DeleteFunc(values, func(v value.Value) bool {
				order := z.compare(v, start.Values[0])
				return order < 0 || order == 0 && start.Strict
			})
		}
		all = append(all, values...)
		if err != nil {
			return false, err
		}
		return true, held.Add(RowSize(values))
	})
	if err != nil {
		return err
	}
	slices.SortFunc(all, z.compare)
	_, err = z.yield(all)
	return err
}
