package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/bulk"
	"github.com/relkey/relkey/internal/storage/store"
)

// Load is a table that is being filled and that nobody else sees yet. If its
// process dies, the next load, create or drop of that name removes it. Its
// methods are safe for concurrent use.
type Load struct {
	catalog *Catalog
	token   string
	// table is where the rows go now, and target where they end up.
	table, target *schema.Table
	view          *store.View
	// future has target among the other tables, to check values against all templates.
	future *store.View
	// stop gives up the lease that the load holds, if any.
	stop   func()
	filler *bulk.Filler
	// job counts the writes through view.
	job *store.Job
	// rows counts the rows that the table should have.
	rows atomic.Int64
}

// Load starts a new table, or the replacement of the one with that name, which
// stays in use until Publish.
func (c *Catalog) Load(ctx context.Context, def schema.Definition) (l *Load, err error) {
	err = c.again(ctx, func(s *snapshot) error {
		if err := guardFollowed(s.entries.find(def.Name), nil, Options{Follower: def.Options.Follow != ""}); err != nil {
			return err
		}
		target, err := c.resolve(s.entries, def)
		if err == nil {
			l, err = c.begin(ctx, s, target, "")
		}
		return err
	})
	return l, err
}

// Extend starts a load that already has a table's rows. Writers of that table wait
// until it is published or aborted.
func (c *Catalog) Extend(ctx context.Context, name string) (*Load, error) {
	return c.extend(ctx, name, func(old *schema.Table) schema.Definition { return old.Def })
}

// ExtendAs is Extend that also gives the table another definition.
func (c *Catalog) ExtendAs(ctx context.Context, def schema.Definition) (*Load, error) {
	return c.extend(ctx, def.Name, func(*schema.Table) schema.Definition { return def })
}

func (c *Catalog) extend(ctx context.Context, name string, define func(*schema.Table) schema.Definition) (l *Load, err error) {
	err = c.again(ctx, func(s *snapshot) error {
		old, err := s.view.Table(name)
		if err = cmp.Or(err, guardFollowed(old, nil, Options{})); err != nil {
			return err
		}
		target, err := c.revise(old, define(old))
		if err != nil {
			return err
		}
		held, err := c.acquire(ctx, s.view.Keys(old).Lease())
		if err != nil {
			return err
		}
		if l, err = c.copyOf(ctx, s, target, held.token, Options{KeepZeroID: true}); err != nil {
			held.release()
			return err
		}
		l.stop = held.release
		return nil
	})
	return l, err
}

// begin enters a load in the catalog, provided that its table is as in s. Given
// the token of the table's lease, it freezes the table.
func (c *Catalog) begin(ctx context.Context, s *snapshot, target *schema.Table, leased string) (*Load, error) {
	stored, e := target.Stored, s.entries[target.Stored]
	if e.Frozen || e.Source != nil || len(e.Remains) > 0 {
		return nil, &store.BusyError{Stored: stored}
	}
	if e.Load != nil {
		return nil, cmp.Or(c.cancel(ctx, stored, e.Token), error(errRaced))
	}
	l := &Load{catalog: c, token: cmp.Or(leased, newToken()), table: target, target: target, stop: func() {}, job: store.NewJob()}
	if e.Table != nil {
		l.table = target.Staged(l.token)
	}
	// Foreign keys are left out until Publish, since the other ends may be replaced too.
	future, err := c.private(s, append([]*schema.Table{target}, s.view.Tables()...)...)
	if err == nil {
		err = future.CheckTemplates()
	}
	if l.future = future; err == nil {
		s, err = c.change(ctx, func(d *draft) error {
			if text(d.entries[stored]) != text(e) {
				return errRaced
			}
			d.entries[stored] = entry{Table: e.Table, Load: l.table, Token: l.token, Frozen: leased != "", Unpadded: e.Unpadded}
			return nil
		})
	}
	if err == nil && s.entries[stored].Token != l.token {
		err = errRaced
	}
	if err == nil {
		l.view, err = c.jobView(s, l.job, l.table)
	}
	if err != nil {
		return nil, err
	}
	l.filler = bulk.NewFiller(l.view, l.table)
	return l, nil
}

// Table returns the table to make rows and operations for.
func (l *Load) Table() *schema.Table { return l.table }

// View returns a view in which Table can be read.
func (l *Load) View() *store.View { return l.view }

// Insert adds rows. After an error some may have been added, and the load is good only
// for Abort. Flush must come between it and any other use of the table.
func (l *Load) Insert(ctx context.Context, rows []schema.Row) error {
	if !l.future.Custom() {
		return l.explain(l.fill(ctx, rows))
	}
	ops := make([]store.Op, len(rows))
	for i, row := range rows {
		ops[i] = store.Op{Kind: store.Insert, Table: l.table, Row: row, Author: schema.Copier}
	}
	_, err := l.Apply(ctx, ops...)
	return err
}

func (l *Load) fill(ctx context.Context, rows []schema.Row) error {
	added := 0
	for batch := range slices.Chunk(rows, l.filler.BatchRows()) {
		err := l.filler.Insert(ctx, batch)
		if failed, ok := errors.AsType[*store.OpError](err); ok {
			return &store.OpError{Op: added + failed.Op, Err: failed.Err}
		} else if err != nil {
			return err
		}
		added += len(batch)
		l.rows.Add(int64(len(batch)))
	}
	return nil
}

// Flush completes the indexes of the rows that Insert has added. Publish does so too.
func (l *Load) Flush(ctx context.Context) error { return l.explain(l.filler.Flush(ctx)) }

// Apply is store.Writer.Scatter on Table, where foreign keys are not checked.
func (l *Load) Apply(ctx context.Context, ops ...store.Op) ([]store.Result, error) {
	for i := 0; l.future.Custom() && i < len(ops); i++ {
		if ops[i].Kind == store.Insert {
			if _, err := l.future.Writer().AdmitRow(l.target, ops[i].Row); err != nil {
				return nil, &store.OpError{Op: i, Err: err}
			}
		}
	}
	results, err := l.view.Writer().Scatter(ctx, ops...)
	for _, result := range results {
		switch result.Outcome {
		case store.Inserted:
			l.rows.Add(1)
		case store.Deleted:
			l.rows.Add(-1)
		default:
		}
	}
	return results, l.explain(err)
}

// SetNextID makes the table's next AUTO_INCREMENT value at least next.
func (l *Load) SetNextID(ctx context.Context, next uint64) error {
	return l.explain(l.view.Writer().RaiseNextID(ctx, l.table, next))
}

func (l *Load) explain(err error) error {
	if errors.Is(err, store.ErrStale) {
		return l.cancelled()
	}
	return err
}

func (l *Load) cancelled() error {
	return fault.New(fault.ErrConflict, "another process has dropped, created or loaded the table meanwhile, "+
		"or the server has lost writes in a failover or a restart").InTable(l.target.Name())
}

// Abort removes the load and its rows. After Publish it does nothing.
func (l *Load) Abort(ctx context.Context) error {
	defer l.stop()
	if err := l.catalog.cancel(ctx, l.target.Stored, l.token); err != nil {
		return err
	}
	return l.catalog.settle(ctx, l.target.Stored)
}
