package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/store"
	"github.com/relkey/relkey/internal/wait"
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
		lease, err := c.conn.Read(ctx, c.conn.B().Get().Key(s.view.Keys(e.Table).Lease()).Build())
		if err != nil {
			return err
		}
		if holder, _ := lease.ToString(); holder == e.Token {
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

// settle removes an entry's remains and moves its source in. Several processes may
// do so at once: each step is atomic, and refused once the entry has changed.
func (c *Catalog) settle(ctx context.Context, stored string) error {
	return c.again(ctx, func(s *snapshot) error {
		e := s.entries[stored]
		if e.Source == nil && len(e.Remains) == 0 {
			return nil
		}
		if e.Source != nil {
			// Until then a reader may take the old table's missing rows for an answer.
			if err := wait.Sleep(ctx, store.Lease); err != nil {
				return err
			}
		}
		// What lies in the table's place must be gone, for good, before rows move there.
		step, done := c.purge, func(e *entry) { e.Remains = nil }
		if len(e.Remains) == 0 {
			step, done = c.moveIn, func(e *entry) { e.Source = nil }
		}
		if err := step(ctx, s, e); err != nil {
			return err
		}
		_, err := c.change(ctx, func(d *draft) error {
			now := d.entries[stored]
			if !sameRevisions(s, d.base, e.all()) || len(now.Remains) != len(e.Remains) {
				return errRaced
			}
			done(&now)
			d.entries[stored] = now
			return nil
		})
		if err == nil && e.Source != nil {
			return errRaced
		}
		return err
	})
}

func sameRevisions(a, b *snapshot, tables []*schema.Table) bool {
	return !slices.ContainsFunc(tables, func(t *schema.Table) bool {
		return a.revisions[store.RevisionField(t)] != b.revisions[store.RevisionField(t)]
	})
}

func (c *Catalog) purge(ctx context.Context, s *snapshot, e entry) error {
	v, err := c.private(s, e.Remains...)
	for i := 0; err == nil && i < len(e.Remains); i++ {
		err = v.Purge(ctx, e.Remains[i])
	}
	return err
}

// moveIn moves each row of the source to the table in one step, so that a crash
// loses none and memory does not grow.
func (c *Catalog) moveIn(ctx context.Context, s *snapshot, e entry) error {
	v, err := c.private(s, e.Table, e.Source)
	if err != nil {
		return err
	}
	next, err := v.NextID(ctx, e.Source)
	if err == nil {
		err = v.RaiseNextID(ctx, e.Table, next)
	}
	var mover *store.Mover
	if err == nil {
		mover, err = v.NewMover(ctx, e.Source, e.Table)
	}
	for moved := false; err == nil && !moved; {
		moved = true
		err = inBatches(ctx, v, e.Source, func(rows []schema.Row, ttls []time.Duration) error {
			if done, err := mover.Move(ctx, rows); done || err != nil {
				return err
			}
			ops := make([]store.Op, 0, 3*len(rows))
			for i, row := range rows {
				key := e.Source.KeyOf(row)
				ops = append(ops,
					store.Op{Kind: store.Check, Table: e.Source, Key: key, Row: row},
					store.Op{Kind: store.Delete, Table: e.Source, Key: key},
					store.Op{Kind: store.Insert, Table: e.Table, Row: row, TTL: ttls[i]})
			}
			_, err := v.Apply(ctx, ops...)
			if errors.Is(err, fault.ErrConflict) && !store.Retryable(err) {
				// Another process has moved some of these rows.
				moved, err = false, nil
			}
			return err
		})
	}
	if err != nil {
		return err
	}
	return v.Purge(ctx, e.Source)
}

// inBatches passes a table's live rows to write in small batches, with the time that each has left.
func inBatches(ctx context.Context, v *store.View, t *schema.Table, write func([]schema.Row, []time.Duration) error) error {
	most, room := v.Step(t, len(t.Indexes))
	for page, err := range v.Walk(ctx, t) {
		if err != nil {
			return err
		}
		left, err := v.TTLs(ctx, t, page)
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
