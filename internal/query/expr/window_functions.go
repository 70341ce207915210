package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// WindowFunction is a compiled Window. It is safe for concurrent use.
type WindowFunction struct {
	Info
	name string
	args []*Compiled
	// order is the first term of ORDER BY, or nil.
	order *Compiled
	desc  bool
	frame frame
	// start prepares for one partition.
	start func(p *pass) (rowFunction, error)
}

// rowFunction gives the result for each row of a partition, from the first to the last.
type rowFunction func(i int) (value.Value, error)

// windowKind is an entry in the table of window functions.
type windowKind struct {
	least, most int
	// ordered says that the function needs ORDER BY, and frameless that it takes no frame.
	ordered, frameless bool
	build              func(f *WindowFunction) error
}

var (
	rankInfo = Info{Type: bigintType, NotNull: true}
	// shareInfo is that of the functions which MariaDB prints with ten digits.
	shareInfo = Info{Type: doubleOf(10)}
)

var windowKinds = map[string]windowKind{
	"ROW_NUMBER":      {frameless: true, build: ranking(rankInfo, rowNumber)},
	"RANK":            {ordered: true, frameless: true, build: ranking(rankInfo, rank)},
	"DENSE_RANK":      {ordered: true, frameless: true, build: ranking(rankInfo, denseRank)},
	"PERCENT_RANK":    {ordered: true, frameless: true, build: ranking(shareInfo, percentRank)},
	"CUME_DIST":       {ordered: true, frameless: true, build: ranking(shareInfo, cumulativeShare)},
	"NTILE":           {least: 1, most: 1, frameless: true, build: tiles},
	"LAG":             {least: 1, most: 3, ordered: true, build: neighbour(Preceding)},
	"LEAD":            {least: 1, most: 3, ordered: true, build: neighbour(Following)},
	"FIRST_VALUE":     {least: 1, most: 1, build: nthValue},
	"NTH_VALUE":       {least: 2, most: 2, build: nthValue},
	"LAST_VALUE":      {least: 1, most: 1, build: lastValue},
	"PERCENTILE_CONT": {least: 1, most: 1, ordered: true, frameless: true, build: continuousPercentile},
	"PERCENTILE_DISC": {least: 1, most: 1, ordered: true, frameless: true, build: discretePercentile},
}

// CompileWindow checks e and compiles its arguments, which read the rows of a partition.
func (c *Compiler) CompileWindow(e *Window) (f *WindowFunction, err error) {
	f = &WindowFunction{name: strings.ToUpper(e.Name)}
	f.args, err = (&compilation{Compiler: c}).compileAll(e.Args...)
	if err != nil {
		return nil, err
	}
	for _, x := range f.args {
		// MariaDB stores the arguments first, which rounds them.
		x.unrounded = nil
	}
	if len(e.OrderBy) > 0 {
		f.desc = e.OrderBy[0].Desc
		f.order, err = c.Compile(e.OrderBy[0].Expr)
		if err != nil {
			return nil, err
		}
	}
	f.frame, err = c.compileFrame(e, f.order)
	if err != nil {
		return nil, err
	}
	kind, known := windowKinds[f.name]
	switch {
	case !known:
		return f, slidingAggregate(f, &Aggregate{Name: f.name, Args: e.Args})
	case kind.ordered && f.order == nil:
		return nil, fault.New(fault.ErrInvalid, "the window of %s needs ORDER BY", f.name).Numbered(4018)
	case kind.frameless && e.Frame != nil:
		return nil, fault.New(fault.ErrInvalid, "the window of %s takes no frame", f.name).Numbered(4017)
	}
	if err := checkCount(f.name, len(e.Args), kind.least, kind.most); err != nil {
		return nil, err
	}
	return f, kind.build(f)
}

// eachRow makes f a function that keeps nothing from one row to the next.
func (f *WindowFunction) eachRow(result func(p *pass, i int) (value.Value, error)) {
	f.start = func(p *pass) (rowFunction, error) {
		return func(i int) (value.Value, error) { return result(p, i) }, nil
	}
}

func ranking(info Info, place func(p *pass, i int) value.Value) func(*WindowFunction) error {
	return func(f *WindowFunction) error {
		f.Info = info
		f.eachRow(func(p *pass, i int) (value.Value, error) { return info.Convert(place(p, i)), nil })
		return nil
	}
}

func rowNumber(_ *pass, i int) value.Value { return integer(i + 1) }
func rank(p *pass, i int) value.Value      { return integer(p.peers(i).start + 1) }
func denseRank(p *pass, i int) value.Value { return integer(p.peerGroup(i) + 1) }

func percentRank(p *pass, i int) value.Value {
	return value.Float(float64(p.peers(i).start) / float64(max(len(p.Rows)-1, 1)))
}

func cumulativeShare(p *pass, i int) value.Value {
	return value.Float(float64(p.peers(i).end) / float64(len(p.Rows)))
}

