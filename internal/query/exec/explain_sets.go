package exec

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/query/plan"
)

// setText writes a set as a formula, and collects the queries that feed it.
func setText(s *plan.Set, sources *[]plan.Node) string {
	if s.Op == plan.SetLeaf {
		if s.Source != nil {
			*sources = append(*sources, s.Source)
		}
		_, conds, _ := strings.Cut(describePath(s.Table, s.Path), s.Path.Index.Name+" ")
		return s.Table.Name() + conds
	}
	var texts []string
	for _, arg := range s.Args {
		text := setText(arg, sources)
		if len(arg.Args) > 1 && len(s.Args) > 1 || len(arg.Args) > 1 && s.Op == plan.SetNot {
			text = "[" + text + "]"
		}
		texts = append(texts, text)
	}
	return when(s.Op == plan.SetNot, "NOT ") + strings.Join(texts, map[plan.SetOp]string{plan.SetAnd: " AND ", plan.SetOr: " OR "}[s.Op])
}

func (p *printer) setScan(n *plan.SetScan, depth, want int) {
	s, err := p.resolve(n.Set)
	if err == nil {
		err = p.measure(s)
	}
	if p.check(err); err != nil {
		return
	}
	var sources []plan.Node
	order := when(n.Order != nil, ", in order") + when(n.Order != nil && n.Order.Desc, " backwards")
	p.heading(n, depth, "Set %s: %s%s", operationOf(n.Set), setText(n.Set, &sources), order)
	var cmds []command
	for _, leaf := range s.leaves() {
		cmds = append(cmds, newCommand(leaf.table, "SCARD", leaf.key))
	}
	p.commands(depth, cmds)
	p.listing(n, s, depth, want)
	for _, source := range sources {
		p.node(source, depth+1, 0)
	}
}

// operationOf names what a set does at its top.
func operationOf(s *plan.Set) string {
	switch {
	case s.Op == plan.SetLeaf && len(s.Path.Equal[0]) == 1 && s.Source == nil:
		return "members"
	case s.Op == plan.SetLeaf || s.Op == plan.SetOr && len(s.Args) > 1:
		return "union"
	case len(s.Args) == 1:
		return operationOf(s.Args[0])
	case slices.ContainsFunc(s.Args, func(arg *plan.Set) bool { return arg.Op == plan.SetNot }):
		return "difference"
	}
	return "intersection"
}

// listing prints how the members are read at the sets' present sizes.
func (p *printer) listing(n *plan.SetScan, s *set, depth, want int) {
	cover, size := s.cover()
	if lanes, _ := p.lanes(n, s, want, position{}); lanes != nil {
		var cmds []command
		for _, l := range lanes {
			cmds = append(cmds, l.cursor.request(stride(want, 0, 0))...)
		}
		p.commands(depth, cmds)
		p.tests(s, givenBy(lanes, cover), depth)
		if size > algebraLimit {
			return
		}
		p.line(depth+2, "and if that finds too few:")
	}
	if cmd, rest := s.native(); cmd.name != "" && s.work(cmd) <= algebraLimit {
		p.commands(depth, []command{cmd})
		p.tests(rest, nil, depth)
		return
	}
	p.commands(depth, scansOf(cover))
	rest, given := s.unproven(cover)
	p.tests(rest, given, depth)
}

func (p *printer) tests(s, given *set, depth int) {
	var cmds []command
	for _, leaf := range s.leaves() {
		if leaf != given {
			cmds = append(cmds, newCommand(leaf.table, "SMISMEMBER", leaf.key, "<members>"))
		}
	}
	p.commands(depth, cmds)
}

func (p *printer) setFilter(n *plan.SetFilter, depth, want int) {
	var sources []plan.Node
	p.heading(n, depth, "Set filter: %s in %s", brief(n.Member), setText(n.Set, &sources))
	if s, err := p.resolve(n.Set); err == nil {
		p.tests(s, nil, depth)
	} else {
		p.check(err)
	}
	for _, input := range append([]plan.Node{n.Input}, sources...) {
		p.node(input, depth+1, want)
	}
}
