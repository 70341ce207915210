package frontend

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/infile"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/syntax"
	"github.com/relkey/relkey/internal/storage/index"
)

// load is a LOAD DATA LOCAL statement. It runs as one INSERT of the file's lines.
type load struct {
	file    string
	format  infile.Format
	charset *charset.Client
	skip    uint64
	// insert has the table, and what to do with duplicates.
	insert query.Insert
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
		insert:  query.Insert{Table: l.TableName(n.Table), Replace: replace, Ignore: !replace},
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
	w, err := ld.newLoader(ctx, s)
	if err != nil {
		return nil, err
	}
	file, err := s.host.ClientFile(ld.file)
	if err != nil {
		return nil, err
	}
	err = w.read(ctx, infile.NewReader(file, ld.format))
	if err := cmp.Or(file.Close(), err); err != nil {
		return nil, err
	}
	r := &Result{counts: counts{statement: &w.insert}}
	if len(w.insert.Rows) > 0 {
		r, err = queryAction(&w.insert)(ctx, s, args)
	}
	if err != nil {
		return nil, err
	}
	r.counts.loaded = true
	warnings := s.diagnostics.latest
	for _, misfit := range w.misfits.List {
		warnings.Add(misfit.Level, misfit.Err)
	}
	warnings.Count += w.misfits.Count - len(w.misfits.List)
	return r, nil
}

// loader is one run of a load.
type loader struct {
	load
	// misfits are the warnings of lines with too few or too many fields.
	misfits fault.Warnings
	// stored are the positions of the fields that go straight into a column.
	stored []int
	// binary marks the fields whose columns hold bytes, which no character set converts.
	binary []bool
}

func (ld *load) newLoader(ctx context.Context, s *Session) (*loader, error) {
	w := &loader{load: *ld}
	columns, err := s.describe(ctx, selectAll(ld.insert.Table), nil)
	if err != nil {
		return nil, err
	}
	var binary []string
	for _, column := range columns {
		if ld.fields == nil {
			w.fields = append(w.fields, column.Name)
		}
		if column.Type.Kind() == value.KindBytes {
			binary = append(binary, column.Name)
		}
	}
	var assigned []string
	for _, a := range ld.set {
		assigned = append(assigned, a.Column)
	}
	for i, name := range w.fields {
		w.binary = append(w.binary, indexFold(binary, name) >= 0)
		if !strings.HasPrefix(name, "@") && indexFold(assigned, name) < 0 {
			w.stored, w.insert.Columns = append(w.stored, i), append(w.insert.Columns, name)
		}
	}
	w.insert.Columns = append(w.insert.Columns, assigned...)
	return w, nil
}

// read makes the file's lines the rows to insert.
func (w *loader) read(ctx context.Context, in *infile.Reader) error {
	size := 0
	for line := uint64(1); ctx.Err() == nil; line++ {
		fields, err := in.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection, not the end.
			return nil
		}
		if err != nil {
			return err
		}
		if line == 1 {
			w.checkLineEnd(fields)
		}
		if line <= w.skip {
			continue
		}
		w.checkWidth(fields, line-w.skip)
		row, err := w.row(fields)
		if err != nil {
			return err
		}
		w.insert.Rows = append(w.insert.Rows, row)
		size += index.RowSize(fields) + len(row)*value.Value{}.Size()
		if size > exec.DefaultMemoryLimit {
			return fault.New(fault.ErrLimit, "the file's rows take more than %d MB; load it in parts, or use relkey import",
				exec.DefaultMemoryLimit>>20)
		}
	}
	return ctx.Err()
}

// checkLineEnd warns of a file from Windows or an old Mac. MariaDB, without a word, keeps
// a carriage return in each row's last value, or ignores the whole file as its first line.
func (w *loader) checkLineEnd(first []value.Value) {
	if w.format.LineEnd == "\n" && strings.HasSuffix(first[len(first)-1].String(), "\r") {
		const advice = `The first line ends in a carriage return; name it, as in LINES TERMINATED BY '\r\n'`
		w.misfits.Add(fault.LevelWarning, fault.New(fault.ErrInvalid, advice))
	}
}

func (w *loader) checkWidth(fields []value.Value, row uint64) {
	const tooFewFields, tooManyFields = 1261, 1262
	for range len(w.fields) - len(fields) {
		short := fault.New(fault.ErrInvalid, "Row %d doesn't contain data for all columns", row)
		w.misfits.Add(fault.LevelWarning, short.Numbered(tooFewFields))
	}
	// A terminator may follow the last field.
	if extra := len(fields) - len(w.fields); extra > 1 || extra == 1 && fields[len(w.fields)] != value.Text("") {
		long := fault.New(fault.ErrInvalid, "Row %d was truncated; it contained more data than there were input columns", row)
		w.misfits.Add(fault.LevelWarning, long.Numbered(tooManyFields))
	}
}

// row returns the values that a line gives the columns. Those of missing fields are the defaults.
func (w *loader) row(fields []value.Value) ([]expr.Expr, error) {
	field := func(i int, missing expr.Expr) expr.Expr {
		if i >= len(fields) {
			return missing
		}
		v := fields[i]
		if text, err := w.charset.Decode(v.String()); err == nil && !v.IsNull() && !w.binary[i] {
			v = value.Text(text)
		}
		return &expr.Literal{Value: v}
	}
	row := make([]expr.Expr, 0, len(w.insert.Columns))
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
