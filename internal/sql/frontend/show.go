package frontend

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
)

// listing starts a result that is made in memory. A name that starts with #
// is that of an integer column.
func listing(names ...string) *Result {
	r := &Result{}
	for _, name := range names {
		c := Column{Name: name, Type: value.Type{Base: value.TypeVarChar, Collation: value.GeneralCI}, Nullable: true}
		if number, ok := strings.CutPrefix(name, "#"); ok {
			c.Name, c.Type = number, value.Type{Base: value.TypeBigInt}
		}
		r.Columns = append(r.Columns, c)
	}
	return r
}

func (r *Result) add(row ...value.Value) { r.ready = append(r.ready, row) }

func texts(list ...string) []value.Value {
	row := make([]value.Value, len(list))
	for i, text := range list {
		row[i] = value.Text(text)
	}
	return row
}

// freshTable looks a table up in the newest schema, waiting if it is being replaced.
func freshTable(ctx context.Context, cat *catalog.Catalog, name string) (view *store.View, t *schema.Table, err error) {
	if _, err := cat.Refresh(ctx); err != nil {
		return nil, nil, err
	}
	err = cat.Do(ctx, func(v *store.View) (err error) {
		view = v
		t, err = v.Table(name)
		return err
	})
	return view, t, err
}

func showAction(l *lower.Lowering, n *ast.ShowStmt) action {
	l.Database(n.DBName)
	l.RefuseIf(n.Extended, "SHOW EXTENDED")
	l.RefuseIf(n.CountWarningsOrErrors, "SHOW COUNT(*)")
	list := lister(l, n)
	if list == nil {
		return nil
	}
	condition, pattern := l.Expr(n.Where), expr.Expr(nil)
	if n.Pattern != nil {
		pattern = l.Expr(n.Pattern.Pattern)
	} else if n.Column != nil {
		pattern = &expr.Literal{Value: value.Text(n.Column.Name.O)}
	}
	return func(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
		r, err := list(ctx, s)
		switch {
		case err != nil:
			return nil, err
		case pattern != nil:
			return r, r.filter(ctx, &expr.Like{X: &expr.Column{Name: r.Columns[0].Name}, Pattern: pattern}, args)
		case condition != nil:
			return r, r.filter(ctx, condition, args)
		}
		return r, nil
	}
}

// lister returns nil for a SHOW that relkey does not have.
func lister(l *lower.Lowering, n *ast.ShowStmt) func(context.Context, *Session) (*Result, error) {
	switch n.Tp {
	case ast.ShowTables:
		return func(ctx context.Context, s *Session) (*Result, error) { return s.showTables(ctx, n.Full) }
	case ast.ShowDatabases:
		return func(_ context.Context, s *Session) (*Result, error) {
			r := listing("Database")
			r.add(value.Text(s.databaseName()))
			return r, nil
		}
	case ast.ShowVariables:
		return func(_ context.Context, s *Session) (*Result, error) { return s.showVariables(), nil }
	case ast.ShowWarnings:
		return func(_ context.Context, s *Session) (*Result, error) { return s.showWarnings(), nil }
	case ast.ShowCreateTable, ast.ShowColumns, ast.ShowIndex:
		name := l.TableName(n.Table)
		return func(ctx context.Context, s *Session) (*Result, error) {
			view, t, err := freshTable(ctx, s.engine.db.Catalog(), name)
			switch {
			case err != nil:
				return nil, err
			case n.Tp == ast.ShowColumns:
				return showColumns(t, n.Full), nil
			case n.Tp == ast.ShowIndex:
				return showIndex(t), nil
			}
			return showCreateTable(ctx, view, t)
		}
	default:
		return nil
	}
}

// filter keeps the rows of a listing that meet a condition on its columns.
func (r *Result) filter(ctx context.Context, condition expr.Expr, args []value.Value) error {
	compiler := expr.Compiler{Context: ctx}
	for _, arg := range args {
		compiler.Params = append(compiler.Params, expr.TypeOf(arg))
	}
	bound, err := expr.Rewrite(condition, func(e expr.Expr) (expr.Expr, error) {
		column, ok := e.(*expr.Column)
		if !ok {
			return nil, nil
		}
		i := slices.IndexFunc(r.Columns, func(c Column) bool { return strings.EqualFold(c.Name, column.Name) })
		if i < 0 {
			return nil, fault.New(fault.ErrSchema, "unknown column %q", column.Name).Numbered(fault.UnknownColumn)
		}
		return &expr.Slot{Index: i, Type: r.Columns[i].Type, Name: column.Name}, nil
	})
	if err != nil {
		return err
	}
	test, err := compiler.Compile(bound)
	r.ready = slices.DeleteFunc(r.ready, func(row []value.Value) (drop bool) {
		var holds bool
		if err == nil {
			holds, err = test.Holds(&expr.Env{Context: ctx, Args: args}, row)
		}
		return !holds
	})
	return err
}

func (s *Session) showTables(ctx context.Context, full bool) (*Result, error) {
	view, err := s.engine.db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	width := 1
	if full {
		width = 2
	}
	r := listing([]string{"Tables_in_" + s.databaseName(), "Table_type"}[:width]...)
	for _, name := range view.Names() {
		r.add(texts(name, "BASE TABLE")[:width]...)
	}
	return r, nil
}

func (s *Session) showVariables() *Result {
	r := listing("Variable_name", "Value")
	names := slices.AppendSeq([]string{"max_allowed_packet", "version", "version_comment"}, maps.Keys(systemDefaults))
	for _, name := range slices.Sorted(slices.Values(names)) {
		v, _ := s.variable(systemVariable(name))
		if switches[name] {
			v = value.Text(map[bool]string{true: "ON", false: "OFF"}[s.settings.on(name)])
		}
		r.add(texts(name, v.String())...)
	}
	return r
}

func (s *Session) showWarnings() *Result {
	const otherError = 1105
	r := listing("Level", "#Code", "Message")
	for _, text := range s.notices {
		r.add(value.Text("Note"), value.Int(otherError), value.Text(text))
	}
	return r
}
