package relation

import (
	"context"
	"iter"

	"github.com/relkey/relkey/pattern/internal/base"
)

// Intersect yields the ids that are in both s and other: common friends, or, from
// an id's From and To, those who follow back. It pages through the smaller set.
//
// The sets of Intersect, Union and Except may belong to different relations. None
// of the three is a snapshot or makes a temporary key. An error ends the sequence.
func (s Set) Intersect(ctx context.Context, other Set) iter.Seq2[string, error] {
	return base.WalkObserved(ctx, s.owner(), "Intersect", func(ctx context.Context, yield func([]string) bool) error {
		mine, err := s.Count(ctx)
		if err != nil {
			return err
		}
		theirs, err := other.Count(ctx)
		if err != nil {
			return err
		}
		if theirs < mine {
			return other.sift(ctx, s, true, yield)
		}
		return s.sift(ctx, other, true, yield)
	})
}

// Union yields, once each, the ids that are in s or in other.
func (s Set) Union(ctx context.Context, other Set) iter.Seq2[string, error] {
	return base.WalkObserved(ctx, s.owner(), "Union", func(ctx context.Context, yield func([]string) bool) error {
		if _, err := other.handle(); err != nil {
			return err
		}
		// Asking the server instead would repeat or lose an id that changes sets.
		seen := map[string]bool{}
		more := true
		visit := func(links []Link) (bool, error) {
			var fresh []string
			for _, link := range links {
				if !seen[link.ID] {
					seen[link.ID] = true
					fresh = append(fresh, link.ID)
				}
			}
			more = yield(fresh)
			return more, nil
		}
		if err := s.pages(ctx, visit); err != nil || !more {
			return err
		}
		return other.pages(ctx, visit)
	})
}

// Except yields the ids that are in s and not in other, newest first.
func (s Set) Except(ctx context.Context, other Set) iter.Seq2[string, error] {
	return base.WalkObserved(ctx, s.owner(), "Except", func(ctx context.Context, yield func([]string) bool) error {
		if _, err := other.handle(); err != nil {
			return err
		}
		return s.sift(ctx, other, false, yield)
	})
}

// sift yields the pages of s, keeping the ids whose presence in other is wanted.
func (s Set) sift(ctx context.Context, other Set, wanted bool, yield func([]string) bool) error {
	return s.pages(ctx, func(links []Link) (bool, error) {
		ids, err := other.filter(ctx, idsOf(links), wanted)
		return err == nil && yield(ids), err
	})
}

// filter returns those of ids whose presence in s is wanted.
func (s Set) filter(ctx context.Context, ids []string, wanted bool) ([]string, error) {
	found, err := s.Contains(ctx, ids...)
	if err != nil {
		return nil, err
	}
	var kept []string
	for i, id := range ids {
		if found[i] == wanted {
			kept = append(kept, id)
		}
	}
	return kept, nil
}
