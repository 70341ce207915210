package web

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"
)

// leaseKinds are the kinds of key of package pattern/lock. All but the first are sorted sets of holders.
var leaseKinds = []string{"lock", "rwlock", "semaphore"}

// waitingWriter is the member that a read-write lock has while a writer waits.
const waitingWriter = "q"

type leasesRequest struct {
	Thorough bool   `json:"thorough"`
	Cursor   string `json:"cursor"`
}

type leaseList struct {
	pageInfo
	Leases   []lease `json:"leases"`
	Complete bool    `json:"complete"`
}

// lease is one subject of a lock of package pattern/lock.
type lease struct {
	Kind    string `json:"kind"`
	Name    *cell  `json:"name"`
	Subject *cell  `json:"subject"`
	Holders int64  `json:"holders"`
	// Awaited says that a waiter has left its mark. Those of a semaphore leave none.
	Awaited bool `json:"awaited"`
}

// leases finds the locks that programs hold. They register nowhere, so that takes a scan.
func (s *server) leases(ctx context.Context, in leasesRequest) (leaseList, error) {
	var found []patternKey
	complete, err := s.searchPatterns(ctx, s.kindsGlob(leaseKinds), in.Thorough, func(key patternKey) bool {
		if key.part == "" && slices.Contains(leaseKinds, key.kind) {
			found = append(found, key)
		}
		return int64(len(found)) < s.limits.folded
	})
	if err != nil {
		return leaseList{}, err
	}
	slices.SortFunc(found, func(a, b patternKey) int { return cmp.Compare(a.key, b.key) })
	out := leaseList{Leases: []lease{}, Complete: complete}
	found, out.pageInfo, err = pageOf(slices.Compact(found), in.Cursor, listedMembers)
	if err != nil || len(found) == 0 {
		return out, err
	}
	now, err := s.serverTime(ctx)
	if err != nil {
		return out, err
	}
	c := s.db.Conn()
	var cmds []rueidis.Completed
	for _, key := range found {
		if key.kind == "lock" {
			cmds = append(cmds, c.B().Exists().Key(key.key).Build(), c.B().Get().Key(key.key).Build())
		} else {
			live := c.B().Zcount().Key(key.key).Min(strconv.FormatInt(now, 10)).Max("+inf").Build()
			cmds = append(cmds, live, c.B().Zscore().Key(key.key).Member(waitingWriter).Build())
		}
	}
	replies, err := c.ReadMany(ctx, cmds...)
	for i := 0; err == nil && i < len(found); i++ {
		l := lease{Kind: found[i].kind, Name: s.values.text(found[i].name, inGrid), Subject: s.values.text(found[i].subject, inGrid)}
		l.Holders, _ = replies[2*i].AsInt64()
		if l.Kind == "lock" {
			holder, _ := replies[2*i+1].ToString()
			l.Awaited = strings.HasSuffix(holder, "+")
		} else if until, _ := replies[2*i+1].AsFloat64(); int64(until) >= now {
			l.Awaited, l.Holders = true, l.Holders-1
		}
		out.Leases = append(out.Leases, l)
	}
	return out, err
}
