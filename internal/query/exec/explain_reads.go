package exec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/store"
)

// shownCommands is how many commands of one kind a plan lists.
const shownCommands = 4

func (p *printer) commands(depth int, cmds []index.Request) {
	for _, cmd := range cmds[:min(len(cmds), shownCommands)] {
		p.line(depth+2, "> %s", cmd)
	}
	if len(cmds) > shownCommands {
		p.line(depth+2, "> and %d more like these", len(cmds)-shownCommands)
	}
}

func tableText(t *schema.Table, alias string) string {
	return t.Name() + when(alias != t.Name(), " AS "+alias)
}

// entriesText says how many index entries a scan would cover now, if that does not
// depend on other rows.
func (p *printer) entriesText(n *plan.Scan) string {
	if slices.ContainsFunc(n.Paths, func(path *plan.Path) bool {
		return path.Lookup || path.Near != nil ||
			!path.Constant()
	}) {
		return ""
	}
	var total int64
	for _, path := range n.Paths {
		counts, err := p.countPath(n.Table, path, []schema.Row{nil})
		p.check(err)
		if err == nil {
			total += counts[0]
		}
	}
	if total == 1 {
		return ": 1 entry"
	}
	return fmt.Sprintf(": %d entries", total)
}

// describePath names a path's index, and says what it is asked for.
func describePath(t *schema.Table, path *plan.Path) string {
	name := "primary key"
	if path.Index != t.Primary {
		name = fmt.Sprintf("%s index %s", path.Index.Kind, path.Index.Name)
	}
	columns := plan.IndexColumns(t, path.Index)
	nameOf := func(column int) string { return t.Columns[column].Name }
	keyText := func(k *plan.Key) string { return brief(k.Expr) }
	var conds []string
	for i, alternatives := range path.Equal {
		format := "%s = %s"
		switch {
		case len(alternatives) != 1:
			format = "%s IN (%s)"
		case alternatives[0].Element:
			format = "%s has %s"
		case alternatives[0].Null:
			format = "%s <=> %s"
		}
		conds = append(conds, fmt.Sprintf(format, nameOf(columns[i]), list(alternatives, keyText)))
	}
	for _, b := range path.Bounds {
		if b.Keys[0].Null {
			conds = append(conds, nameOf(columns[b.After])+" IS NOT NULL")
			continue
		}
		format := "%s %s %s"
		if len(b.Keys) > 1 {
			format = "(%s) %s (%s)"
		}
		conds = append(conds, fmt.Sprintf(format, list(columns[b.After:][:len(b.Keys)], nameOf), b.Op,
			list(b.Keys, keyText)))
	}
	if near := path.Near; near != nil {
		conds = append(conds, "nearest to "+brief(near.Centre))
	}
	return name + when(len(conds) > 0, " ("+strings.Join(conds, " AND ")+")")
}

func (p *printer) scan(n *plan.Scan, depth, want int) {
	verb, full := "Scan", slices.Contains(p.plan.FullScans, n)
	if full {
		verb = "Full scan of"
	} else if lookupsOnly(n) {
		verb = "Look up"
	}
	by := list(n.Paths, func(path *plan.Path) string { return describePath(n.Table, path) })
	if o := n.Order; o != nil {
		by += ", in order" + when(o.Desc, " backwards") + when(o.Split > 0, ", ties by key") + when(o.Cursor != nil,
			", from the cursor")
	}
	p.heading(n, depth, "%s %s by %s%s%s%s", verb, tableText(n.Table, n.Alias),
		when(len(n.Paths) > 1, "the union of "), by,
		when(n.Covered && !lookupsOnly(n), ", index only"), p.entriesText(n))
	p.partitions(depth, n.Table, n.Paths...)
	if n.Filter != nil {
		p.line(depth+2, "check %s", brief(n.Filter))
	}
	z, err := p.newScanner(n, want)
	p.check(err)
	resident, err := z.isResident()
	p.check(err)
	p.residence(depth, n.Table, resident)
	if !resident {
		p.commands(depth, p.indexCommands(z, want))
	}
	if !resident && !n.Covered && !lookupsOnly(n) {
		columns := store.FetchedColumns(n.Table, n.Needed)
		p.commands(depth, p.reader.Handle(n.Table, n.Table.Primary).ExplainColumns(columns))
	}
	if full && n.Advice != "" {
		p.line(depth+2, "to avoid the full scan: %s", n.Advice)
	}
}

