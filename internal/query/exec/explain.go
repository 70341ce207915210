package exec

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/redis/conn"
)

var explainColumns = []Column{{Name: "plan", Type: value.Type{Base: value.TypeText}}}

// printer writes a plan as an indented tree.
type printer struct {
	*run
	plan  *plan.Plan
	lines []string
	err   error
}

func (p *Prepared) runExplain(r *run, env Env) (*Result, error) {
	// A plan that would be refused is the one that its author needs to see.
	lenient := env
	lenient.NoFullScan = env.NoFullScan && p.explain.Analyze
	chosen, err := p.choose(r, &lenient, true)
	if err != nil {
		return nil, err
	}
	var totals []string
	r.width = chosen.Width
	if p.explain.Analyze {
		totals, err = r.analyse(chosen, &env)
		if err != nil {
			return nil, err
		}
	}
	out := &printer{run: env.newRun(r.ctx, r.view, r.env.Args), plan: chosen.Plan}
	out.width, out.tallies = r.width, r.tallies
	out.reader.Consult(env.Catalog.Resident())
	out.expect(chosen)
	out.statement()
	res := &Result{Columns: explainColumns}
	for _, line := range append(out.lines, totals...) {
		res.rows = append(res.rows, schema.Row{value.Text(line)})
	}
	return res, out.err
}

// analyse runs a plan to its end, and returns what that took.
func (r *run) analyse(p *prepared, env *Env) ([]string, error) {
	r.reader.Consult(env.Catalog.Resident())
	r.expect(p)
	ctx, trace := conn.WithTrace(r.ctx)
	r.ctx, r.reader.Ctx = ctx, ctx
	r.tallies = map[plan.Node]*tally{}
	began, rows := time.Now(), 0
	outcome := "Rows returned"
	if p.Write == nil {
		if err := r.rows(p, func(batch []schema.Row, _ int) bool { rows += len(batch); return true }); err != nil {
			return nil, err
		}
	} else {
		res, err := r.start(p, env)
		outcome = "Rows affected"
		if err != nil {
			return nil, err
		}
		rows = int(res.Affected)
	}
	read := 0
	for _, t := range r.tallies {
		read += t.fetched
	}
	return []string{
		fmt.Sprintf("%s: %d, rows read: %d", outcome, rows, read),
		fmt.Sprintf("Round trips: %d, commands: %d", trace.RoundTrips(), trace.Commands()),
		fmt.Sprintf("Time: %v, memory: %s", time.Since(began).Round(time.Microsecond), byteSize(r.memory.peak)),
	}, nil
}

