package store

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
)

// pageRows bounds the members that one command reads.
const pageRows = 1000

// Resolve returns the rows of members that were read from the index key for
// tuple: none for a row that has been deleted or has expired since, and several for a
// repeated pair in a link table's set. A row may have changed since, too. One that is
// still listed, and whose key has gone, is fault.ErrDamaged.
func (v Reader) Resolve(
	ctx context.Context, t *schema.Table, ix *schema.Index, tuple schema.Row, members []string,
) ([][]schema.Row, error) {
	return InFull(members, func(rest []string) ([][]schema.Row, error) {
		return v.resolveLeading(ctx, t, ix, tuple, rest)
	})
}

func (v *View) resolveLeading(
	ctx context.Context, t *schema.Table, ix *schema.Index, tuple schema.Row, members []string,
) ([][]schema.Row, error) {
	own, err := v.bound(t)
	if err != nil {
		return nil, err
	}
	located := make([]schema.Row, own.affordable(len(members)))
	for i := range located {
		located[i], err = own.keys.Locate(ix, tuple, members[i])
		if err != nil {
			return nil, err
		}
	}
	if t.Layout == schema.Link && ix.Kind == schema.Primary {
		return singles(located), nil
	}
	return v.load(ctx, nil, own, located, []*schema.Index{ix}, nil, certain)
}

// LoadLeading is Resolve for members that keys.Table.Locate has read from the indexes via.
// It reads as many leading ones as have a few megabytes of rows, and at least one. The
// rows may be taken from the arena. Unless needed is nil, columns beyond those and the primary key may be left NULL.
func (v Reader) LoadLeading(
	ctx context.Context, arena *schema.Arena, t *schema.Table, located []schema.Row, via []*schema.Index, needed []int,
) ([][]schema.Row, error) {
	own, err := v.bound(t)
	if err != nil {
		return nil, err
	}
	return v.load(ctx, arena, own, located, via, needed, likely)
}

func (v *View) load(
	ctx context.Context, arena *schema.Arena, t *table, located []schema.Row, via []*schema.Index,
	needed []int, small assurance,
) (groups [][]schema.Row, err error) {
	switch columns := FetchedColumns(t.Table, needed); {
	case t.Table.Layout == schema.Link:
		groups, err = v.loadLinks(ctx, t, located)
	case columns != nil && t.fitsPipeline(columns, len(located)):
		var rows []schema.Row
		rows, err = v.readColumns(ctx, arena, t, located, columns)
		groups = singles(rows)
	default:
		groups, err = v.loadRows(ctx, arena, t, located[:t.affordable(len(located))], small)
	}
	if err != nil {
		return nil, err
	}
	return groups, checkMissing(ctx, v, t, located, groups, via)
}

func (v *View) loadRows(
	ctx context.Context, arena *schema.Arena, t *table, located []schema.Row, small assurance,
) ([][]schema.Row, error) {
	var rows []schema.Row
	var err error
	if t.plain() {
		rows, err = v.readPlain(ctx, arena, t, located, small)
	} else {
		rows, err = v.getExact(ctx, arena, t, t.Table.Primary, mapped(located, t.Table.KeyOf))
	}
	t.measure(rows)
	return singles(rows), err
}

func (v *View) loadLinks(ctx context.Context, t *table, located []schema.Row) ([][]schema.Row, error) {
	switch {
	case t.parts != nil:
		return spread(ctx, located, t.partOf, v.loadLinks)
	case t.Table.RepeatsPairs() || len(t.keys.ExactTextColumns()) > 0:
		return v.loadPairs(ctx, t, located)
	}
	return singles(located), nil
}

func singles(rows []schema.Row) [][]schema.Row {
	out := make([][]schema.Row, len(rows))
	for i, row := range rows {
		if row != nil {
			out[i] = rows[i : i+1 : i+1]
		}
	}
	return out
}

// loadPairs reads from ##rows the original text and the copies of a link table's pairs.
func (v *View) loadPairs(ctx context.Context, t *table, located []schema.Row) ([][]schema.Row, error) {
	prefixes := make([]string, len(located))
	for i, probe := range located {
		prefixes[i] = t.keys.Prefix(t.Table.Primary, knownKey(t.Table, probe))
	}
	lists, err := v.membersWith(ctx, t, t.Table.Primary, prefixes, 0)
	out := make([][]schema.Row, len(located))
	for i := 0; err == nil && i < len(out); i++ {
		for _, member := range lists[i] {
			row, err := t.keys.Locate(t.Table.Primary, nil, member)
			if err != nil {
				return nil, err
			}
			out[i] = append(out[i], row)
		}
	}
	return out, err
}

func (v *View) page(key, lo, hi string) rueidis.Completed {
	return v.conn.B().Zrangebylex().Key(key).Min(lo).Max(hi).Limit(0, pageRows).Build()
}

