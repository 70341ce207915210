package expr

import (
	"math"
	"sort"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Partition is the rows that agree in PARTITION BY, sorted by the window's ORDER BY.
type Partition struct {
	Rows [][]value.Value
	// Steps are the positions of the first row, and of each that does not tie with the one before.
	Steps []int
	// Hold counts bytes that a function keeps while it works on the partition.
	Hold func(size int) error
}

// span is the rows from start up to, and without, end.
type span struct{ start, end int }

// peerGroup returns how many different values of ORDER BY come before that of row i.
func (p *Partition) peerGroup(i int) int { return sort.SearchInts(p.Steps, i+1) - 1 }

// peers returns the rows that tie with row i.
func (p *Partition) peers(i int) span {
	group := p.peerGroup(i)
	if group+1 == len(p.Steps) {
		return span{p.Steps[group], len(p.Rows)}
	}
	return span{p.Steps[group], p.Steps[group+1]}
}

// frame is a checked Frame.
type frame struct {
	Frame
	// distances are those of Start and End, or nil.
	distances [2]*Compiled
}

// byValue reports whether an edge lies at a distance in the value of ORDER BY.
func (f *Frame) byValue() bool { return f.Range && (f.Start.Distance != nil || f.End.Distance != nil) }

func (c *Compiler) compileFrame(e *Window, order *Compiled) (f frame, err error) {
	f.Frame = Frame{Range: true, Start: Edge{Side: Preceding}}
	if e.Frame != nil {
		f.Frame = *e.Frame
	}
	switch start, end := f.Start, f.End; {
	case start.Side > end.Side, start.unbounded() && start.Side == Following, end.unbounded() && end.Side == Preceding:
		return f, fault.New(fault.ErrInvalid, "a frame cannot run from %s to %s", start, end).Numbered(4014)
	case !f.byValue():
	case len(e.OrderBy) != 1:
		return f, fault.New(fault.ErrInvalid, "RANGE with a distance needs one term in ORDER BY").Numbered(4019)
	case !order.kind().IsNumber():
		return f, fault.New(fault.ErrInvalid, "RANGE with a distance needs a number in ORDER BY").Numbered(4021)
	}
	for i, edge := range []Edge{f.Start, f.End} {
		if edge.Distance != nil && err == nil {
			f.distances[i], err = c.Compile(edge.Distance)
		}
	}
	return f, err
}

// pass is the work of one function on one partition.
type pass struct {
	*Partition
	env       *Env
	function  *WindowFunction
	distances [2]value.Value
	// keys are the values of ORDER BY, for a frame that is measured in them.
	keys []value.Value
}

// Fill puts the function's result in a slot of each row.
func (f *WindowFunction) Fill(env *Env, partition *Partition, slot int) error {
	p := &pass{Partition: partition, env: env, function: f}
	if err := p.measure(); err != nil {
		return err
	}
	result, err := f.start(p)
	if err != nil {
		return err
	}
	for i, row := range p.Rows {
		row[slot], err = result(i)
		if err != nil {
			return err
		}
		if err := env.Spend(row[slot].Size()); err != nil {
			return err
		}
		if err := p.Hold(row[slot].Size() - null.Size()); err != nil {
			return err
		}
	}
	return nil
}

// measure evaluates what frameOf needs.
func (p *pass) measure() (err error) {
	f := &p.function.frame
	for i, x := range f.distances {
		if x == nil {
			continue
		}
		v, err := x.Eval(p.env, nil)
		switch {
		case err != nil:
			return err
		case !v.Kind().IsNumber() || v.Sign() < 0:
			return fault.New(fault.ErrInvalid, "%s is no distance for a frame", v.Brief()).Numbered(4021)
		case !f.Range && !v.Kind().IsInteger():
			return fault.New(fault.ErrInvalid, "ROWS takes a whole number, not %s", v.Brief()).Numbered(4020)
		}
		p.distances[i] = v
	}
	if f.byValue() {
		p.keys, err = p.values(p.function.order)
	}
	return err
}

// values returns the result of x for each row.
func (p *pass) values(x *Compiled) (list []value.Value, err error) {
	list = make([]value.Value, len(p.Rows))
	for i := 0; err == nil && i < len(list); i++ {
		list[i], err = x.Eval(p.env, p.Rows[i])
		if err == nil {
			err = p.Hold(list[i].Size())
		}
	}
	return list, err
}

// count returns the nth argument for row i as a number of rows, in which NULL is 0.
func (p *pass) count(n, i, absent int) (int, error) {
	if n > len(p.function.args) {
		return absent, nil
	}
	v, err := p.function.args[n-1].Eval(p.env, p.Rows[i])
	return args{v: []value.Value{v}}.int(0), err
}

// frameOf returns the rows that the function sees for row i. Neither end ever moves back.
func (p *pass) frameOf(i int) span {
	f := &p.function.frame
	start := p.rowsAt(f.Start, p.distances[0], i).start
	end := p.rowsAt(f.End, p.distances[1], i).end
	return span{start, max(start, end)}
}

// rowsAt returns the rows that lie on an edge of row i's frame. If there are none, it is empty at that place.
func (p *pass) rowsAt(edge Edge, distance value.Value, i int) span {
	n := len(p.Rows)
	switch {
	case edge.unbounded():
		return span{0, n}
	case !p.function.frame.Range:
		at := i + int(edge.Side)*int(min(distance.Uint64(), math.MaxInt32))
		return span{min(max(at, 0), n), min(max(at+1, 0), n)}
	case edge.Side == CurrentRow || p.keys[i].IsNull():
		return p.peers(i)
	}
	direction := 1
	if p.function.desc {
		direction = -1
	}
	target := displaced(p.keys[i], distance, direction*int(edge.Side))
	firstBeyond := func(order int) int {
		return sort.Search(n, func(j int) bool { return direction*value.Compare(p.keys[j], target, value.Binary) > order })
	}
	return span{firstBeyond(-1), firstBeyond(0)}
}

// displaced returns v + sign * distance.
func displaced(v, distance value.Value, sign int) value.Value {
	if v.Kind() == value.KindFloat || distance.Kind() == value.KindFloat {
		return value.Float(v.Float64() + float64(sign)*distance.Float64())
	}
	return v.Add(distance.Mul(integer(sign)))
}
