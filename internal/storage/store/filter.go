package store

// If few rows pass a scan's filter, most of its time goes into fetching the others. A script can then
// walk the index, test each row and fetch those that pass, all in one call. That spares the client and the
// network, but costs the server more than pipelines do. So it is not used under load,
// and the executor gives it up where it sees many rows pass.

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/script"
)

// Filter asks for those rows of a page that meet a condition.
type Filter struct {
	Condition Formula
	// Needed lists the columns to fetch.
	Needed []int
	// Want is the number of rows after which the page may end early.
	Want int
}

// MostEntries is the largest page with which the call stays within a few milliseconds.
func (f Filter) MostEntries() int {
	const entries, steps = 500, 5000
	return min(entries, steps/len(f.Condition))
}

// tested lists the columns that the condition reads.
func (f Filter) tested() (columns []int) {
	for _, step := range f.Condition {
		if step.Operator == Read && !slices.Contains(columns, step.Column) {
			columns = append(columns, step.Column)
		}
	}
	return columns
}

// CanFilter reports whether ReadFiltered is worth a try on a table.
func (v *View) CanFilter(t *schema.Table) bool {
	stored := v.tables[t]
	if !stored.features.CanFilter() || stored.Busy || t.Def.Adopted {
		return false
	}
	// The embedded engine's Lua is slow.
	return !v.conn.Embedded() && !stored.reader.Crowded()
}

// ReadFiltered sends a request for at most size members of a primary or sorted index, and returns their rows
// that may pass a filter. The script sees only the present. So the page is nil if the table has changed since
// the snapshot, and if anything is amiss; the caller then reads it the usual way.
func (r SnapshotReader) ReadFiltered(
	ctx context.Context, arena *schema.Arena, request index.Request, size int, f Filter,
) (*index.FilteredPage, error) {
	t, tested := r.view.tables[request.Table], f.tested()
	if !r.unchanged(t) || len(tested) == 0 {
		return nil, nil
	}
	fetched := FetchedColumns(t.Table, f.Needed)
	clock := r.view.readingsFor(withSnapshot(ctx, r.snapshot), t)
	b := r.view.newBatch(len(f.Condition))
	clock.addTo(b, t)

	b.begin(script.OpFilter, t, 0)
	b.put(strconv.Itoa(f.Want), strconv.Itoa(size))
	b.putList(request.Words())
	b.putList(mapped(tested, func(column int) string { return strconv.Itoa(column + 1) }))
	b.putList(t.Table.StoredNames(fetched))
	b.putFormula(t, Number, f.Condition)

	check, checked := r.view.Reader().SizeCheckFor(t.Table, request.Index)
	if checked {
		rows, entries := check.keys()
		b.putCount(t, Command{"ZCARD", rows})
		b.putCount(t, Command{"ZCARD", entries})
	}

	replies, err := b.run(ctx, request.Index)
	if _, refused := errors.AsType[*refusal](err); refused {
		return nil, nil
	}
	if err == nil {
		replies, err = clock.takeFrom(ctx, replies)
	}
	switch {
	case errors.Is(err, errBehind):
		return nil, nil
	case err != nil || !r.unchanged(t):
		return nil, err
	case checked && !check.passes(statusOf(&replies[1]), statusOf(&replies[2])):
		return nil, nil
	}
	return t.decodeFiltered(arena, request.Index, fetched, &replies[0])
}

// decodeFiltered reads the reply of script.OpFilter.
func (t *table) decodeFiltered(
	arena *schema.Arena, ix *schema.Index, columns []int, reply *rueidis.RedisMessage,
) (*index.FilteredPage, error) {
	parts, _ := reply.ToArray()
	page := &index.FilteredPage{Tested: int(statusOf(&parts[0]))}
	page.Last, _ = parts[1].ToString()
	for pair := range slices.Chunk(parts[2:], 2) {
		member, _ := pair[0].ToString()
		probe, err := t.keys.LocateIn(arena, ix, nil, member)
		if err != nil {
			return nil, err
		}
		texts, _ := pair[1].ToArray()
		row := arena.Row(len(t.fields))
		found, err := t.fillColumns(row, columns, texts, probe)
		if !found {
			return nil, err
		}
		page.Add(member, row)
	}
	return page, nil
}
