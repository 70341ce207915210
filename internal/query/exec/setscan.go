package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/keys"
)

// setScanner is the state of a SetScan.
type setScanner struct {
	*run
	node  *plan.SetScan
	seeds *seeds
	emit  sink
	set   *set
	// size is the number of members that are handed on at once. Each costs a
	// look-up above, so it starts at what is wanted.
	size    int
	yielded int
}

func (r *run) setScan(n *plan.SetScan, s *seeds, emit sink) (err error) {
	z := &setScanner{run: r, node: n, seeds: s, emit: emit, size: batchSize}
	if s.want > 0 {
		z.size = min(s.want, batchSize)
	}
	if z.set, err = z.prepare(z.node.Set); err != nil {
		return err
	}
	start, err := z.cursorPosition(z.node.Order)
	if err != nil {
		return err
	}
	bitmaps, rest, err := z.byBitmaps(z.set)
	switch {
	case err != nil:
		return err
	case bitmaps != nil:
		return z.scanBitmaps(bitmaps, rest, start)
	case z.node.Order == nil:
		return z.listAll()
	}
	if over, err := z.walk(&start); over || err != nil {
		return err
	}
	return z.sortAll(start)
}

// listAll yields the whole set in any order.
func (z *setScanner) listAll() error {
	if err := z.measure(z.set); err != nil {
		return err
	}
	return z.list(z.set, func(members []string) (bool, error) {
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
		values[i], err = keys.ParseSegment(z.node.Type, members[i])
	}
	return values, err
}

// yield hands on members, and reports whether more are wanted.
func (z *setScanner) yield(values []value.Value) (bool, error) {
	for len(values) > 0 && !z.seeds.closed(0) {
		frames := z.frames.Take(min(z.size, len(values)))
		for i := range frames {
			frames[i] = z.copyOf(z.seeds, 0)
			for _, slot := range z.node.Slots {
				frames[i].row[slot] = values[i]
			}
		}
		values, z.yielded = values[len(frames):], z.yielded+len(frames)
		if missing := z.seeds.want - z.yielded; missing > 0 {
			z.size = min(missing, batchSize)
		} else if z.seeds.want > 0 {
			z.size = min(max(z.yielded, lookahead), batchSize)
		}
		if err := z.emit(frames); err != nil {
			return false, err
		}
	}
	return !z.seeds.closed(0), nil
}

func (z *setScanner) compare(a, b value.Value) int {
	return directed(value.Compare(a, b, z.node.Type.Collation), z.node.Order.Desc)
}

// sortAll lists the whole set and yields it in order from a position on.
func (z *setScanner) sortAll(start position) error {
	var all []value.Value
	held := z.hold("sort a set")
	defer held.release()
	err := z.list(z.set, func(members []string) (bool, error) {
		values, err := z.parse(members)
		if len(start.values) > 0 {
			values = slices.DeleteFunc(values, func(v value.Value) bool {
				order := z.compare(v, start.values[0])
				return order < 0 || order == 0 && start.strict
			})
		}
		if all = append(all, values...); err != nil {
			return false, err
		}
		return true, held.add(sizeOf(values))
	})
	if err != nil {
		return err
	}
	slices.SortFunc(all, z.compare)
	_, err = z.yield(all)
	return err
}
