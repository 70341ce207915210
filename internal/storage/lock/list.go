package lock

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/redis/conn"
)

// conflicts has the modes that each must wait for. It is the twin of CONFLICTS in queue.lua.
var conflicts = map[Mode]string{IntendShared: "X", IntendExclusive: "SX", Shared: "wX", Exclusive: "rwSX"}

// Claim is a live owner's request. It is granted if it has no blockers.
type Claim struct {
	Request
	Owner    string
	Blockers []string
}

// List returns the claims in a hash of locks, by name and then in their order. It reads about
// most locks, and reports whether that was all. It writes nothing, and is not of one moment.
func List(ctx context.Context, c *conn.Conn, key string, most int) (claims []Claim, complete bool, err error) {
	ctx = conn.FromPrimary(ctx)
	queues, complete, err := readQueues(ctx, c, key, most)
	if err != nil || len(queues) == 0 {
		return nil, complete, err
	}
	alive, err := liveOwners(ctx, c, key, queues)
	if err != nil {
		return nil, false, err
	}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		first := len(claims)
		for _, word := range queues[name] {
			claim := Claim{Request: Request{name, Mode(word[:1])}, Owner: word[1:]}
			for _, earlier := range claims[first:] {
				if earlier.Owner != claim.Owner && strings.Contains(conflicts[claim.Mode], string(earlier.Mode)) {
					claim.Blockers = append(claim.Blockers, earlier.Owner)
				}
			}
			if alive[claim.Owner] {
				claims = append(claims, claim)
			}
		}
	}
	return claims, complete, nil
}

// readQueues returns the requests for each lock, as a mode and an owner's token.
func readQueues(ctx context.Context, c *conn.Conn, key string, most int) (map[string][]string, bool, error) {
	const perCall = 500
	queues := map[string][]string{}
	for cursor := uint64(0); len(queues) < most; {
		reply, err := c.Read(ctx, c.B().Hscan().Key(key).Cursor(cursor).Count(perCall).Build())
		if err != nil {
			return nil, false, err
		}
		page, err := reply.AsScanEntry()
		if err != nil {
			return nil, false, err
		}
		for field := range slices.Chunk(page.Elements, 2) {
			kind, _, _ := strings.Cut(field[0], " ")
			if !slices.Contains(ownFields, kind) {
				queues[field[0]] = strings.Fields(field[1])
			}
		}
		if cursor = page.Cursor; cursor == 0 {
			return queues, true, nil
		}
	}
	return queues, false, nil
}

func liveOwners(ctx context.Context, c *conn.Conn, key string, queues map[string][]string) (map[string]bool, error) {
	alive, fields := map[string]bool{}, []string{}
	for _, queue := range queues {
		for _, word := range queue {
			if _, seen := alive[word[1:]]; !seen {
				alive[word[1:]], fields = false, append(fields, "until "+word[1:])
			}
		}
	}
	if len(fields) == 0 {
		return alive, nil
	}
	replies, err := c.PrimaryOf(key).Read(ctx, c.B().Time().Build(), c.B().Hmget().Key(key).Field(fields...).Build())
	if err != nil {
		return nil, err
	}
	clock, err := replies[0].AsIntSlice()
	if err != nil {
		return nil, err
	}
	leases, err := replies[1].AsStrSlice()
	for i, lease := range leases {
		until, _ := strconv.ParseInt(lease, 10, 64) // A missing lease has run out.
		alive[strings.TrimPrefix(fields[i], "until ")] = until > clock[0]*1000+clock[1]/1000
	}
	return alive, err
}
