package main

import (
	"errors"
	"fmt"
	"slices"
)

// How many calls of each operation are compared between peers, and of one that reads a whole table.
const (
	checkedCalls = 30
	checkedScans = 2
)

// checkAnswers makes the same calls on every peer, while their tables are still
// alike, and fails unless all find what relkey finds.
func checkAnswers(chosen []op, peers []*peer) error {
	peers = slices.DeleteFunc(slices.Clone(peers), func(p *peer) bool { return p.name == grown })
	// The reads amid writes come last, since they change rows and not every peer has them.
	alone := slices.DeleteFunc(slices.Clone(chosen), op.isAmidWrites)
	mixed := slices.DeleteFunc(slices.Clone(chosen), func(o op) bool { return !o.isAmidWrites() })
	for _, o := range slices.Concat(alone, mixed) {
		var want answer
		for i, p := range o.among(peers) {
			got, err := p.answers(o)
			if err != nil {
				return blame(p, "checking "+o.name, err)
			}
			if len(got) == 0 && o.name != "disjoint" {
				return blame(p, "checking "+o.name, errors.New("it found nothing"))
			}
			if i == 0 {
				want = got
			}
			if !slices.Equal(got, want) {
				return blame(p, "checking "+o.name, difference(got, want))
			}
		}
	}
	return nil
}

// answers shares the calls among the peer's ways, so that each write happens once.
func (p *peer) answers(o op) (answer, error) {
	var got answer
	op, ways, calls := o.name, p.ways[o.name], int64(checkedCalls)
	if o.callers() == 1 {
		calls = checkedScans
	}
	for n := range calls {
		if err := ways[n%int64(len(ways))].callAndFinish(n, &got); err != nil {
			return nil, err
		}
		if trace := p.traces[op]; trace != nil {
			if err := trace(n, &got); err != nil {
				return nil, err
			}
		}
	}
	return got, nil
}

func (w way) callAndFinish(n int64, out *answer) error {
	if err := w.call(n, out); err != nil || w.workers == nil {
		return err
	}
	stop, err := w.workers.start()
	if err != nil {
		return err
	}
	defer stop()
	err = w.workers.drain()
	note(out, w.workers.sum.Swap(0))
	return err
}

func difference(got, want answer) error {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("it found %s where relkey found %s", got[i], want[i])
		}
	}
	return fmt.Errorf("it found %d things where relkey found %d", len(got), len(want))
}
