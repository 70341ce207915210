package read

import (
	"context"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/store"
)

// Tables reads whole tables as they were at one moment, in each hash slot. It serves one goroutine.
type Tables struct{ reader Reader }

// OpenTables takes the present as the moment of some tables. The caller must Close it.
func OpenTables(ctx context.Context, v *store.View, tables []*schema.Table) (*Tables, error) {
	var parts []*schema.Table
	for _, t := range tables {
		parts = append(parts, v.Parts(t)...)
	}
	all := &Tables{}
	// A walk in key order gathers nothing, and so needs no memory limit.
	all.reader.Begin(ctx, v, nil, nil, nil)
	if len(parts) > 0 {
		if err := all.reader.stored.Start(ctx, parts...); err != nil {
			return nil, err
		}
	}
	all.reader.stored.Keep()
	return all, nil
}

// Close lets go of the changes that have been made since the moment.
func (a *Tables) Close() { a.reader.End() }

// Walk hands a table's rows to visit in key order, some at a time, with their deadlines.
func (a *Tables) Walk(ctx context.Context, t *schema.Table, visit func([]schema.Row, []store.Deadline) error) error {
	r := &a.reader
	r.Ctx = ctx
	scan := r.Scan(index.Query{Table: t, Order: index.Order{Sorted: true}})
	cursors := r.Open(&scan.Query, []index.Range{{Index: t.Primary, Tuples: []schema.Row{{}}}})
	for i := range cursors {
		cursor := &cursors[i]
		cursor.Size = index.PageSize
		for !cursor.Exhausted() {
			rows, err := scan.next(cursor)
			if err != nil {
				return err
			}
			deadlines, err := r.stored.Deadlines(ctx, t, rows)
			if err != nil {
				return err
			}
			if err := visit(rows, deadlines); err != nil {
				return err
			}
		}
	}
	return nil
}

// next takes some entries from a cursor of the primary index, and returns their rows.
func (s *Scan) next(cursor *index.Cursor) (rows []schema.Row, _ error) {
	if _, err := s.reader.Fill([]*index.Cursor{cursor}, 0); err != nil || len(cursor.Page()) == 0 {
		return nil, err
	}
	var located []schema.Row
	for _, entry := range cursor.Page() {
		located = append(located, entry.Row)
	}
	groups, err := s.Load(located, []*schema.Index{s.Table.Primary}, false)
	cursor.Take(len(groups), index.PageSize)
	for _, group := range groups {
		rows = append(rows, group...)
	}
	return rows, err
}
