package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// inFlight batches keep Redis busy while the next is being made.
const inFlight = 4

func (im *importer) write(ctx context.Context, jobs []*job) error {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.addsNoRows() && !j.source.Altered })
	alone := len(jobs) == 1 && len(im.views) == 0
	if alone && jobs[0].addsNoRows() {
		return im.alterLive(ctx, jobs[0])
	}
	if alone && fitsOneWrite(jobs[0]) && !im.replacesParents(jobs[0]) {
		setAside := im.bad.count
		err := im.addAtOnce(ctx, jobs[0])
		// Rows that are too much work for one write are staged, unless that would set some aside twice.
		_, tooMuch := errors.AsType[*store.TooLargeError](err)
		if !tooMuch || im.bad.count > setAside {
			return err
		}
	}
	var loads []*catalog.Load
	err := im.stageAll(ctx, jobs, &loads)
	if err == nil {
		err = cmp.Or(im.bad.flush(), im.report(ctx, Progress{Step: "publishing"}))
	}
	if err == nil {
		err = im.db.Catalog().PublishWith(context.WithoutCancel(ctx), im.views, loads...)
	}
	for i := 0; err != nil && i < len(loads); i++ {
		// What this cannot remove is invisible, and the next import removes it.
		_ = loads[i].Abort(context.WithoutCancel(ctx))
	}
	return err
}

func (j *job) addsNoRows() bool {
	return j.Action == Increase && j.base == nil && j.source.Count() == 0
}

// alterLive gives a table the keys that the source adds, when that is all the import does.
func (im *importer) alterLive(ctx context.Context, j *job) error {
	options := catalog.Options{Unchecked: im.AllowOrphans, NextID: j.source.NextID}
	return im.db.Catalog().Alter(ctx, j.def.Name, options, func(def *schema.Definition) error {
		*def = j.def.Clone()
		return nil
	})
}

// fitsOneWrite reports whether the rows can go straight into the live table. In
// a table that refers to itself, a child may come before its parent, and no one
// write spans partitions.
func fitsOneWrite(j *job) bool {
	const mostBytes = 16 << 20
	return j.Action == Increase && j.base == nil && !j.source.Altered && j.def.Partitioning == nil &&
		j.source.Count() <= store.MaxRows && j.source.Size() <= mostBytes &&
		!slices.ContainsFunc(j.def.ForeignKeys, func(fk schema.ForeignKey) bool { return fk.Parent == j.def.Name })
}

// replacesParents reports whether the job may delete rows that others refer to. In the live
// table that would run their foreign keys, which a staged REPLACE must not.
func (im *importer) replacesParents(j *job) bool {
	replaces := func(shape *stage.Shape) bool { return shape.Duplicates == stage.Overwrite }
	return im.Existing != Upsert && slices.ContainsFunc(j.source.Shapes(), replaces) && len(im.view.Children(j.live)) > 0
}

func (im *importer) addAtOnce(ctx context.Context, j *job) error {
	c, err := newConverter(j.source, j.Table, im.bad.reject)
	if err != nil {
		return err
	}
	var items []item
	for batch, err := range c.batches(j.source) {
		if err != nil {
			return err
		}
		items = append(items, batch...)
	}
	if err := im.bad.flush(); err != nil {
		return err
	}
	return im.liveWriter(j, c).send(ctx, items)
}

// liveWriter returns a writer that adds rows straight to the table in use.
func (im *importer) liveWriter(j *job, c *converter) *writer {
	view := func(ctx context.Context, use func(*store.View, *schema.Table) error) error {
		return im.db.Catalog().WithTable(ctx, j.def.Name, func(v *store.View, t *schema.Table) error {
			same := func(a, b schema.Column) bool { return a.Stored == b.Stored }
			if !slices.EqualFunc(t.Columns[:t.Visible()], j.Table.Columns[:j.Table.Visible()], same) {
				return fault.New(fault.ErrConflict, "its columns changed during the import").InTable(t.Name())
			}
			return use(v, t)
		})
	}
	return im.newWriter(j, c, func(ctx context.Context, ops ...store.Op) (results []store.Result, err error) {
		err = view(ctx, func(v *store.View, t *schema.Table) (err error) {
			for i := range ops {
				ops[i].Table, ops[i].Unchecked = t, im.AllowOrphans
			}
			results, err = withRules(v, v.Writer().Apply)(ctx, ops...)
			return err
		})
		return results, err
	}, view)
}

