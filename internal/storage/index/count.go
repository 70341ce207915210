package index

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// counter is how to count a range: by requests whose replies add up, or by the bits of a set of bitmaps.
type counter struct {
	requests []Request
	// intervals has what each request counts.
	intervals []interval
	bitmaps   *Set
}

// add appends one command for each partition in reach.
func (c *counter) add(x Handle, among partitions, in interval, name string, tuple schema.Row, args ...string) {
	for i := range x.partCount(among) {
		c.requests = append(c.requests, x.part(among, i).command(name, tuple, args...))
		c.intervals = append(c.intervals, in)
	}
}

// counts returns what each of a counter's requests would have given at the snapshot.
func (r *Session) counts(c counter) ([]int, error) {
	replies, err := r.Source.Send(c.requests)
	if err != nil {
		return nil, err
	}
	counts := make([]int, len(replies))
	// A plain reply does not say which of the changes it includes, so those are asked for again.
	changed := map[*schema.Table][]int{}
	for i, request := range c.requests {
		x := r.Handle(request.Table, request.Index)
		x.noteRead(request.keys[0], c.intervals[i])
		counts[i] = integer(&replies[i])
		if x.editsOf(request.keys[0]).touches(c.intervals[i]) {
			changed[request.Table] = append(changed[request.Table], i)
		}
	}
	for part, all := range changed {
		for some := range slices.Chunk(all, PageSize) {
			if err := r.recount(part, c, some, counts); err != nil {
				return nil, err
			}
		}
	}
	return counts, nil
}

// recount corrects some counts of one partition.
func (r *Session) recount(part *schema.Table, c counter, some, counts []int) error {
	requests := make([]Request, len(some))
	for at, i := range some {
		requests[at] = c.requests[i]
	}
	latest, err := r.Source.CountAtOnce(requests)
	if err != nil {
		return err
	}
	for at, i := range some {
		counts[i] = latest[at] - r.Source.History(part).of(requests[at].keys[0]).gain(c.intervals[i])
	}
	return nil
}

func (r *Session) counter(t *schema.Table, in Range) counter {
	x := r.Handle(t, in.Index)
	return x.access().counter(x, in)
}

// Count returns the number of entries in each of n ranges, which it asks for one at a time.
func (r *Session) Count(t *schema.Table, n int, rangeAt func(i int) (Range, error)) ([]int64, error) {
	var all counter
	var owners []int
	var bitmaps []*Set
	totals := make([]int64, n)
	for i := range n {
		in, err := rangeAt(i)
		if err != nil {
			return nil, err
		}
		c := r.counter(t, in)
		if c.bitmaps != nil {
			bitmaps = append(bitmaps, c.bitmaps)
			continue
		}
		all.requests = append(all.requests, c.requests...)
		all.intervals = append(all.intervals, c.intervals...)
		owners = append(owners, slices.Repeat([]int{i}, len(c.requests))...)
		if len(all.requests) < PipelineSize && i < n-1 {
			continue
		}
		counts, err := r.counts(all)
		if err != nil {
			return nil, err
		}
		for at, owner := range owners {
			totals[owner] += int64(counts[at])
		}
		all, owners = counter{}, owners[:0]
	}
	if bitmaps != nil {
		// The ranges are of one index, so all are bitmaps.
		return r.countBits(bitmaps)
	}
	return totals, nil
}

// CountSet returns the size of a set whose leaves are all bitmaps.
func (r *Session) CountSet(s *Set) (int64, error) {
	totals, err := r.countBits([]*Set{s})
	if err != nil {
		return 0, err
	}
	return totals[0], nil
}

// Estimates tells the planner how large ranges are. It notes the questions that it
// cannot answer, so that Fetch can ask them together.
type Estimates struct {
	Session *Session
	known   map[string]int
	missing []Request
	// bitmaps are the missing ones that no one command answers.
	bitmaps []*Set
}

// Of returns about how many entries a range has, if that is known. Of many keys it counts a sample.
func (z *Estimates) Of(t *schema.Table, in Range) (float64, bool) {
	c := z.Session.counter(t, in)
	if c.bitmaps != nil {
		return sampleSum(z, c.bitmaps.args, &z.bitmaps, func(leaf *Set) string { return leaf.key })
	}
	return sampleSum(z, c.requests, &z.missing, Request.identity)
}

// Missing reports whether Fetch has something to ask.
func (z *Estimates) Missing() bool { return len(z.missing)+len(z.bitmaps) > 0 }

// sampleSum adds up the answers to questions, and notes as missing those that are new.
func sampleSum[T any](z *Estimates, questions []T, missing *[]T, name func(T) string) (float64, bool) {
	const sampled = 32
	total, ok, sample := 0, true, questions[:min(len(questions), sampled)]
	for _, q := range sample {
		n, asked := z.known[name(q)]
		if !asked {
			if z.known == nil {
				z.known = map[string]int{}
			}
			n, z.known[name(q)], *missing = -1, -1, append(*missing, q)
		}
		total, ok = total+n, ok && n >= 0
	}
	if !ok {
		return 0, false
	}
	return float64(total*len(questions)) / float64(max(len(sample), 1)), true
}

func (c Request) identity() string { return strings.Join(slices.Concat(c.keys, c.args), "\n") }

// Fetch asks the server what Of could not answer.
func (z *Estimates) Fetch() error {
	if err := z.Session.measureBitmaps(z.bitmaps); err != nil {
		return err
	}
	for _, leaf := range z.bitmaps {
		z.known[leaf.key] = leaf.size
	}
	replies, err := z.Session.Source.Send(z.missing)
	for i := range replies {
		z.known[z.missing[i].identity()] = integer(&replies[i])
	}
	return err
}
