package web

import (
	"context"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/move/follow"
)

type follower struct {
	Name      string   `json:"name"`
	Tables    []string `json:"tables"`
	Source    string   `json:"source"`
	Running   bool     `json:"running"`
	State     string   `json:"state"`
	LagMillis int64    `json:"lagMillis"`
	Reason    string   `json:"reason"`
	Position  string   `json:"position"`
	Stale     string   `json:"stale"`
	// Problem is why the follower's hash could not be read.
	Problem string `json:"problem"`
}

// followers reports on each follower that has a table.
func (s *server) followers(ctx context.Context, _ struct{}) ([]follower, error) {
	v, err := s.db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	tables, out := map[string][]string{}, []follower{}
	for _, t := range v.Tables() {
		if name := t.Def.Options.Follow; name != "" {
			tables[name] = append(tables[name], t.Name())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		r, err := follow.Inspect(ctx, s.db, name)
		f := follower{
			Name: name, Tables: tables[name], Source: r.Source, Running: r.Running, State: r.State,
			LagMillis: r.Lag.Milliseconds(), Reason: r.Reason, Position: r.Position, Stale: r.Stale,
		}
		if err != nil {
			f.Problem = err.Error()
		}
		out = append(out, f)
	}
	return out, nil
}
