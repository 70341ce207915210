package relkey

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"reflect"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
)

// maxNesting leaves room for the levels that a condition adds by itself.
const maxNesting = expr.MaxDepth / 2

// never is the condition that no row meets. Nil is the one that all meet.
var never expr.Expr = &expr.Literal{Value: value.Bool(false), Bool: true}

// Condition selects rows for [Query.Where] and [If]. Text compares by its
// column's collation. As in SQL, a comparison with a column that is NULL neither holds nor
// fails, so [Not] leaves such a row out too. In a nullzero field NULL counts as zero.
type Condition struct {
	// name and the builder's record of columns and values identify what build returns.
	name  string
	build func(*builder) expr.Expr
	// equality is set by Eq, which the server can check as part of a write.
	equality *equality
}

type equality struct {
	column string
	value  any
}

// builder makes a logical statement whose values are all placeholders. It keeps
// the first error, and after one its results mean nothing.
type builder struct {
	call call
	// table is the one whose columns are being named: the call's, or a subquery's.
	table *binding
	args  []value.Value
	// shape records every choice that was made, so it identifies the statement.
	shape []byte
	depth int
	// negated says that an odd number of Not lie around the condition that is being built.
	negated bool
	// skipEmpty takes a test against empty text, which every value passes, for no condition.
	skipEmpty bool
	err       error
	// These save the usual statement from growing its slices.
	shapeRoom [128]byte
	argRoom   [4]value.Value
}

func (c call) newBuilder(verb string) *builder {
	b := &builder{call: c, table: c.binding}
	b.shape, b.args = b.shapeRoom[:0], b.argRoom[:0]
	b.note(c.signature, 0)
	b.note(verb, 0)
	return b
}

func (b *builder) note(word string, n int) {
	b.shape = binary.AppendUvarint(append(append(b.shape, word...), 0), uint64(n))
}

// fail keeps err, and reports whether there is one.
func (b *builder) fail(err error) bool {
	if b.err == nil {
		b.err = err
	}
	return err != nil
}

func (b *builder) column(position int) expr.Expr {
	if member := b.table.member; member != nil {
		b.note("member", 0)
		b.note(member.String(), 0)
		return member
	}
	b.note("column", position)
	return &expr.Column{Name: b.table.Table.Columns[position].Name}
}

// within runs build on the columns of another binding.
func (b *builder) within(table *binding, build func() expr.Expr) expr.Expr {
	outer := b.table
	b.table = table
	e := build()
	b.table = outer
	return e
}

func (b *builder) argument(v value.Value, err error) expr.Expr {
	b.fail(err)
	b.note("?", 0)
	b.args = append(b.args, v)
	return &expr.Param{Index: len(b.args) - 1}
}

func (b *builder) number(n int) expr.Expr { return b.argument(value.Int(int64(n)), nil) }

func (b *builder) condition(c Condition) expr.Expr {
	switch {
	case c.build == nil:
		b.fail(b.table.errorf(ErrInvalid, "a Condition is zero; And() is the one that always holds"))
		return nil
	case b.depth == maxNesting:
		b.fail(b.table.errorf(ErrLimit, "conditions nest at most %d deep", maxNesting))
		return nil
	}
	b.depth++
	b.note(c.name, 0)
	e := c.build(b)
	b.note(")", 0)
	b.depth--
	return e
}

func (b *builder) all(conditions []Condition) expr.Expr {
	parts := make([]expr.Expr, len(conditions))
	for i, c := range conditions {
		parts[i] = b.condition(c)
	}
	if slices.Contains(parts, never) {
		return never
	}
	return expr.AllOf(parts...)
}

// oneOf is IN for Go values, among which nil finds NULL.
func (b *builder) oneOf(position int, values []any) expr.Expr {
	column := b.column(position)
	var list []expr.Expr
	var null expr.Expr
	wantsZero := false
	for _, arg := range values {
		v, err := b.table.Value(position, arg)
		if err != nil || !v.IsNull() {
			list = append(list, b.argument(v, err))
		} else {
			b.note("null", 0)
			null = &expr.Is{X: column, Test: expr.IsNull}
			wantsZero = wantsZero || arg != nil
		}
	}
	zero, _ := b.table.Zero(position)
	if wantsZero && !zero.IsNull() {
		// SQL, or a struct without nullzero, may have stored the zero itself.
		list = append(list, b.argument(zero, nil))
	}
	if len(list) == 0 && null != nil {
		return null
	}
	return expr.AnyOf(among(column, list), null)
}

