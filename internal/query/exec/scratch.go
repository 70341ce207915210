package exec

import (
	"sync"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/read"
)

// scratch is the memory that a run works in. A page of rows is mostly copies that
// last a moment, and allocating and collecting them would cost more than making them.
// It is bounded: a larger query goes on in the heap.
type scratch struct {
	arena  schema.Arena
	frames schema.Slab[frame]
	reader read.Reader
	// spareSeen is lent to the first scan that needs one.
	spareSeen index.Seen
	seenLent  bool
}

// idleRuns keeps the runs of finished queries, for the sake of their scratch. Writes, and
// reads that a commit checks, hold on to rows, so their runs never come from here.
var idleRuns = sync.Pool{New: func() any { return new(run) }}

// recycle ends a run. Nothing that it has made may be used again, except values.
func (r *run) recycle() {
	r.arena.Reset()
	r.frames.Reset()
	r.reader.Reset()
	r.seenLent = false
	if len(r.spareSeen) > firstRound {
		r.spareSeen = nil
	}
	clear(r.spareSeen)
	*r = run{scratch: r.scratch}
	idleRuns.Put(r)
}

// retire sends all further requests to the heap. What scratch refers to stays alive
// until the run ends, which large rows must not.
func (s *scratch) retire() { s.arena, s.frames = schema.Arena{}, schema.Slab[frame]{} }

// newSeen returns an empty index.Seen.
func (s *scratch) newSeen() index.Seen {
	if s.seenLent {
		return index.Seen{}
	}
	s.seenLent = true
	if s.spareSeen == nil {
		s.spareSeen = index.Seen{}
	}
	return s.spareSeen
}

// clone returns a copy of a row.
func (s *scratch) clone(row schema.Row) schema.Row { return append(s.arena.Row(len(row))[:0], row...) }
