package catalog

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
)

// fitsInPlace reports whether the stored rows and kept index entries are right for next.
func fitsInPlace(old, next *schema.Table) bool {
	was, is := old.Def.Options, next.Def.Options
	if was.Group != is.Group || text(old.Def.Partitioning) != text(next.Def.Partitioning) || !next.RulesHoldIn(old) {
		return false
	}
	if old.Layout != next.Layout || was.Named != is.Named || was.Row != is.Row || was.Seq != is.Seq || was.Expires && !is.Expires ||
		!slices.Equal(old.StoredNames(old.Key), next.StoredNames(next.Key)) || autoColumn(old) != autoColumn(next) {
		return false
	}
	if was.RedisExpiry != is.RedisExpiry {
		return false
	}
	for _, c := range old.Columns {
		// A single value that is dropped has the key of the one that takes its place.
		if i := next.Position(c.Stored); i >= 0 && !widens(old, next, c, i) || i < 0 && old.SingleValued() {
			return false
		}
	}
	// A new index cannot be built in the keys of one that is still in use.
	return !slices.ContainsFunc(next.Indexes, func(ix *schema.Index) bool {
		return old.Counterpart(next, ix) == nil && slices.ContainsFunc(old.Indexes, func(other *schema.Index) bool {
			// The usual names of all but sorted indexes are made of a prefix and the columns.
			sameName := ix.Traits().Order != schema.ByMember && ix.Traits().KeyPrefix == other.Traits().KeyPrefix &&
				slices.Equal(old.StoredNames(other.Columns), next.StoredNames(ix.Columns))
			return other.Ready() && other.Template == ix.Template && (ix.Template != "" || sameName)
		})
	})
}

func autoColumn(t *schema.Table) string {
	if t.Auto() < 0 {
		return ""
	}
	return t.Columns[t.Auto()].Stored
}
