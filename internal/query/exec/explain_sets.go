package exec

import (
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/keys"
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
	var bitmaps, rest *set
	if err == nil {
		bitmaps, rest, err = p.byBitmaps(s)
	}
	if err == nil && bitmaps == nil {
		err = p.measure(s)
	}
	if p.check(err); err != nil {
		return
	}
	var sources []plan.Node
	order := when(n.Order != nil, ", in order") + when(n.Order != nil && n.Order.Desc, " backwards")
	p.heading(n, depth, "%s %s: %s%s", map[bool]string{true: "Set", false: "Bitmap"}[bitmaps == nil], operationOf(n.Set), setText(n.Set, &sources), order)
	var cmds []command
	sets, _ := byKind(s.leaves())
	for _, leaf := range sets {
		cmds = append(cmds, newCommand(leaf.table, "SCARD", leaf.key))
	}
	if p.commands(depth, cmds); bitmaps == nil {
		p.listing(n, s, depth, want)
	} else if b, err := p.readerFor(n, bitmaps, want, position{}); err == nil {
		p.bitmaps(b, depth)
		p.tests(rest, nil, depth)
	} else {
		p.check(err)
	}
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
	if lanes := p.walked(n, cover, size, want); lanes != nil {
		var cmds []command
		for _, l := range lanes {
			cmds = append(cmds, l.cursor.request(firstStride(n, want))...)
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
	sets, bitmaps := byKind(cover)
	p.bitmaps(newBitReader(&set{op: plan.SetOr, args: bitmaps}, false, false), depth)
	p.commands(depth, scansOf(sets))
	rest, given := s.unproven(cover)
	p.tests(rest, given, depth)
}

func (p *printer) walked(n *plan.SetScan, cover []*set, size, want int) []*lane {
	if !worthWalking(n, size, want) {
		return nil
	}
	lanes, err := p.lanes(n, cover, position{})
	p.check(err)
	return lanes
}

// bitmaps prints how a reader lists chunks and fetches them.
func (p *printer) bitmaps(b *bitReader, depth int) {
	var lists, chunks []command
	for _, f := range b.feeds {
		lists, chunks = append(lists, b.listCommand(f.leaf)), append(chunks, bitmapTemplate(f.leaf.table, f.leaf.key)[1])
	}
	p.commands(depth, lists)
	p.commands(depth, chunks)
}

// bitmapTemplate returns the two kinds of command that read a bitmap.
func bitmapTemplate(t *schema.Table, list string) []command {
	return []command{
		newCommand(t, "ZRANGE", list, "-inf", "+inf", "BYSCORE", "LIMIT", "0", "<n>"),
		newCommand(t, "GETRANGE", list+":<chunk>", "0", strconv.Itoa(keys.ChunkBytes-1)),
	}
}

func (p *printer) countOfBitmaps(n *plan.Count, depth int) {
	var s *set
	var err error
	if table := tableText(n.Table, n.Alias); n.Set != nil {
		p.heading(n, depth, "Count %s by bitmap %s: %s", table, operationOf(n.Set), setText(n.Set, nil))
		s, err = p.resolve(n.Set)
	} else {
		p.heading(n, depth, "Count %s by %s", table, describePath(n.Table, n.Path))
		if p.partitions(depth, n.Table, n.Path); !n.Path.Constant() {
			p.commands(depth, p.template(n.Table, n.Path, false))
			return
		}
		s, err = p.unionOf(n.Table, n.Path, nil)
	}
	if p.check(err); err == nil {
		p.bitmaps(newBitReader(s, false, false), depth)
	}
}

func (p *printer) tests(s, given *set, depth int) {
	var cmds []command
	for _, leaf := range s.leaves() {
		if leaf != given && leaf.isBitmap() {
			cmds = append(cmds, newCommand(leaf.table, "GETRANGE", leaf.key+":<chunk>", "<first>", "<last>"))
		} else if leaf != given {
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
