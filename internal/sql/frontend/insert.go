package frontend

import (
	"fmt"
	"iter"
	"time"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// Insert is the rows of one INSERT or REPLACE of a dump. It does not depend on
// its Dump, so it may be read on another goroutine.
type Insert struct {
	Table string
	// Columns is nil for all columns.
	Columns         []string
	Ignore, Replace bool

	st       script.Statement
	settings settings
	source   charset.Charset
	// The rows are still text, or were parsed and take args.
	rows   *lower.Rows
	parsed [][]expr.Expr
	args   []value.Value

	// rowAt is the offset of the row that is being read. rest is the statement
	// from restAt on, with its place, so that lines are counted only once.
	rowAt, restAt int
	rest          script.Statement
}

// IsStep implements Step.
func (*Insert) IsStep() {}

func (d *Dump) newInsert(st script.Statement, head *query.Insert) *Insert {
	return &Insert{Table: head.Table, Columns: head.Columns, Ignore: head.Ignore, Replace: head.Replace, st: st, rest: st, settings: d.settings}
}

// RowError is a fault of one row. The rows after it can still be read.
type RowError struct {
	// Line is where the row starts, and Row its number in its statement, from 1.
	Line, Row int
	// Text is the row as it was written, with its parentheses, or else the
	// whole statement.
	Text string
	Err  error
}

func (e *RowError) Error() string { return fmt.Sprintf("line %d, row %d: %v", e.Line, e.Row, e.Err) }

// Unwrap returns the cause.
func (e *RowError) Unwrap() error { return e.Err }

// Rows returns fresh rows for t, with defaults filled in and values converted
// to the columns' types. NULL in the auto column asks for a new id, and
// the columns that expressions fill are left to the caller. An error
// that is not a *RowError is the last item.
func (in *Insert) Rows(t *schema.Table) iter.Seq2[schema.Row, error] {
	return func(yield func(schema.Row, error) bool) {
		b, err := in.builder(t)
		if err != nil {
			yield(nil, syntax.AtLine(in.st, err))
			return
		}
		if in.rows != nil {
			in.scan(b, yield)
			return
		}
		for i, values := range in.parsed {
			row, err := b.evaluate(values, in.args)
			if err != nil {
				err = &RowError{Line: in.st.Line, Row: i + 1, Text: in.st.Text, Err: err}
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

func (in *Insert) scan(b *rowBuilder, yield func(schema.Row, error) bool) {
	rows := *in.rows
	in.rest, in.restAt, in.rowAt = in.st, 0, 0
	var written lower.Row
	for n := 1; rows.Next(&written); n++ {
		var (
			row schema.Row
			err error
		)
		if in.rowAt = written.Start; written.Plain {
			row, err = b.build(written.Values)
		} else if row, err = b.parse(in.locate(&written)); err != nil && b.unreadable {
			yield(nil, err)
			return
		}
		if err != nil {
			st := in.locate(&written)
			err = &RowError{Line: st.Line, Row: n, Text: st.Text, Err: err}
		}
		if !yield(row, err) {
			return
		}
	}
	if after := rows.Rest(); after.Kind != script.End {
		yield(nil, syntax.Unexpected(in.st, after.Offset))
	}
}

// Line returns the line of the row that Rows has just given.
func (in *Insert) Line() int {
	in.rest.Line, in.rest.Column = in.rest.Place(in.rowAt - in.restAt)
	in.rest.Text, in.restAt = in.st.Text[in.rowAt:], in.rowAt
	return in.rest.Line
}

// locate returns the text and place of the row that is being read.
func (in *Insert) locate(row *lower.Row) script.Statement {
	line := in.Line()
	return script.Statement{Text: in.st.Text[row.Start:row.End], Line: line, Column: in.rest.Column}
}

// rowBuilder makes the rows of one statement.
type rowBuilder struct {
	*Insert
	table     *schema.Table
	positions []int
	defaults  schema.Row
	now       time.Time
	// unreadable is set by a syntax error.
	unreadable bool
}

func (in *Insert) builder(t *schema.Table) (b *rowBuilder, err error) {
	if in.settings.sqlMode.has(noEscapes) {
		return nil, syntax.Unsupported("sql_mode %s", noEscapes)
	}
	b = &rowBuilder{Insert: in, table: t, now: in.settings.mode.Zone.Now()}
	b.defaults = t.NewRow(b.now)
	for i, c := range t.Columns {
		if c.NotNull && c.Type.Base == value.TypeEnum && b.defaults[i].IsNull() {
			b.defaults[i] = c.Type.Zero()
		}
		if in.Columns == nil && i < t.Visible() {
			b.positions = append(b.positions, i)
		}
	}
	if in.Columns != nil {
		b.positions, err = t.Positions(in.Columns)
	}
	return b, err
}

// parse reads a row that holds more than literals.
func (b *rowBuilder) parse(row script.Statement) (schema.Row, error) {
	const head = "INSERT t VALUES "
	row.Text, row.Column = head+row.Text, row.Column-len(head)
	tree, err := syntax.Parse(row, b.settings.mode)
	if b.unreadable = err != nil; b.unreadable {
		return nil, err
	}
	l := lower.New(tree)
	insert, _ := l.Statement(tree.Node).(*query.Insert)
	if l.RefuseIf(len(tree.Params) > 0, "a placeholder in a dump"); l.Err != nil {
		return nil, l.Err
	}
	return b.evaluate(insert.Rows[0], b.settings.arguments(l.Variables))
}

func (b *rowBuilder) evaluate(values []expr.Expr, args []value.Value) (schema.Row, error) {
	literals := make([]expr.Literal, len(values))
	for i, e := range values[:min(len(values), len(b.positions))] {
		var err error
		switch initial, isDefault := e.(*expr.Default); {
		case isDefault && initial.Column == "" && b.table.Columns[b.positions[i]].DefaultExpression == nil:
			literals[i].Value = b.defaults[b.positions[i]]
		case expr.Contains(e, readsTables):
			err = fault.New(fault.ErrUnsupported, "%s is not a constant; run the file as SQL instead", value.Text(e.String()).Brief())
		default:
			literals[i], err = lower.Constant(e, args)
		}
		if err != nil {
			return nil, b.inColumn(b.positions[i], err)
		}
	}
	return b.build(literals)
}

func readsTables(e expr.Expr) bool {
	switch node := e.(type) {
	case *expr.Column, *expr.Subquery, *expr.Default, *expr.Values, *expr.Aggregate:
		return true
	case *expr.Call:
		return node.Name == "LAST_INSERT_ID"
	}
	return false
}

func (b *rowBuilder) inColumn(column int, err error) error {
	return schema.PlaceError(err, b.table.Name(), b.table.Columns[column].Name)
}

func (b *rowBuilder) build(values []expr.Literal) (schema.Row, error) {
	if len(values) != len(b.positions) && (len(values) > 0 || b.Columns != nil) {
		return nil, fault.New(fault.ErrInvalid, "%d values for %d columns", len(values), len(b.positions)).InTable(b.table.Name())
	}
	row := append(schema.Row(nil), b.defaults...)
	for i := range values {
		column := b.positions[i]
		v, err := b.convert(&b.table.Columns[column], &values[i])
		if err != nil {
			return nil, b.inColumn(column, err)
		}
		row[column] = v
	}
	for i := range b.table.Visible() {
		c := &b.table.Columns[i]
		if row[i].IsNull() && c.NotNull && !c.Auto && c.Generated == nil && c.DefaultExpression == nil {
			return nil, b.inColumn(i, fault.New(fault.ErrConstraint, "cannot be NULL"))
		}
	}
	return row, nil
}

func (b *rowBuilder) convert(c *schema.Column, literal *expr.Literal) (value.Value, error) {
	if b.source.Encoding != nil && literal.Value.Kind().IsString() && !literal.Hex {
		if err := checkConverted(b.source, c.Type, literal.Value); err != nil {
			return value.Value{}, err
		}
	}
	if c.Type.Base == value.TypeTimestamp {
		return b.timestamp(c, literal.Value)
	}
	v, err := lower.Assign(c.Type, literal)
	if c.Auto && err == nil && !b.settings.keepZeroID && v.Sign() == 0 {
		return value.Value{}, nil
	}
	return v, err
}

// timestamp converts from the dump's time zone to UTC. As in MariaDB, NULL in a
// NOT NULL column means now.
func (b *rowBuilder) timestamp(c *schema.Column, v value.Value) (value.Value, error) {
	if v.IsNull() && c.NotNull {
		return value.DateTime(b.now, c.Type.Scale), nil
	}
	return c.Type.Coerce(b.settings.mode.Zone.Stored(c.Type, v))
}
