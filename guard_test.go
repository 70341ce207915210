package relkey_test

import (
	"context"
	"testing"

	"github.com/relkey/relkey"
)

func TestIfTakesOneRoundTrip(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		accounts := newAccounts(t, db, 5)
		owner := must(accounts.Get(ctx, 1)).Owner
		for _, c := range []struct {
			condition relkey.Condition
			holds     bool
		}{
			{relkey.Ge("balance", 5), true},
			{relkey.Lt("balance", 5), false},
			{relkey.In("balance", 1, 2, nil), false},
			{relkey.Not(relkey.Between("balance", -3, 4)), true},
			{relkey.Or(relkey.Gt("owner", owner), relkey.Ne("id", 1)), false},
			{relkey.And(relkey.Le("owner", owner), relkey.Eq("id", 1)), true},
		} {
			patch := func(ctx context.Context) {
				_, err := accounts.Patch(ctx, 1, relkey.If(c.condition), relkey.Add("balance", 0))
				if c.holds {
					ok(t, err)
				} else {
					fails(t, err, relkey.ErrConflict)
				}
			}
			// The first call may have to load its script.
			patch(ctx)
			equal(t, traced(patch).RoundTrips(), 1)
		}
	})
}
