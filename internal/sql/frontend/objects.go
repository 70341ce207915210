package frontend

import (
	"context"
	"strconv"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/sql/infoschema"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/storage/store"
)

// started is when the process began.
var started = time.Now()

// sessionObjects is a session as the executor and information_schema see it.
type sessionObjects struct{ *Session }

func (s sessionObjects) List(ctx context.Context, request query.ListRequest) ([]schema.Row, error) {
	return infoschema.Rows(ctx, s, request)
}

func (s sessionObjects) Databases(context.Context) ([]string, error) {
	return []string{s.databaseName()}, nil
}

func (s sessionObjects) Catalog(ctx context.Context, _ string) (*store.View, error) {
	return s.engine.db.Catalog().Refresh(ctx)
}

func (s sessionObjects) Variables(global bool) map[string]string {
	shown := map[string]string{}
	for name, variable := range systemVariables {
		v, _ := s.variable(lower.Variable{Name: name, System: true, Global: global})
		shown[name] = variable.show(v)
	}
	return shown
}

func (sessionObjects) Status() map[string]string {
	return map[string]string{"Uptime": strconv.Itoa(int(time.Since(started).Seconds()))}
}

func (sessionObjects) Account() (user, host string) { return "root", "localhost" }
