package tabletest

import (
	"testing"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// OutwaitLocks waits until the locks of killed or cut-off clients have run out and are swept away.
// It fails the test if a live client still holds one.
func OutwaitLocks(t testing.TB, db *core.DB) {
	t.Helper()
	ctx, c := t.Context(), db.Conn()
	v := must(db.Catalog().Refresh(ctx))(t)
	gone := func(key string) bool {
		reply := must(c.Read(ctx, c.B().Exists().Key(key).Build()))(t)
		return must(reply.AsInt64())(t) == 0
	}
	for _, table := range v.Tables() {
		for _, part := range v.Parts(table) {
			key := v.Keys(part).Locks()
			servertest.Eventually(t, key+" to go", func() bool { return lock.Sweep(ctx, c, key) == nil && gone(key) })
		}
	}
	servertest.Eventually(t, "the waiters to go", func() bool {
		return lock.SweepWaits(ctx, c, db.Space()) == nil && gone(db.Space().Waits())
	})
}
