package mapping

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/relkey/relkey/internal/base/exactjson"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// Binding converts between a struct and the rows of one revision of a table. It is
// safe for concurrent use. A struct is passed as an addressable reflect.Value.
type Binding struct {
	Table *schema.Table
	// Columns lists the columns that the struct has, in the order of its fields.
	Columns []int
	// Flat says that a copy of a decoded struct shares nothing with it that can be changed.
	Flat bool
	// Sources compute the columns of a table that is not stored.
	Sources []expr.Expr

	// fields has an entry for each column, whose field is nil if the struct lacks it.
	fields []boundField
	// blank holds the defaults of the columns that the struct lacks, and timed
	// says that some of them depend on the time.
	blank schema.Row
	timed bool
}

type boundField struct {
	*field
	codec
	// verbatim says that the column changes none of the field's values.
	verbatim bool
	// merges says that the field is JSON to which a newer type may have added members.
	merges bool
	// volatile says that the default is a function of the time or of chance, such as UUID().
	volatile bool
	// zero is what NULL stands for in a nullzero field.
	zero value.Value
	// arguments maps each reflect.Type that was used for this column to its codec.
	arguments sync.Map
}

// Bind matches the struct's fields with a table's columns.
func (s *Struct) Bind(t *schema.Table) (*Binding, error) {
	b := &Binding{Table: t, Flat: true, fields: make([]boundField, len(t.Columns)), blank: t.NewRow(time.Time{})}
	for i := range s.fields {
		f := &s.fields[i]
		column, found := t.Column(f.nameIn(t))
		if !found {
			return nil, f.errorf(fault.ErrSchema, "the table has no such column").InTable(t.Name())
		}
		c, err := f.bind(&t.Columns[column])
		if err != nil {
			return nil, inTable(err, t.Name())
		}
		b.fields[column].field, b.fields[column].codec, b.Flat = f, c, b.Flat && flat(f.typ)
		b.fields[column].verbatim = f.storesVerbatim(t.Columns[column].Type)
		base, _ := unwrap(f.typ)
		b.fields[column].merges = f.form() == formJSON && exactjson.HasStruct(base)
		if f.readsNullAsZero(&t.Columns[column]) {
			b.fields[column].zero = f.zeroIn(t.Columns[column].Type)
		}
		b.Columns = append(b.Columns, column)
	}
	if rules := t.Rules(); rules != nil {
		for _, d := range rules.Defaults {
			b.fields[d.Column].volatile = d.Volatile
		}
	}
	b.timed = slices.ContainsFunc(t.Columns, func(c schema.Column) bool { return c.DefaultNow })
	return b, nil
}

func flat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return flat(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if t != timeType && !flat(field.Type) {
				return false
			}
		}
		return true
	default:
		return t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String
	}
}

func inTable(err error, table string) error {
	if placed, ok := errors.AsType[*fault.Error](err); ok {
		placed.Table = table
	}
	return err
}

// place returns a codec's failure as one of the given kind about a column. It
// keeps the cause, which may come from the caller's own method.
func (b *Binding) place(kind error, column int, what string, cause error) error {
	placed := fault.New(kind, "%s%v", what, cause).InColumn(b.Table.Name(), b.Table.Columns[column].Name)
	return &placedError{placed, cause}
}

type placedError struct {
	placed *fault.Error
	cause  error
}

func (e *placedError) Error() string   { return e.placed.Error() }
func (e *placedError) Unwrap() []error { return []error{e.placed, e.cause} }

// Column finds a column by its name.
func (b *Binding) Column(name string) (int, error) {
	if column, found := b.Position(name); found {
		return column, nil
	}
	hint := ""
	for _, column := range b.Columns {
		if f := b.fields[column].field; snakeCase(name) == snakeCase(f.goName) {
			hint = fmt.Sprintf("; the column of field %s is %s", f.name, f.column)
		}
	}
	return 0, fault.New(fault.ErrSchema, "no such column%s", hint).InColumn(b.Table.Name(), name)
}

