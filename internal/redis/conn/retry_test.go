package conn_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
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

func TestReadScriptsOutlastAPassingRefusal(t *testing.T) {
	refusing := conn.NewReadScript(`return redis.call('GET', KEYS[1]) or redis.error_reply(ARGV[1] .. ' later')`)
	everywhere(t, func(t *testing.T, c *conn.Conn) {
		for _, code := range []string{"LOADING", "TRYAGAIN", "CLUSTERDOWN", "MASTERDOWN", "BUSY"} {
			call := conn.Call{Script: refusing, Keys: []string{servertest.Namespace(t)}, Args: []string{code}}
			var running sync.WaitGroup
			var alone, pipelined error
			running.Go(func() { _, alone = c.Run(t.Context(), refusing, call.Keys, call.Args) })
			running.Go(func() { pipelined = c.RunMany(t.Context(), call, call)[1].Err })
			time.Sleep(50 * time.Millisecond)
			do(t, c, "SET", call.Keys[0], "ready")
			if running.Wait(); alone != nil || pipelined != nil {
				t.Errorf("%s: one call gave %v, and a pipeline %v", code, alone, pipelined)
			}
		}
	})
}

func TestCallsGiveUpOnALastingFaultAndSayWhereItIs(t *testing.T) {
	t.Parallel()
	cluster, watched, lone := servertest.StartCluster(t), servertest.StartSentinel(t), servertest.StartRedis(t)
	// These are the slots of the first and the second primary.
	const liveKey, deadKey = "b", "c"
	cluster.Primaries[1].Kill()
	onCluster, onSentinel := open(t, cluster.URL, conn.Options{}), open(t, watched.URL, conn.Options{})
	// A call takes about 15 s. With one loop of attempts inside another it would take 12 minutes.
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()

	const source = `return redis.error_reply(ARGV[1] .. ' later')`
	var running sync.WaitGroup
	defer running.Wait()
	for _, fault := range []struct {
		conn            *conn.Conn
		key, code, want string
	}{
		{open(t, lone.URL, conn.Options{}), liveKey, "LOADING", lone.Addr + ": the server is still loading its data"},
		{onSentinel, liveKey, "LOADING", "the primary of the Sentinel at " + watched.Sentinel.Addr + ": the server is still loading its data"},
		{onCluster, liveKey, "TRYAGAIN", "a node of the Cluster at " + cluster.Primaries[0].Addr + ": the keys are moving between Cluster nodes"},
		{onCluster, liveKey, "CLUSTERDOWN", "a node of the Cluster at " + cluster.Primaries[0].Addr + ": the Cluster is down"},
		{onCluster, deadKey, "", cluster.Primaries[1].Addr + ": cannot connect: connection refused"},
	} {
		expect := func(name string, call func() error) {
			running.Go(func() {
				if err := call(); fmt.Sprint(err) != fault.want {
					t.Errorf("%s gave %v, want %s", name, err, fault.want)
				}
			})
		}
		c, keys, args := fault.conn, []string{fault.key}, []string{fault.code}
		for kind, script := range map[string]*conn.Script{"read": conn.NewReadScript(source), "write": conn.NewScript(source)} {
			call := conn.Call{Script: script, Keys: keys, Args: args}
			expect("one "+kind, func() error { _, err := c.Run(ctx, script, keys, args); return err })
			expect("a pipelined "+kind, func() error { return c.RunMany(ctx, call, call)[1].Err })
			batcher := c.ScriptBatcher(script, keys, args)
			for range 8 {
				expect("a batched "+kind, func() error { _, err := batcher.Run(ctx, nil); return err })
			}
		}
		if fault.key == deadKey {
			expect("a plain read", func() error { _, err := c.Read(ctx, c.B().Get().Key(deadKey).Build()); return err })
		}
	}
}
