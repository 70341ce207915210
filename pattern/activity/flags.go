package activity

import (
	"context"
	"iter"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// FlagOptions configures Flags.
type FlagOptions struct {
	// MaxID is as in Options.
	MaxID int64
}

// Flags gives each id one bit per subject, such as a coupon that a user may
// claim once. Flags last until they are cleared.
type Flags struct {
	bitmaps bitmaps
}

// NewFlags returns the flags called name.
func NewFlags(db *relkey.DB, name string, opts FlagOptions) (*Flags, error) {
	b, err := newBitmaps(db, "flags", name, opts.MaxID)
	if err != nil {
		return nil, err
	}
	return &Flags{bitmaps: b}, nil
}

// Claim sets id's flag and reports whether this call did it. Of any number of
// racing calls, exactly one gets true.
func (f *Flags) Claim(ctx context.Context, subject string, id int64) (_ bool, err error) {
	ctx, call := f.bitmaps.h.Begin(ctx, "Claim")
	defer call.End(&err)
	if err := f.bitmaps.h.CheckStore(ctx, f.bitmaps.checkID(id, check.NotEmpty("subject", subject))); err != nil {
		return false, err
	}
	send := func(lastOffset string) (int64, error) {
		return f.bitmaps.h.Integer(f.bitmaps.run(ctx, setScript, id, []string{subject}, lastOffset, ""))
	}
	n, err := f.bitmaps.set(ctx, id, send, func() string { return "" })
	return n == 1, err
}

// Release clears id's flag and reports whether it was set.
func (f *Flags) Release(ctx context.Context, subject string, id int64) (_ bool, err error) {
	ctx, call := f.bitmaps.h.Begin(ctx, "Release")
	defer call.End(&err)
	if err := f.bitmaps.checkID(id, check.NotEmpty("subject", subject)); err != nil {
		return false, err
	}
	return f.bitmaps.bit(f.bitmaps.run(ctx, unsetScript, id, []string{subject}))
}

// Has reports whether id's flag is set.
func (f *Flags) Has(ctx context.Context, subject string, id int64) (_ bool, err error) {
	ctx, call := f.bitmaps.h.Begin(ctx, "Has")
	defer call.End(&err)
	if err := f.bitmaps.checkID(id, check.NotEmpty("subject", subject)); err != nil {
		return false, err
	}
	bits, err := f.bitmaps.read(ctx, id, []string{subject})
	return err == nil && bits[0] == 1, err
}

// Count returns how many ids have the flag.
func (f *Flags) Count(ctx context.Context, subject string) (_ int64, err error) {
	ctx, call := f.bitmaps.h.Begin(ctx, "Count")
	defer call.End(&err)
	if err := f.check(subject); err != nil {
		return 0, err
	}
	return f.bitmaps.count(ctx, "OR", []string{subject})
}

// All yields the ids that have the flag, in rising order. An error ends the
// sequence.
func (f *Flags) All(ctx context.Context, subject string) iter.Seq2[int64, error] {
	return base.WalkObserved(ctx, f.bitmaps.h, "All", func(ctx context.Context, yield func([]int64) bool) error {
		if err := f.check(subject); err != nil {
			return err
		}
		return f.bitmaps.list(ctx, "OR", []string{subject}, yield)
	})
}

// Clear deletes the subject's flags.
func (f *Flags) Clear(ctx context.Context, subject string) (err error) {
	ctx, call := f.bitmaps.h.Begin(ctx, "Clear")
	defer call.End(&err)
	if err := f.check(subject); err != nil {
		return err
	}
	return f.bitmaps.clear(ctx, []string{subject})
}

func (f *Flags) check(subject string) error {
	return f.bitmaps.h.Check(check.NotEmpty("subject", subject))
}
