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
	// units are those of the distances that are intervals.
	units [2]unit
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
	}
	for i, edge := range []Edge{f.Start, f.End} {
		if edge.Distance != nil && err == nil {
			f.distances[i], f.units[i], err = c.compileDistance(edge.Distance, f.Range, order)
		}
	}
	return f, err
}

// compileDistance returns the amount of a distance, and its unit if it is an interval.
func (c *Compiler) compileDistance(e Expr, ranges bool, order *Compiled) (amount *Compiled, u unit, err error) {
	interval, timed := e.(*Interval)
	switch {
	case timed && !ranges:
		err = fault.New(fault.ErrInvalid, "ROWS takes a whole number, not %s", e).Numbered(4020)
	case timed && (!order.kind().IsTemporal() || order.kind() == value.KindTime):
		err = fault.New(fault.ErrInvalid, "RANGE with an INTERVAL needs a date in ORDER BY").Numbered(4021)
	case timed:
		e = interval.X
		u, err = parseUnit(interval.Unit)
	case ranges && !order.kind().IsNumber():
		err = fault.New(fault.ErrInvalid, "RANGE with a distance needs a number in ORDER BY").Numbered(4021)
	}
	if err != nil {
		return nil, nil, err
	}
	amount, err = c.Compile(e)
	return amount, u, err
}

// distance is how far an edge lies from the current row: a number, or if that is NULL a period.
type distance struct {
	number value.Value
	period period
}

// pass is the work of one function on one partition.
type pass struct {
	*Partition
	env       *Env
	function  *WindowFunction
	distances [2]distance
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
		if err != nil {
			return err
		}
		p.distances[i], err = f.distanceOf(v, f.units[i])
		if err != nil {
			return err
		}
	}
	if f.byValue() {
		p.keys, err = p.values(p.function.order.Local())
	}
	return err
}

// distanceOf checks an amount, whose unit is nil unless it is that of an interval.
func (f *frame) distanceOf(v value.Value, u unit) (distance, error) {
	d, valid := distance{number: v}, v.Kind().IsNumber() && v.Sign() >= 0
	if u != nil && !v.IsNull() {
		length, ok := u.period(v)
		d, valid = distance{period: length}, ok && length.months >= 0 && length.micros >= 0
	}
	switch {
	case !valid:
		return d, fault.New(fault.ErrInvalid, "%s is no distance for a frame", v.Brief()).Numbered(4021)
	case !f.Range && !v.Kind().IsInteger():
		return d, fault.New(fault.ErrInvalid, "ROWS takes a whole number, not %s", v.Brief()).Numbered(4020)
	}
	return d, nil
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

// frameOf returns the rows that the function sees for row i. An end moves back only where the
// calendar does: a month after January 31 at 01:00 is earlier than a month after January 30 at 23:00.
func (p *pass) frameOf(i int) span {
	f := &p.function.frame
	start := p.rowsAt(f.Start, p.distances[0], i).start
	end := p.rowsAt(f.End, p.distances[1], i).end
	return span{start, max(start, end)}
}

// rowsAt returns the rows that lie on an edge of row i's frame. If there are none, it is empty at that place.
func (p *pass) rowsAt(edge Edge, d distance, i int) span {
	n := len(p.Rows)
	switch {
	case edge.unbounded():
		return span{0, n}
	case !p.function.frame.Range:
		at := i + int(edge.Side)*int(min(d.number.Uint64(), math.MaxInt32))
		return span{min(max(at, 0), n), min(max(at+1, 0), n)}
	case edge.Side == CurrentRow || p.keys[i].IsNull():
		return p.peers(i)
	}
	direction := 1
	if p.function.desc {
		direction = -1
	}
	target := displaced(p.keys[i], d, direction*int(edge.Side))
	if target.IsNull() {
		// The edge is beyond the calendar, and so beyond all rows that have a date.
		target = calendarEnds[direction*int(edge.Side)]
	}
	firstBeyond := func(order int) int {
		return sort.Search(n, func(j int) bool { return direction*value.Compare(p.keys[j], target, value.Binary) > order })
	}
	return span{firstBeyond(-1), firstBeyond(0)}
}

// calendarEnds has, by direction, a time that comes before all others or after them.
var calendarEnds = map[int]value.Value{-1: dateType.Zero(), 1: value.Civil{Year: 10000, Month: 1, Day: 1}.Date()}

// displaced returns v + sign * d.
func displaced(v value.Value, d distance, sign int) value.Value {
	switch {
	case d.number.IsNull() && (Mode{NoZeroDate: true, NoZeroInDate: true}).Forbids(v):
		// Nothing is at any distance from what is no whole date.
		return v
	case d.number.IsNull():
		return shifted(v, period{int64(sign) * d.period.months, int64(sign) * d.period.micros})
	case v.Kind() == value.KindFloat || d.number.Kind() == value.KindFloat:
		return value.Float(v.Float64() + float64(sign)*d.number.Float64())
	}
	return v.Add(d.number.Mul(integer(sign)))
}
