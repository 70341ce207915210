package leaderboard

import (
	"context"
	"math"
	"strconv"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/check"
)

// Get returns a member's score and rank, or an ErrNotFound.
func (b *Board) Get(ctx context.Context, member string) (_ Entry, err error) {
	ctx, call := b.h.Begin(ctx, "Get")
	defer call.End(&err)
	entries, err := b.Around(ctx, member, 0)
	if err != nil {
		return Entry{}, err
	}
	return entries[0], nil
}

// Around returns a member's entry with up to n, at most 500, on each side of it,
// best first. An absent member is an ErrNotFound.
func (b *Board) Around(ctx context.Context, member string, n int) (_ []Entry, err error) {
	ctx, call := b.h.Begin(ctx, "Around")
	defer call.End(&err)
	if err := b.h.Check(check.NotEmpty("member", member), check.NotNegative("n", n)); err != nil {
		return nil, err
	}
	if n > check.MaxBatch/2 {
		return nil, b.h.Errorf(fault.ErrLimit, "n: one call takes at most %d, got %d", check.MaxBatch/2, n)
	}
	entries, err := b.entries(b.run(ctx, readScript, "around", member, strconv.Itoa(n)))
	if err == nil && len(entries) == 0 {
		return nil, b.h.Errorf(fault.ErrNotFound, "member %q has no score", member)
	}
	return entries, err
}

// Top returns the best limit entries, best first.
func (b *Board) Top(ctx context.Context, limit int) (_ []Entry, err error) {
	ctx, call := b.h.Begin(ctx, "Top")
	defer call.End(&err)
	return b.Page(ctx, 0, limit)
}

// Page returns up to limit entries after the best offset, best first.
func (b *Board) Page(ctx context.Context, offset, limit int) (_ []Entry, err error) {
	ctx, call := b.h.Begin(ctx, "Page")
	defer call.End(&err)
	return b.Between(ctx, math.Inf(-1), math.Inf(1), offset, limit)
}

// Between is Page over the members whose score is from least to most. The ranks
// are those on the whole board. Either bound may be infinite.
func (b *Board) Between(ctx context.Context, least, most float64, offset, limit int) (_ []Entry, err error) {
	ctx, call := b.h.Begin(ctx, "Between")
	defer call.End(&err)
	if err := b.h.Check(checkBounds(least, most), check.Page(offset, limit)); err != nil {
		return nil, err
	}
	return b.entries(b.run(ctx, readScript, "page", formatScore(least), formatScore(most), strconv.Itoa(offset), strconv.Itoa(limit)))
}

// Count returns how many members the board has.
func (b *Board) Count(ctx context.Context) (_ int64, err error) {
	ctx, call := b.h.Begin(ctx, "Count")
	defer call.End(&err)
	return b.CountBetween(ctx, math.Inf(-1), math.Inf(1))
}

// CountBetween returns how many members have a score from least to most.
func (b *Board) CountBetween(ctx context.Context, least, most float64) (_ int64, err error) {
	ctx, call := b.h.Begin(ctx, "CountBetween")
	defer call.End(&err)
	if err := b.h.Check(checkBounds(least, most)); err != nil {
		return 0, err
	}
	return b.h.Integer(b.run(ctx, readScript, "count", formatScore(least), formatScore(most)))
}

func checkBounds(least, most float64) error {
	return check.That(least <= most, "least must be a number no higher than most, got %v and %v", least, most)
}
