package follow

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/store"
)

// snapshot makes the copy equal to the source at one position. The copy stays
// readable meanwhile.
func (f *Follower) snapshot(ctx context.Context, reason string) error {
	if err := f.checkpoint.forgetPosition(ctx, reason); err != nil {
		return err
	}
	f.status.enter(copying)
	f.Log.Info("taking a snapshot", "source", f.address, "reason", reason)
	set := stage.NewSet()
	defer set.Close()
	set.Filter = f.Filter
	point, err := f.source.Snapshot(ctx, f.checkpoint.id, set)
	if err != nil {
		return stage.At(f.address, err)
	}
	m, err := f.plan(ctx, set, point)
	if err != nil {
		return err
	}
	for _, note := range set.Notes() {
		f.Log.Info(note)
	}
	for _, skipped := range set.Skipped() {
		f.Log.Info("left out", "kind", skipped.Title, "names", skipped.Names)
	}
	if err := f.db.Conn().Bulk(ctx, func(ctx context.Context) error { return f.copyAll(ctx, set, m.Tables) }); err != nil {
		return err
	}
	if err := f.confirm(ctx, set, m.Tables); err != nil {
		return err
	}
	f.status.snapshots.Add(1)
	f.Log.Info("the snapshot is in", "tables", len(m.Tables))
	return f.checkpoint.settle(ctx, m)
}

// confirm makes sure that each table of the copy has as many rows as the source gave.
func (f *Follower) confirm(ctx context.Context, set *stage.Set, tables []feed.Table) (err error) {
	for i := 0; err == nil && i < len(tables); i++ {
		err = f.db.Catalog().WithTable(ctx, tables[i].Def.Name, func(v *store.View, t *schema.Table) error {
			count, err := v.Reader().Count(ctx, t)
			if want := set.Tables()[i].Count(); err == nil && count != want {
				return feed.Resync("table %s has %d rows after a snapshot of %d", t.Name(), count, want)
			}
			return err
		})
	}
	return err
}

// plan decides each table's definition, and refuses names that are not the follower's to use.
func (f *Follower) plan(ctx context.Context, set *stage.Set, point feed.Point) (manifest, error) {
	m := manifest{Point: point, Source: f.address, Filter: f.Filter}
	v, err := f.db.Catalog().Refresh(ctx)
	if err == nil && point.Cascades {
		err = checkOmitted(set)
	}
	omitted := map[*stage.Table][]string{}
	for _, staged := range set.Tables() {
		if names := staged.Omitted(); len(names) > 0 {
			omitted[staged] = names
		}
	}
	err = cmp.Or(err, set.Narrow(), set.CheckChoice(), transfer.Fit(set))
	if err != nil {
		return m, err
	}
	for _, staged := range set.Tables() {
		def, err := f.adapt(&staged.Def, point.Cascades)
		if err != nil {
			return m, err
		}
		switch live := find(v.Tables(), def.Name); {
		case live == nil || live.Def.Options.Follow == "" && f.Replace:
		case live.Def.Options.Follow == "":
			return m, fault.New(fault.ErrDuplicate, "it already exists; give --replace").InTable(def.Name)
		case live.Def.Options.Follow != f.Name:
			return m, store.FollowedError(live)
		default:
			keepScales(&def, live)
		}
		m.Tables = append(m.Tables, feed.Table{Source: staged.Name, Def: def, Omitted: omitted[staged]})
	}
	return m, f.keepRows(set, m.Tables)
}

// keepRows forgets the staged rows that do not meet their table's condition.
func (f *Follower) keepRows(set *stage.Set, tables []feed.Table) error {
	filter, err := newRowFilter(f.Filter, tables)
	for i := 0; err == nil && i < len(tables); i++ {
		err = transfer.KeepRows(set.Tables()[i], filter.tables[i].table, f.Filter)
	}
	return err
}

func find(tables []*schema.Table, name string) *schema.Table {
	if i := slices.IndexFunc(tables, func(t *schema.Table) bool { return t.Name() == name }); i >= 0 {
		return tables[i]
	}
	return nil
}

// keepScales stops an open NUMERIC from narrowing to the rows of the moment, since
// each widening costs a snapshot.
func keepScales(def *schema.Definition, live *schema.Table) {
	isOpen := func(t *value.Type) bool { return t.Base == value.TypeDecimal && t.Length == value.MaxPrecision }
	for i := range def.Columns {
		c := &def.Columns[i]
		if at, ok := live.Column(c.Name); ok && c.Default == nil && isOpen(&c.Type) && isOpen(&live.Columns[at].Type) {
			c.Type.Scale = max(c.Type.Scale, live.Columns[at].Type.Scale)
		}
	}
}

