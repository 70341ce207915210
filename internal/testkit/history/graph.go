package history

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// graph says which transactions come before which in every serial order.
type graph struct {
	// ids are the transactions, and places their positions in ids.
	ids    []int64
	places map[int64]int
	edges  [][]edge
	// later has a bit for each place that a place leads to, as of the last call of connect.
	later []*big.Int
	grown bool
}

type edge struct {
	to     int
	reason string
}

func newGraph(all []Transaction) *graph {
	g := &graph{places: map[int64]int{}, edges: make([][]edge, len(all))}
	for i, tx := range all {
		g.ids = append(g.ids, tx.ID)
		g.places[tx.ID] = i
		g.later = append(g.later, new(big.Int))
	}
	return g
}

// precedes reports whether a is known to come before b. Either may be 0, for no transaction.
func (g *graph) precedes(a, b int64) bool {
	return a != 0 && b != 0 && g.later[g.places[a]].Bit(g.places[b]) == 1
}

// order notes that a comes before b. Either may be 0, for no transaction.
func (g *graph) order(a, b int64, reason string, row int64) {
	if a == 0 || b == 0 || a == b || g.precedes(a, b) {
		return
	}
	if row != 0 {
		reason = fmt.Sprint(reason, " row ", row)
	}
	from := g.places[a]
	g.edges[from] = append(g.edges[from], edge{g.places[b], reason})
	g.grown = true
}

// connect works out all that follows from the edges, or describes a cycle.
func (g *graph) connect() error {
	g.grown = false
	g.later = make([]*big.Int, len(g.ids))
	for place := range g.ids {
		if err := g.visit(place, nil); err != nil {
			return err
		}
	}
	return nil
}

// hop is an edge on the way to the place that is being visited.
type hop struct {
	from int
	edge
}

func (g *graph) visit(place int, path []hop) error {
	if g.later[place] != nil {
		return nil
	}
	if start := slices.IndexFunc(path, func(h hop) bool { return h.from == place }); start >= 0 {
		return g.cycleError(path[start:])
	}
	later := new(big.Int)
	for _, e := range g.edges[place] {
		if err := g.visit(e.to, append(path, hop{place, e})); err != nil {
			return err
		}
		later.Or(later, g.later[e.to])
		later.SetBit(later, e.to, 1)
	}
	g.later[place] = later
	return nil
}

func (g *graph) cycleError(cycle []hop) error {
	var steps []string
	for _, h := range cycle {
		steps = append(steps, fmt.Sprintf("%d is before %d (%s)", g.ids[h.from], g.ids[h.to], h.reason))
	}
	return fmt.Errorf("a cycle: %s", strings.Join(steps, ", "))
}
