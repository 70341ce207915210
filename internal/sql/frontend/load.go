package frontend

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/infile"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// A file is written in batches that stay well within the limits of one statement.
const (
	loadBatchRows  = 1000
	loadBatchBytes = 512 << 10
)

// load is a LOAD DATA LOCAL statement.
type load struct {
	file    string
	format  infile.Format
	charset *charset.Client
	skip    uint64
	// head has the table, and what to do with duplicates.
	head query.Insert
	// fields names the column, or the @variable, for each field of a line. It is nil for all columns.
	fields []string
	// In the values of set, a field is a column of that name.
	set []query.Assignment
}

func loadAction(l *lower.Lowering, n *ast.LoadDataStmt) action {
	if n.FileLocRef != ast.FileLocClient {
		l.Fail(fault.New(fault.ErrUnsupported, "no statement reads the server's files; use LOAD DATA LOCAL").
			Numbered(fault.PreventedByOption))
	}
	l.RefuseIf(n.Format != nil || len(n.Options) > 0, "LOAD DATA with FORMAT or WITH")
	replace := n.OnDuplicate == ast.OnDuplicateKeyHandlingReplace
	ld := &load{
		file: n.Path, format: loadFormat(l, n), skip: *cmp.Or(n.IgnoreLines, new(uint64)),
		charset: charset.ClientByName(*cmp.Or(n.Charset, new("utf8mb4"))),
		head:    query.Insert{Table: l.TableName(n.Table), Replace: replace, Ignore: !replace},
	}
	if ld.charset == nil {
		l.Refuse("a file in the character set %s", *n.Charset)
		return nil
	}
	ld.format.IsLead = ld.charset.LeadBytes()
	for _, field := range n.ColumnsAndUserVars {
		if field.UserVar != nil {
			ld.fields = append(ld.fields, "@"+field.UserVar.Name)
		} else {
			ld.fields = append(ld.fields, field.ColumnName.Name.O)
		}
	}
	for _, a := range n.ColumnAssignments {
		node, _ := a.Expr.Accept(fieldNamer(ld.fields))
		e, _ := node.(ast.ExprNode)
		ld.set = append(ld.set, query.Assignment{Column: a.Column.Name.O, Value: l.Expr(e)})
	}
	return ld.run
}

func loadFormat(l *lower.Lowering, n *ast.LoadDataStmt) infile.Format {
	f := infile.Default
	if fields := n.FieldsInfo; fields != nil {
		l.RefuseIf(fields.DefinedNullBy != nil, "DEFINED NULL BY")
		f.FieldEnd = *cmp.Or(fields.Terminated, &f.FieldEnd)
		f.Quote = *cmp.Or(fields.Enclosed, &f.Quote)
		f.Escape = *cmp.Or(fields.Escaped, &f.Escape)
	}
	if lines := n.LinesInfo; lines != nil {
		f.LineStart = *cmp.Or(lines.Starting, &f.LineStart)
		f.LineEnd = *cmp.Or(lines.Terminated, &f.LineEnd)
	}
	l.RefuseIf(f.FieldEnd == "" || f.LineEnd == "", "LOAD DATA with an empty terminator")
	return f
}

// fieldNamer turns the variables that take a field into columns named @variable.
type fieldNamer []string

func (fieldNamer) Enter(n ast.Node) (ast.Node, bool) { return n, false }

func (f fieldNamer) Leave(n ast.Node) (ast.Node, bool) {
	if v, ok := n.(*ast.VariableExpr); ok && !v.IsSystem && v.Value == nil && indexFold(f, "@"+v.Name) >= 0 {
		return &ast.ColumnNameExpr{Name: &ast.ColumnName{Name: ast.NewCIStr("@" + v.Name)}}, true
	}
	return n, true
}

func indexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (ld *load) run(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
	if s.host == nil {
		return nil, syntax.Unsupported("LOAD DATA, outside relkey serve,")
	}
	if err := s.checkWritable(); err != nil {
		return nil, err
	}
	w, err := ld.newLoader(ctx, s, args)
	if err != nil {
		return nil, err
	}
	file, err := s.host.ClientFile(ld.file)
	if err != nil {
		return nil, err
	}
	err = w.copy(ctx, infile.NewReader(file, ld.format))
	if err != nil && w.total.Affected > 0 {
		err = partlyLoaded(err, w.total.counts.records, s.Report(err))
	}
	if lost := file.Close(); lost != nil {
		return nil, lost
	}
	return &w.total, err
}

