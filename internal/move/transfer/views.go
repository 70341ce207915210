package transfer

import (
	"context"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/sql/views"
)

// planViews checks the source's views against the tables that there will be, and lists those
// that cannot be kept. It returns the others by name, and nil for a view that a table replaces.
func (im *importer) planViews(ctx context.Context, jobs []*job) (map[string]*schema.View, error) {
	changed := map[string]*schema.View{}
	scope := views.Scope{Views: map[string]*schema.View{}}
	maps.Copy(scope.Views, im.view.SQLViews())
	for _, j := range jobs {
		if name := j.def.Name; scope.Views[name] != nil {
			if !j.source.Dropped && im.Existing != Replace {
				return nil, fault.New(fault.ErrDuplicate, "a view has that name; give --replace").InTable(name)
			}
			changed[name] = nil
			delete(scope.Views, name)
		}
	}
	waiting := slices.Clone(im.set.Views())
	for _, v := range waiting {
		if scope.Views[v.Name.Table] != nil && !v.Dropped && im.Existing == Refuse {
			return nil, fault.New(fault.ErrDuplicate, "the view already exists; give --replace").InTable(v.Name.Table)
		}
		delete(scope.Views, v.Name.Table)
	}
	// A view may come before one that it reads, so they are tried until no more succeed.
	failures := map[stage.Name]error{}
	for before := -1; len(waiting) != before; {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, func(v stage.View) bool {
			defined, err := im.defineView(ctx, scope, jobs, v)
			if failures[v.Name] = err; err == nil {
				scope.Views[defined.Name], changed[defined.Name] = defined, defined
			}
			return err == nil
		})
	}
	for _, v := range waiting {
		im.set.Skip("view", v.Name.Table+" ("+failures[v.Name].Error()+")")
	}
	return changed, ctx.Err()
}

func (im *importer) defineView(ctx context.Context, scope views.Scope, jobs []*job, v stage.View) (*schema.View, error) {
	scope.Table = func(name string) (*schema.Table, error) {
		i := slices.IndexFunc(jobs, func(j *job) bool { return j.def.Name == name })
		switch {
		case i < 0:
			return im.view.Table(name)
		case im.set.Find(stage.Name{Schema: v.Name.Schema, Table: name}) != jobs[i].source:
			return nil, fault.New(fault.ErrSchema, "the name has gone to a table of another database").InTable(name)
		}
		return jobs[i].Table, nil
	}
	if first := im.set.Views()[0].Name.Schema; v.Name.Schema != first && first != "" && v.Name.Schema != "" {
		return nil, fault.New(fault.ErrUnsupported, "only the views of %s are imported", first)
	}
	name := v.Name.Table
	if im.live(name) != nil || slices.ContainsFunc(jobs, func(j *job) bool { return j.def.Name == name }) {
		return nil, fault.New(fault.ErrDuplicate, "a table has that name")
	}
	if v.Draft.Definer == "" {
		v.Draft.Definer = views.DefaultDefiner
	}
	return scope.Define(ctx, v.Draft)
}
