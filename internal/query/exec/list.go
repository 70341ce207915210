package exec

import (
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
)

func (r *run) list(n *plan.List, s *seeds, emit sink) error {
	rows, err := once(r, n, func() ([]schema.Row, error) { return r.listed(n) })
	if err != nil {
		return err
	}
	return r.spread(rows, n.Columns, s, emit)
}

func (r *run) listed(n *plan.List) ([]schema.Row, error) {
	if r.objects == nil {
		return nil, fault.New(fault.ErrUnsupported, "only SQL can read %s", n.Listing.Name)
	}
	request := query.ListRequest{Listing: n.Listing, Used: map[string]bool{}, Equal: map[string]value.Value{}}
	for _, m := range n.Columns {
		request.Used[n.Listing.Columns[m.Column].Name] = true
	}
	for name, e := range n.Equal {
		v, err := e.Eval(&r.env, nil)
		if err != nil {
			return nil, err
		}
		request.Equal[name] = v
	}
	rows, err := r.objects.List(r.ctx, request)
	held := r.hold("list " + n.Listing.Name)
	for i := 0; err == nil && i < len(rows); i++ {
		err = held.Add(index.RowSize(rows[i]))
	}
	return rows, err
}
