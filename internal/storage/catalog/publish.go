package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// Publish makes loads visible, all at once, provided that the server still has all their
// rows. Replacements are then moved into place; until that is done, whoever uses such a
// table helps to finish it.
func (c *Catalog) Publish(ctx context.Context, loads ...*Load) error {
	return c.PublishWith(ctx, nil, loads...)
}

// PublishWith is Publish that also sets views, by name, or removes those that are nil.
func (c *Catalog) PublishWith(ctx context.Context, views map[string]*schema.View, loads ...*Load) error {
	var stored []string
	for _, l := range loads {
		if err := l.Flush(ctx); err != nil {
			return err
		}
		if err := l.checkCount(ctx); err != nil {
			return err
		}
		if err := l.checkVacant(ctx); err != nil {
			return err
		}
		stored = append(stored, l.target.Stored)
	}
	switched, err := c.change(ctx, func(d *draft) error {
		if err := d.entries.publish(loads); err != nil {
			return err
		}
		for name, v := range views {
			d.entries[viewMark+name] = entry{View: v}
		}
		for _, l := range loads {
			l.finish(d)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, l := range loads {
		l.stop()
	}
	if err := c.settleAll(ctx, switched, stored); err != nil {
		return err
	}
	return c.confirmLoads(loads)
}

// finish makes the switch depend on the load's steps.
func (l *Load) finish(d *draft) {
	progress := l.job.Progress()
	if l.table.Stage == "" || !slices.ContainsFunc(progress.Keys(), func(key string) bool { return !l.catalog.reaches(key) }) {
		d.finish(l.job)
		return
	}
	// The rows are on other nodes, which may yet lose them and leave the switch standing.
	// So each step that removes old rows checks for itself.
	d.require(store.ErrLost, progress.Facts()...)
	e := d.entries[l.target.Stored]
	e.Steps = &progress
	d.entries[l.target.Stored] = e
}

// confirmLoads notices what versions cannot show: a catalog that was lost whole, or a switch that was taken back.
func (c *Catalog) confirmLoads(loads []*Load) error {
	s := c.current.Load()
	for _, l := range loads {
		switch e := s.entries[l.target.Stored]; {
		case e.Table == nil:
			return l.cancelled()
		case e.Reverted == l.token:
			return store.ErrLost
		}
	}
	return nil
}

// checkCount refuses a load whose list of rows has been evicted, which takes back no step.
func (l *Load) checkCount(ctx context.Context) error {
	listed, err := l.view.Reader().Count(ctx, l.table)
	if err != nil || listed >= l.rows.Load() || l.table.Def.Options.Expires {
		return l.explain(err)
	}
	if _, err := store.ResumeJob(ctx, l.catalog.conn, l.job.Progress()); err != nil {
		return err
	}
	return fault.New(fault.ErrDamaged, "only %d of the %d rows that were written are listed, so nothing was changed; "+
		"the server may be evicting keys (see maxmemory-policy)", listed, l.rows.Load()).InTable(l.target.Name())
}

// checkVacant refuses a replacement whose rows could not move in. After the switch
// there is no way back, and the table would be out of use until the key was removed.
func (l *Load) checkVacant(ctx context.Context) error {
	if l.table.Stage == "" {
		return nil
	}
	return l.catalog.again(ctx, func(s *snapshot) error {
		e := s.entries[l.target.Stored]
		if e.Token != l.token || e.Table == nil {
			return nil
		}
		v, err := l.catalog.private(s, l.table, l.target, e.Table)
		if err != nil {
			return err
		}
		return v.Upkeep().CheckVacant(ctx, l.table, l.target, e.Table)
	})
}

func (es entries) publish(loads []*Load) error {
	for _, l := range loads {
		e := es[l.target.Stored]
		if e.Token != l.token {
			return l.cancelled()
		}
		if other := es.find(l.target.Name()); other != nil && other != e.Table {
			return ExistsError(l.target.Name())
		}
		next := entry{Table: l.target, Remains: e.discard(e.Table).Remains}
		if l.table.Stage != "" {
			next.Source = l.table
		}
		es[l.target.Stored] = next
		if e.Frozen {
			es.followRename(e.Table, l.target)
		}
	}
	return nil
}

// published returns the view that publishing the loads would give.
func (c *Catalog) published(s *snapshot, loads []*Load) (*store.View, error) {
	es := maps.Clone(s.entries)
	if err := es.publish(loads); err != nil {
		return nil, err
	}
	// A view may give way to a table.
	maps.DeleteFunc(es, func(_ string, e entry) bool { return e.View != nil })
	return c.preview(s, es)
}