// copyAll brings the tables in one by one. Their foreign keys are set aside
// meanwhile, since the two ends of one may not fit until both are done.
func (f *Follower) copyAll(ctx context.Context, set *stage.Set, tables []feed.Table) error {
	owned, err := f.owned(ctx)
	for i := 0; err == nil && i < len(owned); i++ {
		if name := owned[i].Name(); !slices.ContainsFunc(tables, func(t feed.Table) bool { return t.Def.Name == name }) {
			f.Log.Info("dropping a table that is no longer followed", "table", name)
			err = f.db.Catalog().Drop(f.checkpoint.fenced(ctx), []string{name}, asFollower)
		} else if len(owned[i].Def.ForeignKeys) > 0 {
			err = f.alter(ctx, name, func(def *schema.Definition) { def.ForeignKeys = nil })
		}
	}
	for i := 0; err == nil && i < len(tables); i++ {
		def := tables[i].Def.Clone()
		def.ForeignKeys = nil
		err = f.copyTable(ctx, set.Tables()[i], &def, find(owned, def.Name))
	}
	for i := 0; err == nil && i < len(tables); i++ {
		if source := &tables[i].Def; len(source.ForeignKeys) > 0 {
			err = f.alter(ctx, source.Name, func(def *schema.Definition) { def.ForeignKeys = source.ForeignKeys })
		}
	}
	return err
}

func (f *Follower) copyTable(ctx context.Context, staged *stage.Table, def *schema.Definition, live *schema.Table) error {
	if live != nil && fitsRows(def, live) {
		// The old rows may break a new unique index or NOT NULL, and then are replaced.
		err := f.reshape(ctx, def)
		if err == nil {
			err = f.reconcile(ctx, staged, def.Name)
		}
		if !final(err) {
			return err
		}
	}
	if live == nil {
		return f.rebuild(ctx, staged, def)
	}
	merged := f.merge(def, &live.Def)
	err := f.rebuild(ctx, staged, &merged)
	// An index that only the copy has must not keep a row out.
	for at := len(def.Indexes); at < len(merged.Indexes) && final(err); {
		cause, _ := errors.AsType[*fault.Error](err)
		if ix := merged.Indexes[at]; cause == nil || ix.Name != cause.Index && !slices.Contains(ix.Columns, cause.Column) {
			at++
			continue
		}
		f.Log.Warn("dropping an index that no longer fits", "table", def.Name, "index", merged.Indexes[at].Name, "cause", err.Error())
		merged.Indexes, at = slices.Delete(merged.Indexes, at, at+1), len(def.Indexes)
		err = f.rebuild(ctx, staged, &merged)
	}
	return err
}

// rebuild fills a table aside, and puts it in place.
func (f *Follower) rebuild(ctx context.Context, staged *stage.Table, def *schema.Definition) error {
	load, err := f.db.Catalog().Load(f.checkpoint.fenced(ctx), *def)
	if err != nil {
		return err
	}
	err = transfer.Fill(ctx, load, staged)
	if err == nil {
		err = f.db.Catalog().Publish(f.checkpoint.fenced(ctx), load)
	}
	if err != nil {
		_ = load.Abort(context.WithoutCancel(ctx)) // What it leaves, the next load removes.
		return err
	}
	f.Log.Info("copied", "table", def.Name, "rows", staged.Count())
	return nil
}

// fitsRows reports whether a live table has the key of def, and its types where it has its columns.
func fitsRows(def *schema.Definition, live *schema.Table) bool {
	return slices.Equal(def.PrimaryKey, live.Def.PrimaryKey) && def.Options == live.Def.Options &&
		!slices.ContainsFunc(def.Columns, func(c schema.Column) bool {
			at, ok := live.Column(c.Name)
			return ok && !c.Type.Equal(live.Columns[at].Type)
		})
}

// reconcile writes only the rows that differ.
func (f *Follower) reconcile(ctx context.Context, staged *stage.Table, name string) error {
	l, removed, written := f.checkpoint, 0, 0
	err := f.db.Catalog().WithTable(ctx, name, func(v *store.View, t *schema.Table) error {
		write := func(ops []store.Op) error { return l.write(ctx, v, ops, l.position.step(), l.stale) }
		return compare(ctx, v, t, staged, func(extra []schema.Row) error {
			removed += len(extra)
			return write(deletions(t, extra))
		}, func(lacking []schema.Row) error {
			written += len(lacking)
			return overwrite(t, lacking, write)
		})
	})
	if failed, ok := errors.AsType[*store.OpError](err); ok {
		err = failed.Err
	}
	if err == nil {
		f.Log.Info("reconciled", "table", name, "rows", staged.Count(), "written", written, "removed", removed)
	}
	return err
}

func deletions(t *schema.Table, rows []schema.Row) []store.Op {
	ops := make([]store.Op, len(rows))
	for i, row := range rows {
		ops[i] = store.Op{Kind: store.Delete, Table: t, Key: t.KeyOf(row), Unchecked: true}
	}
	return ops
}

// overwrite puts rows in the place of those that hold their keys. One that loses a
// unique value this way differs from the source too, and so is written later.
func overwrite(t *schema.Table, rows []schema.Row, write func([]store.Op) error) error {
	keys := slices.DeleteFunc(slices.Clone(t.Indexes), func(ix *schema.Index) bool { return ix.Kind != schema.Unique || !ix.Ready() })
	if !t.Keyless() {
		keys = append(keys, t.Primary)
	}
	for chunk := range slices.Chunk(rows, batchRows/(len(keys)+1)+1) {
		var ops []store.Op
		for _, row := range chunk {
			for _, ix := range keys {
				ops = append(ops, store.Op{Kind: store.Delete, Table: t, By: ix, Key: ix.Tuple(row), Unchecked: true})
			}
			ops = append(ops, store.Op{Kind: store.Insert, Table: t, Row: row, Unchecked: true})
		}
		if err := write(ops); err != nil {
			return err
		}
	}
	return nil
}
