package plan

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// summarize answers a block of COUNT, MIN and MAX over one table from its indexes.
// It reports false, and adds nothing, if it cannot.
func (l *line) summarize(req request) bool {
	b, p := l.block, l.p
	if len(b.aggregates) == 0 || len(b.groupBy) > 0 || b.windows != nil || b.stateful ||
		len(b.relations) != 1 || b.relations[0].table == nil ||
		slices.ContainsFunc(append(b.outputExprs(), b.having), func(e expr.Expr) bool { return p.needs(b, e) != 0 }) {
		return false
	}
	var parts []func()
	for _, a := range b.aggregates {
		part := l.summary(a, req)
		if part == nil {
			return false
		}
		parts = append(parts, part)
	}
	for _, part := range parts {
		part()
	}
	return true
}

// summary returns what builds one aggregate from an index, or nil.
func (l *line) summary(a *aggregate, req request) func() {
	b, p := l.block, l.p
	name, conds := strings.ToUpper(a.call.Name), b.from.conds
	var column *expr.Slot
	if len(a.call.Args) > 1 || a.call.Distinct && name == "COUNT" {
		return nil
	}
	for _, arg := range a.call.Args {
		if literal, ok := arg.(*expr.Literal); ok && name == "COUNT" && !literal.Value.IsNull() {
			break
		}
		r, i := p.columnOf(arg)
		if r != b.relations[0] {
			return nil
		}
		if column = r.columns[i].slot; !column.NotNull {
			conds = append(slices.Clip(conds), &expr.Is{X: column, Test: expr.IsNull, Not: true})
		}
	}
	j := p.newJoiner(b, b.from.units, conds)
	start := j.start(0, req.seeds, len(b.outer) > 0)
	if name == "COUNT" {
		return l.count(a, start)
	}
	if name != "MIN" && name != "MAX" || column.Type.Base == value.TypeUUID {
		return nil
	}
	r := j.search(start, &goal{order: []query.Order{{Expr: column, Desc: name == "MAX"}}, limit: 1, sortCost: sortCost})
	if r.steps[0].order == nil {
		return nil
	}
	return func() {
		first := l.fork()
		first.follow(r)
		one := &Limit{Input: first.node, Count: p.compile(&expr.Literal{Value: value.Int(1)})}
		l.join(&Aggregate{Input: one, Functions: []Function{a.Function}})
	}
}

func (l *line) count(a *aggregate, start *route) func() {
	u := l.block.from.units[0]
	t := u.relation.table
	for _, access := range start.accessesOf(u.relation, 0, false) {
		path := start.then(&step{unit: u, access: access}).exact()
		// The sets of a keyless link table hold a repeated pair once.
		if path == nil || path.Nulls || t.Layout == schema.Link && t.Keyless() && path.Index.Groups() {
			continue
		}
		return func() {
			l.ensure(keysOf(access.paths)...)
			l.p.guard(path.Equal, path.Bounds)
			l.join(&Count{Table: t, Alias: u.relation.alias, Path: path, Slot: a.Slot})
		}
	}
	all := &formula{op: SetAnd}
	for _, c := range start.conds {
		if c.member == nil || !c.member.set.countable(false) {
			return nil
		}
		all.args = append(all.args, c.member.set)
	}
	if !all.finite() {
		return nil
	}
	return func() { l.join(&Count{Table: t, Alias: u.relation.alias, Set: l.p.buildSet(all), Slot: a.Slot}) }
}
