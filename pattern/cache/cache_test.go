package cache_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern/cache"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
)

// The child starts a load that never ends.
func TestMain(m *testing.M) {
	pt.Main(m, func(ctx context.Context, db *relkey.DB) error {
		return pt.Err(books(db, cache.Options{LoadTimeout: time.Second}).GetOrLoad(ctx, "a", func(context.Context) (string, error) {
			fmt.Println("loading")
			select {}
		}))
	})
}

func books(db *relkey.DB, opts cache.Options) *cache.Cache[string] {
	opts.TTL = time.Hour
	if opts.LoadTimeout == 0 {
		opts.LoadTimeout = time.Minute
	}
	return pt.Must(cache.New[string](db, "books", opts))
}

func key(db *relkey.DB) string { return "#cache:{" + pt.Namespace(db) + ":books:a}" }

func giving(value string, err error) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return value, err }
}

// startLoad returns while a loader is running. finish lets that return the value,
// and gives what the caller got.
func startLoad(ctx context.Context, t *testing.T, c *cache.Cache[string], value string) (finish func() string) {
	t.Helper()
	started, proceed, result := make(chan struct{}), make(chan struct{}), make(chan string, 1)
	go func() {
		got, err := c.GetOrLoad(ctx, "a", func(ctx context.Context) (string, error) {
			close(started)
			<-proceed
			return value, ctx.Err()
		})
		result <- fmt.Sprint(got, " ", err)
	}()
	pt.Receive(t, started)
	return func() string {
		close(proceed)
		return pt.Receive(t, result)
	}
}

func TestLoadHitSetAndInvalidate(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, c := t.Context(), books(db, cache.Options{})
		pt.Is(t, pt.Err(c.Get(ctx, "a")), relkey.ErrNotFound)
		for _, value := range []string{"", "-", "?x", "\xff"} {
			pt.Equal(t, pt.Must(c.GetOrLoad(ctx, "a", giving(value, nil))), value)
			pt.OneTrip(t, func(ctx context.Context) { pt.Equal(t, pt.Must(c.GetOrLoad(ctx, "a", giving("other", nil))), value) })
			pt.OK(t, c.Set(ctx, "b", value))
			pt.Equal(t, pt.Must(c.Get(ctx, "b")), value)
			pt.OneTrip(t, func(ctx context.Context) { pt.OK(t, c.Invalidate(ctx, "a", "b", "c")) })
			pt.Equal(t, len(pt.Keys(t, db)), 0)
		}
	})
}

func loadOnce(t *testing.T, client func() *relkey.DB) {
	t.Helper()
	var caches []*cache.Cache[string]
	for range 8 {
		caches = append(caches, books(client(), cache.Options{}))
	}
	var loads atomic.Int64
	pt.Race(64, func(i int) {
		pt.Equal(t, pt.Must(caches[i%8].GetOrLoad(t.Context(), "a", func(context.Context) (string, error) {
			time.Sleep(50 * time.Millisecond)
			return strconv.FormatInt(loads.Add(1), 10), nil
		})), "1")
	})
}

func TestOneCallerLoads(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) { loadOnce(t, func() *relkey.DB { return db }) })
	t.Run("separate clients", func(t *testing.T) {
		namespace := servertest.Namespace(t)
		loadOnce(t, func() *relkey.DB { return pt.Connect(t, servertest.Redis(t), namespace) })
	})
}

func TestTheFirstCallersCancellationFailsNobodyElse(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		c := books(db, cache.Options{})
		first, cancel := context.WithCancel(t.Context())
		finish := startLoad(first, t, c, "loaded")
		got := make(chan string)
		for _, waiter := range []*cache.Cache[string]{c, books(db, cache.Options{})} {
			ctx, trace := conn.WithTrace(t.Context())
			go func() { got <- pt.Must(waiter.GetOrLoad(ctx, "a", giving("again", nil))) }()
			pt.Eventually(t, "the waiter has looked", func() bool { return trace.RoundTrips() > 0 })
		}
		cancel()
		finish()
		pt.Equal(t, pt.Receive(t, got)+pt.Receive(t, got), "loadedloaded")
	})
}

func TestAWaiterLeavesWithItsContext(t *testing.T) {
	db := pt.Redis(t)
	c := books(db, cache.Options{})
	defer startLoad(t.Context(), t, c, "loaded")()
	for _, waiter := range []*cache.Cache[string]{c, books(db, cache.Options{})} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		pt.Is(t, pt.Err(waiter.GetOrLoad(ctx, "a", giving("again", nil))), context.DeadlineExceeded)
		cancel()
	}
}

func TestASlowLoadCannotRestoreOldData(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, c, other := t.Context(), books(db, cache.Options{}), books(db, cache.Options{})
		for want, change := range map[string]func(){
			"":    func() { pt.OK(t, other.Invalidate(ctx, "a")) },
			"set": func() { pt.OK(t, other.Set(ctx, "a", "set")) },
			"new": func() {
				pt.OK(t, other.Invalidate(ctx, "a"))
				pt.Equal(t, pt.Must(c.GetOrLoad(ctx, "a", giving("new", nil))), "new")
			},
		} {
			finish := startLoad(ctx, t, c, "old")
			change()
			pt.Equal(t, finish(), "old <nil>")
			got, _ := c.Get(ctx, "a")
			pt.Equal(t, got, want)
			pt.OK(t, c.Invalidate(ctx, "a"))
		}
	})
}

