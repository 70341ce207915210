package conn_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func open(t testing.TB, url string, o conn.Options) *conn.Conn {
	t.Helper()
	c, err := conn.Open(t.Context(), url, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// everywhere runs test on Redis, the embedded engine and Cluster.
func everywhere(t *testing.T, test func(t *testing.T, c *conn.Conn)) {
	run := func(t *testing.T, url string) { test(t, open(t, url, conn.Options{})) }
	servertest.Each(t, run)
	t.Run("cluster", func(t *testing.T) { run(t, servertest.Cluster(t)) })
}

func do(t testing.TB, c *conn.Conn, words ...string) {
	t.Helper()
	if _, err := c.Write(t.Context(), c.B().Arbitrary(words...).Build()); err != nil {
		t.Fatal(err)
	}
}

func get(t testing.TB, c *conn.Conn, key string) string {
	t.Helper()
	reply, err := c.Read(t.Context(), c.B().Get().Key(key).Build())
	if err != nil {
		t.Fatal(err)
	}
	text, _ := reply.ToString()
	return text
}

func TestPipelinesAnswerEachCommand(t *testing.T) {
	everywhere(t, func(t *testing.T, c *conn.Conn) {
		key := servertest.Namespace(t)
		if _, err := c.WriteMany(t.Context(), c.B().Set().Key(key).Value("a").Build(), c.B().Append().Key(key).Value("b").Build()); err != nil {
			t.Fatal(err)
		}
		replies, err := c.ReadMany(t.Context(), c.B().Get().Key(key+"-absent").Build(), c.B().Scard().Key(key).Build(), c.B().Get().Key(key).Build())
		if conn.Code(err) != "WRONGTYPE" {
			t.Errorf("got %v, want the second command's error", err)
		}
		if text, _ := replies[2].ToString(); !replies[0].IsNil() || replies[1].Error() == nil || text != "ab" {
			t.Errorf("got %v", replies)
		}
	})
}

func TestClosedConnRefusesCalls(t *testing.T) {
	everywhere(t, func(t *testing.T, c *conn.Conn) {
		if err := errors.Join(c.Close(), c.Close()); err != nil {
			t.Fatal(err)
		}
		_, readErr := c.Read(t.Context(), c.B().Get().Key("k").Build())
		_, writeErr := c.Write(t.Context(), c.B().Incr().Key("k").Build())
		if !errors.Is(readErr, conn.ErrClosed) || !errors.Is(writeErr, conn.ErrClosed) {
			t.Errorf("got %v and %v", readErr, writeErr)
		}
	})
}

func TestSubscribeDeliversUntilCancelled(t *testing.T) {
	everywhere(t, func(t *testing.T, c *conn.Conn) {
		channel := servertest.Namespace(t)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		ready, messages, ended := make(chan struct{}), make(chan string, 1), make(chan error, 1)
		go func() {
			ended <- c.Subscribe(ctx, []string{channel}, func() { close(ready) }, func(_, message string) { messages <- message })
		}()
		<-ready
		do(t, c, "PUBLISH", channel, "hello")
		if got := <-messages; got != "hello" {
			t.Errorf("got %q", got)
		}
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestTracesNest(t *testing.T) {
	c := open(t, "mem:", conn.Options{})
	ctx, outer := conn.WithTrace(t.Context())
	inside, inner := conn.WithRecording(ctx, 1)
	_, err1 := c.Write(ctx, c.B().Incr().Key("a").Build())
	_, err2 := c.ReadMany(inside, c.B().Get().Key("a").Build(), c.B().Get().Key("b").Build())
	_, err3 := c.ReadMany(inside)
	if err := errors.Join(err1, err2, err3); err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(outer.RoundTrips(), outer.Commands(), outer.Recorded(), inner.RoundTrips(), inner.Commands(), inner.Recorded())
	if want := "2 3 [] 1 2 [[GET a]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCacheSeesOwnWrites(t *testing.T) {
	for name, url := range map[string]func(testing.TB) string{"redis": servertest.Redis, "cluster": servertest.Cluster} {
		t.Run(name, func(t *testing.T) {
			c, key := open(t, url(t), conn.Options{CacheBytes: 1 << 20}), servertest.Namespace(t)
			read := func(ctx context.Context) int64 {
				replies, err := c.ReadCached(ctx, time.Hour, &conn.Basis{}, c.B().Get().Key(key).Cache())
				if err != nil {
					t.Fatal(err)
				}
				n, _ := replies[0].AsInt64()
				return n
			}
			for want := int64(1); want <= 1000; want++ {
				if _, err := c.Run(t.Context(), increment, []string{key}, nil); err != nil {
					t.Fatal(err)
				}
				ctx, trace := conn.WithTrace(t.Context())
				if first, second := read(ctx), read(ctx); first != want || second != want || trace.RoundTrips() != 1 {
					t.Fatalf("read %d and %d in %d round trips, want %d in one", first, second, trace.RoundTrips(), want)
				}
			}
		})
	}
}
