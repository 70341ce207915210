package plan_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
)

// formatPlan shows the planner's decisions, a node a line, with its inputs indented below it.
// EXPLAIN shows Redis commands too, for which it needs a server.
func formatPlan(p *plan.Plan) []string {
	w := p.Write
	if w == nil {
		return formatNode(p.Root)
	}
	heading := fmt.Sprint(w.Verb, " ", w.Table.Name(), when(w.Blind, ", blind"))
	if w.Point != nil {
		return []string{heading + ", one row by " + formatPath(w.Table, w.Point)}
	}
	return tree(heading, p.Root)
}

func tree(heading string, inputs ...plan.Node) []string {
	lines := []string{heading}
	for _, input := range inputs {
		for _, line := range formatNode(input) {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

func formatNode(node plan.Node) []string {
	switch n := node.(type) {
	case nil:
		return nil
	case *plan.Scan:
		return formatScan(n)
	case *plan.Count:
		if n.Set != nil {
			return formatSet("Count ", n.Set, "")
		}
		return tree("Count " + n.Alias + " by " + formatPath(n.Table, n.Path))
	case *plan.SetScan:
		return formatSet("SetScan ", n.Set, formatOrder(n.Order)+when(len(n.Bounds) > 0, ", bounded"))
	case *plan.SetFilter:
		return append(formatSet("SetFilter "+n.Member.String()+" in ", n.Set, ""), tree("", n.Input)[1:]...)
	case *plan.Join:
		return tree("Join"+when(n.Ordered, ", ordered"), joined(n)...)
	case *plan.Optional:
		return tree("Optional", n.Input)
	case *plan.Hash:
		on := list(n.Keys, ", ", func(k plan.HashKey) string { return k.Build.String() + " = " + k.Probe.String() })
		return tree("Hash"+prefixed(" on ", on), n.Build)
	case *plan.Apply:
		return tree("Apply "+n.Name+when(len(n.Outer) == 0, ", once"), n.Input, n.Query)
	case *plan.Combine:
		return tree([]string{"Union", "Intersect", "Except"}[n.Op]+when(n.All, " all"), n.Inputs...)
	case *plan.Compute:
		return tree("Compute"+prefixed(" ", n.Name), n.Input)
	case *plan.Filter:
		return tree("Filter "+n.Cond.String(), n.Input)
	case *plan.Distinct:
		return tree("Distinct", n.Input)
	case *plan.Aggregate:
		keys := list(n.Keys, ", ", (*plan.Expr).String)
		return tree("Aggregate"+prefixed(" by ", keys)+when(n.Sorted, ", streaming"), n.Input)
	case *plan.Sort:
		keys := list(n.Keys, ", ", func(k plan.SortKey) string { return k.String() + when(k.Desc, " DESC") })
		presorted := when(n.Presorted > 0, fmt.Sprint(", presorted by ", n.Presorted))
		return tree("Sort by "+keys+presorted+when(n.Top != nil, ", top only"), n.Input)
	case *plan.Limit:
		return tree("Limit"+optional(" ", n.Count)+optional(" offset ", n.Offset), n.Input)
	}
	panic(fmt.Sprintf("no format for %T", node))
}

// joined returns a chain of joins as one list, in the order of reading.
func joined(n *plan.Join) []plan.Node {
	if left, ok := n.Left.(*plan.Join); ok && left.Ordered == n.Ordered {
		return append(joined(left), n.Right)
	}
	return []plan.Node{n.Left, n.Right}
}

func formatScan(n *plan.Scan) []string {
	paths := list(n.Paths, " or ", func(path *plan.Path) string { return formatPath(n.Table, path) })
	traits := formatOrder(n.Order) + optional(", skip ", n.Skip) + when(n.Covered, ", covered")
	lines := []string{"Scan " + n.Alias + " by " + paths + traits}
	if n.Filter != nil {
		lines = append(lines, "  filter: "+n.Filter.String())
	}
	if n.Advice != "" {
		lines = append(lines, "  advice: "+n.Advice)
	}
	return lines
}

func formatOrder(o *plan.Order) string {
	if o == nil {
		return ""
	}
	direction := map[bool]string{false: "ascending", true: "descending"}
	return ", " + direction[o.Desc] + when(o.Split > 0, ", ties "+direction[o.TiesDesc])
}

// formatSet returns a formula on one line, and below it the queries that its leaves take values from.
func formatSet(before string, set *plan.Set, after string) []string {
	var sources []plan.Node
	var format func(*plan.Set) string
	format = func(s *plan.Set) string {
		if s.Op == plan.SetLeaf {
			sources = append(sources, s.Source)
			return s.Table.Name() + " " + formatPath(s.Table, s.Path)
		}
		name := map[plan.SetOp]string{plan.SetAnd: "AND", plan.SetOr: "OR", plan.SetNot: "NOT"}[s.Op]
		return name + "{" + list(s.Args, ", ", format) + "}"
	}
	formula := format(set)
	return tree(before+formula+after, sources...)
}

func formatPath(t *schema.Table, path *plan.Path) string {
	columns := list(path.Index.Columns, ", ", func(column int) string { return t.Columns[column].Name })
	text := fmt.Sprintf("%s(%s) [%s]", path.Index.Kind, columns, formatConditions(t, path))
	text += when(path.Lookup, " lookup") + when(path.Nulls, " and NULLs")
	switch {
	case !t.Partitioned():
	case path.Routed(t):
		text += " in the key's partition"
	case path.Within != nil:
		text += " in the partitions of " + list(path.Within, ", ", formatKeys)
	default:
		text += " in every partition"
	}
	return text
}

func formatConditions(t *schema.Table, path *plan.Path) string {
	if path.Near != nil {
		return "near " + path.Near.Centre.String() + optional(" within ", path.Near.Radius)
	}
	columns := slices.Concat(path.Index.Columns, t.Rest(path.Index))
	name := func(column int) string { return t.Columns[column].Name }
	var parts []string
	for i, keys := range path.Equal {
		parts = append(parts, name(columns[i])+" = "+formatKeys(keys))
	}
	for _, b := range path.Bounds {
		bounded := list(columns[b.After:b.After+len(b.Keys)], ",", name)
		parts = append(parts, fmt.Sprintf("%s %s %s", bounded, b.Op, list(b.Keys, ",", (*plan.Key).String)))
	}
	return strings.Join(parts, " AND ")
}

func formatKeys(keys []*plan.Key) string { return list(keys, "|", (*plan.Key).String) }

func list[T any](items []T, separator string, format func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, separator)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func prefixed(prefix, text string) string { return when(text != "", prefix+text) }

func optional(prefix string, e *plan.Expr) string {
	if e == nil {
		return ""
	}
	return prefix + e.String()
}
