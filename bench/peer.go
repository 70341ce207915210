package main

import (
	"fmt"
	"time"
)

// peer is relkey or a rival, with a server of its own.
type peer struct {
	name string
	rows workload
	// ways has the peer's ways of doing each operation. The fastest one counts.
	ways map[string][]way

	// traces show what a write has done. Each reads the row that the call with the number n leaves.
	traces map[string]call

	loadUsers func([]user) error
	loadShop  func() error
	// loadBooks is told the operations that will read them.
	loadBooks func(books []book, ops []string) error

	// cpu and memory read what the server has used. Only Redis gives its memory.
	cpu    func() time.Duration
	memory func() float64
	// resident, if set, gives the bytes of the rows that the client keeps.
	resident func() int64

	// next is the lowest number that no call has had.
	next int64
}

type way struct {
	// name tells the way from the peer's others.
	name string
	call call
	// workers, if not nil, finish in the background what the calls begin.
	workers *workers
}

// call does an operation once, with the arguments that belong to the number n.
type call func(n int64, out *answer) error

func newPeer(name string) *peer {
	return &peer{name: name, ways: map[string][]way{}, traces: map[string]call{}}
}

// add gives the peer its only way of doing an operation.
func (p *peer) add(op string, c call) { p.addWay(op, "", c) }

func (p *peer) addWay(op, name string, c call) {
	p.ways[op] = append(p.ways[op], way{name: name, call: c})
}

// traceUsers gives the writes of users their traces, from a function that reads one by name.
func (p *peer) traceUsers(find func(name string, out *answer) error) {
	p.traces["login"] = func(n int64, out *answer) error { return find(p.rows.name(n), out) }
	p.traces["insert"] = func(n int64, out *answer) error { return find(newcomerName(n), out) }
}

// answer collects what calls have found, as text. It is nil in a timed call.
type answer []string

func note[T any](out *answer, found ...T) {
	if out == nil {
		return
	}
	for _, v := range found {
		*out = append(*out, fmt.Sprint(v))
	}
}
