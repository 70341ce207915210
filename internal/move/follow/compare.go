package follow

import (
	"cmp"
	"context"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/store"
)

// seed is random, so that no data can be made to collide.
var seed = maphash.MakeSeed()

// bag is a multiset of digests in twelve bytes each.
type bag struct {
	sums []uint64
	// taken counts, at the first of equal sums, how many of them are gone.
	taken []uint32
}

// take removes one copy of a sum, if there is one. The first call ends the adding.
func (b *bag) take(sum uint64) bool {
	if b.taken == nil {
		slices.Sort(b.sums)
		b.taken = make([]uint32, len(b.sums)+1)
	}
	first, _ := slices.BinarySearch(b.sums, sum)
	if next := first + int(b.taken[first]); next == len(b.sums) || b.sums[next] != sum {
		return false
	}
	b.taken[first]++
	return true
}

// compare finds how a table differs from its staged source, holding only digests
// in memory. extra gets the copy's rows whose key the source lacks; then lacking
// gets the source's rows that the copy does not have just so. Both may write.
func compare(ctx context.Context, v *store.View, t *schema.Table, staged *stage.Table, extra, lacking func([]schema.Row) error) error {
	var rows, keys bag
	keyDigest := func(row schema.Row) uint64 { return maphash.String(seed, v.Keys(t).ID(row)) }
	for batch, err := range transfer.Rows(staged, t) {
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return err
		}
		for _, row := range batch {
			rows.sums = append(rows.sums, transfer.Digest(t, row))
			if !t.Keyless() {
				keys.sums = append(keys.sums, keyDigest(row))
			}
		}
	}
	err := reportUnmatched(v.Reader().Walk(ctx, t), extra, func(row schema.Row) bool {
		return rows.take(transfer.Digest(t, row)) || !t.Keyless() && keys.take(keyDigest(row))
	})
	if err != nil {
		return err
	}
	return reportUnmatched(transfer.Rows(staged, t), lacking, func(row schema.Row) bool { return !rows.take(transfer.Digest(t, row)) })
}

// reportUnmatched passes on the rows that do not match.
func reportUnmatched(batches iter.Seq2[[]schema.Row, error], to func([]schema.Row) error, matches func(schema.Row) bool) error {
	for batch, err := range batches {
		batch = slices.DeleteFunc(batch, matches)
		if err == nil && len(batch) > 0 {
			err = to(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
