package conn_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

var (
	increment = conn.NewScript("return redis.call('INCR', KEYS[1])")
	fetch     = conn.NewReadScript("return redis.call('GET', KEYS[1])")
)

// unseen returns a script that no server has loaded.
func unseen(t *testing.T, source string) *conn.Script {
	return conn.NewScript(source + " -- " + servertest.Namespace(t))
}

func TestRunManyLoadsScriptsOnEachNodeAndRunsEachCallOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, c *conn.Conn) {
		script, prefix := unseen(t, increment.Source()), servertest.Namespace(t)
		var calls []conn.Call
		for i := range 60 {
			calls = append(calls, conn.Call{Script: script, Keys: []string{fmt.Sprint(prefix, "-", i%20)}})
		}
		for i, result := range c.RunMany(t.Context(), calls...) {
			if n, _ := result.Reply.AsInt64(); n != int64(i/20+1) || result.Err != nil {
				t.Errorf("call %d: %d, %v", i, n, result.Err)
			}
		}
		ctx, trace := conn.WithTrace(t.Context())
		if c.RunMany(ctx, calls...); trace.RoundTrips() != 1 {
			t.Errorf("%d round trips with the script loaded", trace.RoundTrips())
		}
	})
}

func TestRunManyKeepsOrderWhenOneScriptIsMissing(t *testing.T) {
	everywhere(t, func(t *testing.T, c *conn.Conn) {
		keys := []string{servertest.Namespace(t)}
		if _, err := c.Run(t.Context(), increment, keys, nil); err != nil {
			t.Fatal(err)
		}
		results := c.RunMany(t.Context(),
			conn.Call{Script: unseen(t, "return redis.call('SET', KEYS[1], 10)"), Keys: keys},
			conn.Call{Script: unseen(t, "return redis.error_reply('MINE no')"), Keys: keys},
			conn.Call{Script: increment, Keys: keys})
		if n, _ := results[2].Reply.AsInt64(); n != 11 || conn.Code(results[1].Err) != "MINE" {
			t.Errorf("got %v", results)
		}
	})
}

func TestKeysOfTwoSlotsAreAnErrorNotAPanic(t *testing.T) {
	c := open(t, servertest.Cluster(t), conn.Options{})
	if _, err := c.Run(t.Context(), increment, []string{"a", "b"}, nil); conn.Code(err) != "CROSSSLOT" {
		t.Errorf("got %v", err)
	}
}

func TestLostReply(t *testing.T) {
	proxy := servertest.StartProxy(t, servertest.Redis(t))
	for name, write := range map[string]func(c *conn.Conn, key string) error{
		"Run": func(c *conn.Conn, key string) error {
			_, err := c.Run(t.Context(), increment, []string{key}, nil)
			return err
		},
		"RunMany": func(c *conn.Conn, key string) error {
			return c.RunMany(t.Context(), conn.Call{Script: increment, Keys: []string{key}})[0].Err
		},
		"Write": func(c *conn.Conn, key string) error {
			_, err := c.Write(t.Context(), c.B().Incr().Key(key).Build())
			return err
		},
	} {
		for _, cache := range []int{0, 1 << 20} {
			c, key := open(t, proxy.URL, conn.Options{CacheBytes: cache}), servertest.Namespace(t)
			if err := write(c, key); err != nil {
				t.Fatal(err)
			}
			proxy.CutAfter(key)
			if err := write(c, key); !errors.Is(err, fault.ErrOutcomeUnknown) {
				t.Errorf("%s: got %v, want an unknown outcome", name, err)
			}
			proxy.CutAfter(key)
			if got := get(t, c, key); got != "2" {
				t.Errorf("%s: two writes left %s", name, got)
			}
			proxy.CutAfter(key)
			if _, err := c.Run(t.Context(), fetch, []string{key}, nil); err != nil {
				t.Errorf("a read script was not retried: %v", err)
			}
		}
	}
}

func TestCancellationIsUnknownOnlyAfterSending(t *testing.T) {
	c := open(t, servertest.StartRedis(t).URL, conn.Options{})
	do(t, c, "CLIENT", "PAUSE", "600000", "WRITE")
	ctx, cancel := context.WithCancel(t.Context())
	ctx, trace := conn.WithTrace(ctx)
	go func() {
		for trace.Commands() == 0 {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	for _, unknown := range []bool{true, false} {
		_, err := c.Run(ctx, increment, []string{"k"}, nil)
		if !errors.Is(err, context.Canceled) || errors.Is(err, fault.ErrOutcomeUnknown) != unknown {
			t.Errorf("got %v, want unknown = %v", err, unknown)
		}
	}
}

func TestWritesFailCleanlyWhileTheServerIsDownAndResumeAfter(t *testing.T) {
	server := servertest.StartRedis(t)
	c := open(t, server.URL, conn.Options{})
	server.Kill()
	// This read also makes sure that the client has noticed.
	if _, err := c.Read(t.Context(), c.B().Get().Key("k").Build()); err == nil {
		t.Fatal("read from a dead server")
	}
	_, err := c.Run(t.Context(), increment, []string{"k"}, nil)
	if want := server.Addr + ": cannot connect: connection refused"; errors.Is(err, fault.ErrOutcomeUnknown) || fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
	server.Restart()
	if _, err := c.Run(t.Context(), increment, []string{"k"}, nil); err != nil || get(t, c, "k") != "1" {
		t.Errorf("after the restart: %v", err)
	}
}

func TestPassingRefusalsAreRetried(t *testing.T) {
	// The script stands in for a server that refuses for a while.
	refusing := conn.NewScript(`if redis.call('INCR', KEYS[1]) < 4 then return redis.error_reply(ARGV[1] .. ' later') end return 'done'`)
	everywhere(t, func(t *testing.T, c *conn.Conn) {
		for code, runs := range map[string]string{"TRYAGAIN": "4", "LOADING": "4", "CLUSTERDOWN": "4", "OTHER": "1"} {
			key := servertest.Namespace(t)
			_, err := c.Run(t.Context(), refusing, []string{key}, []string{code})
			if got := get(t, c, key); got != runs || (err == nil) != (runs == "4") {
				t.Errorf("%s: sent %s times, then %v", code, got, err)
			}
		}
	})
}

func TestIncludes(t *testing.T) {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"main": "-- A header.\n-- include: a\n  -- include: b\n\nreturn a + b -- stays\n",
		"a":    "-- include: b\nlocal a = b", "b": "local b = 1\r\n",
		"x": "-- include: y", "y": "-- include: x", "lost": "-- include: absent",
	} {
		files["lua/"+name+".lua"] = &fstest.MapFile{Data: []byte(text)}
	}
	if got, want := conn.MustLua(files, "lua/main.lua"), "local b = 1\nlocal a = b\nreturn a + b -- stays\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for name, want := range map[string]string{"lua/x": "x -> y -> x", "lua/lost": "absent.lua"} {
		if _, err := conn.Lua(files, name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
