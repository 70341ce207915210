package frontend

import (
	"context"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/sql/infoschema"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/views"
	"github.com/relkey/relkey/internal/storage/store"
)

// started is when the process began.
var started = time.Now()

// sessionObjects is a session as the executor and information_schema see it.
type sessionObjects struct{ *Session }

func (s sessionObjects) List(ctx context.Context, request query.ListRequest) ([]schema.Row, error) {
	if request.Database != "" {
		return s.readElsewhere(ctx, request)
	}
	return infoschema.Rows(ctx, s, request)
}

func (s sessionObjects) Databases(ctx context.Context, search bool) ([]infoschema.Database, error) {
	if s.host == nil {
		return []infoschema.Database{{Name: s.databaseName()}}, nil
	}
	databases, err := s.host.Databases(ctx, search)
	var list []infoschema.Database
	for _, database := range databases {
		list = append(list, infoschema.Database{Name: database.Name, Collation: database.Collation})
	}
	return list, err
}

func (s sessionObjects) Catalog(ctx context.Context, name string) (*store.View, error) {
	database, err := s.findDatabase(ctx, name)
	if err != nil {
		return nil, err
	}
	return database.Engine.db.Catalog().Refresh(ctx)
}

func (s sessionObjects) View(saved *schema.View) (*query.View, error) {
	return views.Scope{Session: s.valueOf}.Query(saved)
}

func (s sessionObjects) Outline(ctx context.Context, tables *store.View, view string) (*plan.Outline, error) {
	return s.scope(tables).Outline(ctx, view)
}

func (s sessionObjects) Variables(global bool) map[string]string {
	shown := map[string]string{}
	for name, variable := range systemVariables {
		v, _ := s.variable(lower.Variable{Name: name, System: true, Global: global})
		shown[name] = variable.show(v)
	}
	return shown
}
