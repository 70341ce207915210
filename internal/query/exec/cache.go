package exec

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/store"
)

const (
	// cachedPlans is the most plans that one statement keeps.
	cachedPlans = 16
	// planLife is how long a plan that was chosen by index sizes is kept.
	planLife = 10 * time.Second
)

// prepared is a plan, with all that it was made for.
type prepared struct {
	*plan.Plan
	columns []Column
	// point is set if the plan is one look-up.
	point   *plan.Scan
	lengths lengths
	// tables are those that it names, each once.
	tables []*schema.Table
	// premises is nil unless the plan is shared, and sizes have chosen it.
	premises *premises

	view        *store.View
	args        []argType
	inTx, locks bool
	noFullScan  bool
	zone        value.Zone
	dirty       map[*schema.Table]bool
	made        time.Time
	temporary   map[string]string
	readsViews  bool
}

// argType is what decides the type of an argument.
type argType struct {
	kind  value.Kind
	scale int
}

func typeOf(arg value.Value) argType { return argType{arg.Kind(), arg.Scale()} }

// planCache is replaced whole, so that reading it takes no lock.
type planCache struct{ list atomic.Pointer[[]*prepared] }

func (c *planCache) all() []*prepared {
	if list := c.list.Load(); list != nil {
		return *list
	}
	return nil
}

func (p *prepared) serves(r *run, env *Env) bool {
	if p.view != r.view || p.inTx != (r.tx != nil) || p.locks != r.reader.Locks() || p.noFullScan != env.NoFullScan || p.zone != env.Zone ||
		!slices.EqualFunc(p.args, r.env.Args, func(t argType, arg value.Value) bool { return t == typeOf(arg) }) {
		return false
	}
	if !maps.Equal(p.temporary, env.Temporary) {
		return false
	}
	for t, dirty := range p.dirty {
		if r.tx.Dirty(t) != dirty {
			return false
		}
	}
	return true
}

// usable reports whether a plan is fresh, and its indexes can take the arguments.
func (p *prepared) usable(r *run) bool {
	if p.Sized && r.env.Now.Sub(p.made) >= planLife || p.Settles(&r.env) {
		return false
	}
	return !slices.ContainsFunc(p.Guards, func(k *plan.Key) bool {
		_, ok, _ := k.Place(&r.env, nil)
		return !ok
	})
}

// outdone reports whether a new plan for the run takes this one's place. A shared one may still suit other literals.
func (p *prepared) outdone(r *run, env *Env) bool {
	return p.serves(r, env) && (p.premises == nil || !p.usable(r))
}

// find returns a plan that suits the run, or nil.
func (c *planCache) find(r *run, env *Env) (*prepared, error) {
	var doubtful []*prepared
	for _, cached := range c.all() {
		switch {
		case !cached.serves(r, env) || !cached.usable(r):
		case cached.premises.knownToHold(r.env.Args):
			return cached, nil
		default:
			doubtful = append(doubtful, cached)
		}
	}
	if doubtful == nil {
		return nil, nil
	}
	return r.firstThatHolds(doubtful)
}

// add keeps a plan, and drops those whose place it takes.
func (c *planCache) add(fresh *prepared, r *run, env *Env) {
	list := []*prepared{fresh}
	for _, cached := range c.all() {
		if cached.view == r.view && !cached.outdone(r, env) && len(list) < cachedPlans {
			list = append(list, cached)
		}
	}
	c.list.Store(&list)
}

func (p *Prepared) planFor(r *run, env *Env) (*prepared, error) {
	r.reader.Consult(env.Catalog.Resident())
	cached, err := p.plans.find(r, env)
	if err != nil {
		return nil, err
	}
	if cached != nil {
		r.readsViews = cached.readsViews
		return cached, r.confirmViews(env)
	}
	fresh, err := p.choose(r, env, false)
	if err == nil && !fresh.Narrow {
		p.plans.add(fresh, r, env)
	}
	return fresh, err
}

// choose plans twice if sizes matter: first to learn which, and then with them.
func (p *Prepared) choose(r *run, env *Env, measure bool) (*prepared, error) {
	z := r.newSizes()
	chosen, err := p.build(r, env, z)
	if p.shared && (err != nil || chosen.Narrow) {
		return nil, ErrUnshared
	}
	if err != nil || !z.Missing() || !chosen.Sized && !measure {
		return chosen, err
	}
	if err := z.Fetch(); err != nil {
		return nil, err
	}
	return p.build(r, env, z)
}

func (p *Prepared) build(r *run, env *Env, z *sizes) (*prepared, error) {
	out := &prepared{view: r.view, inTx: r.tx != nil, noFullScan: env.NoFullScan, zone: env.Zone, made: r.env.Now}
	// Planning evaluates constants, which must not disturb the run's own state.
	sample := env.newRun(r.ctx, r.view, r.env.Args)
	c := plan.Context{Table: out.table, Size: z.of, Env: &sample.env, NoFullScan: env.NoFullScan, Session: env.Session}
	c.View, c.Temporary = r.findView, env.Temporary
	if out.inTx {
		out.locks = r.reader.Locks()
		c.Locks = out.locks
		out.dirty = map[*schema.Table]bool{}
		c.Dirty = func(t *schema.Table) bool {
			out.dirty[t] = r.tx.Dirty(t)
			return out.dirty[t]
		}
	}
	if p.shared {
		out.premises = &premises{}
		c.Size = out.premises.recording(z)
	}
	var err error
	out.Plan, err = plan.Build(p.statement, c)
	// A plan whose constants were cut short must not be kept.
	err = cmp.Or(r.ctx.Err(), r.confirmViews(env), err)
	out.temporary, out.readsViews = env.Temporary, r.readsViews
	if err != nil {
		return nil, err
	}
	if p.shared && out.Sized {
		out.premises.confirm(r.env.Args)
	} else {
		out.premises = nil
	}
	for _, arg := range r.env.Args {
		out.args = append(out.args, typeOf(arg))
	}
	for _, column := range out.Columns {
		out.columns = append(out.columns, Column{Name: column.Name, Type: column.Value.Type,
			Nullable: !column.Value.NotNull, Origin: column.Origin})
	}
	if scan, ok := out.Root.(*plan.Scan); ok && !out.inTx && len(scan.Paths) == 1 && scan.Paths[0].Single() {
		out.point = scan
	}
	return out, nil
}

// table finds one for the planner.
func (p *prepared) table(name string) (*schema.Table, error) {
	t, err := p.view.Table(name)
	if err == nil && !slices.Contains(p.tables, t) {
		p.tables = append(p.tables, t)
	}
	return t, err
}

// sizes answers the planner's questions about indexes.
type sizes struct {
	// run is nil if nothing is to be asked of the server.
	run *run
	index.Estimates
}

func (r *run) newSizes() *sizes {
	return &sizes{run: r, Estimates: index.Estimates{Session: &r.reader.Session}}
}

func (z *sizes) of(t *schema.Table, path *plan.Path) (float64, bool) {
	if z.run == nil {
		return 0, false
	}
	in, err := z.run.rangeOf(t, path, nil)
	if err != nil {
		return 0, false
	}
	if n, ok := z.run.reader.Estimate(t, in); ok {
		return n, true
	}
	return z.Of(t, in)
}
