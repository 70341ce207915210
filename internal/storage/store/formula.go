package store

import (
	"errors"
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/script"
)

// Formula is a condition or a value that the script works out from the stored row, so that a write
// need not read it first. Each step takes the values that the steps before it have left, and leaves
// one. NULL behaves as in SQL, and truth is the number 1 or 0.
//
// The script gives the exact result or none: where SQL would raise an error, or Lua would lose
// digits, the batch fails with ErrUndecided.
type Formula []Step

// ErrUndecided means that a write with a Formula has changed nothing. The caller must read the row and decide.
var ErrUndecided = errors.New("the server cannot work out this write")

// Step is one step of a Formula.
type Step struct {
	Operator Operator
	// Column is the one to Read. For Constant and Compare it is any column of the values' type, or Number.
	Column int
	// Value is that of a Constant.
	Value value.Value
	// Accepts has the orders for which Compare is true.
	Accepts Orders
	// Type is the integer or decimal type that the result of arithmetic must fit.
	Type *value.Type
}

// Number stands in a Step's Column for integers and decimals of any size.
const Number = -1

// Operator says what a Step does.
type Operator byte

// The operators. Choose takes a condition, the value if that is true, and the value otherwise.
const (
	Read     Operator = script.StepColumn
	Constant Operator = script.StepConstant
	Compare  Operator = script.StepCompare
	And      Operator = script.StepAnd
	Or       Operator = script.StepOr
	IsNull   Operator = script.StepIsNull
	Choose   Operator = script.StepChoose
	Add      Operator = script.StepAdd
	Subtract Operator = script.StepSubtract
	Multiply Operator = script.StepMultiply
)

// Orders is a set of the ways in which one value can stand to the next.
type Orders uint8

// The orders.
const (
	Less    Orders = script.OrderLess
	Equal   Orders = script.OrderEqual
	Greater Orders = script.OrderGreater
)

// CanCompare reports whether a Formula can compare the values of a column, by its collation.
func CanCompare(t *schema.Table, column int) bool {
	switch typ := t.Columns[column].Type; {
	case typ.Kind() == value.KindFloat:
		return typ.Length == 0
	case typ.Kind().IsTemporal():
		// Other programs write dates in many ways.
		return !t.Def.Adopted
	default:
		return typ.Base < value.TypeJSON || typ.Base == value.TypeUUID
	}
}

// CanCompute reports whether a Formula can give a column its value. Unless the column is an
// integer or a decimal, that must be a constant that it admits, or come from a column of its type.
func CanCompute(t *schema.Table, column int) bool {
	// The limits on a row's size are checked in the client, so only short text is safe from them.
	const shortText = 255
	c := &t.Columns[column]
	switch typ := c.Type; {
	case c.Auto || c.Generated != nil || slices.Contains(t.Key, column) || slices.Contains(t.PartitionKey(), column):
		return false
	case script.IsExact(typ):
		return typ.Base != value.TypeBit && typ.Base != value.TypeYear
	case typ.Base == value.TypeChar || typ.Base == value.TypeVarChar:
		return typ.Length > 0 && typ.Length <= shortText
	case typ.Base == value.TypeEnum:
		return !typ.Blank
	default:
		return !t.Def.Adopted && !typ.Kind().IsString()
	}
}

// HasFormula reports whether an operation can fail with ErrUndecided.
func (op *Op) HasFormula() bool {
	return op.When != nil || slices.ContainsFunc(op.Set, func(a Assignment) bool { return a.Formula != nil })
}

// putFormula sends a term whose text is the number of its steps' arguments.
func (b *batch) putFormula(t *table, column int, f Formula) {
	b.uses |= script.Formulas
	b.put(script.TermHead(script.SignFormula, column), "")
	first := len(b.args)
	for len(f) > 0 {
		if startsWithBound(f) {
			b.put(script.TermHead(script.StepBound, f[0].Column), strconv.Itoa(int(f[2].Accepts)), f[1].Value.String())
			f = f[3:]
			continue
		}
		b.putFormulaStep(t, &f[0])
		f = f[1:]
	}
	b.args[first-1] = strconv.Itoa(len(b.args) - first)
}

// startsWithBound reports whether the first steps compare a column with a number. That is so common that it is sent as one.
func startsWithBound(f Formula) bool {
	return len(f) >= 3 && f[0].Operator == Read && f[1].Operator == Constant && f[2].Operator == Compare &&
		f[1].Column == Number && f[2].Column == Number && !f[1].Value.IsNull()
}

func (b *batch) putFormulaStep(t *table, s *Step) {
	sign, column := byte(s.Operator), Number
	var first, second string
	switch s.Operator {
	case Read:
		column = s.Column
	case Constant:
		switch {
		case s.Value.IsNull():
			sign = script.StepNull
		case s.Column == Number:
			first = s.Value.String()
		default:
			first = t.wire(s.Column, s.Value)
		}
	case Compare:
		first = strconv.Itoa(int(s.Accepts))
		if s.Column != Number && !script.IsExact(t.Table.Columns[s.Column].Type) {
			column = s.Column
			b.uses |= script.SortFields
		}
	case Add, Subtract, Multiply:
		first, second = exactRange(s.Type)
	case And, Or, IsNull, Choose:
	}
	b.put(script.TermHead(sign, column), first, second)
}

// putComputed sends an assignment of a formula, with the steps that fit its result to the column.
func (b *batch) putComputed(t *table, a Assignment) error {
	c := &t.Table.Columns[a.Column]
	exact := script.IsExact(c.Type)
	// A text could make a key that belongs to another table's template.
	if !CanCompute(t.Table, a.Column) || !exact && b.view.registry.Custom() {
		return ErrUndecided
	}
	f := slices.Clip(a.Formula)
	if c.NotNull {
		f = append(f, Step{Operator: script.StepNotNull})
	}
	if !exact {
		b.putFormula(t, a.Column, f)
		return nil
	}
	zero := Step{Operator: Constant, Column: Number, Value: value.Int(0)}
	b.putFormula(t, a.Column, append(f, zero, Step{Operator: Add, Type: &c.Type}))
	ends := b.args[len(b.args)-2:]
	ends[0], ends[1] = narrowRange(t.Table, a.Column, ends[0], ends[1])
	b.putHoles(t, a.Column)
	return nil
}
