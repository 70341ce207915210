package frontend

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/infoschema"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/storage/index"
)

// placement adapts a parsed statement to the database that it runs in.
type placement func(l *lower.Lowering, node ast.StmtNode)

// placed returns a statement as it runs in the visited database. Most are the same in
// every one; the others are compiled again for each run.
func (s *Session) placed(ctx context.Context, p *Prepared) (*compiled, error) {
	elsewhere := func(name string) bool { return cmp.Or(name, s.database) != s.visited.Name }
	if s.host == nil || !slices.ContainsFunc(p.reach, elsewhere) && (!p.defines || s.visited.Collation == "") {
		return p.compiled, nil
	}
	return compile(p.st, p.mode, func(l *lower.Lowering, node ast.StmtNode) {
		create, creates := node.(*ast.CreateTableStmt)
		if creates {
			inheritCollation(create, s.visited.Collation)
		}
		if show, ok := node.(*ast.ShowStmt); ok && s.database == infoschema.Name {
			show.DBName = cmp.Or(show.DBName, s.database)
		}
		for _, table := range reachOf(node).tables {
			switch database := cmp.Or(table.Schema.O, s.database); {
			case database == infoschema.Name:
				table.Schema = ast.NewCIStr(database)
			case !elsewhere(database):
			case p.logical == nil && p.defines && !creates:
				l.Refuse("a change of the schema that names two databases")
			default:
				listing, err := s.listingOf(ctx, database, table.Name.O)
				l.Fail(err)
				l.ReadElsewhere(table, listing)
			}
		}
	})
}

// inheritCollation gives a new table its database's collation, unless it chooses for itself.
func inheritCollation(create *ast.CreateTableStmt, collation string) {
	chooses := slices.ContainsFunc(create.Options, func(o *ast.TableOption) bool {
		return o.Tp == ast.TableOptionCharset || o.Tp == ast.TableOptionCollate
	})
	if collation != "" && !chooses && create.ReferTable == nil {
		create.Options = append(create.Options, &ast.TableOption{Tp: ast.TableOptionCollate, StrValue: collation})
	}
}

// in returns a stand-in for the session that is in another database, and shares its transaction.
func (s *Session) in(ctx context.Context, name string, wanted sought) (*Session, error) {
	database, err := s.findDatabaseOf(ctx, name, wanted)
	if err != nil {
		return nil, err
	}
	other := *s
	other.visit(database)
	return &other, nil
}

// listingOf describes a table of another database, which a statement reads into memory.
func (s *Session) listingOf(ctx context.Context, database, table string) (*query.Listing, error) {
	other, err := s.in(ctx, database, sought{table: table})
	if err != nil {
		return nil, err
	}
	columns, err := other.describe(ctx, selectAll(table), nil)
	listing := &query.Listing{Database: database, Name: table, Alias: table}
	for _, c := range columns {
		listed := query.ListedColumn{Name: c.Name, Type: c.Type, NotNull: !c.Nullable}
		if from := c.Origin.Table; from != nil {
			listed.Stored = &from.Columns[c.Origin.Column]
		}
		listing.Columns = append(listing.Columns, listed)
	}
	return listing, err
}

func selectAll(table string) *query.Select {
	return &query.Select{Items: []query.Item{{}}, From: &query.Table{Name: table}}
}

// readElsewhere returns the rows of such a listing.
func (s *Session) readElsewhere(ctx context.Context, request query.ListRequest) ([]schema.Row, error) {
	other, err := s.in(ctx, request.Database, sought{table: request.Name})
	if err != nil {
		return nil, err
	}
	// The statement itself converts TIMESTAMPs, from UTC.
	other.settings.mode.Zone = value.Zone{}
	r, err := other.query(ctx, exec.Prepare(selectRequested(request)), nil)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var rows []schema.Row
	for size := 0; size <= exec.DefaultMemoryLimit; {
		row, err := r.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection, not the end.
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
		size += index.RowSize(row)
	}
	return nil, fault.New(fault.ErrLimit, "a statement can read at most %d MB from a table of another database",
		exec.DefaultMemoryLimit>>20).InTable(request.Name)
}

// selectRequested reads only the columns that are used, and only the rows with the integers that are asked for.
func selectRequested(request query.ListRequest) *query.Select {
	q := &query.Select{From: &query.Table{Name: request.Name}}
	for _, c := range request.Columns {
		var item expr.Expr = &expr.Literal{}
		if request.Used[c.Name] {
			item = &expr.Column{Name: c.Name}
		}
		q.Items = append(q.Items, query.Item{Expr: item, Alias: c.Name})
		if wanted := request.Equal[c.Name]; wanted.Kind().IsInteger() && c.Type.IsInteger() {
			equal := &expr.Binary{Op: expr.Eq, Left: &expr.Column{Name: c.Name}, Right: &expr.Literal{Value: wanted}}
			q.Where = expr.AllOf(q.Where, equal)
		}
	}
	return q
}
