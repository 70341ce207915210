package frontend

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// Insert is the rows of one INSERT or REPLACE of a dump. They must be read before the
// next statement runs.
type Insert struct {
	Table string
	// Columns is nil for all columns.
	Columns         []string
	Ignore, Replace bool

	st       script.Statement
	session  *Session
	settings settings
	source   charset.Charset
	// The rows are still text, or were parsed and read variables.
	rows      *lower.Rows
	parsed    [][]expr.Expr
	variables []lower.Variable
	// count and warnings are those of the rows that have been read.
	count    int
	warnings fault.Warnings

	// rowAt is the offset of the row that is being read. rest is the statement
	// from restAt on, with its place, so that lines are counted only once.
	rowAt, restAt int
	rest          script.Statement
}

// IsStep implements Step.
func (*Insert) IsStep() {}

// ChecksForeignKeys reports whether foreign keys refuse the statement's rows, and act on those that it deletes.
func (in *Insert) ChecksForeignKeys() bool { return !in.settings.noForeignKeys }

// IsOneRow reports whether the statement has just one row.
func (in *Insert) IsOneRow() bool {
	if in.rows == nil {
		return len(in.parsed) == 1
	}
	rows := *in.rows
	var row lower.Row
	return rows.Next(&row) && !rows.Next(&row)
}

// Count returns how many rows have been read, bad ones too.
func (in *Insert) Count() int { return in.count }

// Warnings returns how many the rows so far have raised under IGNORE, notes aside, and the first.
func (in *Insert) Warnings() (count int, first error) { return countWarnings(&in.warnings) }

func (d *Dump) newInsert(st script.Statement, head *query.Insert) *Insert {
	return &Insert{
		Table: head.Table, Columns: head.Columns, Ignore: head.Ignore, Replace: head.Replace, st: st, rest: st,
		session: d.session, settings: d.session.settings,
	}
}

