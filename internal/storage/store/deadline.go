package store

import (
	"context"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
)

// Deadline is when a row expires, in Unix milliseconds, or 0 if it never does.
type Deadline int64

// ExpireAt gives the operation's row a deadline, which may have passed, in place of a time to
// live. It means nothing in a table whose rows do not expire.
func (op *Op) ExpireAt(d Deadline) { op.TTL, op.Deadline = Forever, d }

// Deadlines returns those that some rows had at the snapshot.
func (r SnapshotReader) Deadlines(ctx context.Context, t *schema.Table, rows []schema.Row) ([]Deadline, error) {
	own, err := r.view.bound(t)
	deadlines := make([]Deadline, len(rows))
	if err != nil || len(rows) == 0 || !t.Def.Options.Expires {
		return deadlines, err
	}
	ids := mapped(rows, own.keys.ID)
	places := map[*table][]int{}
	for i, row := range rows {
		part := own.partOf(row)
		places[part] = append(places[part], i)
	}
	var parts []*schema.Table
	var reads []rueidis.Completed
	for part, share := range places {
		members := mapped(share, func(i int) string { return ids[i] })
		parts = append(parts, part.Table)
		reads = append(reads, r.view.conn.B().Zmscore().Key(part.keys.Expiry()).Member(members...).Build())
	}
	replies, err := r.ReadChecked(ctx, parts, nil, reads...)
	if err != nil {
		return nil, err
	}
	for n, part := range parts {
		scores, _ := replies[n].ToArray()
		for k, i := range places[r.view.tables[part]] {
			score, _ := scores[k].AsFloat64()
			deadlines[i] = Deadline(score)
			if was, changed := r.Past(part).Deadline(ids[i]); changed {
				deadlines[i] = Deadline(was)
			}
		}
	}
	return deadlines, nil
}
