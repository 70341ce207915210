package relation

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/pattern/internal/check"
)

// What Suggest samples: this many peers, and the newest links of each.
const (
	sampledPeers = 100
	sampledLinks = 200
)

// Suggestion is an id worth linking to.
type Suggestion struct {
	ID string
	// Peers is how many of the sampled peers link to it.
	Peers int
}

// Suggest returns up to limit ids that the peers of id link to, the most linked
// first and then in byte order. It leaves out what id links to already, the
// members of the except sets (such as a block list) and, but for Likes, id itself.
//
// The peers are the newest 100 that id links to or, for Likes, the 100 who share
// most of its newest 100 likes. Only the newest 200 links of each are read, which
// bounds the work however popular anyone is. It takes a few round trips.
func (r *Relation) Suggest(ctx context.Context, id string, limit int, except ...Set) (_ []Suggestion, err error) {
	ctx, call := r.h.Begin(ctx, "Suggest")
	defer call.End(&err)
	own := r.From(id)
	if _, err := own.handle(check.Page(0, limit)); err != nil {
		return nil, err
	}
	peers, err := r.peers(ctx, id)
	if err != nil {
		return nil, err
	}
	votes, err := r.tally(ctx, peers, r.From)
	if err != nil {
		return nil, err
	}
	if r.kind != Likes {
		delete(votes, id)
	}
	var found []Suggestion
	for ids := range slices.Chunk(byVotes(votes), check.MaxBatch) {
		for _, set := range append([]Set{own}, except...) {
			if ids, err = set.filter(ctx, ids, false); err != nil {
				return nil, err
			}
		}
		for _, candidate := range ids {
			if found = append(found, Suggestion{ID: candidate, Peers: votes[candidate]}); len(found) == limit {
				return found, nil
			}
		}
	}
	return found, nil
}

func (r *Relation) peers(ctx context.Context, id string) ([]string, error) {
	links, err := r.From(id).Page(ctx, 0, sampledPeers)
	if err != nil || r.kind != Likes {
		return idsOf(links), err
	}
	shared, err := r.tally(ctx, idsOf(links), r.To)
	delete(shared, id)
	return byVotes(shared)[:min(len(shared), sampledPeers)], err
}

// tally counts how often each id is among the newest links of the ids' sets.
func (r *Relation) tally(ctx context.Context, ids []string, side func(string) Set) (map[string]int, error) {
	commands := make([]rueidis.Completed, len(ids))
	for i, id := range ids {
		commands[i] = r.h.Conn.B().Zrevrange().Key(side(id).key()).Start(0).Stop(sampledLinks - 1).Build()
	}
	replies, err := r.h.ReadMany(ctx, commands)
	if err != nil {
		return nil, err
	}
	votes := map[string]int{}
	for _, reply := range replies {
		members, err := reply.AsStrSlice()
		if err != nil {
			return nil, r.h.Wrap(err)
		}
		for _, member := range members {
			votes[member]++
		}
	}
	return votes, nil
}

func byVotes(votes map[string]int) []string {
	return slices.SortedFunc(maps.Keys(votes), func(a, b string) int {
		return cmp.Or(cmp.Compare(votes[b], votes[a]), cmp.Compare(a, b))
	})
}
