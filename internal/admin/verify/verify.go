// Package verify compares a table's keys with what its rows call for, and mends
// what can be derived from them.
//
// It works by asking questions: a few reads that the server answers at one
// moment, and a function that judges the answer. Only an answer that shows a row
// and its entry together can report damage, so writers cause no false alarm. A
// fix is written only if the same reads still give the same answer.
//
// Rows come first, and each leads to the entries that it should have. Then the indexes
// are walked, and only an entry that no row has led to costs a question.
package verify

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// Options say what to do with damage.
type Options struct {
	// Repair mends what can be derived from the rows.
	Repair bool
	// Spare, if set, picks problems that Repair leaves alone.
	Spare func(Problem) bool
	// Report is called once for each problem, after any repair. Its error ends the run.
	Report func(Problem) error
	// Adopt takes the keys for hand-made ones: a pair in one set of a link table is
	// a row, and a key that looks almost like a template's is a problem.
	Adopt bool
	// Foreign, if set, is told of keys under the tables' prefixes that are not theirs.
	Foreign func(Foreign)
	// Row, if set, is told of each row, with its fields that are no columns.
	Row func(t *schema.Table, row *store.Specimen, undescribed []string)
}

// Foreign is a key that belongs to no table.
type Foreign struct {
	Key, Type string
	// Near is a template that would fit it if it took any text, or "".
	Near string
}

// Summary is the outcome for one table.
type Summary struct {
	Table                    string
	Rows, Problems, Repaired int64
	// Sound counts, by the index's name, the entries that agreed with their rows from the start.
	Sound map[string]int64
}

// Tables verifies the named tables, or all. It starts again if a definition
// changes meanwhile, but reports no problem twice. If some of all cannot be used, it
// returns the others' summaries with that error.
func Tables(ctx context.Context, cat *catalog.Catalog, names []string, o Options) (summaries []Summary, err error) {
	if _, err := cat.Refresh(ctx); err != nil {
		return nil, err
	}
	r := newRun(o)
	err = cat.Do(ctx, func(v *store.View) error {
		tables, err := v.Choose(names)
		if err == nil {
			summaries, err = r.verify(ctx, v, tables)
		}
		if err == nil && len(names) == 0 {
			err = v.Refusals()
		}
		return err
	})
	return summaries, err
}

// InView is Tables for tables of a view that the catalog need not have.
func InView(ctx context.Context, v *store.View, tables []*schema.Table, o Options) ([]Summary, error) {
	return newRun(o).verify(ctx, v, tables)
}

// run is what outlasts a change of definition.
type run struct {
	Options
	reported  set
	summaries map[string]*Summary
	// remembered counts the sound entries of all checkers.
	remembered int
}

func newRun(o Options) *run {
	return &run{Options: o, reported: set{}, summaries: map[string]*Summary{}}
}

// set remembers texts by their hash, since there may be one for each row.
type set map[uint64]struct{}

var seed = maphash.MakeSeed()

// add reports whether a text is new.
func (s set) add(text string) bool {
	size := len(s)
	s[maphash.String(seed, text)] = struct{}{}
	return len(s) > size
}

// checker verifies one table, or one partition.
type checker struct {
	*run
	view    *store.View
	table   *schema.Table
	keys    *keys.Table
	summary *Summary
	// whole is set for a partition.
	whole *keys.Table
	// indexes are the complete ones, the primary first.
	indexes []*schema.Index
	sound   soundEntries
	// unlisted are the rows that were found outside ##rows.
	unlisted set
	// highest has the highest value seen in each column that counts up.
	highest map[int]uint64
	// wanted maps each unique key that is left missing to a row that should hold it. All tables share it.
	wanted map[string]string
	// last are the questions that must wait until every table's indexes are mended.
	last []*question
}

func (r *run) verify(ctx context.Context, v *store.View, tables []*schema.Table) ([]Summary, error) {
	var checkers []*checker
	r.remembered = 0
	wanted := map[string]string{}
	for _, t := range tables {
		for _, reference := range v.Parents(t) {
			// A parent that is being replaced has only some of its rows, and a refused one none.
			if _, err := v.Table(reference.Parent); err != nil && !errors.Is(err, fault.ErrSchema) {
				return nil, err
			}
		}
		checkers = append(checkers, r.newChecker(v, t, wanted).withParts()...)
	}
	for _, c := range checkers {
		if err := c.checkListed(ctx); err != nil {
			return nil, err
		}
	}
	if err := sweep(ctx, v, checkers); err != nil {
		return nil, err
	}
	var summaries []Summary
	for _, c := range checkers {
		if err := c.finish(ctx); err != nil {
			return nil, err
		}
		if c.table.Part == 0 {
			summaries = append(summaries, *c.summary)
		}
	}
	return summaries, nil
}

// finish asks the last questions. After a repair, resident rows show even those writes of other programs that did no damage.
func (c *checker) finish(ctx context.Context) error {
	if err := c.settle(ctx, append(c.last, c.counters()...)...); err != nil || !c.Repair {
		return err
	}
	return c.view.Upkeep().ReloadCopies(ctx, c.table)
}

func (r *run) newChecker(v *store.View, t *schema.Table, wanted map[string]string) *checker {
	if r.summaries[t.Stored] == nil {
		r.summaries[t.Stored] = &Summary{}
	}
	s := r.summaries[t.Stored]
	s.Table, s.Rows, s.Sound = t.Name(), 0, map[string]int64{}
	return &checker{
		run: r, view: v, table: t, keys: v.Keys(t), summary: s, unlisted: set{}, highest: map[int]uint64{},
		wanted: wanted,
		indexes: slices.DeleteFunc(slices.Concat([]*schema.Index{t.Primary}, t.Indexes), func(ix *schema.Index) bool {
			return !ix.Ready()
		}),
	}
}

// checkListed checks all that can be reached without a SCAN. Entries are added
// before others are removed, so a repair hides no row from a reader.
func (c *checker) checkListed(ctx context.Context) error {
	if c.table.Partitioned() {
		return nil
	}
	if err := c.checkRows(ctx); err != nil {
		return err
	}
	c.sound.seal()
	var steps []*question
	for _, ix := range c.indexes[1:] {
		switch key := c.keys.Index(ix, nil); {
		case ix.NamedColumns() != nil:
		case ix.IsMirror():
			steps = append(steps, c.mirror(ix, key, nil))
		default:
			each := func(member string) *question { return c.held(ix, key, nil, member) }
			steps = append(steps, c.sortedSet(ix, key, each))
		}
	}
	if c.table.Def.Options.Expires {
		steps = append(steps, c.sortedSet(nil, c.keys.Expiry(), c.deadline))
	}
	for _, step := range steps {
		if err := c.settle(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// checkRows checks each listed row, and that its entries are there.
func (c *checker) checkRows(ctx context.Context) error {
	primary := c.table.Primary
	rows := c.keys.Index(primary, nil)
	if c.table.Layout == schema.Link {
		// A pair is looked up by range, which needs the scores to be right.
		each := func(member string) *question { return c.held(primary, rows, nil, member) }
		if err := c.settle(ctx, c.sortedSet(primary, rows, each)); err != nil {
			return err
		}
	}
	return c.settle(ctx, c.sortedSet(primary, rows, c.listed))
}

func (c *checker) report(p Problem) error {
	if !c.reported.add(p.String()) {
		return nil
	}
	if c.summary.Problems++; p.Repaired {
		c.summary.Repaired++
	}
	if c.Report == nil {
		return nil
	}
	return c.Report(p)
}
