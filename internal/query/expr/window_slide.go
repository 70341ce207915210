package expr

import (
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// mergeable is the state of an aggregate that can take in another's rows at once.
type mergeable interface {
	state
	// merge adds the rows of a state of the same type, which come after its own.
	merge(later state)
}

// slidingAggregate builds an aggregate function over a frame.
func slidingAggregate(f *WindowFunction, e *Aggregate) error {
	g, err := newAggregator(e, f.args)
	if err != nil {
		return err
	}
	if _, ok := g.start().(mergeable); !ok {
		return fault.New(fault.ErrUnsupported, "%s as a window function is not supported", f.name)
	}
	f.Info = g.Info
	f.start = func(p *pass) (rowFunction, error) {
		s := &slider{pass: p, of: g, back: g.New()}
		return s.result, nil
	}
	return nil
}

// slider aggregates a frame that moves forwards, taking in each row at most twice. It
// never subtracts a row that has left, which MIN cannot do, and a sum of doubles not exactly.
// The frame is cut at middle: the later part only grows, and of the earlier part the
// aggregate of each tail is known.
type slider struct {
	*pass
	of          *Aggregator
	middle, end int
	// tails[n-1] has the n rows before middle, and back those from middle to end.
	tails []state
	back  *Accumulator
	// held is the size of both.
	held int
}

// stateSize is about what the state of a mergeable aggregate takes.
const stateSize = 80

func (s *slider) result(i int) (value.Value, error) {
	rows := s.frameOf(i)
	movedBack := rows.start < s.middle-len(s.tails) || rows.end < s.end
	if rows.start > s.middle || movedBack {
		if err := s.cutAfter(rows); err != nil {
			return null, err
		}
	}
	for ; s.end < rows.end; s.end++ {
		if err := s.add(s.back, s.end); err != nil {
			return null, err
		}
	}
	if rows.start == s.middle {
		return s.back.Result(s.env)
	}
	whole := s.of.New()
	whole.merge(s.tails[s.middle-rows.start-1])
	whole.merge(s.back.state)
	return whole.Result(s.env)
}

// cutAfter starts again, with all of a frame as the earlier part.
func (s *slider) cutAfter(rows span) error {
	if err := s.Hold(-s.held); err != nil {
		return err
	}
	s.middle, s.end, s.held = rows.end, rows.end, 0
	s.tails, s.back = nil, s.of.New()
	for i := rows.end - 1; i >= rows.start; i-- {
		tail := s.of.New()
		if err := s.add(tail, i); err != nil {
			return err
		}
		if n := len(s.tails); n > 0 {
			tail.merge(s.tails[n-1])
		}
		s.tails = append(s.tails, tail.state)
	}
	return s.hold(stateSize * len(s.tails))
}

func (s *slider) add(to *Accumulator, i int) error {
	grown, err := to.Add(s.env, s.Rows[i])
	if err != nil {
		return err
	}
	return s.hold(grown)
}

func (s *slider) hold(size int) error {
	s.held += size
	return s.Hold(size)
}

func (a *Accumulator) merge(later state) { a.state.(mergeable).merge(later) }

func (s *count) merge(later state) { s.n += later.(*count).n }

func (s *bitFold) merge(later state) { s.bits = s.combine(s.bits, later.(*bitFold).bits) }

func (s *sum) merge(later state) {
	if other := later.(*sum); other.n > 0 {
		s.add([]value.Value{other.total})
		s.n += other.n - 1
	}
}

func (s *best) merge(later state) {
	if v := later.result(); !v.IsNull() {
		s.add([]value.Value{v})
	}
}

func (s *spread) merge(later state) {
	other := later.(*spread)
	if other.n == 0 {
		return
	}
	n, delta := s.n+other.n, other.mean-s.mean
	s.squares += other.squares + delta*delta*s.n*other.n/n
	s.mean += delta * (other.n / n)
	s.n = n
}
