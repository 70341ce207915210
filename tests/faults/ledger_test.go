package faults

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/relkey/relkey"
)

// bounds are the least and the most that a number in the database may be: a
// counter's value, or 1 for a row that exists.
type bounds struct{ least, most int }

// recorder moves the bounds of a fact.
type recorder func(fact string, by bounds)

// write calls send, which adds delta to a fact. The bounds allow both outcomes
// from before it is sent, so they also hold if the client dies.
func (record recorder) write(fact string, delta int, send func() error) error {
	down, up := min(delta, 0), max(delta, 0)
	record(fact, bounds{down, up})
	err := send()
	switch {
	case err == nil:
		record(fact, bounds{up, down})
	case !errors.Is(err, relkey.ErrOutcomeUnknown):
		record(fact, bounds{-down, -up})
	}
	return err
}

// ledger has what the clients were told. A fact that it lacks must be 0.
type ledger struct {
	mu    sync.Mutex
	facts map[string]bounds
}

func (l *ledger) record(fact string, by bounds) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.facts == nil {
		l.facts = map[string]bounds{}
	}
	l.facts[fact] = bounds{l.facts[fact].least + by.least, l.facts[fact].most + by.most}
}

// judge returns the facts that are out of bounds. Nobody may be writing.
func (l *ledger) judge(found map[string]int) (wrong []string) {
	for fact := range found {
		l.record(fact, bounds{})
	}
	for _, fact := range slices.Sorted(maps.Keys(l.facts)) {
		switch b, n := l.facts[fact], found[fact]; {
		case n < b.least:
			wrong = append(wrong, fmt.Sprintf("%s is %d, below %d", fact, n, b.least))
		case n > b.most:
			wrong = append(wrong, fmt.Sprintf("%s is %d, above %d", fact, n, b.most))
		}
	}
	return wrong
}

func TestLedgerNoticesLostAndRepeatedWrites(t *testing.T) {
	var l ledger
	for _, outcome := range []error{nil, nil, relkey.ErrOutcomeUnknown, relkey.ErrLimit} {
		_ = recorder(l.record).write("hits", 1, func() error { return outcome })
	}
	for n, want := range []int{1, 1, 0, 0, 1} {
		if wrong := l.judge(map[string]int{"hits": n}); len(wrong) != want {
			t.Errorf("with %d hits: %q", n, wrong)
		}
	}
	if wrong := l.judge(map[string]int{"hits": 2, "never sent": 1}); len(wrong) != 1 {
		t.Errorf("got %q", wrong)
	}
}