// Author returns the session that writes the rows, and its zone.
func (in *Insert) Author() (schema.Author, value.Zone) {
	rules := in.settings.rules
	return schema.Author{Session: true, Lax: rules.Lax || in.Ignore, QuietDivision: rules.QuietDivision}, in.settings.mode.Zone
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

// RestError ends the rows at one that reads tables or columns.
type RestError struct {
	// Rest inserts that row and those after it.
	Rest *Other
}

func (*RestError) Error() string { return errNeedsTables.Error() }

var errNeedsTables = errors.New("a row is not made of constants")

// Rows returns fresh rows for t, with defaults filled in and values converted
// to the columns' types. NULL in the auto column asks for a new id, and
// the columns that expressions fill are left to the caller. An error
// that is not a *RowError is the last item.
func (in *Insert) Rows(ctx context.Context, t *schema.Table) iter.Seq2[schema.Row, error] {
	return func(yield func(schema.Row, error) bool) {
		b, err := in.builder(t)
		if err != nil {
			yield(nil, syntax.AtLine(in.st, err))
			return
		}
		if in.rows != nil {
			in.scan(ctx, b, yield)
			return
		}
		for i, values := range in.parsed {
			row, err := b.evaluate(ctx, values, in.variables)
			if errors.Is(err, errNeedsTables) {
				yield(nil, &RestError{&Other{Verb: "INSERT", Table: in.Table, Statement: in.st}})
				return
			} else if err != nil {
				err = &RowError{Line: in.st.Line, Row: i + 1, Text: in.st.Text, Err: err}
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

func (in *Insert) scan(ctx context.Context, b *rowBuilder, yield func(schema.Row, error) bool) {
	rows := *in.rows
	in.rest, in.restAt, in.rowAt = in.st, 0, 0
	var written lower.Row
	head := in.st.Text[:rows.Rest().Offset]
	for n := 1; rows.Next(&written); n++ {
		var (
			row schema.Row
			err error
		)
		if in.rowAt = written.Start; written.Plain {
			row, err = b.build(written.Values)
		} else if row, err = b.parse(ctx, in.locate(&written)); errors.Is(err, errNeedsTables) {
			rest := script.Statement{Text: head + in.st.Text[written.Start:], Line: in.Line(), Column: 1}
			yield(nil, &RestError{&Other{Verb: "INSERT", Table: in.Table, Statement: rest}})
			return
		} else if err != nil && b.unreadable {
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
	// fitter is nil without IGNORE.
	fitter *exec.Fitter
	// unreadable is set by a syntax error.
	unreadable bool
}

func (in *Insert) builder(t *schema.Table) (b *rowBuilder, err error) {
	if in.settings.sqlMode.has(noEscapes) {
		return nil, syntax.Unsupported("sql_mode %s", noEscapes)
	}
	b = &rowBuilder{Insert: in, table: t, now: in.settings.mode.Zone.Now()}
	b.defaults = t.NewRow(b.now)
	if in.Ignore {
		mode := in.settings.rules
		mode.NoNotes = true
		b.fitter = exec.NewFitter(t, mode, b.now, &in.warnings)
	}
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
func (b *rowBuilder) parse(ctx context.Context, row script.Statement) (schema.Row, error) {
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
	return b.evaluate(ctx, insert.Rows[0], l.Variables)
}

// evaluate has the session compute the values of a row that are no literals.
func (b *rowBuilder) evaluate(ctx context.Context, values []expr.Expr, variables []lower.Variable) (schema.Row, error) {
	if needsTables(values) {
		return nil, errNeedsTables
	}
	literals := make([]expr.Literal, len(values))
	var computed []expr.Expr
	var places []int
	for i, e := range values[:min(len(values), len(b.positions))] {
		switch e := e.(type) {
		case *expr.Literal:
			literals[i] = *e
		case *expr.Default:
			if b.table.Columns[b.positions[i]].DefaultExpression != nil {
				return nil, errNeedsTables
			}
			literals[i].Value = b.localDefault(b.positions[i])
		default:
			computed, places = append(computed, e), append(places, i)
		}
	}
	results, warnings, err := b.session.compute(ctx, computed, variables)
	if err != nil {
		return nil, err
	}
	if count, first := countWarnings(warnings); count > 0 && !b.Ignore {
		return nil, first
	} else if count > 0 {
		b.warnings.Add(fault.LevelWarning, first)
		b.warnings.Count += count - 1
	}
	for i, v := range results {
		literals[places[i]].Value = v
	}
	return b.build(literals)
}

// localDefault returns a column's default as a row would give it.
func (b *rowBuilder) localDefault(column int) value.Value {
	if b.table.Columns[column].Type.Base == value.TypeTimestamp {
		return b.settings.mode.Zone.Local(b.defaults[column])
	}
	return b.defaults[column]
}

// needsTables reports whether a row holds more than a session can compute by itself.
func needsTables(values []expr.Expr) bool {
	return slices.ContainsFunc(values, func(e expr.Expr) bool {
		initial, isDefault := e.(*expr.Default)
		return (!isDefault || initial.Column != "") && expr.Contains(e, readsTables)
	})
}

func readsTables(e expr.Expr) bool {
	switch e.(type) {
	case *expr.Column, *expr.Subquery, *expr.Default, *expr.Values, *expr.Aggregate:
		return true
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
	b.count++
	if b.fitter != nil {
		b.fitter.NextRow()
	}
	row := append(schema.Row(nil), b.defaults...)
	for i := range values {
		column := b.positions[i]
		v, err := b.convert(column, &values[i])
		if err != nil {
			return nil, b.inColumn(column, err)
		}
		row[column] = v
	}
	for i := range b.table.Visible() {
		c := &b.table.Columns[i]
		if !row[i].IsNull() || !c.NotNull || c.Auto || c.Generated != nil || c.DefaultExpression != nil {
			continue
		}
		v, err := b.implicitDefault(i)
		if err != nil {
			return nil, b.inColumn(i, err)
		}
		row[i] = v
	}
	return row, nil
}

// implicitDefault returns what a NOT NULL column gets for want of a value.
func (b *rowBuilder) implicitDefault(column int) (value.Value, error) {
	if b.fitter == nil {
		return value.Value{}, fault.New(fault.ErrConstraint, "cannot be NULL")
	}
	return b.fitter.Default(column)
}

func (b *rowBuilder) convert(column int, literal *expr.Literal) (v value.Value, err error) {
	c := &b.table.Columns[column]
	if b.source.Encoding != nil && literal.Value.Kind().IsString() && !literal.Hex {
		if err := checkConverted(b.source, c.Type, literal.Value); err != nil {
			return value.Value{}, err
		}
	}
	v = lower.ValueFor(c.Type, literal)
	if c.Type.Base == value.TypeTimestamp {
		// As in MariaDB, NULL in a NOT NULL column means now.
		if v.IsNull() && c.NotNull {
			return value.DateTime(b.now, c.Type.Scale), nil
		}
		v = b.settings.mode.Zone.Stored(c.Type, v)
	}
	if b.fitter == nil || c.Generated != nil || c.Auto && v.IsNull() {
		v, err = c.Type.Coerce(v)
	} else {
		v, err = b.fitter.Fit(column, v)
	}
	if c.Auto && err == nil && !b.settings.keepZeroID && v.Sign() == 0 {
		return value.Value{}, nil
	}
	return v, err
}
