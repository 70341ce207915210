package exec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/keys"
)

// shownCommands is how many commands of one kind a plan lists.
const shownCommands = 4

func (p *printer) commands(depth int, cmds []command) {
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
	if slices.ContainsFunc(n.Paths, func(path *plan.Path) bool { return path.Lookup || path.Near != nil || !path.Constant() }) {
		return ""
	}
	var total int64
	for _, path := range n.Paths {
		counts, err := p.countPath(n.Table, path, []schema.Row{nil})
		if p.check(err); err == nil {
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
		conds = append(conds, fmt.Sprintf(format, list(columns[b.After:][:len(b.Keys)], nameOf), b.Op, list(b.Keys, keyText)))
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
		by += ", in order" + when(o.Desc, " backwards") + when(o.Split > 0, ", ties by key") + when(o.Cursor != nil, ", from the cursor")
	}
	p.heading(n, depth, "%s %s by %s%s%s%s", verb, tableText(n.Table, n.Alias), when(len(n.Paths) > 1, "the union of "), by,
		when(n.Covered && !lookupsOnly(n), ", index only"), p.entriesText(n))
	if p.partitions(depth, n.Table, n.Paths...); n.Filter != nil {
		p.line(depth+2, "check %s", brief(n.Filter))
	}
	p.commands(depth, p.indexCommands(n, want))
	if !n.Covered && !lookupsOnly(n) {
		p.commands(depth, p.rowCommands(n.Table, nil))
	}
	if full && n.Advice != "" {
		p.line(depth+2, "to avoid the full scan: %s", n.Advice)
	}
}

// indexCommands returns the first commands of a scan.
func (p *printer) indexCommands(n *plan.Scan, want int) (cmds []command) {
	x := p.index(n.Table, n.Paths[0].Index)
	if n.Paths[0].Near != nil {
		return []command{newCommand(n.Table, "ZRANGE", x.template(), "<cell>", "<next-cell>", "BYSCORE", "WITHSCORES")}
	}
	if slices.ContainsFunc(n.Paths, func(path *plan.Path) bool { return !path.Constant() }) {
		for _, path := range n.Paths {
			cmds = append(cmds, p.template(n.Table, path, n.Order != nil && n.Order.Desc)...)
		}
		return cmds
	}
	o, err := p.opener(n, want)
	p.check(err)
	if lookupsOnly(n) {
		return p.lookupCommands(&o, x)
	}
	parts, err := o.open(nil)
	p.check(err)
	skip, err := p.amount(n.Skip, 0)
	p.check(err)
	size := firstSize(want, len(parts))
	for _, part := range parts {
		cmds = append(cmds, skipping(part[0], skip).request(size)...)
	}
	return cmds
}

func (p *printer) lookupCommands(o *opener, x index) (cmds []command) {
	all, err := o.wantedBy(x, 0, nil)
	p.check(err)
	for _, w := range all {
		if x.Kind == schema.Unique {
			cmds = append(cmds, x.holder(x.keys.Spread(x.Columns, w.tuple)).command("GET", w.tuple))
		} else {
			cmds = append(cmds, p.rowCommands(x.table, x.keys.Spread(x.Columns, w.tuple))...)
		}
	}
	if x.Kind == schema.Unique {
		cmds = append(cmds, p.rowCommands(x.table, nil)...)
	}
	return cmds
}

// template returns the commands of a path whose values come from other rows.
func (p *printer) template(t *schema.Table, path *plan.Path, desc bool) []command {
	x := p.index(t, path.Index)
	key := x.template()
	switch {
	case x.Kind == schema.Unique:
		return append([]command{newCommand(t, "GET", key)}, p.rowCommands(t, nil)...)
	case x.Kind == schema.Bitmap:
		return bitmapTemplate(t, key)
	case x.Kind == schema.Set:
		return []command{newCommand(t, "SSCAN", key, "0", "COUNT", "<n>")}
	case path.Lookup && t.Layout != schema.Link:
		return p.rowCommands(t, nil)
	}
	cmd := x.rangeCommand(map[bool]string{true: "BYSCORE", false: "BYLEX"}[x.Kind == schema.Score], "<min>", "<max>", desc, 0, 0)
	cmd.keys[0], cmd.args[slices.Index(cmd.args, "LIMIT")+2] = key, "<n>"
	return []command{cmd}
}

// template spells the index's key with placeholders.
func (x index) template() string {
	return x.keys.AnyPart(x.part(nil, 0).keys.Pattern(x.Index).String())
}

// rowCommands returns what reads the row with a key, or any row if that is nil.
func (p *printer) rowCommands(t *schema.Table, key schema.Row) []command {
	x := p.index(t, t.Primary).part(nil, 0)
	if key != nil {
		x = p.index(t, t.Primary).holder(key)
	}
	k := x.keys
	name := func(pattern keys.Pattern) string {
		if key == nil {
			return k.AnyPart(pattern.String())
		}
		return pattern.Key(key)
	}
	switch t.Layout {
	case schema.Link:
		if key == nil {
			return nil
		}
		s := prefixSpan(k.Prefix(t.Primary, t.KeyOf(key)))
		return lexCursor{index: x, span: s}.request(1)
	case schema.Columns:
		cmd := command{name: "MGET"}
		for _, cell := range k.Cells() {
			cmd.keys = append(cmd.keys, name(cell.Pattern))
		}
		return []command{cmd}
	case schema.JSON:
		return []command{newCommand(t, "GET", name(k.Row()))}
	default:
		cmd := newCommand(t, "HMGET", name(k.Row()))
		for i := range t.Columns {
			cmd.args = append(cmd.args, t.Columns[i].Stored)
		}
		return []command{cmd}
	}
}

func (p *printer) count(n *plan.Count, depth int) {
	if n.Set != nil || n.Path.Index.Kind == schema.Bitmap {
		p.countOfBitmaps(n, depth)
		return
	}
	p.heading(n, depth, "Count %s by %s", tableText(n.Table, n.Alias), describePath(n.Table, n.Path))
	if p.partitions(depth, n.Table, n.Path); !n.Path.Constant() {
		x := p.index(n.Table, n.Path.Index)
		cmd := newCommand(n.Table, "ZLEXCOUNT", x.template(), "<min>", "<max>")
		switch x.Kind {
		case schema.Set:
			cmd.name, cmd.args = "SCARD", nil
		case schema.Score:
			cmd.name = "ZCOUNT"
		default:
		}
		p.commands(depth, []command{cmd})
		return
	}
	cmds, err := p.countCommands(n.Table, n.Path, nil)
	p.check(err)
	p.commands(depth, cmds)
}
