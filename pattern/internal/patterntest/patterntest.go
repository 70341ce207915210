// Package patterntest runs the tests of the pattern packages on every kind of
// server. A package that uses it calls servertest.Main from its TestMain.
package patterntest

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// Each runs test on Redis, on a Cluster and on the embedded engine.
func Each(t *testing.T, test func(t *testing.T, db *relkey.DB)) {
	t.Helper()
	servertest.Each(t, func(t *testing.T, url string) { test(t, Open(t, url)) })
	t.Run("cluster", func(t *testing.T) { test(t, Open(t, servertest.Cluster(t))) })
}

// Redis is Open on the shared Redis server.
func Redis(t testing.TB) *relkey.DB {
	t.Helper()
	return Open(t, servertest.Redis(t))
}

// Open returns a database with a namespace of its own. The test fails if it leaves
// a key there that never expires, other than the options that a name's subjects share.
func Open(t testing.TB, url string) *relkey.DB {
	t.Helper()
	db := Connect(t, url, servertest.Namespace(t))
	t.Cleanup(func() {
		if t.Failed() {
			return
		}
		for _, key := range Keys(t, db) {
			reply := Do(t, db, "PTTL", key)
			if Must(reply.AsInt64()) == -1 && !strings.HasPrefix(key, "#options:") {
				t.Errorf("%s is left behind and never expires", key)
			}
		}
	})
	return db
}

// Connect returns a database that is closed when the test ends. With the
// [Namespace] of another, it acts as a second process.
func Connect(t testing.TB, url, namespace string) *relkey.DB {
	t.Helper()
	db, err := relkey.Open(t.Context(), url, relkey.WithNamespace(namespace))
	OK(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Namespace returns the database's namespace.
func Namespace(db *relkey.DB) string { return (*core.DB)(db).Space().Namespace() }

// Full returns a database on a private server, and a function that makes the
// server full.
func Full(t testing.TB) (db *relkey.DB, fill func()) {
	t.Helper()
	db = Connect(t, servertest.StartRedis(t).URL, servertest.Namespace(t))
	return db, func() {
		c := (*core.DB)(db).Conn()
		_, err := c.Write(t.Context(), c.B().Arbitrary("CONFIG", "SET", "maxmemory", "1").Build())
		OK(t, err)
	}
}

// Do sends a command whose first argument is a key, and fails the test on an error.
func Do(t testing.TB, db *relkey.DB, command, key string, args ...string) rueidis.RedisMessage {
	t.Helper()
	c := (*core.DB)(db).Conn()
	reply, err := c.Write(context.Background(), c.B().Arbitrary(command).Keys(key).Args(args...).Build())
	OK(t, err)
	return reply
}

var keysScript = conn.NewReadScript("return redis.call('KEYS', ARGV[1])")

// Keys returns the sorted pattern keys of the database's namespace.
func Keys(t testing.TB, db *relkey.DB) []string {
	t.Helper()
	var keys []string
	// These hash to the slots 3300, 7365 and 15495: one on each of three primaries.
	for _, route := range []string{"b", "c", "a"} {
		reply, err := (*core.DB)(db).Conn().Run(context.Background(), keysScript, []string{route}, []string{"#*"})
		OK(t, err)
		keys = append(keys, Must(reply.AsStrSlice())...)
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.Contains(key, ":{"+Namespace(db)+":") })
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Purge removes the pattern keys of the database's namespace.
func Purge(t testing.TB, db *relkey.DB) {
	t.Helper()
	for _, key := range Keys(t, db) {
		Do(t, db, "UNLINK", key)
	}
}

// Listen returns the first hundred messages that are published on a channel.
func Listen(t testing.TB, db *relkey.DB, channel string) <-chan string {
	t.Helper()
	messages, ready := make(chan string, 100), make(chan struct{})
	Background(t, func(ctx context.Context) error {
		err := (*core.DB)(db).Conn().Subscribe(ctx, []string{channel}, func() { close(ready) }, func(_, message string) {
			if len(messages) < cap(messages) {
				messages <- message
			}
		})
		if ctx.Err() != nil {
			return nil //nolint:nilerr // The test is over.
		}
		return err
	})
	Receive(t, ready)
	return messages
}
