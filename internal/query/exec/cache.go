package exec

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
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
	point *plan.Scan

	view       *store.View
	args       []argType
	inTx       bool
	noFullScan bool
	dirty      map[*schema.Table]bool
	made       time.Time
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
	if p.view != r.view || p.inTx != (r.tx != nil) || p.noFullScan != env.NoFullScan ||
		!slices.EqualFunc(p.args, r.env.Args, func(t argType, arg value.Value) bool { return t == typeOf(arg) }) {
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
	return (!p.Sized || r.env.Now.Sub(p.made) < planLife) && !slices.ContainsFunc(p.Guards, func(k *plan.Key) bool {
		_, ok, _ := k.Place(&r.env, nil)
		return !ok
	})
}

func (p *Prepared) planFor(r *run, env *Env) (*prepared, error) {
	for _, cached := range p.plans.all() {
		if cached.serves(r, env) && cached.usable(r) {
			return cached, nil
		}
	}
	fresh, err := p.choose(r, env, false)
	if err != nil || fresh.Narrow {
		return fresh, err
	}
	list := []*prepared{fresh}
	for _, cached := range p.plans.all() {
		if cached.view == r.view && !cached.serves(r, env) && len(list) < cachedPlans {
			list = append(list, cached)
		}
	}
	p.plans.list.Store(&list)
	return fresh, nil
}

// choose plans twice if sizes matter: first to learn which, and then with them.
func (p *Prepared) choose(r *run, env *Env, measure bool) (*prepared, error) {
	z := &sizes{run: r}
	chosen, err := p.build(r, env, z)
	if err != nil || len(z.missing)+len(z.bitmaps) == 0 || !chosen.Sized && !measure {
		return chosen, err
	}
	if err := z.fetch(); err != nil {
		return nil, err
	}
	return p.build(r, env, z)
}

func (p *Prepared) build(r *run, env *Env, z *sizes) (*prepared, error) {
	out := &prepared{view: r.view, inTx: r.tx != nil, noFullScan: env.NoFullScan, made: r.env.Now}
	// Planning evaluates constants, which must not disturb the run's own state.
	sample := env.newRun(r.ctx, r.view, r.env.Args)
	c := plan.Context{Table: r.view.Table, Size: z.of, Env: &sample.env, NoFullScan: env.NoFullScan}
	if out.inTx {
		out.dirty = map[*schema.Table]bool{}
		c.Dirty = func(t *schema.Table) bool {
			out.dirty[t] = r.tx.Dirty(t)
			return out.dirty[t]
		}
	}
	var err error
	out.Plan, err = plan.Build(p.statement, c)
	// A plan whose constants were cut short must not be kept.
	if err = cmp.Or(r.ctx.Err(), err); err != nil {
		return nil, err
	}
	for _, arg := range r.env.Args {
		out.args = append(out.args, typeOf(arg))
	}
	for _, column := range out.Columns {
		out.columns = append(out.columns, Column{Name: column.Name, Type: column.Value.Type, Nullable: !column.Value.NotNull})
	}
	if scan, ok := out.Root.(*plan.Scan); ok && !out.inTx && len(scan.Paths) == 1 && scan.Paths[0].Single() {
		out.point = scan
	}
	return out, nil
}

// sizes answers the planner's questions about indexes, and notes those that it cannot.
type sizes struct {
	// run is nil if nothing is to be asked of the server.
	run     *run
	known   map[string]int
	missing []command
	// bitmaps are the missing ones that no one command answers.
	bitmaps []*set
}

// of counts a sample of the commands if there are many.
func (z *sizes) of(t *schema.Table, path *plan.Path) (float64, bool) {
	if z.run == nil {
		return 0, false
	}
	if path.Index.Kind == schema.Bitmap {
		union, err := z.run.unionOf(t, path, nil)
		n, ok := sum(z, union.args, &z.bitmaps, func(leaf *set) string { return leaf.key })
		return n, ok && err == nil
	}
	cmds, err := z.run.countCommands(t, path, nil)
	n, ok := sum(z, cmds, &z.missing, nameOf)
	return n, ok && err == nil
}

// sum adds up the answers to questions, and notes as missing those that are new.
func sum[T any](z *sizes, questions []T, missing *[]T, name func(T) string) (float64, bool) {
	const sampled = 32
	total, ok, sample := 0, true, questions[:min(len(questions), sampled)]
	for _, q := range sample {
		n, asked := z.known[name(q)]
		if !asked {
			if z.known == nil {
				z.known = map[string]int{}
			}
			n, z.known[name(q)], *missing = -1, -1, append(*missing, q)
		}
		total, ok = total+n, ok && n >= 0
	}
	if !ok {
		return 0, false
	}
	return float64(total*len(questions)) / float64(max(len(sample), 1)), true
}

func nameOf(cmd command) string { return strings.Join(slices.Concat(cmd.keys, cmd.args), "\n") }

func (z *sizes) fetch() error {
	if err := z.run.measureBitmaps(z.bitmaps); err != nil {
		return err
	}
	for _, leaf := range z.bitmaps {
		z.known[leaf.key] = leaf.size
	}
	replies, err := z.run.read(z.missing)
	for i := range replies {
		z.known[nameOf(z.missing[i])] = integer(&replies[i])
	}
	return err
}
