package main

import (
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// sampleEvery says which calls are timed singly. Reading the clock for each would
// be much of the cost of a cached call.
const sampleEvery = 8

// turn is what one stretch of calls has cost.
type turn struct {
	calls, allocations         int64
	took, clientCPU, serverCPU time.Duration
	latencies                  []time.Duration
}

// turn has each caller repeat a call, with no pause, for the given time.
func (p *peer) turn(w way, callers int, length time.Duration) (turn, error) {
	if w.workers != nil {
		stop, err := w.workers.start()
		if err != nil {
			return turn{}, err
		}
		defer stop()
	}
	counts, latencies := make([]int64, callers), make([][]time.Duration, callers)
	t, err := p.meter(func() (calls int64, _ error) {
		var over atomic.Bool
		defer time.AfterFunc(length, func() { over.Store(true) }).Stop()
		var calling errgroup.Group
		for i := range callers {
			calling.Go(func() (err error) {
				counts[i], latencies[i], err = repeat(w.call, p.next+int64(i), int64(callers), &over)
				return err
			})
		}
		err := calling.Wait()
		if err == nil && w.workers != nil {
			err = w.workers.drain()
		}
		for _, count := range counts {
			calls += count
		}
		return calls, err
	})
	p.next += slices.Max(counts) * int64(callers)
	t.latencies = slices.Concat(latencies...)
	return t, err
}

// repeat makes at least one call, with the numbers first, first+step and so on.
func repeat(c call, first, step int64, over *atomic.Bool) (count int64, latencies []time.Duration, err error) {
	for ; err == nil && (count == 0 || !over.Load()); count++ {
		n := first + count*step
		if (first+count)%sampleEvery != 0 {
			err = c(n, nil)
			continue
		}
		start := time.Now()
		err = c(n, nil)
		latencies = append(latencies, time.Since(start))
	}
	return count, latencies, err
}

// meter measures work, which returns how many calls it has made.
func (p *peer) meter(work func() (int64, error)) (turn, error) {
	server := p.cpu()
	client, allocated := clientUsage()
	start := time.Now()
	calls, err := work()
	t := turn{calls: calls, took: time.Since(start)}
	clientAfter, allocatedAfter := clientUsage()
	t.clientCPU, t.allocations, t.serverCPU = clientAfter-client, allocatedAfter-allocated, p.cpu()-server
	return t, err
}

func clientUsage() (cpu time.Duration, allocations int64) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for wrong arguments.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), int64(stats.Mallocs)
}
