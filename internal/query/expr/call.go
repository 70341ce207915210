package expr

import (
	"fmt"
	"math"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// many is the greatest number of arguments of a function that has no limit.
const many = math.MaxInt

// function is an entry in the tables of functions.
type function struct {
	least, most int
	build       builder
}

// builder compiles one call of a function.
type builder func(c *call) (*Compiled, error)

// param prepares an argument for the function, as asNumber does.
type param func(*Compiled) *Compiled

// call is a function call whose arguments are compiled.
type call struct {
	*compilation
	name string
	args []*Compiled
	// unit is that of the second argument, if it was written as an INTERVAL.
	unit string
	// arrow is as in Call.
	arrow bool
}

var functionTables = []map[string]function{
	controlFunctions, stringFunctions, encodingFunctions, regexpFunctions, numberFunctions,
	dateFunctions, timeFunctions, jsonFunctions, geometryFunctions, lockFunctions,
	wordFunctions, cipherFunctions, addressFunctions, periodFunctions, jsonMergeFunctions, jsonSearchFunctions,
}

func findFunction(name string) (function, bool) {
	for _, table := range functionTables {
		if f, ok := table[name]; ok {
			return f, true
		}
	}
	return function{}, false
}

func (c *compilation) call(e *Call) (*Compiled, error) {
	site := &call{compilation: c, name: strings.ToUpper(e.Name), arrow: e.Arrow}
	f, ok := findFunction(strings.ToLower(e.Name))
	if !ok {
		return nil, fault.New(fault.ErrUnsupported, "the function %s is not supported", site.name).
			Numbered(fault.DoesNotExist)
	}
	if err := checkCount(site.name, len(e.Args), f.least, f.most); err != nil {
		return nil, err
	}
	operands := e.Args
	if len(operands) == 2 && takesInterval(site.name) {
		if interval, ok := operands[1].(*Interval); ok {
			operands, site.unit = []Expr{operands[0], interval.X}, strings.ToUpper(interval.Unit)
		}
	}
	var err error
	if site.args, err = c.compileAll(operands...); err != nil {
		return nil, err
	}
	if _, takesText := stringFunctions[strings.ToLower(e.Name)]; takesText {
		site.args = allFilled(site.args)
	}
	return f.build(site)
}

func takesInterval(name string) bool {
	return name == "DATE_ADD" || name == "DATE_SUB" || name == "ADDDATE" || name == "SUBDATE"
}

func checkCount(name string, got, least, most int) error {
	want := fmt.Sprint(least, " to ", most)
	switch {
	case least <= got && got <= most:
		return nil
	case most == least:
		want = fmt.Sprint(least)
	case most == many:
		want = fmt.Sprint("at least ", least)
	}
	return fault.New(fault.ErrInvalid, "%s takes %s argument(s), not %d", name, want, got).
		Numbered(fault.WrongArgumentCount)
}

// prepared returns the arguments after their params; the last param serves the rest.
func (c *call) prepared(params ...param) []*Compiled {
	operands := make([]*Compiled, len(c.args))
	for i, x := range c.args {
		operands[i] = params[min(i, len(params)-1)](x)
	}
	return operands
}

// apply returns the call that is NULL if an argument is, and else op's result.
func (c *call) apply(info Info, op operation, params ...param) *Compiled {
	return apply(info, op, c.prepared(params...)...)
}

// returning builds a function whose result has a fixed type.
func returning(t value.Type, op operation, params ...param) builder {
	return func(c *call) (*Compiled, error) {
		return c.apply(Info{Type: t, Derivation: DerivationLiteral}, op, params...), nil
	}
}

// digits returns how many digits x has after the seconds once it is converted
// to the given temporal kind.
func (c *call) digits(x *Compiled, kind value.Kind) int {
	switch {
	case x.dated:
		return x.Type.Scale
	case x.kind() != value.KindNull && !x.kind().IsString():
		return min(x.scale(), value.MaxDigits)
	}
	convert := asDateTime
	if kind == value.KindTime {
		convert = asTime
	}
	if v, ok := c.known(convert(x)); ok && !v.IsNull() {
		return v.Scale()
	}
	return value.MaxDigits
}