// residence says that a table is read from resident rows, or else what keeps it from that.
func (p *printer) residence(depth int, t *schema.Table, resident bool) {
	if resident {
		p.line(depth+2, "from resident rows")
	} else if obstacle := p.reader.Obstacle(t); obstacle != "" {
		p.line(depth+2, "not resident: %s", obstacle)
	}
}

func (p *printer) steps(depth int, steps ...index.Step) {
	for _, step := range steps {
		if step.Remark != "" {
			p.line(depth+2, "%s", step.Remark)
		}
		p.commands(depth, step.Requests)
	}
}

// indexCommands returns the first commands of a scan.
func (p *printer) indexCommands(z *scanner, want int) (cmds []index.Request) {
	n := z.node
	if slices.ContainsFunc(n.Paths, func(path *plan.Path) bool { return path.Near != nil || !path.Constant() }) {
		desc := n.Order != nil && n.Order.Desc
		for _, path := range n.Paths {
			cmds = append(cmds, p.reader.Handle(n.Table, path.Index).ExplainRead(path.Lookup, desc)...)
		}
		return cmds
	}
	if lookupsOnly(n) {
		all, err := z.wantedBy(z.handle(), 0, nil)
		p.check(err)
		tuples := make([]schema.Row, len(all))
		for i, w := range all {
			tuples[i] = w.tuple
		}
		return z.handle().ExplainGet(tuples)
	}
	cursors, err := z.open(nil)
	p.check(err)
	skip, err := p.amount(n.Skip, 0)
	p.check(err)
	for _, cursor := range cursors {
		cmds = append(cmds, cursor.Explain(skip, firstSize(want, len(cursors)))...)
	}
	return cmds
}

func (p *printer) count(n *plan.Count, depth int) {
	table := tableText(n.Table, n.Alias)
	if n.Set != nil {
		p.heading(n, depth, "Count %s by bitmap %s: %s", table, operationOf(n.Set), setText(n.Set, nil))
		set, err := p.resolve(n.Set)
		p.check(err)
		if err == nil {
			p.steps(depth, set.ExplainCount()...)
		}
		return
	}
	p.heading(n, depth, "Count %s by %s", table, describePath(n.Table, n.Path))
	p.partitions(depth, n.Table, n.Path)
	resident, err := p.reader.CountsResident(n.Table, n.Path.Index)
	p.check(err)
	p.residence(depth, n.Table, resident)
	if resident {
		return
	}
	x := p.reader.Handle(n.Table, n.Path.Index)
	if !n.Path.Constant() {
		p.steps(depth, x.ExplainCount(nil)...)
		return
	}
	in, err := p.rangeOf(n.Table, n.Path, nil)
	p.check(err)
	p.steps(depth, x.ExplainCount(&in)...)
}

// partitions says which partitions of a table some paths read, numbered as in keys.
func (p *printer) partitions(depth int, t *schema.Table, paths ...*plan.Path) {
	if !t.Partitioned() {
		return
	}
	count := len(t.Tags)
	var among []int
	switch {
	case slices.ContainsFunc(paths, func(path *plan.Path) bool { return !path.Routed(t) && path.Within == nil }):
		// Some path goes to all of them.
	case slices.ContainsFunc(paths, func(path *plan.Path) bool { return !path.Constant() }):
		p.line(depth+2, "in the partitions, of %d, that each row's values name", count)
		return
	default:
		ranges, err := p.appendRanges(nil, t, paths, nil)
		p.check(err)
		among = p.reader.Partitions(t, ranges)
	}
	text := fmt.Sprintf("partition%s %s of %d", when(len(among) > 1, "s"), list(among, strconv.Itoa), count)
	if among == nil || len(among) == count {
		text = fmt.Sprintf("all %d partitions", count)
	} else if len(among) == 0 {
		text = "no partition"
	}
	p.line(depth+2, "in %s", text)
}