// membersWith returns the members of an ordered index that start with each
// prefix. It stops once it has more than most in all, unless that is zero.
func (v *View) membersWith(
	ctx context.Context, t *table, ix *schema.Index, prefixes []string, most int,
) ([][]string, error) {
	key, lists := t.keys.Index(ix, nil), make([][]string, len(prefixes))
	open := make([]int, len(prefixes))
	for i := range open {
		open[i] = i
	}
	for total := 0; len(open) > 0 && (most == 0 || total <= most); {
		cmds := make([]rueidis.Completed, len(open))
		for i, place := range open {
			from := "[" + prefixes[place]
			if list := lists[place]; len(list) > 0 {
				from = "(" + list[len(list)-1]
			}
			cmds[i] = v.page(key, from, "("+keys.After(prefixes[place]))
		}
		replies, err := v.Reader().Read(ctx, t.Table, cmds...)
		if err != nil {
			return nil, err
		}
		var unfinished []int
		for i, place := range open {
			members, _ := replies[i].AsStrSlice()
			lists[place], total = append(lists[place], members...), total+len(members)
			if len(members) == pageRows {
				unfinished = append(unfinished, place)
			}
		}
		open = unfinished
	}
	return lists, nil
}

// Find returns the rows that an index lists under the same values as like has in
// the given columns, which must suit Table.Finder. It may stop after MaxChanges+1.
// In a partitioned table they must include the partition columns.
func (v Reader) Find(ctx context.Context, t *schema.Table, columns []int, like schema.Row) ([]schema.Row, error) {
	own, err := v.bound(t)
	if err != nil {
		return nil, err
	}
	own = own.partOf(like)
	t, ix := own.Table, t.Finder(columns)
	tuple := schema.Pick(like, ix.Columns[:len(columns)])
	var members []string
	switch ix.Traits().RedisType {
	case "string":
		rows, err := v.Get(ctx, t, ix, []schema.Row{tuple})
		return slices.DeleteFunc(rows, func(row schema.Row) bool { return row == nil }), err
	case "set":
		members, err = v.membersOf(ctx, own, own.keys.Index(ix, tuple))
		if err != nil {
			return nil, err
		}
	default:
		lists, err := v.membersWith(ctx, own, ix, []string{own.keys.Prefix(ix, tuple)}, MaxChanges)
		if err != nil {
			return nil, err
		}
		members = lists[0]
	}
	groups, err := v.Resolve(ctx, t, ix, tuple, members)
	return slices.Concat(groups...), err
}

// membersOf returns the members of a set, or more than MaxChanges of them.
func (v *View) membersOf(ctx context.Context, t *table, key string) (members []string, _ error) {
	for cursor := uint64(0); ; {
		replies, err := v.read(ctx, []*table{t}, v.conn.B().Sscan().Key(key).Cursor(cursor).Count(pageRows).Build())
		if err != nil {
			return nil, err
		}
		page, err := replies[0].AsScanEntry()
		members, cursor = append(members, page.Elements...), page.Cursor
		if cursor == 0 || len(members) > MaxChanges {
			slices.Sort(members)
			return slices.Compact(members), err
		}
	}
}

// Walk yields all of a table's rows, in batches of a few megabytes at most, one partition
// after another and each in key order. It is no snapshot,
// but a row that keeps its key throughout is yielded exactly once.
func (v Reader) Walk(ctx context.Context, t *schema.Table) iter.Seq2[[]schema.Row, error] {
	return func(yield func([]schema.Row, error) bool) {
		if _, err := v.bound(t); err != nil {
			yield(nil, err)
			return
		}
		for _, part := range v.Parts(t) {
			more, err := v.walkPart(ctx, part, func(rows []schema.Row) bool { return yield(rows, nil) })
			if err != nil {
				yield(nil, err)
			}
			if !more {
				return
			}
		}
	}
}

// walkPart hands a partition's rows to visit, and reports whether more are wanted.
func (v *View) walkPart(ctx context.Context, t *schema.Table, visit func([]schema.Row) bool) (more bool, err error) {
	for from := "-"; ; {
		replies, err := v.readRows(ctx, t, v.page(v.Keys(t).Index(t.Primary, nil), from, "+"))
		if err != nil {
			return false, err
		}
		members, _ := replies[0].AsStrSlice()
		for rest := members; len(rest) > 0; {
			groups, err := v.resolveLeading(ctx, t, t.Primary, nil, rest)
			if err != nil {
				return false, err
			}
			rest = rest[len(groups):]
			if rows := slices.Concat(groups...); len(rows) > 0 && !visit(rows) {
				return false, nil
			}
		}
		if len(members) < pageRows {
			return true, nil
		}
		from = "(" + members[pageRows-1]
	}
}

// Count returns the number of rows, in constant time once expired ones are swept.
func (v Reader) Count(ctx context.Context, t *schema.Table) (int64, error) {
	own, err := v.bound(t)
	if err == nil {
		err = v.Writer().Sweep(ctx, t)
	}
	if err != nil {
		return 0, err
	}
	var total atomic.Int64
	err = own.eachPart(ctx, func(ctx context.Context, part *table) error {
		replies, err := v.readRows(ctx, part.Table, v.conn.B().Zcard().Key(part.keys.Index(t.Primary, nil)).Build())
		if err != nil {
			return err
		}
		n, err := replies[0].AsInt64()
		total.Add(n)
		return err
	})
	return total.Load(), err
}
