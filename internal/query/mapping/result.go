package mapping

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// The result of a query is bound as a table that is not stored, whose columns have Sources.

// Aggregate is a function of a group's rows.
type Aggregate struct {
	// Function is as in a tag, such as sum. Column is empty to count rows.
	Function, Column string
}

var aggregateFunctions = []string{"count", "sum", "min", "max", "avg"}

// results has the Struct of each type that a query has been read into.
var results sync.Map

// ExamineResult is Examine for a struct that a query is read into, whose fields may be aggregates.
func ExamineResult(table string, t reflect.Type) (*Struct, error) {
	known, _ := results.Load(t)
	if s, found := known.(*Struct); found {
		return s, nil
	}
	s, err := examine(table, t)
	if err == nil {
		results.Store(t, s)
	}
	return s, err
}

// Computing returns the struct with an aggregate for its first field.
func (s *Struct) Computing(a Aggregate) *Struct {
	fields := slices.Clone(s.fields)
	fields[0].aggregate, fields[0].column, fields[0].name = a, a.Column, a.Function
	return &Struct{fields: fields}
}

func (s *Struct) refuseAggregates() error {
	for i := range s.fields {
		if f := &s.fields[i]; f.aggregate.Function != "" {
			return f.errorf(fault.ErrInvalid, "%s is for the result of GroupBy", f.aggregate.Function)
		}
	}
	return nil
}

// bindComputed binds the struct to columns that are computed from the rows of a table.
func (s *Struct) bindComputed(from *schema.Table, columns []schema.Column, sources ...expr.Expr) (*Binding, error) {
	def := schema.Definition{Name: from.Name(), Columns: columns, Options: schema.Options{Layout: schema.Hash}}
	t, err := schema.Resolve(def)
	if err != nil {
		return nil, err
	}
	b, err := s.Bind(t)
	if err == nil {
		b.Sources = sources
	}
	return b, err
}

// Source returns the expression that reads a column which Find has given.
func (b *Binding) Source(found *Binding, column int) expr.Expr {
	if found != b {
		return found.Sources[column]
	}
	return &expr.Column{Name: b.Table.Columns[column].Name}
}

// input is a column or a member that a result is computed from.
type input struct {
	column schema.Column
	source expr.Expr
	// zero is what its NULL counts as, if nullZero is set.
	zero     value.Value
	nullZero bool
}

func (b *Binding) input(name string, like reflect.Type) (input, error) {
	found, position, err := b.Find(name, like)
	if err != nil {
		return input{}, err
	}
	c := &found.Table.Columns[position]
	in := input{column: schema.Column{Name: name, Type: c.Type, NotNull: c.NotNull}, source: b.Source(found, position)}
	in.zero, in.nullZero = found.Zero(position)
	return in, nil
}

// value is the source as Go sees it.
func (in *input) value() expr.Expr {
	if in.zero.IsNull() {
		return in.source
	}
	return call("COALESCE", in.source, &expr.Literal{Value: in.zero})
}

// Select binds the struct to those columns of another binding that it has fields for.
func (s *Struct) Select(from *Binding) (*Binding, error) {
	if err := s.refuseAggregates(); err != nil {
		return nil, inTable(err, from.Table.Name())
	}
	fields := slices.Clone(s.fields)
	columns, sources := make([]schema.Column, len(fields)), make([]expr.Expr, len(fields))
	for i := range fields {
		f := &fields[i]
		f.column = f.nameIn(from.Table)
		base, _ := unwrap(f.typ)
		in, err := from.input(f.column, base)
		if err != nil {
			return nil, err
		}
		f.nullZero = f.nullZero || in.nullZero
		columns[i], sources[i] = in.column, in.source
	}
	return (&Struct{fields: fields}).bindComputed(from.Table, columns, sources...)
}

// Group binds the struct to the groups of another binding's rows. The table's Key is the
// columns that they are grouped by, which come first.
func (s *Struct) Group(from *Binding, by []string) (*Binding, error) {
	var columns []schema.Column
	var sources []expr.Expr
	var key []int
	fields := slices.Clone(s.fields)
	for i, name := range by {
		var like reflect.Type
		at := slices.IndexFunc(fields, func(f field) bool { return f.isFor(name) })
		if at >= 0 {
			like, _ = unwrap(fields[at].typ)
		}
		in, err := from.input(name, like)
		if err != nil {
			return nil, err
		}
		if at >= 0 && in.nullZero {
			fields[at].nullZero = true
		}
		columns, sources, key = append(columns, in.column), append(sources, in.value()), append(key, i)
	}
	for i := range fields {
		f := &fields[i]
		if f.aggregate.Function == "" && slices.ContainsFunc(by, f.isFor) {
			continue
		}
		source, typ, err := f.compute(from)
		if err != nil {
			return nil, inTable(err, from.Table.Name())
		}
		columns, sources = append(columns, schema.Column{Name: f.column, Type: typ}), append(sources, source)
	}
	b, err := (&Struct{fields: fields}).bindComputed(from.Table, columns, sources...)
	if err == nil {
		b.Table.Key = key
	}
	return b, err
}

// compute returns the expression of a field's aggregate, and its type.
func (f *field) compute(from *Binding) (expr.Expr, value.Type, error) {
	function, counter := f.aggregate.Function, value.Type{Base: value.TypeBigInt}
	of := func(args ...expr.Expr) expr.Expr { return &expr.Aggregate{Name: strings.ToUpper(function), Args: args} }
	like, _ := unwrap(f.typ)
	switch {
	case function == "":
		return nil, counter, f.errorf(fault.ErrInvalid, "the rows are not grouped by it, so its tag needs "+
			"an option after the name: count, sum=COLUMN, min=COLUMN, max=COLUMN or avg=COLUMN")
	case function == "count" && f.aggregate.Column == "":
		return of(), counter, nil
	case function == "count":
		like = Anything
	}
	in, err := from.input(f.aggregate.Column, like)
	typ := in.column.Type
	exact := value.Type{Base: value.TypeDecimal, Length: value.MaxPrecision, Scale: typ.Scale}
	switch {
	case err != nil, function == "count":
		return of(in.source), counter, err
	case function == "min", function == "max":
		return of(in.value()), typ, nil
	case !typ.Kind().IsNumber():
		return nil, typ, f.errorf(fault.ErrInvalid, "%s takes numbers, and the type of %s is %s",
			function, in.column.Name, typ)
	case function == "sum" && typ.Kind() == value.KindFloat:
		return call("COALESCE", of(in.source), integerLiteral(0)), doubleType, nil
	case function == "sum":
		return call("COALESCE", of(in.source), integerLiteral(0)), exact, nil
	case typ.Kind() == value.KindFloat, f.form() == formFloat:
		// An exact average would have only four more digits than its column.
		return of(&expr.Cast{X: in.value(), Type: doubleType}), doubleType, nil
	}
	const quotientDigits = 4
	exact.Scale = min(exact.Scale+quotientDigits, exactType.Scale)
	return &expr.Cast{X: of(in.value()), Type: exact}, exact, nil
}
