// Package feed keeps the latest items of each subject, newest first: a user's
// posts, a page's comments, the last logins, or a history without a cap.
//
// Adding an item and dropping the oldest are one atomic step, so no reader sees
// more than the cap. Order is the order in which the server received the items.
package feed

import (
	"cmp"
	"context"
	"embed"
	"iter"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// Unlimited is the MaxItems of a history: a feed that only grows.
const Unlimited = math.MaxInt

const (
	// maxCap bounds the calls that search a whole feed.
	maxCap = 10_000
	// maxUniqueBatch bounds the searches of one Add.
	maxUniqueBatch = 100
	// historyCap is stored for Unlimited. No list is that long, and a script counts to it exactly.
	historyCap int64 = 1e15
)

//go:embed lua/*.lua
var lua embed.FS

var (
	addScript    = base.Script(lua, "add")
	trimScript   = base.Script(lua, "trim")
	removeScript = base.Script(lua, "remove")
)

// Options configures a Feed.
type Options struct {
	// MaxItems is how many items each subject keeps: 1 to 10,000, or Unlimited. It is
	// required. It may be raised at any time, and is lowered with Trim.
	MaxItems int
	// Unique moves an item that is added again to the front instead of repeating
	// it. Items are the same if their stored forms are. It needs a limited MaxItems.
	Unique bool
	// TTL removes a subject's feed this long after its last Add. Zero keeps it.
	TTL time.Duration
}

// Feed is a family of lists, one per subject.
type Feed[T any] struct {
	h    *base.Handle
	opts Options
}

// New returns the feeds called name.
func New[T any](db *relkey.DB, name string, opts Options) (*Feed[T], error) {
	h, err := base.New(db, "feed", name,
		check.That(opts.MaxItems == Unlimited || 1 <= opts.MaxItems && opts.MaxItems <= maxCap,
			"MaxItems must be from 1 to %d, or Unlimited, got %d", maxCap, opts.MaxItems),
		check.That(!opts.Unique || opts.MaxItems != Unlimited, "Unique needs a limited MaxItems"),
		check.NotNegative("TTL", opts.TTL))
	if err != nil {
		return nil, err
	}
	return &Feed[T]{h: h, opts: opts}, nil
}

// Add puts items at the front, the last of them foremost, and drops the oldest
// beyond the cap. It takes up to 1,000 items, or 100 if the feed is Unique.
//
// A subject's feed keeps the highest MaxItems that it was written with, until Trim lowers it.
func (f *Feed[T]) Add(ctx context.Context, subject string, items ...T) (err error) {
	ctx, call := f.h.Begin(ctx, "Add")
	defer call.End(&err)
	_, err = f.key(subject, check.Batch("items", len(items)))
	if err != nil || len(items) == 0 {
		return err
	}
	if f.opts.Unique && len(items) > maxUniqueBatch {
		return f.h.Errorf(fault.ErrLimit, "items: one call takes at most %d when Unique, got %d", maxUniqueBatch, len(items))
	}
	if err := f.h.CheckStore(ctx); err != nil {
		return err
	}
	args := []string{base.Int(f.limit()), strconv.FormatBool(f.opts.Unique), base.Millis(f.opts.TTL)}
	for _, item := range items {
		text, err := base.Encode(item)
		if err != nil {
			return f.h.Wrap(err)
		}
		args = append(args, text)
	}
	_, err = f.h.Run(ctx, addScript, f.keys(subject), args...)
	return err
}

// Trim lowers the cap of the subject's feed to MaxItems, and drops the items beyond it.
func (f *Feed[T]) Trim(ctx context.Context, subject string) (err error) {
	ctx, call := f.h.Begin(ctx, "Trim")
	defer call.End(&err)
	if _, err := f.key(subject); err != nil {
		return err
	}
	_, err = f.h.Run(ctx, trimScript, f.keys(subject), base.Int(f.limit()))
	return err
}

// Latest returns the newest limit items, newest first.
func (f *Feed[T]) Latest(ctx context.Context, subject string, limit int) (_ []T, err error) {
	ctx, call := f.h.Begin(ctx, "Latest")
	defer call.End(&err)
	return f.Page(ctx, subject, 0, limit)
}

// Page returns up to limit items after the newest offset, newest first.
func (f *Feed[T]) Page(ctx context.Context, subject string, offset, limit int) (_ []T, err error) {
	ctx, call := f.h.Begin(ctx, "Page")
	defer call.End(&err)
	key, err := f.key(subject, check.Page(offset, limit))
	if err != nil {
		return nil, err
	}
	return f.read(ctx, key, int64(offset), int64(offset+limit-1))
}

// All yields every item, oldest first. A capped feed is read as one snapshot. A
// history is read in pages, and items added meanwhile neither repeat nor hide
// others. An error ends the sequence.
func (f *Feed[T]) All(ctx context.Context, subject string) iter.Seq2[T, error] {
	// Only a history, whatever this handle takes it for, fills such a page.
	size := int64(maxCap + 1)
	if f.opts.MaxItems == Unlimited {
		size = check.MaxBatch
	}
	return base.WalkObserved(ctx, f.h, "All", func(ctx context.Context, yield func([]T) bool) error {
		key, err := f.key(subject)
		if err != nil {
			return err
		}
		// Counted from the oldest end, an item of a history keeps its position.
		for end := int64(-1); ; end -= size {
			items, err := f.read(ctx, key, end-size+1, end)
			slices.Reverse(items)
			if err != nil || !yield(items) || int64(len(items)) < size {
				return err
			}
		}
	})
}

// Count returns how many items the subject has.
func (f *Feed[T]) Count(ctx context.Context, subject string) (_ int64, err error) {
	ctx, call := f.h.Begin(ctx, "Count")
	defer call.End(&err)
	key, err := f.key(subject)
	if err != nil {
		return 0, err
	}
	return f.h.ReadInt(ctx, f.h.Conn.B().Llen().Key(key).Build())
}

// Remove deletes every copy of item and reports whether there was one. A
// history refuses with ErrUnsupported, because searching it is unbounded work.
func (f *Feed[T]) Remove(ctx context.Context, subject string, item T) (_ bool, err error) {
	ctx, call := f.h.Begin(ctx, "Remove")
	defer call.End(&err)
	if f.opts.MaxItems == Unlimited {
		return false, f.h.Errorf(fault.ErrUnsupported, "Remove needs a limited MaxItems")
	}
	text, err := base.Encode(item)
	if _, err := f.key(subject, err); err != nil {
		return false, err
	}
	removed, err := f.h.RunInt(ctx, removeScript, f.keys(subject), text)
	return removed > 0, err
}

// Clear deletes the subject's feed.
func (f *Feed[T]) Clear(ctx context.Context, subject string) (err error) {
	ctx, call := f.h.Begin(ctx, "Clear")
	defer call.End(&err)
	if _, err := f.key(subject); err != nil {
		return err
	}
	return f.h.Unlink(ctx, f.keys(subject)...)
}

// limit returns MaxItems as it is stored.
func (f *Feed[T]) limit() int64 {
	if f.opts.MaxItems == Unlimited {
		return historyCap
	}
	return int64(f.opts.MaxItems)
}

// keys returns the keys of the subject's items and of its cap.
func (f *Feed[T]) keys(subject string) []string {
	tag := f.h.Tag(subject)
	return []string{tag.Key(), tag.Key("cap")}
}

// key returns the subject's key, unless the subject or one of checks is wrong.
func (f *Feed[T]) key(subject string, checks ...error) (string, error) {
	return f.h.Tag(subject).Key(), f.h.Check(check.NotEmpty("subject", subject), cmp.Or(checks...))
}

func (f *Feed[T]) read(ctx context.Context, key string, first, last int64) ([]T, error) {
	texts, err := f.h.ReadStrings(ctx, f.h.Conn.B().Lrange().Key(key).Start(first).Stop(last).Build())
	if err != nil {
		return nil, err
	}
	items := make([]T, len(texts))
	for i, text := range texts {
		if items[i], err = base.Decode[T](text); err != nil {
			return nil, f.h.Wrap(err)
		}
	}
	return items, nil
}
