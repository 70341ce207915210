package exec

import (
	"context"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/storage/store"
)

// Objects supplies what a statement may name besides stored tables.
type Objects interface {
	// List returns the rows of a relation that is made in memory.
	List(ctx context.Context, request query.ListRequest) ([]schema.Row, error)
	// View reads the query of a view.
	View(saved *schema.View) (*query.View, error)
}

// findView returns the SQL view of a name, or nil.
func (r *run) findView(name string) (*query.View, error) {
	saved := r.view.SQLViews()[name]
	if saved == nil || r.objects == nil {
		return nil, nil
	}
	r.readsViews = true
	v, err := r.objects.View(saved)
	if err != nil {
		return nil, err
	}
	return v, r.checkLocking(v)
}

// confirmViews fails with store.ErrStale if the statement has read views from an old catalog.
// Unlike a table, a view has no revision that the server would check. A transaction keeps
// the views that it began with.
func (r *run) confirmViews(env *Env) error {
	if !r.readsViews || env.Tx != nil && !env.ownTx {
		return nil
	}
	current, err := env.Catalog.Refresh(r.ctx)
	if err == nil && current != r.view {
		return store.ErrStale
	}
	return err
}
