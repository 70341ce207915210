package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// indexFilter picks some indexes of a table.
type indexFilter func(*schema.Table, *schema.Index) bool

// tidy removes a table's pending columns and unfinished indexes, with all that they have stored,
// and pads the values of its widened columns.
func (c *Catalog) tidy(ctx context.Context, stored string, spare indexFilter) error {
	return c.again(ctx, func(s *snapshot) error {
		e := s.entries[stored]
		// Rows that are being copied or removed need none of it.
		if e.Table == nil || e.Frozen || e.busy() {
			return nil
		}
		var err error
		t, job := e.Table, store.NewJob()
		marked, clean := withoutLeftovers(t, spare)
		switch {
		case text(t) != text(marked):
			// Writers must have stopped adding entries before the entries are removed.
			err = c.replaceTable(ctx, t, marked, job)
		case text(t) != text(clean):
			if err = c.removeMarked(ctx, s, job, t); err == nil {
				err = c.replaceTable(ctx, t, clean, job)
			}
		case len(e.Unpadded) > 0:
			err = c.pad(ctx, s, job, e)
		default:
			return nil
		}
		return cmp.Or(err, error(errRaced))
	})
}

// replaceTable ends a job by putting next in the place of t.
func (c *Catalog) replaceTable(ctx context.Context, t, next *schema.Table, job *store.Job) error {
	return c.editEntry(ctx, t, func(d *draft, e *entry) {
		d.finish(job)
		e.Table = next
	})
}

// withoutLeftovers returns t with its unfinished parts marked for removal, and without them.
func withoutLeftovers(t *schema.Table, spare indexFilter) (marked, clean *schema.Table) {
	var all, kept []*schema.Index
	for _, ix := range t.Physical().Indexes {
		if ix.Ready() || slices.Contains(t.Indexes, ix) && spare(t, ix) {
			all, kept = append(all, ix), append(kept, ix)
			continue
		}
		dropping := *ix
		dropping.State = schema.Dropping
		all = append(all, &dropping)
	}
	pending := slices.Clone(t.Pending)
	for i := range pending {
		pending[i].Default = nil
	}
	return t.WithPending(pending, t.KeptPending).WithIndexes(all), t.WithPending(nil, nil).WithIndexes(kept)
}

// removeMarked removes the entries first, since it finds them through the pending columns' values.
func (c *Catalog) removeMarked(ctx context.Context, s *snapshot, job *store.Job, t *schema.Table) error {
	physical := t.Physical()
	v, err := c.jobView(s, job, t, physical)
	if err != nil {
		return err
	}
	for _, ix := range physical.Indexes {
		if ix.State != schema.Dropping {
			continue
		}
		if err := v.Upkeep().Unbuild(ctx, physical, ix); err != nil {
			return err
		}
	}
	return v.Upkeep().FillPending(ctx, t)
}

// refusedByBuild returns the table of an unfinished index that has refused a write, or nil.
func (s *snapshot) refusedByBuild(err error) *schema.Table {
	refusal, ok := errors.AsType[*fault.Error](err)
	if !ok || refusal.Index == "" {
		return nil
	}
	t := s.entries.find(refusal.Table)
	building := func(ix *schema.Index) bool { return ix.State == schema.Building && ix.Name == refusal.Index }
	if t == nil || !slices.ContainsFunc(t.Physical().Indexes, building) {
		return nil
	}
	return t
}

// giveUpDeadBuild stops writers from keeping the indexes of a change whose process has
// gone, since users never got them. If the change is still running, it fails with cause.
func (c *Catalog) giveUpDeadBuild(ctx context.Context, s *snapshot, t *schema.Table, cause error) (*snapshot, error) {
	holder, err := c.holderOf(ctx, s.view.Keys(t).Lease())
	if err != nil || holder != "" {
		return nil, cause
	}
	marked, _ := withoutLeftovers(t, func(*schema.Table, *schema.Index) bool { return false })
	if err := c.replaceTable(ctx, t, marked, store.NewJob()); err != nil && !errors.Is(err, errRaced) {
		return nil, cause
	}
	return c.fresh(ctx)
}
