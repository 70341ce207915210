package catalog

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

var (
	commitScript = conn.NewScript(conn.MustLua(luaFiles, "lua/commit"))
	checkScript  = conn.NewReadScript(conn.MustLua(luaFiles, "lua/check"))
)

// requirement is a fact that a change depends on, and the error if it does not hold.
type requirement struct {
	store.Fact
	otherwise error
}

// require makes the change fail with the given error unless the facts hold.
func (d *draft) require(otherwise error, facts ...store.Fact) {
	for _, fact := range facts {
		d.requirements = append(d.requirements, requirement{fact, otherwise})
	}
}

// finish makes the change the end of a job: it needs all the job's steps, and removes their counters.
func (d *draft) finish(job *store.Job) {
	progress := job.Progress()
	d.require(store.ErrLost, progress.Facts()...)
	d.unlink = append(d.unlink, progress.Keys()...)
}

// commit writes a draft and returns the catalog's new version. It reports false if
// another change has come between.
//
// Only on Cluster are there keys that the script cannot reach. Facts about those are
// checked just before it, and those to unlink go just after.
func (c *Catalog) commit(ctx context.Context, d *draft) (version string, done bool, err error) {
	if len(c.slotRevisions(d.base)) > 0 {
		// The script cannot see whether a large write has closed a table in another slot.
		if err := d.base.view.Upkeep().AwaitOpen(ctx); err != nil {
			return "", false, err
		}
	}
	fence := fenceOf(ctx)
	near, far := split(append(fence.requirements(), d.requirements...), func(r requirement) bool { return c.reaches(r.Key) })
	if err := c.checkElsewhere(ctx, far); err != nil {
		return "", false, err
	}
	unlinkNow, unlinkAfter := split(d.unlink, c.reaches)

	args := slices.Concat([]string{d.base.version, strconv.Itoa(len(near))}, factArguments(near))
	for _, key := range unlinkNow {
		args = append(args, key, "", "")
	}
	args = slices.Concat(args, d.upgradeWrites(c.space), d.writes(c.space), fence.writes())
	reply, err := c.conn.Run(ctx, commitScript, c.scriptKeys(), args)
	if err != nil {
		return "", false, err
	}
	if isClosed(reply) {
		return "", false, d.base.view.Upkeep().AwaitOpen(ctx)
	}
	if reply.IsInt64() {
		return "", false, untrue(near, reply)
	}
	fence.advance()
	c.unlinkElsewhere(ctx, unlinkAfter)
	version, err = reply.ToString()
	return version, true, err
}

// isClosed reports whether a script has refused to change the revision of a table in the middle of a large write.
func isClosed(reply rueidis.RedisMessage) bool {
	number, _ := reply.AsInt64()
	return reply.IsInt64() && number < 0
}

// reaches reports whether a script in the catalog's slot can use a key.
func (c *Catalog) reaches(key string) bool {
	return !c.conn.Cluster() || c.space.Holding(key) == c.space
}

// checkElsewhere checks facts in other slots. Those may fail over without the catalog's,
// so it first lets their replicas catch up: what it then finds survives a failover.
func (c *Catalog) checkElsewhere(ctx context.Context, all []requirement) error {
	if len(all) == 0 {
		return nil
	}
	bySlot := map[keys.Space][]requirement{}
	for _, r := range all {
		slot := c.space.Holding(r.Key)
		bySlot[slot] = append(bySlot[slot], r)
	}
	slots := slices.Collect(maps.Keys(bySlot))
	var calls []conn.Call
	var routes []string
	for _, slot := range slots {
		calls = append(calls, conn.Call{Script: checkScript, Keys: slot.Guards(), Args: factArguments(bySlot[slot])})
		routes = append(routes, slot.Never())
	}
	c.conn.AwaitReplicas(ctx, routes)
	for i, result := range c.conn.RunMany(ctx, calls...) {
		if result.Err != nil {
			return result.Err
		}
		if err := untrue(bySlot[slots[i]], result.Reply); err != nil {
			return err
		}
	}
	return nil
}

// unlinkElsewhere cannot fail the change, which is made. Its keys are a job's counters,
// which the table's next job removes too.
func (c *Catalog) unlinkElsewhere(ctx context.Context, names []string) {
	var unlinks []rueidis.Completed
	for _, key := range names {
		unlinks = append(unlinks, c.conn.B().Unlink().Key(key).Build())
	}
	if len(unlinks) > 0 {
		_, _ = c.conn.WriteMany(context.WithoutCancel(ctx), unlinks...)
	}
}

func factArguments(requirements []requirement) []string {
	var args []string
	for _, r := range requirements {
		args = append(args, r.Key, r.Field, r.Value)
	}
	return args
}

// untrue returns the error of the requirement whose number a script has answered, or nil for 0.
func untrue(requirements []requirement, reply rueidis.RedisMessage) error {
	number, err := reply.AsInt64()
	if err != nil || number == 0 {
		return err
	}
	return requirements[number-1].otherwise
}

func split[T any](items []T, test func(T) bool) (pass, fail []T) {
	for _, item := range items {
		if test(item) {
			pass = append(pass, item)
		} else {
			fail = append(fail, item)
		}
	}
	return pass, fail
}

// writes returns the draft's changes to ##catalog and ##version, as commit.lua takes them.
func (d *draft) writes(space keys.Space) []string {
	var args []string
	before, after := d.base.entries.encode(), d.entries.encode()
	for _, field := range union(before, after) {
		if before[field] != after[field] {
			args = append(args, space.Catalog(), field, after[field])
		}
	}
	before, after = d.base.entries.signatures(), d.entries.signatures()
	for _, field := range union(d.base.revisions, after) {
		if before[field] == "" && after[field] == "" && len(d.entries.refusals()) > 0 {
			continue // It may be a refused table's.
		}
		if after[field] == "" {
			args = append(args, space.Version(), field, "")
		} else if before[field] != after[field] || d.base.revisions[field] == "" {
			args = append(args, space.Version(), field, newToken())
		}
	}
	if len(d.entries) > 0 {
		args = append(args, space.Version(), versionField, "next")
	}
	return args
}

func union(a, b map[string]string) []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(all)
	return slices.Compact(all)
}