// partlyLoaded adds to a failure that the batches before it stay written.
func partlyLoaded(cause error, lines int64, report fault.Report) error {
	err := fault.New(fault.ErrInvalid, "%s; the first %d lines were loaded", report.Message, lines)
	return fmt.Errorf("%w: %w", err.Numbered(report.Number), cause)
}

// loader is one run of a load.
type loader struct {
	load
	session *Session
	args    []value.Value
	// stored are the positions of the fields that go straight into a column.
	stored []int
	total  Result
}

func (ld *load) newLoader(ctx context.Context, s *Session, args []value.Value) (*loader, error) {
	w := &loader{load: *ld, session: s, args: args}
	w.total.counts = counts{statement: &w.head, loaded: true}
	shape, err := s.describe(ctx, selectAll(ld.head.Table), nil)
	if err != nil {
		return nil, err
	}
	if ld.fields == nil {
		for _, column := range shape {
			w.fields = append(w.fields, column.Name)
		}
	}
	var assigned []string
	for _, a := range ld.set {
		assigned = append(assigned, a.Column)
	}
	for i, name := range w.fields {
		if !strings.HasPrefix(name, "@") && indexFold(assigned, name) < 0 {
			w.stored, w.head.Columns = append(w.stored, i), append(w.head.Columns, name)
		}
	}
	w.head.Columns = append(w.head.Columns, assigned...)
	return w, nil
}

func (w *loader) copy(ctx context.Context, in *infile.Reader) error {
	var rows [][]expr.Expr
	size := 0
	for line := uint64(0); ; line++ {
		fields, err := in.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection, not the end.
			return w.write(ctx, rows)
		}
		if err != nil {
			return err
		}
		if line < w.skip {
			continue
		}
		w.checkWidth(len(fields), line+1-w.skip)
		row, err := w.row(fields)
		if err != nil {
			return err
		}
		rows = append(rows, row)
		for _, field := range fields {
			size += field.Size()
		}
		if len(rows) >= loadBatchRows || size >= loadBatchBytes {
			if err := w.write(ctx, rows); err != nil {
				return err
			}
			rows, size = nil, 0
		}
	}
}

func (w *loader) checkWidth(fields int, row uint64) {
	const tooFewFields, tooManyFields = 1261, 1262
	warnings := w.session.diagnostics.latest
	for range len(w.fields) - fields {
		short := fault.New(fault.ErrInvalid, "Row %d doesn't contain data for all columns", row)
		warnings.Add(fault.LevelWarning, short.Numbered(tooFewFields))
	}
	if fields > len(w.fields) {
		long := fault.New(fault.ErrInvalid, "Row %d was truncated; it contained more data than there were input columns", row)
		warnings.Add(fault.LevelWarning, long.Numbered(tooManyFields))
	}
}

// row returns the values that a line gives the columns. Those of missing fields are the defaults.
func (w *loader) row(fields []value.Value) ([]expr.Expr, error) {
	field := func(i int, missing expr.Expr) expr.Expr {
		if i >= len(fields) {
			return missing
		}
		v := fields[i]
		if text, err := w.charset.Decode(v.String()); err == nil && !v.IsNull() {
			v = value.Text(text)
		}
		return &expr.Literal{Value: v}
	}
	row := make([]expr.Expr, 0, len(w.head.Columns))
	for _, i := range w.stored {
		row = append(row, field(i, &expr.Default{}))
	}
	for _, a := range w.set {
		e, err := expr.Rewrite(a.Value, func(e expr.Expr) (expr.Expr, error) {
			if column, ok := e.(*expr.Column); ok && indexFold(w.fields, column.Name) >= 0 {
				return field(indexFold(w.fields, column.Name), &expr.Literal{}), nil
			}
			return nil, nil
		})
		if err != nil {
			return nil, err
		}
		row = append(row, e)
	}
	return row, nil
}

func (w *loader) write(ctx context.Context, rows [][]expr.Expr) error {
	if len(rows) == 0 {
		return nil
	}
	insert := w.head
	insert.Rows = rows
	r, err := queryAction(&insert)(ctx, w.session, w.args)
	if err != nil {
		return err
	}
	r.Close()
	t := &w.total
	t.Affected += r.Affected
	t.counts.records += r.counts.records
	t.LastInsertID = cmp.Or(t.LastInsertID, r.LastInsertID)
	t.InsertID = t.LastInsertID
	return nil
}
