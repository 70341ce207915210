// Package transfer moves whole tables into and out of relkey.
//
// An import reads every source to its end first (package stage), then fills
// invisible tables, checks their foreign keys, and makes them visible at once.
// So whatever fails, and whenever the process dies, the live tables are as they
// were before or as they are meant to be after.
package transfer

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/transfer/input"
	"github.com/relkey/relkey/internal/move/transfer/sheet"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// Mode says what to do about a table that exists.
type Mode uint8

// The modes.
const (
	// Refuse fails, unless the source drops the table.
	Refuse Mode = iota
	// Append adds the rows.
	Append
	// Upsert adds the rows, and updates those whose primary key or unique value is there.
	Upsert
	// Replace swaps the table for the source's.
	Replace
)

// Options tune an import. The zero value detects everything, and refuses a bad
// row and a table that exists.
type Options struct {
	Format   input.Format
	Encoding string
	// Zone is that of a dump that names none. The default is the one in which SQL sessions start.
	Zone     *value.Zone
	Stdin    io.Reader
	Filter   stage.Filter
	Sheet    sheet.Options
	Existing Mode
	// Layout and Named, if set, apply to the tables that the import defines. A link table stays one.
	Layout schema.Layout
	Named  *bool
	// DryRun reads and converts everything, and writes nothing.
	DryRun bool
	// SkipBad names the file that takes the bad rows, which then do not fail the import.
	SkipBad string
	// AllowIncomplete accepts a file that lacks its ending, and AllowOrphans rows
	// whose parents are missing.
	AllowIncomplete, AllowOrphans bool
	// Progress, if set, is called often, and by one goroutine at a time.
	Progress func(Progress)
}

// Progress is how far one step has come.
type Progress struct {
	Step string
	// Total is 0 if unknown.
	Done, Total int64
	// Bytes says that the counts are bytes, not rows.
	Bytes bool
}

// Summary is what an import did, or in a dry run would do.
type Summary struct {
	Tables []TableSummary
	// Views are the names of the views that were made.
	Views []string
	// Skipped lists what the sources hold and relkey does not.
	Skipped []stage.Group
	// Notes says what was read in a way that the user might not expect.
	Notes []string
	// BadRows counts the rows that were set aside.
	BadRows int64
}

// TableSummary is what happened to one table.
type TableSummary struct {
	Table  *schema.Table
	Action Action
	// Rows counts the source's rows that are in the table, and Updated those of them that were there before.
	Rows, Updated int64
	// Ignored counts the duplicates that the source itself asks to pass over.
	Ignored int64
	// Keys and Memory, the estimated bytes in Redis, are set by a dry run.
	Keys   []keys.Entry
	Memory int64
}

// Action is what an import does with a table.
type Action string

// The actions.
const (
	Create   Action = "create"
	Swap     Action = "replace"
	Increase Action = "add"
)

// importer is one run of Import.
type importer struct {
	Options
	db   *core.DB
	view *store.View
	set  *stage.Set
	bad  *badRows
	// ranStatements says that a script has run statements on tables. rewritten has the
	// live tables that those have changed, each with the rows that it began with.
	ranStatements bool
	rewritten     map[*stage.Table]*rowSum
	// views are those to publish with the tables, by name. A nil one is removed.
	views map[string]*schema.View
}

// Import brings in the sources, which are paths, "-" for standard input, or URLs
// of databases. It changes all its tables or none.
func Import(ctx context.Context, db *core.DB, sources []string, opts Options) (*Summary, error) {
	view, err := db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	im := &importer{Options: opts, db: db, view: view, set: stage.NewSet(), rewritten: map[*stage.Table]*rowSum{}}
	defer im.set.Close()
	if im.bad, err = newBadRows(opts, sources); err != nil {
		return nil, err
	}
	im.set.Live, im.set.Reject, im.set.Filter = im.live, im.bad.reject, opts.Filter
	im.set.Zone = *cmp.Or(opts.Zone, new(db.Zone()))
	im.set.KeepsViews = true
	jobs, err := im.run(ctx, sources)
	if err := cmp.Or(err, im.bad.close(err == nil)); err != nil {
		return nil, err
	}
	summary := &Summary{Skipped: im.set.Skipped(), Notes: append(im.set.Notes(), im.bad.notes()...), BadRows: im.bad.count}
	for _, j := range jobs {
		summary.Tables = append(summary.Tables, j.TableSummary)
	}
	for _, name := range slices.Sorted(maps.Keys(im.views)) {
		if im.views[name] != nil {
			summary.Views = append(summary.Views, name)
		}
	}
	return summary, nil
}

func (im *importer) run(ctx context.Context, sources []string) ([]*job, error) {
	if err := im.read(ctx, sources); err != nil {
		return nil, err
	}
	// Reading may have taken long, and a table that has appeared since must not be replaced unasked.
	var err error
	if im.view, err = im.db.Catalog().Refresh(ctx); err != nil {
		return nil, err
	}
	jobs, err := im.plan(ctx)
	if err == nil {
		im.views, err = im.planViews(ctx, jobs)
	}
	switch {
	case err != nil:
		return nil, err
	case im.DryRun:
		return jobs, im.rehearse(ctx, jobs)
	}
	return jobs, im.db.Conn().Bulk(ctx, func(ctx context.Context) error { return im.write(ctx, jobs) })
}

func (im *importer) live(name string) *schema.Table {
	for _, t := range im.view.Tables() {
		if t.Name() == name {
			return t
		}
	}
	return nil
}

// report passes progress on, and returns the context's error.
func (im *importer) report(ctx context.Context, progress Progress) error {
	if im.Progress != nil {
		im.Progress(progress)
	}
	return ctx.Err()
}
