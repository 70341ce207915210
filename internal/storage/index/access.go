package index

// access is how one kind of index is read.
type access interface {
	// open returns the streams of the leading ranges in ascending order, and how many ranges it has used.
	open(q *Query, x Handle, ranges []Range) (streams []stream, used int)
	// comparer returns the order of a stream's entries, by which partitions are merged.
	comparer(o Order) func(a, b Item) int
	// counter says how to count the entries of a range.
	counter(x Handle, r Range) counter
	// readTemplate and countTemplate are what EXPLAIN shows for values that are not known yet.
	readTemplate(x Handle, lookup, desc bool) []Request
	countTemplate(x Handle) []Request
}

func (x Handle) access() access { return maintainerOf(x.Index).access }