// stageAll fills an invisible table for each job, and checks their foreign keys.
func (im *importer) stageAll(ctx context.Context, jobs []*job, loads *[]*catalog.Load) error {
	progress := Progress{}
	for _, j := range jobs {
		progress.Total += j.source.Count()
	}
	for _, j := range jobs {
		load, err := im.begin(ctx, j)
		if err != nil {
			return err
		}
		*loads, progress.Step = append(*loads, load), "writing "+j.def.Name
		if j.base != nil {
			if err := empty(ctx, load, *j.base); err != nil {
				return err
			}
		}
		if err := im.fill(ctx, j, load, progress); err != nil {
			return err
		}
		progress.Done += j.source.Count()
	}
	if im.AllowOrphans {
		return nil
	}
	err := cmp.Or(im.report(ctx, Progress{Step: "checking foreign keys"}), catalog.CheckForeignKeys(ctx, *loads...))
	if errors.Is(err, fault.ErrConstraint) {
		return fmt.Errorf("%w (--allow-orphans imports such rows as they are)", err)
	}
	return err
}

func (im *importer) begin(ctx context.Context, j *job) (*catalog.Load, error) {
	if j.Action != Increase {
		return im.db.Catalog().Load(ctx, j.def)
	}
	if err := im.report(ctx, Progress{Step: "copying " + j.def.Name}); err != nil {
		return nil, err
	}
	if j.source.Altered {
		return im.db.Catalog().ExtendAs(ctx, j.def)
	}
	return im.db.Catalog().Extend(ctx, j.def.Name)
}

// withRules lets apply also take the upserts for which a CHECK or a generated column needs the row.
func withRules(v *store.View, apply applyFunc) applyFunc {
	return func(ctx context.Context, ops ...store.Op) ([]store.Result, error) {
		results, err := apply(ctx, ops...)
		if _, needed := errors.AsType[*store.RowNeededError](err); needed {
			return txn.Write(ctx, v, nil, ops...)
		}
		return results, err
	}
}

func (im *importer) fill(ctx context.Context, j *job, load *catalog.Load, progress Progress) error {
	c, err := newConverter(j.source, load.Table(), im.bad.reject)
	if err != nil {
		return err
	}
	w := im.newWriter(j, c, withRules(load.View(), load.Apply), func(_ context.Context, use func(*store.View, *schema.Table) error) error {
		return use(load.View(), load.Table())
	})
	group, running := errgroup.WithContext(ctx)
	if group.SetLimit(1); !w.ordered {
		group.SetLimit(inFlight)
		w.insert = load.Insert
	}
	ids := numbering{table: load.Table()}
	for batch, failure := range c.batches(j.source) {
		if err = cmp.Or(failure, im.report(running, progress)); err != nil {
			break
		}
		for i := 0; !w.ordered && i < len(batch); i++ {
			ids.assign(batch[i].row)
		}
		progress.Done += int64(len(batch))
		// A batch is never cancelled half-way, so that none arrives after the clean-up.
		group.Go(func() error { return w.send(context.WithoutCancel(ctx), batch) })
	}
	if err = cmp.Or(group.Wait(), err); err == nil {
		err = load.Flush(context.WithoutCancel(ctx))
	}
	if err != nil || load.Table().Auto() < 0 || j.source.NextID <= 1 {
		return err
	}
	return load.SetNextID(ctx, j.source.NextID)
}
