package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// ctx is the context of every call. An interrupt ends the program instead.
var ctx = context.Background()

// host stands in for a test, so that a program can use servertest. It has only
// the methods that servertest and the benchmark call.
type host struct {
	testing.TB

	mu       sync.Mutex
	cleanups []func()
}

func newHost() *host {
	h, interrupt := &host{}, make(chan os.Signal, 1)
	signal.Notify(interrupt, os.Interrupt, syscall.SIGTERM)
	go func() { h.Fatal(<-interrupt) }()
	return h
}

func (h *host) Helper() {}

func (h *host) Cleanup(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cleanups = append(h.cleanups, f)
}

func (h *host) Skip(args ...any) { h.Fatal(args...) }

func (h *host) Fatal(args ...any) {
	fmt.Fprintln(os.Stderr, "bench:", fmt.Sprint(args...))
	h.close()
	os.Exit(1)
}

// close stops the servers and removes their files. It keeps the lock, so that a
// call that fails meanwhile cannot end the program before that is done.
func (h *host) close() {
	h.mu.Lock()
	for _, f := range slices.Backward(h.cleanups) {
		f()
	}
	servertest.StopShared()
}

// ok ends the run if a step failed.
func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
