package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/storage/bulk"
	"github.com/relkey/relkey/internal/storage/store"
)

// await returns once a table can be used: it finishes what was left undone, waits
// for a running rebuild, and cancels one whose process has gone.
func (c *Catalog) await(ctx context.Context, stored string) error {
	for {
		s, err := c.fresh(ctx)
		if err != nil {
			return err
		}
		e := s.entries[stored]
		if !e.Frozen {
			return c.settle(ctx, stored)
		}
		holder, err := c.holderOf(ctx, s.view.Keys(e.Table).Lease())
		if err != nil {
			return err
		}
		if holder == e.Token {
			err = wait.Sleep(ctx, pollEvery)
		} else {
			err = c.cancel(ctx, stored, e.Token)
		}
		if err != nil {
			return err
		}
	}
}

// cancel turns a load into remains, if it is still there.
func (c *Catalog) cancel(ctx context.Context, stored, token string) error {
	_, err := c.change(ctx, func(d *draft) error {
		if e := d.entries[stored]; e.Token == token {
			d.entries[stored] = e.cancelLoad()
		}
		return nil
	})
	return err
}

// settleAll finishes the work that a switch has left on some tables, and makes sure
// that the server still has that switch.
func (c *Catalog) settleAll(ctx context.Context, switched *snapshot, stored []string) error {
	for _, name := range stored {
		if err := c.settle(ctx, name); err != nil {
			return err
		}
	}
	return c.confirm(switched)
}

// settle removes an entry's remains and moves its source in. Several processes may
// do so at once: each step is atomic, and refused once the entry has changed. None of
// them knows of all the steps, so each phase ends on proof that no key is left to do.
func (c *Catalog) settle(ctx context.Context, stored string) error {
	return c.again(ctx, func(s *snapshot) error {
		switch e := s.entries[stored]; {
		case len(e.Remains) > 0 && e.Source != nil:
			// What lies in the table's place must be gone, for good, before rows move there.
			return cmp.Or(c.purge(ctx, s, stored), error(errRaced))
		case len(e.Remains) > 0:
			return c.purge(ctx, s, stored)
		case e.Source != nil:
			return c.moveIn(ctx, s, stored)
		}
		return nil
	})
}

// endPhase edits an entry, provided that it is as in s.
func (c *Catalog) endPhase(ctx context.Context, s *snapshot, stored string, edit func(*draft, *entry)) error {
	_, err := c.change(ctx, func(d *draft) error {
		was, now := s.entries[stored], d.entries[stored]
		if !sameRevisions(s, d.base, was.all()) || len(now.Remains) != len(was.Remains) {
			return errRaced
		}
		edit(d, &now)
		d.entries[stored] = now
		return nil
	})
	return err
}

func sameRevisions(a, b *snapshot, tables []*schema.Table) bool {
	return !slices.ContainsFunc(tables, func(t *schema.Table) bool {
		return a.revisions[store.RevisionField(t)] != b.revisions[store.RevisionField(t)]
	})
}

func (c *Catalog) purge(ctx context.Context, s *snapshot, stored string) error {
	e := s.entries[stored]
	v, err := c.private(s, e.Remains...)
	if err != nil {
		return err
	}
	if e.Source != nil && e.Steps != nil {
		v.WriteAfter(*e.Steps)
	}
	for _, t := range e.Remains {
		err := v.Upkeep().Purge(ctx, t)
		if errors.Is(err, store.ErrLost) {
			return c.revert(ctx, s, stored)
		} else if err != nil {
			return err
		}
	}
	return c.endPhase(ctx, s, stored, func(d *draft, now *entry) {
		for _, t := range e.Remains {
			d.require(errRaced, v.Upkeep().Purged(t)...)
			if now.Table == nil {
				// A process that died may have left its lease, or locks.
				d.unlink = append(d.unlink, v.Keys(t).Lease())
				for _, part := range v.Parts(t) {
					d.unlink = append(d.unlink, v.Keys(part).Locks())
				}
			}
		}
		now.Remains = nil
	})
}

