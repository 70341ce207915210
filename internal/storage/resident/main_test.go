package resident_test

import (
	"fmt"
	"strings"
	"testing"

	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// client has connections of its own, as another process would.
type client struct {
	*testing.T
	db *core.DB
}

// pair returns a client with some URL parameters, and another of the same tables that keeps nothing.
func pair(t *testing.T, parameters string) (reader, writer client) {
	url, namespace := servertest.Redis(t), servertest.Namespace(t)
	return client{t, tabletest.Connect(t, servertest.With(url, parameters), namespace)},
		client{t, tabletest.Connect(t, servertest.With(url, "resident=off"), namespace)}
}

func (c client) run(sql string) string {
	c.Helper()
	return sqlrun.Must(c, c.db, sql)
}

func (c client) expect(sql, want string) {
	c.Helper()
	if got := c.run(sql); got != want {
		c.Fatalf("%s gives %.300q, want %q", sql, got, want)
	}
}

func (c client) explains(sql, part string) bool {
	c.Helper()
	return strings.Contains(c.run("EXPLAIN "+sql), part)
}

func (c client) expectResident(sql string, want bool) {
	c.Helper()
	if c.explains(sql, "from resident rows") != want {
		c.Fatalf("resident is not %v in: %s", want, c.run("EXPLAIN "+sql))
	}
}

func (c client) used() int64 { return c.db.Resident().Budget().Used() }

// pass does what the client would do in some seconds.
func (c client) pass(seconds int) {
	for range seconds {
		c.db.Resident().Tend(c.Context())
	}
}

// create makes a table with the ids from 1, and n = 1 in each row.
func (c client) create(name string, rows int, options string) {
	c.Helper()
	c.run("CREATE TABLE " + name + " (id INT PRIMARY KEY, n INT NOT NULL, note VARCHAR(99), KEY (note)) " + options)
	c.insert(name, 1, rows)
}

func (c client) insert(name string, first, last int) {
	c.Helper()
	var rows []string
	for id := first; id <= last; id++ {
		rows = append(rows, fmt.Sprintf("(%d, 1, 'note %d%s')", id, id*7919%1000, strings.Repeat("x", id%40)))
		if len(rows) == 500 || id == last {
			c.run("INSERT INTO " + name + " VALUES " + strings.Join(rows, ", "))
			rows = nil
		}
	}
}
