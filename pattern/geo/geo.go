// Package geo keeps the positions of named members and finds those near a point:
// shops, drivers, sights.
//
// A position is stored to within half a metre, in an ordinary Redis geo set.
// Distances are measured from the stored position.
package geo

import (
	"context"
	"iter"
	"strconv"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/storage/geosearch"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// Options configures an Index. It has no settings.
type Options struct{}

// Hit is a member that a search found.
type Hit struct {
	Member string
	Point  Point
	// Distance is from the center of the area.
	Distance Distance
}

// Index is a set of members, each at one position.
type Index struct {
	h   *base.Handle
	key string
}

// New returns the index called name.
func New(db *relkey.DB, name string, _ Options) (*Index, error) {
	h, err := base.New(db, "geo", name)
	if err != nil {
		return nil, err
	}
	return &Index{h: h, key: h.Tag().Key()}, nil
}

// Add puts a member at p, or moves it there.
func (x *Index) Add(ctx context.Context, member string, p Point) (err error) {
	ctx, call := x.h.Begin(ctx, "Add")
	defer call.End(&err)
	return x.AddMany(ctx, map[string]Point{member: p})
}

// AddMany is Add for up to 1,000 members, all or none.
func (x *Index) AddMany(ctx context.Context, members map[string]Point) (err error) {
	ctx, call := x.h.Begin(ctx, "AddMany")
	defer call.End(&err)
	if err := x.h.Check(check.Batch("members", len(members))); err != nil || len(members) == 0 {
		return err
	}
	args := make([]string, 0, 2*len(members))
	for member, p := range members {
		if err := x.h.Check(check.NotEmpty("member", member)); err != nil {
			return err
		}
		if err := p.inner().Check(); err != nil {
			return x.h.Errorf(fault.ErrInvalid, "member %q: %v", member, err)
		}
		args = append(args, strconv.FormatUint(p.inner().Score(), 10), member)
	}
	if err := x.h.CheckStore(ctx); err != nil {
		return err
	}
	_, err = x.h.Write(ctx, x.h.Conn.B().Arbitrary("ZADD").Keys(x.key).Args(args...).Build())
	return err
}

// Remove deletes a member and reports whether it was there.
func (x *Index) Remove(ctx context.Context, member string) (_ bool, err error) {
	ctx, call := x.h.Begin(ctx, "Remove")
	defer call.End(&err)
	if err := x.h.Check(check.NotEmpty("member", member)); err != nil {
		return false, err
	}
	return x.h.Changed(ctx, x.h.Conn.B().Zrem().Key(x.key).Member(member).Build())
}

// Position returns where a member is, or an ErrNotFound.
func (x *Index) Position(ctx context.Context, member string) (_ Point, err error) {
	ctx, call := x.h.Begin(ctx, "Position")
	defer call.End(&err)
	points, err := x.positions(ctx, member)
	if err != nil {
		return Point{}, err
	}
	return points[0], nil
}

// Distance returns how far apart two members are, or an ErrNotFound.
func (x *Index) Distance(ctx context.Context, a, b string) (_ Distance, err error) {
	ctx, call := x.h.Begin(ctx, "Distance")
	defer call.End(&err)
	points, err := x.positions(ctx, a, b)
	if err != nil {
		return 0, err
	}
	return points[0].Distance(points[1]), nil
}

// DistanceTo returns how far a member is from p, or an ErrNotFound.
func (x *Index) DistanceTo(ctx context.Context, member string, p Point) (_ Distance, err error) {
	ctx, call := x.h.Begin(ctx, "DistanceTo")
	defer call.End(&err)
	if err := x.h.Check(p.inner().CheckOnEarth()); err != nil {
		return 0, err
	}
	at, err := x.Position(ctx, member)
	if err != nil {
		return 0, err
	}
	return p.Distance(at), nil
}

// Within reports whether a member lies in an area, as a shop does in the circle
// of its delivery range around a customer. An absent member is an ErrNotFound.
func (x *Index) Within(ctx context.Context, member string, area Area) (_ bool, err error) {
	ctx, call := x.h.Begin(ctx, "Within")
	defer call.End(&err)
	if err := x.h.Check(area.inner.Check()); err != nil {
		return false, err
	}
	at, err := x.Position(ctx, member)
	return err == nil && area.inner.Contains(at.inner()), err
}

// Nearest returns up to limit members of an area, nearest first and then in byte
// order. Its cost follows limit, not the number of members in the area. A sparse
// area takes one round trip and a dense one a few; a member that moves in
// between may be missed, but is never listed twice.
func (x *Index) Nearest(ctx context.Context, area Area, limit int) (_ []Hit, err error) {
	ctx, call := x.h.Begin(ctx, "Nearest")
	defer call.End(&err)
	if err := x.h.Check(check.Page(0, limit)); err != nil {
		return nil, err
	}
	return x.nearest(ctx, area, limit)
}

// All is Nearest without a limit: it reads on as long as the caller takes hits.
// An error ends the sequence.
func (x *Index) All(ctx context.Context, area Area) iter.Seq2[Hit, error] {
	return base.Observe(ctx, x.h, "All", func(ctx context.Context) iter.Seq2[Hit, error] {
		return x.search(ctx, area, 0)
	})
}

// Count returns how many members there are.
func (x *Index) Count(ctx context.Context) (_ int64, err error) {
	ctx, call := x.h.Begin(ctx, "Count")
	defer call.End(&err)
	return x.h.ReadInt(ctx, x.h.Conn.B().Zcard().Key(x.key).Build())
}

// Clear deletes every member. Stored results last until they expire.
func (x *Index) Clear(ctx context.Context) (err error) {
	ctx, call := x.h.Begin(ctx, "Clear")
	defer call.End(&err)
	return x.h.Unlink(ctx, x.key)
}

func (x *Index) positions(ctx context.Context, members ...string) ([]Point, error) {
	for _, member := range members {
		if err := x.h.Check(check.NotEmpty("member", member)); err != nil {
			return nil, err
		}
	}
	scores, err := x.h.ReadStrings(ctx, x.h.Conn.B().Arbitrary("ZMSCORE").Keys(x.key).Args(members...).ReadOnly())
	if err != nil {
		return nil, err
	}
	points := make([]Point, len(members))
	for i, member := range members {
		text := scores[i]
		if text == "" {
			return nil, x.h.Errorf(fault.ErrNotFound, "member %q has no position", member)
		}
		score, err := strconv.ParseFloat(text, 64)
		if err != nil || score < 0 || score >= 1<<52 {
			return nil, x.h.Errorf(fault.ErrDamaged, "member %q has the score %s, which is no position", member, text)
		}
		points[i] = pointOf(geosearch.At(uint64(score)))
	}
	return points, nil
}

func (x *Index) search(ctx context.Context, area Area, want int) iter.Seq2[Hit, error] {
	return func(yield func(Hit, error) bool) {
		for hit, err := range geosearch.Search(ctx, x.h.Conn, x.key, area.inner, want) {
			if !yield(Hit{hit.Member, pointOf(hit.Point), Distance(hit.Distance)}, x.h.Wrap(err)) {
				return
			}
		}
	}
}

func (x *Index) nearest(ctx context.Context, area Area, limit int) ([]Hit, error) {
	var hits []Hit
	for hit, err := range x.search(ctx, area, limit) {
		if err != nil {
			return nil, err
		}
		if hits = append(hits, hit); len(hits) == limit {
			break
		}
	}
	return hits, nil
}
