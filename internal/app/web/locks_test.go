package web

import (
	"fmt"
	"testing"

	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestOnlyLiveOwnersHoldAndBlock(t *testing.T) {
	db := tabletest.Connect(t, "mem:", "")
	const later = "99999999999999"
	tabletest.Do(t, db, "HSET", db.Space().Names(), "name a", "XDEAD SA SB XC ", "until DEAD", "1", "until A", later, "until B", later, "until C", later)
	s := newSite(db, false, generous)
	claims := ask[lockReport](t, s, "locks", locksRequest{}).Claims
	same(t, each(claims, func(c claim) string { return fmt.Sprint(c.Owner, c.Blockers) }), "A[] B[] C[A B]")

	tabletest.Do(t, db, "ZADD", db.Space().Pattern("rwlock", "doc", "7").Key(), "1", "rDEAD", later, "rA", later, "rB", later, waitingWriter)
	l := ask[leaseList](t, s, "leases", leasesRequest{}).Leases[0]
	same(t, []any{l.Kind, l.Name.Text, l.Subject.Text, l.Holders, l.Awaited}, "[rwlock doc 7 2 true]")
}
