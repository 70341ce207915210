package follow

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/store"
)

// settleTime is how long a running follower gets to apply what was on its way.
const settleTime = time.Second

// Comparison is how one table compares with its source.
type Comparison struct {
	Table string
	// Rows counts the source's.
	Rows int64
	// Differences were there at both looks. Moving ones were there only at the second.
	Differences, Moving int64
}

// verification is one table on its way through Verify.
type verification struct {
	Comparison
	checkpoint *checkpoint
	source     stage.Name
	// suspects are the digests of the differences at the first look.
	suspects bag
}

// Verify compares followed tables with the database at url, row by row: the named
// ones, or all that follow it. A table that differs is read a second time, and
// report gets a line for each difference that has stayed the same.
func Verify(ctx context.Context, db *core.DB, url string, names []string, report func(string) error) ([]Comparison, error) {
	source, err := open(url)
	if err != nil {
		return nil, err
	}
	all, err := followed(ctx, db, transfer.SourceName(url), names)
	if err != nil {
		return nil, err
	}
	err = look(ctx, source, all, func(c *verification, sum uint64, _ func() string) error {
		c.suspects.sums = append(c.suspects.sums, sum)
		return nil
	})
	again := slices.DeleteFunc(slices.Clone(all), func(c *verification) bool { return c.suspects.sums == nil })
	if err == nil && len(again) > 0 {
		_ = wait.Sleep(ctx, settleTime) // The next read fails for the same cause.
		err = look(ctx, source, again, func(c *verification, sum uint64, describe func() string) error {
			if !c.suspects.take(sum) {
				c.Moving++
				return nil
			}
			c.Differences++
			return report("table " + c.Table + ": " + describe())
		})
	}
	results := make([]Comparison, len(all))
	for i, c := range all {
		results[i] = c.Comparison
	}
	return results, err
}

// followed finds the tables to compare. If all follow one source, any address will
// do for it, such as a replica's.
func followed(ctx context.Context, db *core.DB, address string, names []string) ([]*verification, error) {
	v, err := db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	var all []*verification
	checkpoints := map[string]*checkpoint{}
	for _, t := range v.Tables() {
		name := t.Def.Options.Follow
		if name == "" || len(names) > 0 && !slices.Contains(names, t.Name()) {
			continue
		}
		if checkpoints[name] == nil {
			checkpoints[name] = newCheckpoint(db, name, 0)
			if _, err := checkpoints[name].read(ctx); err != nil {
				return nil, err
			}
		}
		c := &verification{Comparison: Comparison{Table: t.Name()}, checkpoint: checkpoints[name], source: stage.Name{Table: t.Name()}}
		at := slices.IndexFunc(c.checkpoint.manifest.Tables, func(t feed.Table) bool { return t.Def.Name == c.Table })
		if at >= 0 {
			c.source = c.checkpoint.manifest.Tables[at].Source
		}
		all = append(all, c)
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(c *verification) bool { return c.Table == name }) {
			return nil, fault.New(fault.ErrSchema, "no followed table has this name").InTable(name)
		}
	}
	if len(checkpoints) > 1 && len(names) == 0 {
		all = slices.DeleteFunc(all, func(c *verification) bool { return c.checkpoint.manifest.Source != address })
	}
	if len(all) == 0 {
		return nil, fault.New(fault.ErrSchema, "no table follows %s", address)
	}
	return all, nil
}

// foundFunc takes a difference, with its digest and a way to describe it.
type foundFunc func(c *verification, sum uint64, describe func() string) error

// look reads each follower's tables from one snapshot, and calls found for each difference.
func look(ctx context.Context, source feed.Source, tables []*verification, found foundFunc) error {
	byFollower := map[string][]*verification{}
	for _, c := range tables {
		byFollower[c.checkpoint.key] = append(byFollower[c.checkpoint.key], c)
	}
	for _, key := range slices.Sorted(maps.Keys(byFollower)) {
		if err := lookAsFollower(ctx, source, byFollower[key], found); err != nil {
			return err
		}
	}
	return nil
}

func lookAsFollower(ctx context.Context, source feed.Source, tables []*verification, found foundFunc) error {
	set := stage.NewSet()
	defer set.Close()
	chosen := tables[0].checkpoint.manifest.Filter
	set.Filter = stage.Filter{ExcludeColumns: chosen.ExcludeColumns, Where: chosen.Where}
	for _, c := range tables {
		set.Filter.Include = append(set.Filter.Include, c.source.Table)
	}
	if err := cmp.Or(source.Read(ctx, set), set.Narrow()); err != nil {
		return err
	}
	for _, c := range tables {
		err := c.checkpoint.db.Catalog().WithTable(ctx, c.Table, func(v *store.View, t *schema.Table) error {
			return c.compare(ctx, v, t, set.Find(c.source), func(sum uint64, describe func() string) error { return found(c, sum, describe) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *verification) compare(ctx context.Context, v *store.View, t *schema.Table, staged *stage.Table, found func(uint64, func() string) error) error {
	whole := func(text string) error { return found(maphash.String(seed, text), func() string { return text }) }
	if staged == nil {
		return whole("the source has no such table")
	}
	if theirs, ours := staged.ColumnNames(), (&stage.Table{Def: t.Def}).ColumnNames(); !slices.Equal(theirs, ours) {
		return whole(fmt.Sprintf("the source has the columns %s, and the copy %s", strings.Join(theirs, ", "), strings.Join(ours, ", ")))
	}
	if err := transfer.KeepRows(staged, t, c.checkpoint.manifest.Filter); err != nil {
		return err
	}
	c.Rows = staged.Count()
	return compare(ctx, v, t, staged, func(extra []schema.Row) (err error) {
		for i := 0; err == nil && i < len(extra); i++ {
			err = found(^transfer.Digest(t, extra[i]), func() string { return identify(t, extra[i]) + " is not in the source" })
		}
		return err
	}, func(lacking []schema.Row) error {
		ours, err := counterparts(ctx, v, t, lacking)
		for i := 0; err == nil && i < len(lacking); i++ {
			if text := differ(t, lacking[i], ours[i]); text != "" {
				err = found(transfer.Digest(t, lacking[i]), func() string { return identify(t, lacking[i]) + text })
			}
		}
		return err
	})
}

func counterparts(ctx context.Context, v *store.View, t *schema.Table, rows []schema.Row) ([]schema.Row, error) {
	keys := make([]schema.Row, len(rows))
	if t.Keyless() {
		return keys, nil
	}
	for i, row := range rows {
		keys[i] = t.KeyOf(row)
	}
	return v.Reader().Get(ctx, t, t.Primary, keys)
}

func identify(t *schema.Table, row schema.Row) string {
	values := row[:t.Visible()]
	if !t.Keyless() {
		values = t.KeyOf(row)
	}
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = v.Brief()
	}
	return "row " + strings.Join(parts, ", ")
}

// differ returns "" for a row that the follower has written since it was missed.
func differ(t *schema.Table, theirs, ours schema.Row) string {
	if ours == nil {
		return " is not in the copy"
	}
	for i, c := range t.Def.Columns {
		if a, b := theirs[i], ours[i]; a.IsNull() != b.IsNull() || !a.IsNull() && c.Type.Format(a) != c.Type.Format(b) {
			return fmt.Sprintf(" has %s = %s in the source, and %s in the copy", c.Name, a.Brief(), b.Brief())
		}
	}
	return ""
}
