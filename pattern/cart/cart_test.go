package cart_test

import (
	"context"
	"math"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern/cart"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestQuantities(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, carts := t.Context(), pt.Must(cart.New(db, "shop", cart.Options{TTL: time.Hour}))
		pt.Equal(t, pt.Must(carts.Add(ctx, "ann", "pen", 2)), 2)
		pt.OneTrip(t, func(ctx context.Context) { pt.OK(t, carts.Set(ctx, "ann", "ink", 999_999_999_999_998)) })
		pt.Equal(t, pt.Must(carts.Add(ctx, "ann", "ink", 1)), 999_999_999_999_999)
		pt.Is(t, pt.Err(carts.Add(ctx, "ann", "ink", 2)), relkey.ErrLimit)
		pt.Is(t, pt.Err(carts.Add(ctx, "ann", "ink", math.MaxInt64)), relkey.ErrLimit)
		pt.Equal(t, pt.Must(carts.Items(ctx, "ann")), []cart.Item{{"ink", 999_999_999_999_999}, {"pen", 2}})
		pt.Equal(t, pt.Must(carts.Add(ctx, "ann", "ink", math.MinInt64)), 0)
		pt.Equal(t, pt.Must(carts.Quantity(ctx, "ann", "ink")), 0)
		pt.Equal(t, pt.Must(carts.Quantity(ctx, "ann", "pen")), 2)
		pt.Equal(t, pt.Must(carts.Remove(ctx, "ann", "pen")), true)
		pt.Equal(t, pt.Must(carts.Remove(ctx, "ann", "pen")), false)
		pt.Equal(t, len(pt.Keys(t, db)), 0)
		pt.OK(t, carts.Set(ctx, "bob", "pen", 1)) // The clean-up checks its TTL.
	})
}

func TestRacingDecreasesStopAtZero(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, carts := t.Context(), pt.Must(cart.New(db, "shop", cart.Options{}))
		pt.OK(t, carts.Set(ctx, "ann", "pen", 10))
		var sum atomic.Int64
		pt.Race(64, func(int) { sum.Add(pt.Must(carts.Add(ctx, "ann", "pen", -1))) })
		pt.Equal(t, sum.Load(), 9+8+7+6+5+4+3+2+1)
		pt.Equal(t, len(pt.Keys(t, db)), 0)
	})
}

func TestRacingMergesAndCheckoutsLoseAndDoubleNothing(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, carts := t.Context(), pt.Must(cart.New(db, "shop", cart.Options{}))
		var bought atomic.Int64
		pt.Race(64, func(i int) {
			pt.Must(carts.Add(ctx, "guest", strconv.Itoa(i%5), 3))
			pt.OK(t, carts.Merge(ctx, "ann", "guest"))
			for _, item := range pt.Must(carts.Take(ctx, "ann")) {
				bought.Add(item.Quantity)
			}
		})
		pt.Equal(t, bought.Load(), 64*3)
	})
}

func TestLimitsAndExpiry(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, carts := t.Context(), pt.Must(cart.New(db, "shop", cart.Options{MaxItems: 2, MaxQuantity: 5}))
		for _, line := range [][2]string{{"ann", "a"}, {"ann", "b"}, {"guest", "b"}, {"guest", "c"}} {
			pt.OK(t, carts.Set(ctx, line[0], line[1], 3))
		}
		pt.Is(t, carts.Set(ctx, "ann", "c", 1), relkey.ErrLimit)
		pt.Is(t, carts.Set(ctx, "ann", "a", 6), relkey.ErrLimit)
		pt.Is(t, carts.Merge(ctx, "ann", "guest"), relkey.ErrLimit)
		pt.OK(t, pt.Err(carts.Remove(ctx, "guest", "c")))
		pt.Equal(t, pt.Must(carts.Items(ctx, "ann")), []cart.Item{{"a", 3}, {"b", 3}})
		pt.OK(t, carts.Merge(ctx, "ann", "guest"))
		pt.Equal(t, pt.Must(carts.Items(ctx, "ann")), []cart.Item{{"a", 3}, {"b", 5}})
		pt.Equal(t, pt.Must(carts.Expire(ctx, "guest", time.Hour)), false)
		pt.Equal(t, pt.Must(carts.Expire(ctx, "ann", time.Millisecond)), true)
		pt.Eventually(t, "the cart expires", func() bool { return len(pt.Must(carts.Items(ctx, "ann"))) == 0 })
	})
}

func TestRefusals(t *testing.T) {
	ctx := t.Context()
	db, fill := pt.Full(t)
	pt.Invalid(t, pt.Err(cart.New(db, "c", cart.Options{TTL: -1})), "TTL")
	pt.Invalid(t, pt.Err(cart.New(db, "c", cart.Options{MaxItems: -1})), "MaxItems")
	pt.Invalid(t, pt.Err(cart.New(db, "c", cart.Options{MaxQuantity: 1 << 53})), "MaxQuantity")
	carts := pt.Must(cart.New(db, "c", cart.Options{}))
	pt.Invalid(t, carts.Set(ctx, "ann", "pen", -1), "quantity")
	pt.Invalid(t, carts.Set(ctx, "ann", "", 1), "item")
	pt.Invalid(t, carts.Merge(ctx, "ann", "ann"), "from")
	pt.Invalid(t, pt.Err(carts.Expire(ctx, "ann", 0)), "ttl")
	pt.OK(t, carts.Set(ctx, "ann", "pen", 1))
	key := pt.Keys(t, db)[0]
	pt.Do(t, db, "HSET", key, "ink", "1.5")
	pt.Is(t, pt.Err(carts.Take(ctx, "ann")), relkey.ErrDamaged)
	pt.Is(t, pt.Err(carts.Items(ctx, "ann")), relkey.ErrDamaged)
	pt.OK(t, pt.Err(carts.Remove(ctx, "ann", "ink")))
	pt.OK(t, carts.Set(ctx, "guest", "pen", 1))
	merge := func() error { return carts.Merge(ctx, "ann", "guest") }
	pt.EachKeyDamaged(t, db, merge)
	fill()
	pt.RefusedWhole(t, db, merge)
	pt.Equal(t, pt.Must(carts.Take(ctx, "ann")), []cart.Item{{"pen", 1}})
	pt.OK(t, carts.Clear(ctx, "guest"))
}
