package main

import (
	"slices"
	"time"
)

// result is what one way of one peer has done in all its turns.
type result struct {
	peer  *peer
	way   way
	turns []turn
	// slower has the results of the peer's other ways.
	slower []*result
	// bytesPerRow is the server's memory for each user that was loaded.
	bytesPerRow float64
}

func (r *result) label() string {
	if r.way.name == "" {
		return r.peer.name
	}
	return r.peer.name + " (" + r.way.name + ")"
}

// spread is the median of some figures, and their quartiles.
type spread struct{ low, median, high float64 }

func spreadOf(figures []float64) spread {
	slices.Sort(figures)
	last := len(figures) - 1
	return spread{figures[last/4], (figures[last/2] + figures[(last+1)/2]) / 2, figures[last-last/4]}
}

func (t turn) speed() float64 { return float64(t.calls) / t.took.Seconds() }

// speed is in calls a second.
func (r *result) speed() spread {
	speeds := make([]float64, len(r.turns))
	for i, t := range r.turns {
		speeds[i] = t.speed()
	}
	return spreadOf(speeds)
}

// ratio is relkey's throughput over a peer's, round by round, so that a slow spell
// of the machine hits both. For memory it is relkey's bytes over the peer's.
func (c contest) ratio(peer *result) spread {
	relkey := c.results[0]
	if c.op.name == memoryOp {
		return spreadOf([]float64{relkey.bytesPerRow / peer.bytesPerRow})
	}
	ratios := make([]float64, len(peer.turns))
	for i, t := range peer.turns {
		ratios[i] = relkey.turns[i].speed() / t.speed()
	}
	return spreadOf(ratios)
}

// target returns the ratio wanted against a peer, or 0, and whether it is the most
// and not the least.
func (c contest) target(peer *result) (ratio float64, atMost bool) {
	switch {
	case c.op.name == memoryOp && peer.peer.name == grown:
		return 1, false
	case c.op.name == memoryOp:
		return c.op.targets[peer.peer.name], true
	case c.callers != c.op.callers():
		return 0, false
	case peer.peer.name == grown:
		return growthTarget, true
	}
	return c.op.targets[peer.peer.name], false
}

// cost is what one call takes. Times are in microseconds.
type cost struct{ p99, allocations, clientCPU, serverCPU float64 }

func (r *result) cost() cost {
	var sum turn
	for _, t := range r.turns {
		sum.calls += t.calls
		sum.allocations += t.allocations
		sum.clientCPU += t.clientCPU
		sum.serverCPU += t.serverCPU
		sum.latencies = append(sum.latencies, t.latencies...)
	}
	calls := float64(sum.calls)
	c := cost{allocations: float64(sum.allocations) / calls, clientCPU: micros(sum.clientCPU) / calls, serverCPU: micros(sum.serverCPU) / calls}
	if slices.Sort(sum.latencies); len(sum.latencies) > 0 {
		c.p99 = micros(sum.latencies[len(sum.latencies)*99/100])
	}
	return c
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
