package servertest_test

import (
	"testing"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestRedisServersRunScripts(t *testing.T) {
	test := func(t *testing.T, url string) {
		c, err := conn.Open(t.Context(), url, conn.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		reply, err := c.Run(t.Context(), conn.NewScript("return redis.call('INCR', KEYS[1])"), []string{servertest.Namespace(t)}, nil)
		if n, _ := reply.AsInt64(); n != 1 || err != nil {
			t.Errorf("got %d, %v", n, err)
		}
		if c.Cluster() != (t.Name() == "TestRedisServersRunScripts/cluster") {
			t.Errorf("Cluster() = %v", c.Cluster())
		}
	}
	servertest.Each(t, test)
	t.Run("cluster", func(t *testing.T) { test(t, servertest.Cluster(t)) })
}

func TestEachSQLDatabaseIsFresh(t *testing.T) {
	for name, start := range map[string]func(testing.TB) servertest.Database{"mariadb": servertest.MariaDB, "postgres": servertest.Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for range 2 {
				if _, err := start(t).Open(t).ExecContext(t.Context(), "CREATE TABLE t (id INT)"); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}