func among(x expr.Expr, list []expr.Expr) expr.Expr {
	switch len(list) {
	case 0:
		return never
	case 1:
		return &expr.Binary{Op: expr.Eq, Left: x, Right: list[0]}
	}
	return &expr.In{X: x, List: list}
}

func (b *builder) distance(column int, from Point) expr.Expr {
	typ := b.table.Table.Columns[column].Type
	if typ.Base != value.TypePoint {
		b.fail(b.table.columnErrorf(column, ErrInvalid, "its type is %s, not POINT", typ))
	} else if !(math.Abs(from.Lon) <= 180 && math.Abs(from.Lat) <= 90) {
		b.fail(b.table.columnErrorf(column, ErrInvalid,
			"%v is not a longitude from -180 to 180 and a latitude from -90 to 90", from))
	}
	lon, lat := b.argument(value.Float(from.Lon), nil), b.argument(value.Float(from.Lat), nil)
	centre := &expr.Call{Name: "POINT", Args: []expr.Expr{lon, lat}}
	return &expr.Call{Name: "ST_Distance_Sphere", Args: []expr.Expr{b.column(column), centre}}
}

// from returns a query of the table that has no items yet.
func (b *builder) from(where expr.Expr) query.Select {
	name := b.table.Table.Name()
	if b.table.groups != nil {
		return query.Select{From: &query.Derived{Query: b.groups(), Alias: name}, Where: where}
	}
	return query.Select{From: &query.Table{Name: name}, Where: b.forPartialKeys(where)}
}

// fields returns the items that a struct is decoded from.
func (b *binding) fields() []query.Item {
	if b.output != nil {
		items := make([]query.Item, len(b.output.Sources))
		for i, source := range b.output.Sources {
			items[i].Expr = source
		}
		return items
	}
	items := make([]query.Item, len(b.Columns))
	for i, column := range b.Columns {
		items[i].Expr = &expr.Column{Name: b.Table.Columns[column].Name}
	}
	return items
}

// decodeFields fills a struct from the values of fields.
func (b *binding) decodeFields(dst reflect.Value, values []value.Value) error {
	return cmp.Or(b.output, b.Binding).DecodeSelected(dst, values)
}

// run runs what has been built. It calls finish only for a shape that has no plan yet.
func (b *builder) run(env exec.Env, finish func() query.Statement) (*exec.Result, error) {
	if b.err != nil {
		return nil, b.err
	}
	return b.call.statements.prepare(b.shape, finish).Run(b.call.ctx, env, b.args...)
}

// drain lends each row of a result to use, until that fails, and closes it.
func drain(result *exec.Result, use func([]value.Value) error) error {
	defer result.Close()
	for {
		values, err := result.Borrow()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if err := use(values); err != nil {
			return err
		}
	}
}

// compile returns a test of whether a row meets a condition that has been built.
func (b *builder) compile(e expr.Expr) (func(schema.Row) (bool, error), error) {
	t := b.table.Table
	var compiler expr.Compiler
	for _, arg := range b.args {
		compiler.Params = append(compiler.Params, expr.TypeOf(arg))
	}
	compiler.Resolve = func(e expr.Expr) (*expr.Compiled, error) {
		if e == b.table.member {
			return compiler.Compile(&expr.Slot{Type: t.Columns[0].Type})
		}
		switch e := e.(type) {
		case *expr.Subquery:
			return nil, b.table.errorf(ErrUnsupported, "If takes no condition on another table; use Where or Transact")
		case *expr.Column:
			column, _ := t.Column(e.Name)
			return compiler.Compile(&expr.Slot{Index: column, Type: t.Columns[column].Type, Name: e.Name})
		}
		return nil, nil
	}
	compiled, err := compiler.Compile(e)
	return func(row schema.Row) (bool, error) { return compiled.Holds(&expr.Env{Args: b.args}, row) }, err
}

// coalesce is COALESCE(column, zero).
func (b *builder) coalesce(column int, zero value.Value) expr.Expr {
	b.note("coalesce", 0)
	return &expr.Call{Name: "COALESCE", Args: []expr.Expr{b.column(column), b.argument(zero, nil)}}
}
