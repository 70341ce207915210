package expr

import (
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Mode says which of MariaDB's rules a session has chosen. The zero Mode is MariaDB's default.
type Mode struct {
	// Lax lets a write go on after a warning, with the nearest value that fits.
	Lax bool
	// QuietDivision makes a division by zero NULL without a warning.
	QuietDivision bool
	// NoZeroDate makes 0000-00-00 a wrong date, and NoZeroInDate one such as 2026-00-01.
	NoZeroDate, NoZeroInDate bool
	// InvalidDates asks that dates such as 2026-02-31 be kept.
	InvalidDates bool
	// FullGroupBy refuses a grouped query that shows a column which it does not group by.
	FullGroupBy bool
	// NoNotes drops the warnings of the lowest level.
	NoNotes bool
}

// Forbids reports whether v is a date with zeros that the mode does not allow.
func (m Mode) Forbids(v value.Value) bool {
	if !m.NoZeroDate && !m.NoZeroInDate || v.Kind() != value.KindDate && v.Kind() != value.KindDateTime {
		return false
	}
	c := v.Civil()
	if c.Year == 0 && c.Month == 0 && c.Day == 0 {
		return m.NoZeroDate
	}
	return m.NoZeroInDate && (c.Month == 0 || c.Day == 0)
}

// Report adds a warning that never fails the statement.
func (env *Env) Report(level fault.Level, err error) {
	if env.Warnings != nil && (level != fault.LevelNote || !env.Mode.NoNotes) {
		env.Warnings.Add(level, err)
	}
}

// Warn adds a warning and returns nil. A strict Env returns the error instead.
func (env *Env) Warn(err error) error {
	if env.Strict {
		return err
	}
	env.Report(fault.LevelWarning, err)
	return nil
}

// Fit converts v as a column of type t does. In place of what does not fit it gives the nearest value, and warns.
func (env *Env) Fit(t value.Type, v value.Value) (value.Value, error) {
	fitted, err := t.Coerce(v)
	if err == nil {
		return fitted, nil
	}
	nearest, ok := t.Nearest(v)
	if !ok {
		return null, err
	}
	return nearest, env.Warn(err)
}

// warn raises a warning about a wrong value, and returns NULL.
func (a args) warn(format string, details ...any) value.Value {
	return a.warnAs(fault.TruncatedValue, format, details...)
}

// warnAs is warn with another number.
func (a args) warnAs(number uint16, format string, details ...any) value.Value {
	return a.raise(fault.New(fault.ErrInvalid, format, details...).Numbered(number))
}

// raise adds a warning, or fails the operation in a strict Env, and returns NULL.
func (a args) raise(warning *fault.Error) value.Value {
	if err := a.env.Warn(warning); err != nil {
		return a.fail(err)
	}
	return null
}

func (a args) divisionByZero() value.Value {
	if a.env.Mode.QuietDivision {
		return null
	}
	return a.raise(fault.New(fault.ErrInvalid, "division by zero").Numbered(fault.DivisionByZero).Worded("Division by 0"))
}

// misread warns that not all of v could be read as a value of the named type.
func (env *Env) misread(v value.Value, typeName string) error {
	// A scan may meet millions of these.
	switch {
	case env.Strict:
	case env.Warnings == nil:
		return nil
	case env.Warnings.Count >= fault.MaxWarnings:
		env.Warnings.Count++
		return nil
	}
	return env.Warn(truncation(v, typeName))
}

func truncation(v value.Value, typeName string) *fault.Error {
	return fault.New(fault.ErrInvalid, "%s is not a valid %s", v.Brief(), typeName).
		Numbered(fault.TruncatedValue).Worded("Truncated incorrect %s value: '%s'", typeName, Excerpt(v))
}

// Excerpt returns as much of a value as MariaDB quotes in a message.
func Excerpt(v value.Value) string {
	const longest = 128
	text := v.String()
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), longest)], "?"))
}

// misreads names the type as which the comparison cannot read all of v, a value of the given side, or gives "".
func (c *Comparer) misreads(side Info, v value.Value) string {
	clean, typeName := true, ""
	switch {
	case v.IsNull() || side.extracted || side.Type.Base == value.TypeYear:
	case c.class == classExact:
		clean, typeName = side.number(v).IsNumeric(), "DECIMAL"
	case c.class == classDouble:
		clean, typeName = side.number(v).IsNumeric(), "DOUBLE"
	case c.class == classDateTime && v.Kind() != value.KindTime:
		_, clean = v.ToDateBound()
		typeName = "datetime"
	case c.class == classTime:
		_, clean = v.ToTime()
		typeName = "time"
	}
	if clean {
		return ""
	}
	return typeName
}

// check warns if the comparison cannot read all of v.
func (c *Comparer) check(env *Env, side Info, v value.Value) error {
	typeName := c.misreads(side, v)
	switch {
	case typeName == "":
		return nil
	case side.constant && c.prepares(v):
		env.Report(fault.LevelWarning, truncation(v, typeName))
		return nil
	}
	return env.misread(v, typeName)
}

// prepareFor notes a side that is a BIGINT column, to whose type MariaDB converts constants beforehand.
func (c *Comparer) prepareFor(sides ...Info) {
	for _, side := range sides {
		if side.column && side.Type.Base == value.TypeBigInt {
			c.preparedFor = new(side.Type)
		}
	}
}

func (c *Comparer) prepares(v value.Value) bool {
	if c.preparedFor == nil {
		return c.prepared
	}
	_, holds := c.preparedFor.Exact(c.normalize(v))
	return holds
}

// Reads reports whether the comparison takes v, a value of the given side, without a warning.
func (c Comparer) Reads(side Info, v value.Value) bool { return c.misreads(side, v) == "" }

// Read returns what the comparison makes of v.
func (c Comparer) Read(v value.Value) value.Value { return c.normalize(v) }

// Operand returns one side of the comparison, made to warn of the values that it cannot read in full.
func (c Comparer) Operand(x *Compiled) *Compiled {
	own := classOf(x.Info)
	if own == c.class || own == classNull || c.class < classExact || own != classString && c.class < classDateTime {
		return x
	}
	checked := func(eval Evaluator) Evaluator {
		return func(env *Env, row []value.Value) (value.Value, error) {
			v, err := eval(env, row)
			if err == nil {
				err = c.check(env, x.Info, v)
			}
			return v, err
		}
	}
	return &Compiled{Info: x.Info, Eval: checked(x.Eval), unrounded: checked(x.exact()), plain: x.plain}
}

// rowOperands is Operand for each column of a row.
func rowOperands(comparers []Comparer, row []*Compiled) []*Compiled {
	checked := make([]*Compiled, len(row))
	for i, x := range row {
		checked[i] = comparers[i].Operand(x)
		if comparers[i].class == classDouble {
			// As outside a row, a quotient meets a double before it is rounded.
			checked[i] = &Compiled{Info: x.Info, Eval: checked[i].exact(), plain: x.plain}
		}
	}
	return checked
}

// asAllowedDate is asDateTime that also gives NULL for a date that the mode forbids.
func asAllowedDate(x *Compiled) *Compiled {
	return asTemporal(asDateTime(x), "datetime", func(env *Env, v value.Value) (value.Value, bool) {
		if env.Mode.Forbids(v) {
			return null, false
		}
		return v, true
	})
}