// revert takes back a switch, because the node that holds the table has lost some of
// the new rows. That node has gone back to before the switch, so it has all the old ones.
func (c *Catalog) revert(ctx context.Context, s *snapshot, stored string) error {
	e := s.entries[stored]
	old, next := e.Remains[0], e.Table
	renamedOver := old.Name() != next.Name() && s.entries.find(old.Name()) != nil
	if old.Partitioned() || next.Partitioned() || renamedOver {
		return fault.New(fault.ErrDamaged, "a Cluster node has lost some of the rows that were to replace the table's, "+
			"and other nodes may have removed the old ones; TRUNCATE the table and import it again").InTable(next.Name())
	}
	_, err := c.change(ctx, func(d *draft) error {
		if text(d.entries[stored]) != text(e) {
			return errRaced
		}
		d.entries[stored] = entry{Table: old, Reverted: e.Source.Stage}.discard(e.Source)
		d.entries.followRename(next, old)
		return nil
	})
	return err
}

// moveIn moves each row of the source to the table in one step, so that a crash
// loses none and memory does not grow.
func (c *Catalog) moveIn(ctx context.Context, s *snapshot, stored string) error {
	e := s.entries[stored]
	v, err := c.private(s, e.Table, e.Source)
	if err != nil {
		return err
	}
	if err := v.Writer().MoveCounter(ctx, e.Source, e.Table); err != nil {
		return err
	}
	err = moveRows(ctx, v, e.Source, e.Table)
	if errors.Is(err, fault.ErrDamaged) {
		// A row whose key has gone must not keep the others, and a repair, from the table.
		if err = v.Upkeep().MoveLostRows(ctx, e.Source, e.Table); err == nil {
			err = moveRows(ctx, v, e.Source, e.Table)
		}
	}
	if err != nil {
		return err
	}
	if err := v.Writer().Sweep(ctx, e.Source); err != nil {
		return err
	}
	return c.endPhase(ctx, s, stored, func(d *draft, now *entry) {
		d.require(errRaced, v.Upkeep().NoRows(e.Source)...)
		d.require(errRaced, store.Fact{Key: v.Keys(e.Source).Seq()})
		d.unlink = append(d.unlink, v.Upkeep().WholeKeys(e.Source)...)
		now.Source = nil
	})
}

func moveRows(ctx context.Context, v *store.View, source, target *schema.Table) error {
	mover, err := bulk.NewMover(ctx, v, source, target)
	for again := true; err == nil && again; {
		var raced atomic.Bool
		moving, walking := errgroup.WithContext(ctx)
		moving.SetLimit(store.PagesInFlight)
		err = inBatches(walking, v, source, func(rows []schema.Row, ttls []time.Duration) error {
			moving.Go(func() error {
				if done, err := mover.Move(ctx, rows); done || err != nil {
					return err
				}
				_, err := v.Writer().Apply(ctx, moveOps(source, target, rows, ttls)...)
				if errors.Is(err, fault.ErrConflict) && !store.Retryable(err) {
					// Another process has moved some of these rows.
					raced.Store(true)
					return nil
				}
				return err
			})
			return nil
		})
		err = cmp.Or(moving.Wait(), err)
		again = raced.Load()
	}
	return err
}

func moveOps(source, target *schema.Table, rows []schema.Row, ttls []time.Duration) []store.Op {
	ops := make([]store.Op, 0, 3*len(rows))
	for i, row := range rows {
		key := source.KeyOf(row)
		ops = append(ops,
			store.Op{Kind: store.Check, Table: source, Key: key, Row: row},
			store.Op{Kind: store.Delete, Table: source, Key: key},
			store.Op{Kind: store.Insert, Table: target, Row: row, TTL: ttls[i], Author: schema.Copier})
	}
	return ops
}

// inBatches passes a table's live rows to write in small batches, with the time that each has left.
func inBatches(ctx context.Context, v *store.View, t *schema.Table, write func([]schema.Row, []time.Duration) error) error {
	most, room := v.Upkeep().Step(t, len(t.Indexes))
	for page, err := range v.Reader().Walk(ctx, t) {
		if err != nil {
			return err
		}
		left, err := v.Reader().TTLs(ctx, t, page)
		var rows []schema.Row
		var ttls []time.Duration
		for i, size := 0, 0; err == nil && i < len(page); i++ {
			if left[i] != 0 {
				rows, ttls = append(rows, page[i]), append(ttls, left[i])
			}
			for _, cell := range page[i] {
				size += cell.Size()
			}
			if len(rows) == most || size >= room || i == len(page)-1 {
				err, rows, ttls, size = write(rows, ttls), nil, nil, 0
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
