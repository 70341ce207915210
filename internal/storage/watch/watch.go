// Package watch yields the committed changes of a table, from a position that its caller keeps.
//
// It polls the heads of the table's change logs, one for each partition, and merges their commits
// by position. So it writes nothing, and costs writers nothing. A position names the table's
// origin and an entry of each log. Each entry names the one before it, so that a watcher either
// goes on exactly where it was, or fails with fault.ErrPositionLost.
package watch

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/store"
)

const (
	// A watcher that finds nothing looks again after firstPause, and then less often.
	firstPause, longestPause = 2 * time.Millisecond, 100 * time.Millisecond
	// pageEntries is about how many entries it fetches ahead, over all partitions.
	pageEntries = 128
)

// Change is what one commit has done to one row.
type Change struct {
	// Table is the present definition, which both rows follow, and View has it.
	Table *schema.Table
	View  *store.View
	// Old is nil for an insert, and New for a delete.
	Old, New schema.Row
	// Time is the server's at the commit.
	Time time.Time
	// Position is just after this change.
	Position string
}

// Position returns the position after all that has been committed to a table.
func Position(ctx context.Context, cat *catalog.Catalog, name string) (position string, err error) {
	err = cat.WithTable(ctx, name, func(v *store.View, t *schema.Table) error {
		logs, heads, err := look(ctx, v, t)
		if err != nil {
			return err
		}
		places := make([]place, len(heads))
		for i, head := range heads {
			places[i].after = head.Committed
		}
		position = formatPosition(logs[0].Lineage.Origin, places)
		return nil
	})
	return position, err
}

func look(ctx context.Context, v *store.View, t *schema.Table) ([]*changelog.Log, []changelog.Head, error) {
	logs, err := v.Logs(t)
	if err != nil {
		return nil, nil, err
	}
	heads, err := changelog.Heads(ctx, logs)
	return logs, heads, err
}

// Changes yields the changes after a position, or after the present if that is empty, and waits
// for more. Its last item is an error, which is ctx's if that has ended.
func Changes(ctx context.Context, cat *catalog.Catalog, name, from string) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		w := &watcher{yield: yield}
		if err := w.run(ctx, cat, name, from); !errors.Is(err, errUnwanted) {
			yield(Change{}, err)
		}
	}
}

// errUnwanted means that the caller has left its loop.
var errUnwanted = errors.New("no more changes are wanted")

type watcher struct {
	yield  func(Change, error) bool
	origin string
	// places and tails have an element for each log.
	places []place
	tails  []changelog.Tail
	// idle counts the rounds since the last commit.
	idle int
}

func (w *watcher) run(ctx context.Context, cat *catalog.Catalog, name, from string) (err error) {
	if from == "" {
		from, err = Position(ctx, cat, name)
	}
	if err == nil {
		w.origin, w.places, err = parsePosition(from)
	}
	for _, p := range w.places {
		w.tails = append(w.tails, changelog.Tail{After: p.after})
	}
	for err == nil {
		w.idle++
		err = cat.WithTable(ctx, name, func(v *store.View, t *schema.Table) error { return w.round(ctx, v, t) })
		if err == nil {
			err = wait.Sleep(ctx, wait.Backoff(w.idle+1, firstPause, longestPause))
		}
	}
	return err
}

// round yields the commits up to the logs' present heads.
func (w *watcher) round(ctx context.Context, v *store.View, t *schema.Table) error {
	logs, heads, err := look(ctx, v, t)
	if err != nil {
		return err
	}
	if logs[0].Lineage.Origin != w.origin || len(logs) != len(w.places) {
		return fault.New(fault.ErrPositionLost, "the table has been replaced, truncated or copied since the position, "+
			"or that is another table's").InTable(t.Name())
	}
	for {
		part, at, err := w.earliest(ctx, logs, heads)
		if err != nil || at == 0 {
			return err
		}
		w.idle = 0
		commit := Change{Table: t, View: v, Time: time.UnixMicro(int64(at)).UTC()}
		if err := w.pass(ctx, commit, part, logs[part]); err != nil {
			return err
		}
	}
}

// earliest returns the log with the earliest commit that has not been yielded, and its position or 0.
func (w *watcher) earliest(
	ctx context.Context, logs []*changelog.Log, heads []changelog.Head,
) (part int, at changelog.Position, _ error) {
	for i, l := range logs {
		next, err := w.tails[i].Peek(ctx, l, heads[i].Latest, int64(4+pageEntries/len(logs)))
		switch {
		case err != nil:
			return 0, 0, err
		case w.places[i].done > 0 && w.places[i].within != next:
			return 0, 0, l.Rewound()
		case next > 0 && (at == 0 || next < at):
			part, at = i, next
		}
	}
	return part, at, nil
}

// pass yields the changes of a log's next commit. It holds each back until it has the next, so
// that the last one's position lies behind the commit, and stays good when that has left the log.
func (w *watcher) pass(ctx context.Context, held Change, part int, l *changelog.Log) error {
	changes, p := w.tails[part].Take(l), &w.places[part]
	p.within = w.tails[part].After
	release := func() error {
		if held.Old == nil && held.New == nil {
			return nil
		}
		held.Position = formatPosition(w.origin, w.places)
		if err := ctx.Err(); err != nil {
			return err
		} else if !w.yield(held, nil) {
			return errUnwanted
		}
		return nil
	}
	var count int64
	for rows, err := range changes {
		if err != nil {
			return err
		}
		count++
		// A schema change rewrites rows, and a write may move only a deadline.
		if count <= p.done || slices.Equal(rows[0], rows[1]) {
			continue
		}
		if err := release(); err != nil {
			return err
		}
		held.Old, held.New, p.done = rows[0], rows[1], count
	}
	*p = place{after: p.within}
	return release()
}
