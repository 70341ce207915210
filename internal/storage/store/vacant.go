package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/redis/rueidis"
	"golang.org/x/sync/errgroup"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/keys"
)

// strayRounds is how often a key must look stray before it counts as such. One look
// takes two reads, and a writer of the old table may delete the row between them.
const strayRounds = 3

// PagesInFlight is how many pages of rows a job works on at once, so that the client and the server both have work.
const PagesInFlight = 3

// CheckVacant looks for a key that would keep the rows of source from moving to
// target once old, the table in that place, has been purged.
func (v Upkeep) CheckVacant(ctx context.Context, source, target, old *schema.Table) error {
	to, from := v.tables[target], v.tables[old]
	parser := keys.NewParser([]*keys.Table{from.keys})
	check := func(wanted []keys.Entry) (err error) {
		for round := 0; err == nil && len(wanted) > 0 && round < strayRounds; round++ {
			// The unique value of an expired row looks stray until the row is swept.
			if wanted, err = v.strays(ctx, wanted, from, parser); err == nil && len(wanted) > 0 {
				err = v.Writer().Sweep(ctx, old)
			}
		}
		if err == nil && len(wanted) > 0 {
			return fault.New(fault.ErrDuplicate, "key %q exists but no row of the table has it, so nothing was changed; remove it, or choose other key names",
				wanted[0].Key).InTable(target.Name())
		}
		return err
	}
	if err := check(to.keys.Bookkeeping()); err != nil {
		return err
	}
	checking, walking := errgroup.WithContext(ctx)
	checking.SetLimit(PagesInFlight)
	for rows, err := range v.Reader().Walk(walking, source) {
		if err != nil {
			return cmp.Or(checking.Wait(), err)
		}
		checking.Go(func() error { return check(to.needs(rows)) })
	}
	return checking.Wait()
}

// needs lists, once each, the keys that inserts of these rows look at.
func (t *table) needs(rows []schema.Row) []keys.Entry {
	var out []keys.Entry
	seen := map[string]bool{}
	for _, row := range rows {
		part := t.partOf(row)
		entries := part.keys.Entries(row)
		// A key in the place of a NULL would become the row's value.
		for _, key := range part.cellKeys(row) {
			entries = append(entries, keys.Entry{Type: "string", Key: key})
		}
		for _, e := range entries {
			if !seen[e.Key] {
				seen[e.Key], out = true, append(out, e)
			}
		}
	}
	return out
}

// strays returns the wanted keys that are in the way and will not go with the old table.
func (v *View) strays(ctx context.Context, wanted []keys.Entry, old *table, parser *keys.Parser) ([]keys.Entry, error) {
	questions := make([]rueidis.Completed, len(wanted))
	for i, e := range wanted {
		questions[i] = v.conn.B().Type().Key(e.Key).Build()
	}
	types, err := v.conn.ReadMany(ctx, questions...)
	if err != nil {
		return nil, err
	}
	var strays []keys.Entry
	// A purge finds keys through the rows, so it takes only those that a row stands behind.
	doubts := map[*schema.Index][]doubt{}
	for i, e := range wanted {
		found, _ := types[i].ToString()
		// Sets and counters, whose entries describe a member, need only be of the right type.
		shared := e.Index != nil && e.Index.Traits().RedisType != "string" || e.Index == nil && e.Member != ""
		if found == "none" || shared && found == e.Type {
			continue
		}
		switch seen, ours := parser.Find(e.Key); {
		case !ours || found != seen.Type():
			strays = append(strays, e)
		case seen.Values == nil:
		case seen.Row:
			doubts[old.Table.Primary] = append(doubts[old.Table.Primary], doubt{e, seen.Values})
		case seen.Index != nil && seen.Index.Kind == schema.Unique && seen.Index.Ready():
			doubts[seen.Index] = append(doubts[seen.Index], doubt{e, seen.Values})
		}
	}
	for ix, all := range doubts {
		held, err := v.held(ctx, old, ix, all)
		if err != nil {
			return nil, err
		}
		for i, d := range all {
			if !held[i] {
				strays = append(strays, d.entry)
			}
		}
	}
	return strays, nil
}

// doubt is a key that parses under a template of the old table, with the values that it spells.
type doubt struct {
	entry  keys.Entry
	values schema.Row
}

// held reports for each doubt whether a row of t has its values in the primary or a unique index.
func (v *View) held(ctx context.Context, t *table, ix *schema.Index, doubts []doubt) ([]bool, error) {
	held := make([]bool, len(doubts))
	if ix.Kind == schema.Unique {
		return v.heldUnique(ctx, t, ix, doubts)
	}
	// Another program's key may read as a row, so only the list of rows can tell.
	questions := make([]rueidis.Completed, len(doubts))
	for i, d := range doubts {
		k := t.partOf(d.values).keys
		questions[i] = v.conn.B().Zscore().Key(k.Index(ix, nil)).Member(k.Member(ix, d.values)).Build()
	}
	scores, err := v.conn.ReadMany(ctx, questions...)
	for i := range scores {
		held[i] = !scores[i].IsNil()
	}
	return held, err
}

// heldUnique is held for a unique index. It follows each key to its row with plain commands.
func (v *View) heldUnique(ctx context.Context, t *table, ix *schema.Index, doubts []doubt) ([]bool, error) {
	holders, err := v.conn.ReadMany(ctx, mapped(doubts, func(d doubt) rueidis.Completed {
		return v.conn.B().Get().Key(d.entry.Key).Build()
	})...)
	if err != nil {
		return nil, err
	}
	var places []int
	var primaryKeys []schema.Row
	for i, d := range doubts {
		member, _ := holders[i].ToString()
		if probe, err := t.partFor(ix, ix.Tuple(d.values)).keys.Locate(ix, nil, member); err == nil {
			places, primaryKeys = append(places, i), append(primaryKeys, t.Table.KeyOf(probe))
		}
	}
	rows, err := v.soundRows(ctx, t, primaryKeys)
	held := make([]bool, len(doubts))
	for i, row := range rows {
		wanted := func(e keys.Entry) bool { return e.Key == doubts[places[i]].entry.Key }
		held[places[i]] = row != nil && slices.ContainsFunc(index.Entries(t.partOf(row).keys, ix, row), wanted)
	}
	return held, err
}

// soundRows reads rows by primary key, with nil for each that is absent or damaged.
func (v *View) soundRows(ctx context.Context, t *table, primaryKeys []schema.Row) ([]schema.Row, error) {
	rows, err := v.Reader().Get(ctx, t.Table, t.Table.Primary, primaryKeys)
	switch {
	case !errors.Is(err, fault.ErrDamaged):
		return rows, err
	case len(primaryKeys) == 1:
		return []schema.Row{nil}, nil
	}
	first, err := v.soundRows(ctx, t, primaryKeys[:len(primaryKeys)/2])
	if err != nil {
		return nil, err
	}
	second, err := v.soundRows(ctx, t, primaryKeys[len(primaryKeys)/2:])
	return append(first, second...), err
}