// Positions finds several columns. The slice is not nil.
func (b *Binding) Positions(names []string) (columns []int, err error) {
	columns = make([]int, len(names))
	for i := 0; err == nil && i < len(names); i++ {
		columns[i], err = b.Column(names[i])
	}
	return columns, err
}

// Has reports whether the struct has a field for a column.
func (b *Binding) Has(column int) bool { return b.fields[column].field != nil }

// Unset reports whether the struct leaves a column to the table: it lacks the
// field, the column is generated, or the field is zero where each row gets a value of its own.
func (b *Binding) Unset(row reflect.Value, column int) bool {
	c := &b.Table.Columns[column]
	if !b.Has(column) || c.Generated != nil {
		return true
	}
	return (c.Auto || c.DefaultNow || b.fields[column].volatile) && isZero(b.fields[column].of(row))
}

// Field returns a struct's value for a column.
func (b *Binding) Field(row reflect.Value, column int) (value.Value, error) {
	f := &b.fields[column]
	if f.field == nil {
		return value.Value{}, b.place(fault.ErrInvalid, column, "", fmt.Errorf("%v has no field for it", row.Type()))
	}
	v, err := f.encode(f.of(row))
	if err != nil {
		return v, b.place(fault.ErrInvalid, column, "field "+f.name+": ", err)
	}
	return v, nil
}

// Fields returns a struct's values for several columns.
func (b *Binding) Fields(row reflect.Value, columns []int) (tuple schema.Row, err error) {
	tuple = make(schema.Row, len(columns))
	for i := 0; err == nil && i < len(columns); i++ {
		tuple[i], err = b.Field(row, columns[i])
	}
	return tuple, err
}

// NewRow returns the row to insert for a struct. Unset columns get their defaults.
func (b *Binding) NewRow(src reflect.Value) (row schema.Row, err error) {
	if b.timed {
		row = b.Table.NewRow(time.Now())
	} else {
		row = slices.Clone(b.blank)
	}
	for _, column := range b.Columns {
		if !b.Unset(src, column) {
			row[column], err = b.Field(src, column)
			if err != nil {
				return nil, err
			}
		}
	}
	if b.Table.Rules() == nil {
		return row, nil
	}
	return row, b.Table.Complete(row, func(column int) bool { return b.Unset(src, column) }, time.Now())
}

// Merges reports whether a column may hold JSON members that its field does not have.
func (b *Binding) Merges(column int) bool { return b.fields[column].merges }

// Merge returns a field's JSON with those members of the stored value.
func (b *Binding) Merge(column int, stored, written value.Value) (value.Value, error) {
	if stored.IsNull() {
		return written, nil
	}
	f := &b.fields[column]
	typ, _ := unwrap(f.typ)
	merged, err := exactjson.Merge(typ, stored.String(), written.String())
	if err != nil {
		err = fmt.Errorf("%w; add them to the struct, or replace the whole value with Set", err)
		return written, b.place(fault.ErrSchema, column, "field "+f.name+": ", err)
	}
	return value.Text(merged), nil
}

// Fill sets the field of one column, if the struct has it.
func (b *Binding) Fill(dst reflect.Value, column int, v value.Value) error {
	f := &b.fields[column]
	if f.field == nil {
		return nil
	}
	if err := f.decode(f.of(dst), v); err != nil {
		return b.place(fault.ErrSchema, column, "field "+f.name+": ", err)
	}
	return nil
}

// Decode fills a struct from a whole row.
func (b *Binding) Decode(dst reflect.Value, row schema.Row) (err error) {
	for i := 0; err == nil && i < len(b.Columns); i++ {
		err = b.Fill(dst, b.Columns[i], row[b.Columns[i]])
	}
	return err
}

// DecodeSelected fills a struct from values in the order of Columns.
func (b *Binding) DecodeSelected(dst reflect.Value, values []value.Value) (err error) {
	for i := 0; err == nil && i < len(b.Columns); i++ {
		err = b.Fill(dst, b.Columns[i], values[i])
	}
	return err
}
