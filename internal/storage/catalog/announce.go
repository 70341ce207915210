package catalog

import (
	"cmp"
	"context"
	"maps"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// A script can check only a ##version in its own slot, so groups and partitions have
// copies. They follow a change of the catalog, before the change returns. If its
// process dies first, the next client that a slot turns away makes up for it. No job
// works in a slot before that slot has its revision, and so has stopped older clients.

var announceScript = conn.NewScript(conn.MustLua(luaFiles, "lua/announce"))

// slotRevisions returns the revisions that belong in each slot but the namespace's own.
func (c *Catalog) slotRevisions(s *snapshot) map[keys.Space]map[string]string {
	out := map[keys.Space]map[string]string{}
	for _, e := range s.entries {
		for _, t := range e.all() {
			field, k := store.RevisionField(t), s.view.Keys(t)
			for _, part := range append([]*keys.Table{k}, k.Parts()...) {
				if out[part.Space()] == nil {
					out[part.Space()] = map[string]string{}
				}
				out[part.Space()][field] = s.revisions[field]
			}
		}
	}
	delete(out, c.space)
	return out
}

// announce brings the copies from what they held under before to what they should under now.
func (c *Catalog) announce(ctx context.Context, before, now *snapshot) error {
	_, err := c.copyRevisions(ctx, before, now)
	return err
}

// copyRevisions is announce, and also reports whether some slot has a later version.
func (c *Catalog) copyRevisions(ctx context.Context, before, now *snapshot) (ahead bool, err error) {
	was, is := c.slotRevisions(before), c.slotRevisions(now)
	all := maps.Clone(was)
	maps.Copy(all, is)
	var calls []conn.Call
	for space := range all {
		if maps.Equal(was[space], is[space]) {
			continue
		}
		args := []string{now.version}
		if now.version == "" {
			// The last table has gone, and the catalog with it.
			args[0] = before.version
		}
		for field, revision := range is[space] {
			args = append(args, field, revision)
		}
		calls = append(calls, conn.Call{Script: announceScript, Keys: space.Guards(), Args: args})
	}
	if len(calls) == 0 {
		return false, nil
	}
	for _, result := range c.conn.RunMany(ctx, calls...) {
		if result.Err != nil {
			return false, result.Err
		}
		if isClosed(result.Reply) {
			if err := cmp.Or(before.view, now.view).Upkeep().AwaitOpen(ctx); err != nil {
				return false, err
			}
			return c.copyRevisions(ctx, before, now)
		}
		taken, _ := result.Reply.AsBool()
		ahead = ahead || !taken
	}
	return ahead, nil
}

// restore is for a client that was turned away although its catalog is current:
// some ##version lacks a revision, has not caught up, or has seen a change that a
// failover has since taken from the catalog.
func (c *Catalog) restore(ctx context.Context, s *snapshot) (*snapshot, error) {
	advance := func() (*snapshot, error) { return c.change(ctx, func(*draft) error { return nil }) }
	for field := range s.entries.signatures() {
		if s.revisions[field] == "" {
			return advance()
		}
	}
	if ahead, err := c.copyRevisions(ctx, &snapshot{}, s); err != nil || !ahead {
		return s, err
	}
	if now, err := c.fresh(ctx); err != nil || now.version != s.version {
		return now, err
	}
	// The change is lost. Versions come from the clock, so a new one outranks it.
	now, err := advance()
	if err != nil {
		return nil, err
	}
	return now, c.announce(ctx, &snapshot{}, now)
}
