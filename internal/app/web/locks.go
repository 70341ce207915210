package web

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/lock"
)

// mostLocks is about how many locks are read in all.
const mostLocks = 5000

type locksRequest struct {
	Cursor string `json:"cursor"`
}

// lockReport lists first the locks that somebody waits for.
type lockReport struct {
	pageInfo
	Claims   []claim `json:"claims"`
	Waiting  int     `json:"waiting"`
	Complete bool    `json:"complete"`
}

// claim is an owner's request for a lock. It is granted if it has no blockers.
type claim struct {
	// Table is empty for a lock that is taken by name.
	Table string `json:"table"`
	// Kind is "table", "row", "key", "ranges" or "name", and Subject says which one.
	Kind     string   `json:"kind"`
	Subject  *cell    `json:"subject"`
	Mode     string   `json:"mode"`
	Owner    string   `json:"owner"`
	Blockers []string `json:"blockers"`

	contended bool
}

var lockModes = map[lock.Mode]string{
	lock.IntendShared: "intends to read", lock.IntendExclusive: "intends to write", lock.Shared: "shared", lock.Exclusive: "exclusive",
}

// lockHash is a key that may hold locks.
type lockHash struct{ key, table string }

// locks lists what transactions, LOCK TABLES and GET_LOCK hold and wait for, in any process.
func (s *server) locks(ctx context.Context, in locksRequest) (lockReport, error) {
	out := lockReport{Complete: true}
	hashes, err := s.lockHashes(ctx)
	if err != nil {
		return out, err
	}
	var all []claim
	for _, hash := range hashes {
		claims, complete, err := lock.List(ctx, s.db.Conn(), hash.key, mostLocks-len(all))
		if err != nil {
			return out, err
		}
		out.Complete = out.Complete && complete
		contended := map[string]bool{}
		for _, c := range claims {
			if len(c.Blockers) > 0 {
				contended[c.Name] = true
				out.Waiting++
			}
		}
		for _, c := range claims {
			all = append(all, s.describeClaim(hash.table, c, contended[c.Name]))
		}
	}
	rank := map[bool]int{false: 1}
	slices.SortStableFunc(all, func(a, b claim) int { return cmp.Compare(rank[a.contended], rank[b.contended]) })
	out.Claims, out.pageInfo, err = pageOf(all, in.Cursor, listedMembers)
	return out, err
}

func (s *server) describeClaim(table string, c lock.Claim, contended bool) claim {
	kind, subject, named := strings.Cut(c.Name, " ")
	out := claim{Table: table, Kind: kind, Mode: lockModes[c.Mode], Owner: c.Owner, Blockers: slices.Compact(c.Blockers), contended: contended}
	if plain, ok := keys.Unescape(subject); ok && kind == "row" {
		subject = plain
	}
	if named {
		out.Subject = s.values.text(subject, inGrid)
	}
	return out
}

// lockHashes returns those that exist.
func (s *server) lockHashes(ctx context.Context) (existing []lockHash, err error) {
	v, err := s.db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	c, hashes := s.db.Conn(), []lockHash{{key: s.db.Space().Names()}}
	for _, t := range v.Tables() {
		for _, part := range v.Parts(t) {
			hashes = append(hashes, lockHash{v.Keys(part).Locks(), t.Name()})
		}
	}
	cmds := make([]rueidis.Completed, len(hashes))
	for i, hash := range hashes {
		cmds[i] = c.B().Exists().Key(hash.key).Build()
	}
	replies, err := c.ReadMany(ctx, cmds...)
	for i := 0; err == nil && i < len(hashes); i++ {
		if exists, _ := replies[i].AsBool(); exists {
			existing = append(existing, hashes[i])
		}
	}
	return existing, err
}
