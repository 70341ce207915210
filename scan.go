package relkey

import (
	"context"
	"iter"

	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/core"
)

// Scan yields the names of the server's keys that match a glob such as "user:*",
// from every primary and whatever their namespace. An empty pattern takes all keys.
// A redisType such as "hash" takes only those; leave it empty for all.
//
// It uses SCAN, so it never blocks the server. A key that exists throughout comes
// at least once. An error is the last item.
func (db *DB) Scan(ctx context.Context, pattern, redisType string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		err := checkCall(ctx, (*core.DB)(db))
		if err == nil {
			err = core.RefuseInTransaction(ctx, "Scan", "")
		}
		if err != nil {
			yield("", err)
			return
		}
		filter := keyspace.Filter{Pattern: pattern, Type: redisType}
		for page, err := range keyspace.Scan(ctx, (*core.DB)(db).Conn(), filter) {
			if err != nil {
				yield("", err)
				return
			}
			for _, name := range page {
				if !yield(name, nil) {
					return
				}
			}
		}
	}
}
