package history

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/relkey/relkey"
)

// Outcome is what a client was told of its commit.
type Outcome int

// The outcomes.
const (
	Unknown Outcome = iota
	Committed
	Refused
)

// Entry is a transaction and its outcome.
type Entry struct {
	Transaction
	Outcome Outcome
}

// Journal collects the notes of all workers. It is safe for concurrent use.
type Journal struct {
	mu        sync.Mutex
	entries   map[int64]Entry
	committed int
}

// Note adds an entry, or replaces the one of the same transaction.
func (j *Journal) Note(e Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.entries == nil {
		j.entries = map[int64]Entry{}
	}
	j.entries[e.ID] = e
	if e.Outcome == Committed && len(e.Writes) > 0 {
		j.committed++
	}
}

// Committed counts the transactions whose writes were acknowledged.
func (j *Journal) Committed() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.committed
}

// Close returns the transactions that took effect, for Check. The last is one that has read the
// whole table. It fails if a client was told a wrong outcome. The workers must have stopped.
func (j *Journal) Close(ctx context.Context, t *Tables) ([]Transaction, error) {
	whole := Read{Column: "id", High: math.MaxInt64}
	var signatures []signature
	err := t.db.Transact(relkey.FromPrimary(ctx), func(ctx context.Context) (err error) {
		if whole.Rows, err = t.read(ctx, whole); err == nil {
			signatures, err = t.signatures.Query().All(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var all []Transaction
	last := Transaction{ID: math.MaxInt64, Reads: []Read{whole}}
	for _, id := range slices.Sorted(maps.Keys(j.entries)) {
		e, signed := j.entries[id], slices.Contains(signatures, signature{id})
		switch {
		case signed && e.Outcome == Refused:
			return nil, fmt.Errorf("transaction %d was refused, and has taken effect", id)
		case !signed && e.Outcome == Committed && len(e.Writes) > 0:
			return nil, fmt.Errorf("transaction %d was acknowledged, and is lost", id)
		case signed || e.Outcome == Committed:
			all = append(all, e.Transaction)
			last.After = append(last.After, id)
		}
	}
	return append(all, last), nil
}
