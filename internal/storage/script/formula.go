package script

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// The steps of a formula. Package store describes them.
const (
	StepColumn   = 'c'
	StepConstant = 'k'
	StepNull     = '!' // the constant NULL
	StepCompare  = '='
	StepBound    = '<' // StepColumn, a StepConstant that is a number, and StepCompare
	StepAnd      = '&'
	StepOr       = '|'
	StepIsNull   = '?'
	StepNotNull  = '.' // leaves a value alone, and makes NULL undecided
	StepChoose   = ':'
	StepAdd      = '+'
	StepSubtract = '-'
	StepMultiply = '*'
)

// The outcomes of a comparison, as bits.
const (
	OrderLess    = 1
	OrderEqual   = 2
	OrderGreater = 4
)

const (
	// doubleDigits is how many decimal digits a double is sure to keep.
	doubleDigits = 15
	// maxCompared is the most bytes of a text that a formula puts in order.
	maxCompared = 1024
)

// IsExact reports whether formulas take the values of a type as numbers. Others they compare as indexes do.
func IsExact(t value.Type) bool {
	class := keys.ClassOf(t)
	return class == keys.ClassInteger || class == keys.ClassDecimal
}

// Compute renders the function that works out a formula for a row of the table, if the script needs one.
func (d *description) Compute() string {
	switch {
	case d.linker.Uses&SortFields != 0:
		return "function(row, first, last) return evaluate(row, first, last, " + d.sortField() + ") end"
	case d.linker.Uses&Formulas != 0:
		return "evaluate"
	}
	return ""
}

// sortField renders a function that encodes a column's stored text as a sorted index does.
func (d *description) sortField() string {
	var fields []string
	tests := map[string][]string{}
	for column, c := range d.table.Def.Columns {
		if IsExact(c.Type) {
			continue
		}
		text := "s"
		if d.table.base64(column) {
			text = "unbase64(s)"
		}
		field := fmt.Sprintf(encodingOf(c.Type).field, text)
		if !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
		tests[field] = append(tests[field], "column == "+d.Ordinal(column))
	}
	branches := each(fields, func(field string) string {
		return "if " + strings.Join(tests[field], " or ") + " then return " + field + " end "
	})
	return "function(column, s) " + strings.Join(branches, "") + "end"
}
