package web

import (
	"context"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
)

// view is one of SQL's views.
type view struct {
	Name    string    `json:"name"`
	Quoted  string    `json:"quoted"`
	Columns []heading `json:"columns"`
	// Reads are the tables and views that its query names.
	Reads      []string `json:"reads"`
	Definition string   `json:"definition"`
	// Problem is why the query no longer runs.
	Problem string `json:"problem"`
}

func (s *server) views(ctx context.Context) ([]view, error) {
	v, err := s.db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	session := s.engine.Session()
	defer session.Close()
	out := []view{}
	for _, name := range slices.Sorted(maps.Keys(v.SQLViews())) {
		out = append(out, describeView(ctx, session, v.SQLViews()[name]))
	}
	return out, nil
}

func describeView(ctx context.Context, session *frontend.Session, stored *schema.View) view {
	out := view{
		Name: stored.Name, Quoted: sqltext.Name(stored.Name), Columns: []heading{}, Definition: sqltext.CreateView(stored),
		Reads: append([]string{}, slices.Sorted(maps.Keys(stored.Reads))...),
	}
	var result *frontend.Result
	prepared, err := session.Prepare(script.Text("SELECT * FROM " + out.Quoted))
	if err == nil {
		result, err = session.Describe(ctx, prepared)
	}
	if err != nil {
		out.Problem = err.Error()
		return out
	}
	for _, c := range result.Columns {
		out.Columns = append(out.Columns, headingOf(c.Name, c.Type))
	}
	return out
}
