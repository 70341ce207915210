package keyspace

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// sampleRows is about how many rows of a table Estimate looks at.
const sampleRows = 200

// Size returns the number of keys on all primaries.
func Size(ctx context.Context, c *conn.Conn) (total int64, err error) {
	nodes, err := c.Primaries(ctx)
	if err != nil {
		return 0, err
	}
	for _, node := range nodes {
		replies, err := node.Read(ctx, c.B().Dbsize().Build())
		if err != nil {
			return 0, err
		}
		n, _ := replies[0].AsInt64()
		total += n
	}
	return total, nil
}

// Estimate is Tally for one table from a random sample of its rows, so its cost does
// not grow with the keyspace. It fills only the keys and bytes of each part.
func Estimate(ctx context.Context, v *store.View, t *schema.Table) (Usage, error) {
	count, err := v.Reader().Count(ctx, t)
	if err != nil {
		return Usage{}, err
	}
	rows, err := randomRows(ctx, v, t)
	if err != nil {
		return Usage{}, err
	}
	k := v.Keys(t)
	shares := map[string]*share{}
	for _, row := range rows {
		for _, entry := range k.Entries(row) {
			if shares[entry.Key] == nil {
				shares[entry.Key] = &share{Entry: entry}
			}
			shares[entry.Key].rows += float64(count) / float64(len(rows))
		}
	}
	if err := countMembers(ctx, v.Conn(), shares); err != nil {
		return Usage{}, err
	}
	for _, s := range shares {
		// The members of a bitmap's list are chunks, not rows, so it counts once.
		if s.Index != nil && s.Index.Traits().Chunked && !s.IsBit() {
			s.rows, s.members = 1, 1
		}
	}
	for _, part := range append([]*keys.Table{k}, k.Parts()...) {
		for _, entry := range part.Bookkeeping() {
			shares[entry.Key] = &share{Entry: entry, rows: 1, members: 1}
		}
	}
	return addShares(ctx, v.Conn(), Usage{Table: t.Name(), Rows: count}, k.Templates(), shares)
}

// share is a key that sampled rows are kept in. They stand for so many rows of the
// table, and so for rows/members keys like it.
type share struct {
	keys.Entry
	rows, members float64
}

func randomRows(ctx context.Context, v *store.View, t *schema.Table) (rows []schema.Row, err error) {
	parts := v.Parts(t)
	for _, part := range parts {
		all := v.Keys(part).Index(part.Primary, nil)
		sample := v.Conn().B().Zrandmember().Key(all).Count(int64(sampleRows/len(parts) + 1)).Build()
		replies, err := v.Reader().Read(ctx, part, sample)
		if err != nil {
			return nil, err
		}
		members, _ := replies[0].AsStrSlice()
		found, err := intactRows(ctx, v, part, members)
		if err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	return rows, nil
}

// intactRows returns the rows of members of ##rows. An estimate can do without the damaged ones.
func intactRows(ctx context.Context, v *store.View, t *schema.Table, members []string) ([]schema.Row, error) {
	found, err := v.Reader().Resolve(ctx, t, t.Primary, nil, members)
	if !errors.Is(err, fault.ErrDamaged) {
		return slices.Concat(found...), err
	}
	var rows []schema.Row
	for i := range members {
		found, err := v.Reader().Resolve(ctx, t, t.Primary, nil, members[i:i+1])
		if err != nil && !errors.Is(err, fault.ErrDamaged) {
			return nil, err
		}
		rows = append(rows, slices.Concat(found...)...)
	}
	return rows, nil
}

// countMembers finds out how many rows each key serves.
func countMembers(ctx context.Context, c *conn.Conn, shares map[string]*share) error {
	var cmds []rueidis.Completed
	var asked []*share
	for name, s := range shares {
		switch s.members = 1; {
		case s.Type == "zset":
			cmds = append(cmds, c.B().Zcard().Key(name).Build())
		case s.Type == "set":
			cmds = append(cmds, c.B().Scard().Key(name).Build())
		case s.IsBit():
			cmds = append(cmds, c.B().Bitcount().Key(name).Build())
		default:
			continue
		}
		asked = append(asked, s)
	}
	replies, err := c.ReadMany(ctx, cmds...)
	for i := 0; err == nil && i < len(asked); i++ {
		n, _ := replies[i].AsInt64()
		asked[i].members = float64(max(n, 1))
	}
	return err
}

func addShares(
	ctx context.Context, c *conn.Conn, usage Usage, templates []keys.Entry, shares map[string]*share,
) (Usage, error) {
	// A bitmap index has parts of two types.
	type part struct{ what, kind string }
	counts, bytes := map[part]float64{}, map[part]float64{}
	for names := range slices.Chunk(slices.Collect(maps.Keys(shares)), pageSize) {
		measured, err := measure(ctx, c, names)
		if err != nil {
			return Usage{}, err
		}
		for _, key := range measured {
			s := shares[key.Name]
			counts[part{s.What, s.Type}] += s.rows / s.members
			bytes[part{s.What, s.Type}] += s.rows / s.members * float64(key.Bytes)
		}
	}
	for _, entry := range templates {
		p := part{entry.What, entry.Type}
		totals := Totals{Keys: int64(math.Round(counts[p])), Bytes: int64(math.Round(bytes[p])), Estimated: true}
		usage.Parts = append(usage.Parts, &Part{Entry: entry, Totals: totals})
	}
	return usage, nil
}
