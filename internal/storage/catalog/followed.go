package catalog

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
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
		rest.Retired = nil
		rest.Indexes = slices.DeleteFunc(rest.Indexes, func(ix schema.IndexDef) bool { return ix.Kind != schema.Unique })
		return text(rest)
	}
	if next == nil || fixed(next) != fixed(&old.Def) {
		return store.FollowedError(old)
	}
	return nil
}

// Fence ties changes of the catalog to a follower's place in its source. Each change
// also moves that place a step, so the follower's next write fails if the change is lost.
type Fence struct {
	// Key is the follower's hash, which must name Holder.
	Key, Holder string
	// Positions returns what the hash must have as its position, and what it gets.
	Positions func() (from, to string)
	// Advance is called once it has that.
	Advance func()
}

type fenceKey struct{}

// Fenced returns a context under which the catalog changes only while the fence holds.
// Otherwise a change fails with store.ErrOvertaken.
func Fenced(ctx context.Context, f Fence) context.Context {
	return context.WithValue(ctx, fenceKey{}, &f)
}

// fenceOf returns a context's fence, or nil, which allows everything.
func fenceOf(ctx context.Context) *Fence {
	f, _ := ctx.Value(fenceKey{}).(*Fence)
	return f
}

func (f *Fence) requirements() []requirement {
	if f == nil {
		return nil
	}
	from, _ := f.Positions()
	return []requirement{
		{store.Fact{Key: f.Key, Field: "holder", Value: f.Holder}, store.ErrOvertaken},
		{store.Fact{Key: f.Key, Field: "position", Value: from}, store.ErrOvertaken},
	}
}

func (f *Fence) writes() []string {
	if f == nil {
		return nil
	}
	_, to := f.Positions()
	return []string{f.Key, "position", to}
}

func (f *Fence) advance() {
	if f != nil {
		f.Advance()
	}
}
