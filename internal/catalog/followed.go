package catalog

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/store"
)

// guardFollowed lets others than its follower change only the indexes of a followed
// table, and of those no unique one, which could refuse a row that the source has.
// A nil next stands for a change of the rows.
func guardFollowed(old *schema.Table, next *schema.Definition, o Options) error {
	if old == nil || old.Def.Options.Follow == "" || o.Follower {
		return nil
	}
	fixed := func(def *schema.Definition) string {
		rest := def.Clone()
		rest.Indexes = slices.DeleteFunc(rest.Indexes, func(ix schema.IndexDef) bool { return ix.Kind != schema.Unique })
		return text(rest)
	}
	if next == nil || fixed(next) != fixed(&old.Def) {
		return store.FollowedError(old)
	}
	return nil
}

type fenceKey struct{}

// Fenced returns a context under which the catalog changes only while the follower's
// hash at key has this holder and position. Otherwise a change fails with store.ErrOvertaken.
func Fenced(ctx context.Context, key, holder, position string) context.Context {
	return context.WithValue(ctx, fenceKey{}, []string{"holder", key, holder, "position", key, position})
}

// fenceOf returns the conditions of Fenced as commit.lua takes them, or nil.
func fenceOf(ctx context.Context) []string {
	conditions, _ := ctx.Value(fenceKey{}).([]string)
	return conditions
}
