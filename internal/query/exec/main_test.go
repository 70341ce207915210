package exec_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// client runs statements for a test.
type client struct {
	testing.TB
	db      *core.DB
	engine  *frontend.Engine
	session *frontend.Session
	// partitions, if set, is the number that spread gives to tables.
	partitions int
}

func open(t testing.TB, url string) *client { return clientOf(t, tabletest.Open(t, url)) }

// proxiable returns a server that is never a Cluster, whose client would go past a proxy.
func proxiable(t testing.TB) string { return servertest.StartRedis(t).URL }

// openLarge is open without the audit of every key at the end.
func openLarge(t testing.TB, url string) *client {
	return connect(t, url, servertest.Namespace(t))
}

func connect(t testing.TB, url, namespace string) *client {
	return clientOf(t, tabletest.Connect(t, url, namespace))
}

func clientOf(t testing.TB, db *core.DB) *client {
	return (&client{TB: t, db: db, engine: frontend.NewEngine(db)}).twin()
}

// twin is another session on the same tables.
func (c *client) twin() *client {
	return &client{TB: c.TB, db: c.db, engine: c.engine, session: c.engine.Session()}
}

type rowSource interface {
	Next() ([]value.Value, error)
	Close()
}

// drain returns each row as its values joined by " | ".
func drain(res rowSource) (rows []string, err error) {
	defer res.Close()
	for {
		row, err := res.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		texts := make([]string, len(row))
		for i, v := range row {
			texts[i] = v.String()
		}
		rows = append(rows, strings.Join(texts, " | "))
	}
}

func (c *client) try(ctx context.Context, sql string, args ...value.Value) ([]string, error) {
	res, err := c.session.Run(ctx, script.Text(sql), args...)
	if err != nil {
		return nil, err
	}
	if res.Columns == nil {
		defer res.Close()
		return []string{fmt.Sprintf("affected %d, id %d", res.Affected, res.InsertID)}, nil
	}
	return drain(res)
}

func (c *client) run(sql string, args ...value.Value) []string {
	c.Helper()
	rows, err := c.try(c.Context(), sql, args...)
	if err != nil {
		c.Fatalf("%.300s: %v", sql, err)
	}
	return rows
}

func (c *client) explain(sql string) string {
	c.Helper()
	return strings.Join(c.run("EXPLAIN "+sql), "\n")
}

// fill inserts the rows 1 to n, each given as the text between its parentheses.
func (c *client) fill(table string, n int, row func(i int) string) {
	c.Helper()
	var rows []string
	for i := 1; i <= n; i++ {
		if rows = append(rows, "("+row(i)+")"); len(rows) == 2000 || i == n {
			c.run("INSERT INTO " + table + " VALUES " + strings.Join(rows, ","))
			rows = nil
		}
	}
}

func (c *client) env() exec.Env { return exec.Env{Catalog: c.db.Catalog()} }

// query runs a statement that SQL has no words for, or with options that it has none for.
func (c *client) query(ctx context.Context, p *exec.Prepared, env exec.Env, args ...value.Value) ([]string, error) {
	res, err := p.Run(ctx, env, args...)
	if err != nil {
		return nil, err
	}
	return drain(res)
}

// traced returns what fn sends.
func (c *client) traced(fn func(ctx context.Context) error) *conn.Trace {
	c.Helper()
	ctx, trace := conn.WithRecording(c.Context(), 100_000)
	if err := fn(ctx); err != nil {
		c.Fatal(err)
	}
	return trace
}

func column(name string) expr.Expr { return &expr.Column{Name: name} }

// pageQuery selects the columns of an order, such as "a DESC, id". Its arguments are
// the limit and, with after set, the cursor.
func pageQuery(table, order string, where expr.Expr, after bool) *query.Select {
	q := &query.Select{From: &query.Table{Name: table}, Where: where, Limit: &expr.Param{}}
	for i, term := range strings.Split(order, ", ") {
		name, desc := strings.CutSuffix(term, " DESC")
		q.Items = append(q.Items, query.Item{Expr: column(name)})
		q.OrderBy = append(q.OrderBy, query.Order{Expr: column(name), Desc: desc})
		if after {
			q.After = append(q.After, &expr.Param{Index: i + 1})
		}
	}
	return q
}
