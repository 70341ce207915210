package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"
)

// contest has the results of one operation at one number of callers. relkey's is first.
type contest struct {
	op      op
	callers int
	results []*result
}

// run starts the peers, loads their tables, checks their answers and times them.
func run(t testing.TB, c config) (contests []contest) {
	chosen := slices.DeleteFunc(slices.Clone(ops), func(o op) bool { return !slices.Contains(c.ops, o.name) })
	peers := startPeers(t, c, chosen)
	loaded, err := load(chosen, peers)
	ok(t, err)
	chosen = slices.DeleteFunc(chosen, func(o op) bool { return !o.timed() })
	ok(t, checkAnswers(chosen, peers))
	for _, p := range peers {
		p.next = checkedCalls
	}

	ok(t, warmShop(c, chosen, peers))

	// Only once: a collection before each turn would let a short one allocate for free.
	runtime.GC()
	if c.profile != "" {
		file, err := os.Create(c.profile)
		ok(t, err)
		ok(t, pprof.StartCPUProfile(file))
		defer func() {
			pprof.StopCPUProfile()
			ok(t, file.Close())
		}()
	}
	for _, o := range chosen {
		for _, callers := range c.callersOf(o) {
			results, err := takeTurns(c, o, o.among(peers), callers)
			ok(t, err)
			contests = append(contests, contest{o, callers, results})
		}
		// By now relkey may hold the table in memory, and the peers' rows are still alike.
		if slices.Contains(opNames(shopReads), o.name) {
			ok(t, checkAnswers([]op{o}, peers))
		}
	}
	for _, p := range peers {
		if p.resident != nil && p.resident() > 0 {
			fmt.Fprintf(os.Stderr, "%s keeps %.1f MiB of resident rows\n", p.name, float64(p.resident())/(1<<20))
		}
	}
	return append(contests, loaded...)
}

func startPeers(t testing.TB, c config, chosen []op) []*peer {
	peers := []*peer{startRelkey(t, workload(c.rows))}
	for _, r := range rivals {
		if slices.Contains(c.peers, r.name) && slices.ContainsFunc(chosen, func(o op) bool { return o.compares(r.name) }) {
			peers = append(peers, r.start(t, workload(c.rows)))
		}
	}
	for _, p := range peers {
		p.rows = workload(c.rows)
	}
	if c.grow > 0 {
		p := startRelkey(t, workload(c.grow))
		p.name, p.rows = grown, workload(c.grow)
		peers = append(peers, p)
	}
	return peers
}

// warmShop runs the shop's reads in turn, as an application would before anybody measures
// it, so that each peer has in memory what it chooses to keep there.
func warmShop(c config, chosen []op, peers []*peer) error {
	const rowsPerTurn = 10_000
	reads := slices.DeleteFunc(slices.Clone(chosen), func(o op) bool {
		return !slices.Contains(opNames(shopReads), strings.TrimSuffix(o.name, amidWrites))
	})
	for _, o := range reads {
		length := c.turn * time.Duration(c.rows/rowsPerTurn+1) / time.Duration(len(reads))
		for _, p := range o.among(peers) {
			read := p.ways[strings.TrimSuffix(o.name, amidWrites)][0]
			if _, err := p.turn(read, o.callers(), length); err != nil {
				return blame(p, "warming up "+o.name, err)
			}
		}
	}
	return nil
}

// takeTurns times every way of every peer, and returns each peer's fastest.
func takeTurns(c config, o op, peers []*peer, callers int) ([]*result, error) {
	var all []*result
	for _, p := range peers {
		for _, w := range p.ways[o.name] {
			all = append(all, &result{peer: p, way: w})
		}
	}
	// A short turn might not reach every hot row, so they are all read first.
	for _, r := range all {
		for n := int64(0); o.name == "cached" && n < hotRows; n++ {
			if err := r.way.call(n, nil); err != nil {
				return nil, blame(r.peer, o.name, err)
			}
		}
	}
	// Round 0 opens connections and prepares statements.
	for round := range c.turns + 1 {
		for i := range all {
			r := all[(i+round)%len(all)] // So that none is always first.
			turn, err := r.peer.turn(r.way, callers, c.turn)
			if err != nil {
				return nil, fmt.Errorf("%s by %s: %w", o.name, r.label(), err)
			}
			if round > 0 {
				r.turns = append(r.turns, turn)
			}
		}
	}
	return fastest(peers, all), nil
}

func fastest(peers []*peer, all []*result) (results []*result) {
	for _, p := range peers {
		own := slices.DeleteFunc(slices.Clone(all), func(r *result) bool { return r.peer != p })
		slices.SortFunc(own, func(a, b *result) int { return cmp.Compare(b.speed().median, a.speed().median) })
		own[0].slower = own[1:]
		results = append(results, own[0])
	}
	return results
}
