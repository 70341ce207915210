package base

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/internal/period"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func script(source string) *conn.Script {
	return ReadScript(fstest.MapFS{"lua/test.lua": {Data: []byte(source)}}, "test")
}

func TestTheServersClockPicksThePeriod(t *testing.T) {
	echo, years := script("-- include: period\nreturn ARGV"), pt.Must(period.New(pattern.Year, nil))
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		h := pt.Must(New(db, "test", "x"))
		label := func(ctx context.Context, at *time.Time) []string {
			return pt.Must(h.Strings(h.RunAt(ctx, echo, years, at, func(s period.Span) (keys, args []string) {
				return []string{h.Tag().Key()}, []string{s.Label}
			})))
		}
		want := []string{pt.Must(h.Now(t.Context())).UTC().Format("2006")}
		for _, wrong := range []time.Duration{-20_000 * time.Hour, 20_000 * time.Hour} {
			h.skew.Store(int64(wrong))
			pt.Equal(t, label(t.Context(), nil), want)
			pt.OneTrip(t, func(ctx context.Context) { label(ctx, nil) })
		}
		pt.Equal(t, label(t.Context(), new(time.Unix(0, 0))), []string{"1970"})
	})
}

func TestScriptsCompareAndFormatIntegersExactly(t *testing.T) {
	compare := script("-- include: integer\n-- include: clock\nreturn {int(compare(ARGV[1], ARGV[2])), int(2^53 - 1)}")
	rising := []string{"-9007199254740993", "-9007199254740992", "-10", "-9", "0", "9", "10", "9007199254740992", "9007199254740993"}
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		h := pt.Must(New(db, "test", "x"))
		for i, a := range rising {
			for j, b := range rising {
				got := pt.Must(h.Strings(h.Run(t.Context(), compare, []string{h.Tag().Key()}, a, b)))
				pt.Equal(t, got, []string{Int(max(-1, min(1, i-j))), "9007199254740991"})
			}
		}
	})
}

// Polling alone would need a hundred seconds for these tries.
func TestMessagesWakeTheFirstWaiterOfTheirTopic(t *testing.T) {
	publish := script("-- include: wake\nwake(ARGV[1], ARGV[2])")
	publish = conn.NewScript(publish.Source())
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		h := pt.Must(New(db, "test", "x"))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var tries atomic.Int64
		pt.Race(4, func(int) {
			pt.Equal(t, h.Await(ctx, "a", func() (bool, time.Duration, error) {
				return tries.Add(1) > 110, time.Hour, pt.Err(h.Run(ctx, publish, []string{"k"}, h.Channel(), "a"))
			}), nil)
		})
		listeners.Lock()
		defer listeners.Unlock()
		pt.Equal(t, len(listeners.all[address{h.Conn, h.channel}].lines), 0)
	})
}

func TestErrorsAreNamedOnce(t *testing.T) {
	h := pt.Must(New(pt.Redis(t), "cart", "shop"))
	err := h.Check(nil, h.Errorf(relkey.ErrNotFound, "no %s", "item"), errors.New("second"))
	pt.Equal(t, err.Error(), `cart "shop": no item`)
	pt.Is(t, err, relkey.ErrNotFound)
}

func TestWalkEndsWithItsErrorOrItsReader(t *testing.T) {
	walk := Walk(func(yield func([]int) bool) error {
		_ = yield([]int{1, 2}) && yield([]int{3})
		return errors.New("failure")
	})
	for stopAt, want := range map[int]string{1: "1 <nil>;", 9: "1 <nil>;2 <nil>;3 <nil>;0 failure;"} {
		got := ""
		for n, err := range walk {
			if got += fmt.Sprint(n, err, ";"); n == stopAt {
				break
			}
		}
		pt.Equal(t, got, want)
	}
}

func TestTimesRoundUp(t *testing.T) {
	got := []string{Millis(0), Millis(1), Millis(time.Millisecond), Millis(1<<63 - 1), UnixMillis(time.Unix(1, 0)), UnixMillis(time.Unix(1, 1))}
	pt.Equal(t, got, []string{"0", "1", "1", "9223372036855", "1000", "1001"})
}
