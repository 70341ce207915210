package index

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// counter is how to count a range: by requests whose replies add up, or by the bits of a set of bitmaps.
type counter struct {
	requests []Request
	bitmaps  *Set
}

func (r *Session) counter(t *schema.Table, in Range) counter {
	x := r.Handle(t, in.Index)
	return x.access().counter(x, in)
}

// Count returns the number of entries in each of n ranges, which it asks for one at a time.
func (r *Session) Count(t *schema.Table, n int, rangeAt func(i int) (Range, error)) ([]int64, error) {
	var requests []Request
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
		requests = append(requests, c.requests...)
		owners = append(owners, slices.Repeat([]int{i}, len(c.requests))...)
		if len(requests) < PipelineSize && i < n-1 {
			continue
		}
		replies, err := r.Source.Send(requests)
		if err != nil {
			return nil, err
		}
		for at, owner := range owners {
			totals[owner] += int64(integer(&replies[at]))
		}
		requests, owners = requests[:0], owners[:0]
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