func byteSize(n int64) string {
	switch {
	case n >= 10<<20:
		return fmt.Sprintf("%d MB", n>>20)
	case n >= 10<<10:
		return fmt.Sprintf("%d KB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}

func (p *printer) line(depth int, format string, args ...any) {
	p.lines = append(p.lines, strings.Repeat("  ", depth)+fmt.Sprintf(format, args...))
}

// heading prints a node's own line, with what it did if it has run.
func (p *printer) heading(node plan.Node, depth int, format string, args ...any) {
	p.line(depth, format, args...)
	if t := p.tallies[node]; t != nil && t.fetched > 0 {
		p.lines[len(p.lines)-1] += fmt.Sprintf(" [rows: %d, read: %d]", t.yielded, t.fetched)
	} else if t != nil {
		p.lines[len(p.lines)-1] += fmt.Sprintf(" [rows: %d]", t.yielded)
	}
}

func (p *printer) check(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *printer) statement() {
	w := p.plan.Write
	if w == nil {
		p.node(p.plan.Root, 0, 0)
		if len(p.lines) == 0 {
			p.line(0, "One row, from no table")
		}
		return
	}
	switch name := list(w.Targets, func(t *plan.Target) string { return t.Table.Name() }); {
	case w.Guard != nil:
		p.line(0, "%s %s by %s if the row meets the other conditions, in one round trip",
			w.Verb, name, describePath(w.Table, w.Point))
	case w.Point != nil:
		p.line(0, "%s %s by %s, in one round trip", w.Verb, name, describePath(w.Table, w.Point))
	case w.Verb == plan.Update || w.Verb == plan.Delete:
		p.line(0, "%s %s: read the rows, then write if none has changed", w.Verb, name)
	case len(w.Set) > 0 && !w.Blind:
		p.line(0, "%s into %s: read the duplicates, then write if none has changed", w.Verb, name)
	default:
		p.line(0, "%s into %s, in one round trip", w.Verb, name)
	}
	p.line(2, "> EVALSHA <the table's write script>")
	if w.Point == nil {
		p.node(p.plan.Root, 1, 0)
	}
}

func list[T any](items []T, text func(T) string) string {
	const most = 12
	var texts []string
	for _, item := range items[:min(len(items), most)] {
		texts = append(texts, text(item))
	}
	if len(items) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(texts, ", ")
}

func sortKeyText(k plan.SortKey) string {
	if k.Desc {
		return k.String() + " DESC"
	}
	return k.String()
}

func brief(e *plan.Expr) string {
	const most = 300
	if text := []rune(e.String()); len(text) > most {
		return string(text[:most]) + "..."
	}
	return e.String()
}

// node prints a node, of whose rows about want will be taken.
func (p *printer) node(node plan.Node, depth, want int) {
	switch n := node.(type) {
	case *plan.Scan:
		p.scan(n, depth, want)
	case *plan.List:
		p.heading(n, depth, "List %s, made in memory", n.Listing.Name)
	case *plan.Count:
		p.count(n, depth)
	case *plan.SetScan:
		p.setScan(n, depth, want)
	case *plan.SetFilter:
		p.setFilter(n, depth, want)
	case *plan.Join:
		p.heading(n, depth, "Join, a batch at a time")
		p.joined(n, depth+1, want)
	case *plan.Optional:
		p.heading(n, depth, "Outer join: keep the rows with no match")
		p.node(n.Input, depth+1, want)
	case *plan.Hash:
		on := list(n.Keys, func(k plan.HashKey) string { return brief(k.Build) + " = " + brief(k.Probe) })
		if on == "" {
			p.heading(n, depth, "Cross join, read once")
		} else {
			p.heading(n, depth, "Hash join on %s, read once", on)
		}
		p.node(n.Build, depth+1, 0)
	case *plan.Apply:
		p.apply(n, depth, want)
	case *plan.Combine:
		p.heading(n, depth, "%s%s", [...]string{"Union", "Intersect", "Except"}[n.Op], when(n.All, " all"))
		for _, input := range n.Inputs {
			p.node(input, depth+1, want)
		}
	case *plan.Recursion:
		p.heading(n, depth, "Recursive query %s%s", n.Name, when(n.Keys != nil, ", without repeats"))
		for _, input := range slices.Concat(n.Anchors, n.Steps) {
			p.node(input, depth+1, 0)
		}
	case *plan.JSONTable:
		p.heading(n, depth, "JSON_TABLE %s of %s", n.Alias, brief(n.Document))
	case *plan.LastRound:
		p.heading(n, depth, "Rows of the last round")
	case *plan.Compute:
		if n.Name != "" {
			p.heading(n, depth, "Derived table %s", n.Name)
			depth++
		}
		p.node(n.Input, depth, want)
	case nil:
	default:
		input, want := p.operator(node, depth, want)
		p.node(input, depth+1, want)
	}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// joined prints a chain of joins as one list.
func (p *printer) joined(n *plan.Join, depth, want int) {
	if left, ok := n.Left.(*plan.Join); ok {
		p.joined(left, depth, want)
	} else {
		p.node(n.Left, depth, want)
	}
	p.node(n.Right, depth, want)
}

// operator prints a node that works on one input in Go, and returns that input and
// how much of it is wanted.
func (p *printer) operator(node plan.Node, depth, want int) (plan.Node, int) {
	more := want + min(want, 1)
	switch n := node.(type) {
	case *plan.Filter:
		p.heading(n, depth, "Filter %s", brief(n.Cond))
		return n.Input, want
	case *plan.Window:
		p.heading(n, depth, "Window %s", list(n.Functions, func(f plan.WindowFunction) string { return f.Name }))
		return n.Input, 0
	case *plan.Rollup:
		p.heading(n, depth, "Repeat each row for the totals of %s", list(n.Keys, brief))
		return n.Input, 0
	case *plan.OneByOne:
		p.heading(n, depth, "A row at a time")
		return n.Input, want
	case *plan.Tally:
		p.heading(n, depth, "Count all rows")
		return n.Input, 0
	case *plan.Distinct:
		p.heading(n, depth, "Distinct")
		return n.Input, want
	case *plan.Seek:
		p.heading(n, depth, "After the cursor, by %s", list(n.Keys, sortKeyText))
		return n.Input, more
	case *plan.Aggregate:
		functions := list(n.Functions, func(f plan.Function) string { return " " + f.Name })
		p.heading(n, depth, "Aggregate%s%s%s", strings.ReplaceAll(functions, ",  ", ", "),
			when(len(n.Keys) > 0, " by "+list(n.Keys, brief)), when(n.Sorted, ", group by group"))
		return n.Input, map[bool]int{true: more}[n.Sorted]
	case *plan.Sort:
		p.heading(n, depth, "Sort by %s%s%s", list(n.Keys, sortKeyText), when(n.Presorted > 0, ", only among ties"),
			when(n.Top != nil && n.Top.Count != nil, ", keeping the top"))
		return n.Input, more * min(n.Presorted, 1)
	case *plan.Limit:
		count, offset, err := p.window(n)
		p.check(err)
		p.heading(n, depth, "Limit%s%s%s", when(count < everything, fmt.Sprint(" ", count)),
			when(offset > 0, fmt.Sprint(" offset ", offset)), when(n.Ties != nil, " with ties"))
		return n.Input, map[bool]int{true: count + offset}[count < everything]
	}
	return nil, 0
}

func (p *printer) apply(n *plan.Apply, depth, want int) {
	kind := map[expr.SubqueryKind]string{
		expr.SubqueryScalar: "its value", expr.SubqueryExists: "whether it has a row", expr.SubqueryIn: "IN",
		expr.SubqueryAny: string(n.Op) + " ANY", expr.SubqueryAll: string(n.Op) + " ALL",
	}[n.Kind]
	if len(n.Left) > 0 {
		kind = list(n.Left, brief) + " " + kind
	}
	how := "a batch at a time"
	if n.Stateful {
		how = "for each row"
	} else if len(n.Outer) == 0 {
		how = "run once"
	}
	p.heading(n, depth, "With %s (%s), %s", n.Name, kind, how)
	p.node(n.Input, depth+1, want)
	p.line(depth+1, "%s:", strings.ToUpper(n.Name[:1])+n.Name[1:])
	p.node(n.Query, depth+2, map[expr.SubqueryKind]int{expr.SubqueryExists: 1, expr.SubqueryScalar: 2}[n.Kind])
}
