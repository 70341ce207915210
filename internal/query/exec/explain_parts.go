package exec

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
)

// partitions says which partitions of a table some paths read, numbered as in keys.
func (p *printer) partitions(depth int, t *schema.Table, paths ...*plan.Path) {
	if !t.Partitioned() {
		return
	}
	count, among := len(t.Tags), reach{}
	switch {
	case slices.ContainsFunc(paths, func(path *plan.Path) bool { return !path.Routed(t) && path.Within == nil }):
		among = nil
	case slices.ContainsFunc(paths, func(path *plan.Path) bool { return !path.Constant() }):
		p.line(depth+2, "in the partitions, of %d, that each row's values name", count)
		return
	}
	for _, path := range paths {
		if among == nil {
			break
		}
		tuples, err := p.tuples(path, nil)
		p.check(err)
		route := p.router(p.index(t, path.Index), path, nil)
		for _, tuple := range tuples {
			among = among.union(route.reach(tuple))
		}
	}
	text := fmt.Sprintf("partition%s %s of %d", when(len(among) > 1, "s"), list(among, strconv.Itoa), count)
	if among == nil || len(among) == count {
		text = fmt.Sprintf("all %d partitions", count)
	} else if len(among) == 0 {
		text = "no partition"
	}
	p.line(depth+2, "in %s", text)
}
