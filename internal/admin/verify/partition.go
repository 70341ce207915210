package verify

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// withParts returns a checker for each partition, and then c, which is left with the
// id counter. They share the summary and the highest ids.
func (c *checker) withParts() (all []*checker) {
	for i := range c.table.Tags {
		part := *c
		part.whole, part.keys, part.unlisted = c.keys, c.keys.Parts()[i], set{}
		part.table, all = part.keys.Table(), append(all, &part)
	}
	return append(all, c)
}

// owner returns the parent table, or its partition that lies with the checker's.
func (c *checker) owner(s search) *schema.Table {
	if c.whole == nil {
		return s.Owner
	}
	return c.view.Keys(s.Owner).Parts()[c.table.Part-1].Table()
}

// misplaced reports a row that lies where no look-up goes.
func (c *checker) misplaced(row schema.Row) []Problem {
	if c.whole == nil || c.whole.PartOf(row) == c.table.Part-1 {
		return nil
	}
	home := c.whole.Parts()[c.whole.PartOf(row)].Space().Prefix()
	return []Problem{newProblem(BadName, c.table, nil, c.view.Upkeep().RowKey(c.table, row),
		"row %s belongs in the partition %s", c.name(row), home)}
}

// byNode sorts checkers by the server that has their keys.
func byNode(ctx context.Context, v *store.View, checkers []*checker) (nodes [][]*checker, err error) {
	elsewhere := func(c *checker) bool { return c.keys.Space() != checkers[0].keys.Space() }
	apart := v.Conn().Cluster() && slices.ContainsFunc(checkers, elsewhere)
	ids, places := map[keys.Space]string{}, map[string]int{}
	for _, c := range checkers {
		space := c.keys.Space()
		if apart && ids[space] == "" {
			who := &store.Inspection{Reads: []store.Command{{"CLUSTER", "MYID"}}}
			if err := v.Upkeep().Look(ctx, c.table, []*store.Inspection{who}); err != nil {
				return nil, err
			}
			ids[space] = who.Seen[0].First().Text
		}
		if _, known := places[ids[space]]; !known {
			places[ids[space]], nodes = len(nodes), append(nodes, nil)
		}
		nodes[places[ids[space]]] = append(nodes[places[ids[space]]], c)
	}
	return nodes, nil
}
