package web

import (
	"context"
	"errors"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/watch"
)

const (
	// A request for changes waits so long for the first, and then so long for more.
	firstChangeWait = 20 * time.Second
	moreChangesWait = 100 * time.Millisecond
)

type changesRequest struct {
	Table string `json:"table"`
	// Position is that of the last answer. Without one, the answer has only the present position.
	Position string `json:"position"`
}

type changeList struct {
	Position string   `json:"position"`
	Columns  []string `json:"columns"`
	Changes  []change `json:"changes"`
	// Lost says why changes are missing before Position.
	Lost string `json:"lost"`
}

type change struct {
	// Time is in Unix milliseconds. Old is nil for an insert, and New for a delete.
	Time int64   `json:"time"`
	Old  []*cell `json:"old"`
	New  []*cell `json:"new"`
}

// changes waits for what is committed to a table after a position.
func (s *server) changes(ctx context.Context, in changesRequest) (changeList, error) {
	t, err := withTable(ctx, s, in.Table, func(_ *store.View, t *schema.Table) (*schema.Table, error) { return t, nil })
	if err != nil {
		return changeList{}, err
	}
	out := changeList{Position: in.Position, Changes: []change{}}
	if in.Position != "" {
		t, err = s.awaitChanges(ctx, t, &out)
	}
	if errors.Is(err, fault.ErrPositionLost) {
		out.Lost = err.Error()
	}
	if in.Position == "" || out.Lost != "" {
		out.Position, err = watch.Position(ctx, s.db.Catalog(), in.Table)
	}
	for _, c := range t.Def.Columns {
		out.Columns = append(out.Columns, c.Name)
	}
	return out, err
}

// awaitChanges adds changes that share one definition of the table, and returns that.
func (s *server) awaitChanges(ctx context.Context, t *schema.Table, out *changeList) (*schema.Table, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	patience := time.AfterFunc(firstChangeWait, cancel)
	defer patience.Stop()
	for c, err := range watch.Changes(ctx, s.db.Catalog(), t.Name(), out.Position) {
		switch first := len(out.Changes) == 0; {
		case err != nil && first && ctx.Err() == nil:
			return t, err
		case err != nil, !first && c.Table != t, len(out.Changes) == largestPage:
			// The next request meets whatever has ended this one.
			return t, nil
		case first:
			t = c.Table
			patience.Reset(moreChangesWait)
		}
		out.Position = c.Position
		out.Changes = append(out.Changes, change{c.Time.UnixMilli(), s.values.row(t, c.Old, inGrid), s.values.row(t, c.New, inGrid)})
	}
	return t, nil
}