func TestOnlyMissesAreRememberedAndOnlyOnRequest(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, failure, miss := t.Context(), errors.New("failure"), fmt.Errorf("no book: %w", relkey.ErrNotFound)
		c := books(db, cache.Options{MissTTL: 10 * time.Minute})
		pt.Is(t, pt.Err(books(db, cache.Options{}).GetOrLoad(ctx, "a", giving("", miss))), miss)
		pt.Is(t, pt.Err(c.GetOrLoad(ctx, "a", giving("", failure))), failure)
		err := pt.Err(c.GetOrLoad(ctx, "a", func(context.Context) (string, error) { panic("boom") }))
		pt.Equal(t, strings.Contains(err.Error(), "panic: boom"), true)
		pt.Equal(t, len(pt.Keys(t, db)), 0)

		pt.Is(t, pt.Err(c.GetOrLoad(ctx, "a", giving("", miss))), miss)
		pt.Is(t, pt.Err(c.GetOrLoad(ctx, "a", giving("found", nil))), relkey.ErrNotFound)
		ttl := pt.Do(t, db, "TTL", key(db))
		pt.Equal(t, pt.Must(ttl.AsInt64()) <= 600, true)
	})
}

func TestJitterSpreadsExpiry(t *testing.T) {
	db, minutes := pt.Redis(t), map[int64]bool{}
	for range 50 {
		pt.OK(t, books(db, cache.Options{Jitter: time.Hour}).Set(t.Context(), "a", ""))
		reply := pt.Do(t, db, "TTL", key(db))
		ttl := pt.Must(reply.AsInt64())
		pt.Equal(t, ttl > 3500 && ttl <= 7200, true)
		minutes[ttl/60] = true
	}
	pt.Equal(t, len(minutes) > 10, true)
}

func TestAHungOrKilledLoaderIsSucceeded(t *testing.T) {
	db, lines := pt.Redis(t), make(chan string)
	c := books(db, cache.Options{LoadTimeout: 20 * time.Millisecond})
	pt.Is(t, pt.Err(c.GetOrLoad(t.Context(), "a", func(context.Context) (string, error) {
		<-t.Context().Done()
		return "late", nil
	})), context.DeadlineExceeded)
	child := pt.StartChild(t, db, lines)
	pt.Receive(t, lines)
	pt.OK(t, child.Kill())
	pt.Equal(t, pt.Must(books(db, cache.Options{}).GetOrLoad(t.Context(), "a", giving("mine", nil))), "mine")
}

func TestAValueOfAnOldTypeIsLoadedAfresh(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, numbers := t.Context(), pt.Must(cache.New[[]int64](db, "books", cache.Options{TTL: time.Hour}))
		pt.OK(t, books(db, cache.Options{}).Set(ctx, "a", "text"))
		pt.Is(t, pt.Err(numbers.Get(ctx, "a")), relkey.ErrDamaged)
		want := []int64{1<<53 + 1}
		pt.Equal(t, pt.Must(numbers.GetOrLoad(ctx, "a", func(context.Context) ([]int64, error) { return want, nil })), want)
		pt.Equal(t, pt.Must(numbers.Get(ctx, "a")), want)
	})
}

func TestForeignDataIsReported(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		for _, command := range []string{"SET", "SADD"} {
			pt.Do(t, db, command, key(db), "foreign")
			pt.Is(t, pt.Err(books(db, cache.Options{}).GetOrLoad(t.Context(), "a", giving("x", nil))), relkey.ErrDamaged)
			pt.Purge(t, db)
		}
	})
}

func TestAFullServerServesHitsAndKeepsNoClaim(t *testing.T) {
	db, fill := pt.Full(t)
	ctx, c := t.Context(), books(db, cache.Options{})
	pt.OK(t, c.Set(ctx, "b", "hit"))
	finish := startLoad(ctx, t, c, "loaded")
	fill()
	pt.Equal(t, finish(), "loaded <nil>")
	pt.Refused(t, pt.Err(c.GetOrLoad(ctx, "a", giving("x", nil))))
	pt.Equal(t, pt.Must(c.GetOrLoad(ctx, "b", giving("x", nil))), "hit")
	pt.OK(t, c.Invalidate(ctx, "b"))
}

func TestNonsenseIsRefused(t *testing.T) {
	db := pt.Redis(t)
	for arg, opts := range map[string]cache.Options{
		"TTL": {}, "Jitter": {TTL: 1, Jitter: -1}, "MissTTL": {TTL: 1, MissTTL: -1}, "LoadTimeout": {TTL: 1, LoadTimeout: -1},
	} {
		pt.Invalid(t, pt.Err(cache.New[int](db, "books", opts)), arg)
	}
	c := books(db, cache.Options{})
	pt.Invalid(t, pt.Err(c.GetOrLoad(t.Context(), "", giving("", nil))), "key")
	pt.Invalid(t, pt.Err(c.GetOrLoad(t.Context(), "a", nil)), "loader")
	pt.Invalid(t, c.Invalidate(t.Context(), "a", ""), "key")
	pt.Is(t, c.Invalidate(t.Context(), make([]string, 1001)...), relkey.ErrLimit)
}