// tiles builds NTILE. The first buckets take a row more than the others.
func tiles(f *WindowFunction) error {
	f.Info = rankInfo
	f.eachRow(func(p *pass, i int) (value.Value, error) {
		buckets, err := p.count(1, i, 0)
		if err != nil {
			return null, err
		}
		if buckets <= 0 {
			return null, fault.New(fault.ErrInvalid, "the argument of NTILE must be greater than 0").Numbered(4024)
		}
		size, larger := len(p.Rows)/buckets, len(p.Rows)%buckets
		if i < larger*(size+1) {
			return integer(i/(size+1) + 1), nil
		}
		return integer((i-larger)/size + 1), nil
	})
	return nil
}

// pickedInfo is the type of a function that gives the value of x in some row, or NULL.
func pickedInfo(x *Compiled) Info {
	if x.hasMembers() {
		return x.stringInfo()
	}
	return Info{Type: x.Type, Derivation: x.Derivation, boolean: x.boolean, typedJSON: x.typedJSON}
}

// picks makes f a function that gives its first argument.
func (f *WindowFunction) picks() {
	f.args[0] = f.args[0].timestamp()
	f.Info = pickedInfo(f.args[0])
}

// neighbour builds LAG and LEAD. A third argument stands in for a row that does not exist, as in MySQL.
func neighbour(side Side) func(*WindowFunction) error {
	return func(f *WindowFunction) (err error) {
		f.picks()
		results := []Evaluator{f.args[0].Eval, literal(&Literal{}).Eval}
		if len(f.args) == 3 {
			f.Info, results, err = alternatives([]*Compiled{f.args[0].Local(), f.args[2]})
		}
		f.eachRow(func(p *pass, i int) (value.Value, error) {
			distance, err := p.count(2, i, 1)
			if err != nil {
				return null, err
			}
			if at := i + int(side)*distance; at >= 0 && at < len(p.Rows) {
				return results[0](p.env, p.Rows[at])
			}
			return results[1](p.env, p.Rows[i])
		})
		return err
	}
}

// nthValue builds NTH_VALUE and FIRST_VALUE.
func nthValue(f *WindowFunction) error {
	f.picks()
	f.eachRow(func(p *pass, i int) (value.Value, error) {
		n, err := p.count(2, i, 1)
		rows := p.frameOf(i)
		if err != nil || n < 1 || n > rows.end-rows.start {
			return null, err
		}
		return f.args[0].Eval(p.env, p.Rows[rows.start+n-1])
	})
	return nil
}

func lastValue(f *WindowFunction) error {
	f.picks()
	f.eachRow(func(p *pass, i int) (value.Value, error) {
		if rows := p.frameOf(i); rows.start < rows.end {
			return f.args[0].Eval(p.env, p.Rows[rows.end-1])
		}
		return null, nil
	})
	return nil
}

// percentile makes f a function of a share, and of the values of ORDER BY that are not NULL.
func (f *WindowFunction) percentile(pick func(sorted []value.Value, share float64) value.Value) {
	f.start = func(p *pass) (rowFunction, error) {
		sorted, err := p.values(f.order)
		if err != nil {
			return nil, err
		}
		sorted = slices.DeleteFunc(sorted, value.Value.IsNull)
		share, err := f.args[0].Eval(p.env, p.Rows[0])
		if err != nil {
			return nil, err
		}
		if !share.Kind().IsNumber() || share.Float64() < 0 || share.Float64() > 1 {
			return nil, fault.New(fault.ErrInvalid, "%s takes a number from 0 to 1, not %s", f.name, share.Brief()).Numbered(4103)
		}
		result := null
		if len(sorted) > 0 {
			result = f.Convert(pick(sorted, share.Float64()))
		}
		return func(int) (value.Value, error) { return result, nil }, nil
	}
}

func continuousPercentile(f *WindowFunction) error {
	if !f.order.kind().IsNumber() {
		return fault.New(fault.ErrInvalid, "MEDIAN and PERCENTILE_CONT need numbers").Numbered(4101)
	}
	f.Info = shareInfo
	f.percentile(func(sorted []value.Value, share float64) value.Value {
		place := 1 + float64(share*float64(len(sorted)-1))
		below, above := math.Floor(place), math.Ceil(place)
		low, high := sorted[int(below)-1].Float64(), sorted[int(above)-1].Float64()
		if below == above {
			return value.Float(low)
		}
		return value.Float(float64((place-below)*high) + float64((above-place)*low))
	})
	return nil
}

func discretePercentile(f *WindowFunction) error {
	f.Info = pickedInfo(f.order)
	f.percentile(func(sorted []value.Value, share float64) value.Value {
		at := 0
		for float64(at+1)/float64(len(sorted)) < share {
			at++
		}
		return sorted[at]
	})
	return nil
}
