package exec

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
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
	return when(s.Op == plan.SetNot, "NOT ") + strings.Join(texts,
		map[plan.SetOp]string{plan.SetAnd: " AND ", plan.SetOr: " OR "}[s.Op])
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

func (p *printer) setScan(n *plan.SetScan, depth, want int) {
	steps, byBitmaps, err := p.setSteps(n, want)
	p.check(err)
	if err != nil {
		return
	}
	kind := "Set"
	if byBitmaps {
		kind = "Bitmap"
	}
	var sources []plan.Node
	order := when(n.Order != nil, ", in order") + when(n.Order != nil && n.Order.Desc, " backwards")
	p.heading(n, depth, "%s %s: %s%s", kind, operationOf(n.Set), setText(n.Set, &sources), order)
	p.steps(depth, steps...)
	for _, source := range sources {
		p.node(source, depth+1, 0)
	}
}

func (p *printer) setSteps(n *plan.SetScan, want int) (steps []index.Step, byBitmaps bool, err error) {
	set, err := p.resolve(n.Set)
	if err != nil {
		return nil, false, err
	}
	scan, err := p.setScanOf(n, set, want)
	if err != nil {
		return nil, false, err
	}
	if p.isResident(set) {
		return []index.Step{{Remark: "from resident rows"}}, false, nil
	}
	return p.reader.ExplainSet(scan)
}

func (p *printer) isResident(s *index.Set) bool {
	resident, err := p.reader.SetIsResident(s)
	p.check(err)
	return resident
}

func (p *printer) setFilter(n *plan.SetFilter, depth, want int) {
	var sources []plan.Node
	p.heading(n, depth, "Set filter: %s in %s", brief(n.Member), setText(n.Set, &sources))
	switch s, err := p.resolve(n.Set); {
	case err != nil:
		p.check(err)
	case p.isResident(s):
		p.residence(depth, nil, true)
	default:
		p.steps(depth, s.ExplainContains())
	}
	for _, input := range append([]plan.Node{n.Input}, sources...) {
		p.node(input, depth+1, want)
	}
}
