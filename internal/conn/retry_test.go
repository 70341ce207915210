package conn_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/conn"
	"github.com/relkey/relkey/internal/servertest"
)

// The writer of the lost connection may still be reading them.
func TestResentCommandsStayAsTheyAre(t *testing.T) {
	type read func(ctx context.Context, c *conn.Conn, cmds []rueidis.Completed) error
	for name, test := range map[string]struct {
		commands int
		read     read
	}{
		"one": {1, func(ctx context.Context, c *conn.Conn, cmds []rueidis.Completed) error {
			_, err := c.Read(ctx, cmds[0])
			return err
		}},
		"pipeline": {3, func(ctx context.Context, c *conn.Conn, cmds []rueidis.Completed) error {
			_, err := c.ReadMany(ctx, cmds...)
			return err
		}},
		"cached": {2, func(ctx context.Context, c *conn.Conn, cmds []rueidis.Completed) error {
			_, err := c.ReadCached(ctx, time.Hour, &conn.Basis{}, rueidis.Cacheable(cmds[0]), rueidis.Cacheable(cmds[1]))
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			proxy, prefix := servertest.StartProxy(t, servertest.Redis(t)), servertest.Namespace(t)
			c := open(t, proxy.URL, conn.Options{CacheBytes: 1 << 20})
			keys := []string{prefix + ":a", prefix + ":b", prefix + ":c"}[:test.commands]
			var cmds []rueidis.Completed
			for _, key := range keys {
				cmds = append(cmds, c.B().Get().Key(key).Build())
			}
			proxy.CutAfter(keys[0])
			if err := test.read(t.Context(), c, cmds); err != nil {
				t.Fatal(err)
			}
			for i, key := range keys {
				if got, want := cmds[i].Commands(), []string{"GET", key}; !slices.Equal(got, want) {
					t.Errorf("command %d has become %q, from %q", i, got, want)
				}
			}
		})
	}
}
