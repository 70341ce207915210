package frontend

import (
	"context"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/sqltext"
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

// showAction returns nil for a SHOW that relkey does not have.
func showAction(l *lower.Lowering, n *ast.ShowStmt) action {
	l.Database(n.DBName)
	l.RefuseIf(n.Extended, "SHOW EXTENDED")
	if q, ok := showQueries[n.Tp]; ok {
		return q.action(l, n)
	}
	l.RefuseIf(n.Where != nil || n.Pattern != nil, "LIKE or WHERE in this kind of SHOW")
	switch n.Tp {
	case ast.ShowGrants:
		l.RefuseIf(n.User != nil && !n.User.CurrentUser, "SHOW GRANTS for another user")
		return func(_ context.Context, s *Session, _ []value.Value) (*Result, error) { return s.showGrants(), nil }
	case ast.ShowCreateDatabase:
		return func(ctx context.Context, s *Session, _ []value.Value) (*Result, error) {
			return s.showCreateDatabase(ctx, n.DBName, n.IfNotExists)
		}
	case ast.ShowCreateTable, ast.ShowCreateView:
		name := l.TableName(n.Table)
		return func(ctx context.Context, s *Session, _ []value.Value) (*Result, error) {
			return s.showCreate(ctx, name, n.Tp == ast.ShowCreateView)
		}
	}
	return nil
}

func (s *Session) showGrants() *Result {
	user, host := sessionObjects{s}.Account()
	r := listing("Grants for " + user + "@" + host)
	r.add(value.Text("GRANT ALL PRIVILEGES ON *.* TO " + sqltext.Name(user) + "@" + sqltext.Name(host)))
	return r
}
