package store

// Keys can go behind relkey's back: a server evicts them, or somebody deletes them. A
// read must then fail, and not pass over the rows. But a row is also missing if a writer
// has just deleted it, so what plain reads show is only a suspicion. It is damage once
// a script has seen the same at one moment.

import (
	"context"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
)

const lossAdvice = "the server may have evicted it (see maxmemory-policy), or another program deleted it; " +
	"run relkey verify --repair"

func (t *table) goneError(ix *schema.Index, tuple schema.Row) error {
	return fault.New(fault.ErrDamaged, "the row with %s %s is listed, but its key has gone: %s",
		strings.Join(t.Table.StoredNames(ix.Columns), ", "), strings.Join(mapped(tuple, value.Value.Brief), ", "),
		lossAdvice).InTable(t.Table.Name())
}

// required reports whether every row has the key of a cell. A column of the primary key may
// live in the key names alone.
func (t *table) required(cell keys.Cell) bool {
	return t.Table.Columns[cell.Column].NotNull && !slices.Contains(t.Table.Key, cell.Column)
}

// checkCells refuses a row of the columns layout that has lost the key of a NOT NULL value.
func (t *table) checkCells(row schema.Row) error {
	for _, cell := range t.keys.Cells() {
		if row != nil && row[cell.Column].IsNull() && t.required(cell) {
			return fault.New(fault.ErrDamaged, "key %q has gone: %s", cell.Pattern.Key(row), lossAdvice).
				InColumn(t.Table.Name(), t.Table.Columns[cell.Column].Name)
		}
	}
	return nil
}

// suspect is a row that was not found, with the entries that would list it.
type suspect struct {
	part     *table
	probe    schema.Row
	listings []Entry
}

// listings returns the entries of a located row in ##rows, and in the indexes that led to it.
func (t *table) listings(probe schema.Row, via []*schema.Index) (entries []Entry) {
	if t.Table.Layout != schema.Link {
		primary := t.Table.Primary
		entries = append(entries, Entry{Type: "zset", Key: t.keys.Index(primary, nil),
			Member: t.keys.Member(primary, probe)})
	}
	for _, ix := range via {
		if ix.Kind == schema.Primary {
			continue
		}
		key := t.keys.Pattern(ix).Key(probe)
		entry := keys.Entry{Type: ix.Traits().RedisType, Key: key, Member: t.keys.Member(ix, probe)}
		if ix.Traits().Chunked {
			entry, _ = keys.BitEntries(ix, key, keys.BitOf(probe[t.keys.Order(ix)[0]]))
		}
		entries = append(entries, Entry(entry))
	}
	return entries
}

// checkMissing fails if a row that was not found is listed, in ##rows or in one of the
// indexes via. It sends nothing if all were found.
func checkMissing[Found ~[]E, E any](
	ctx context.Context, v *View, t *table, probes []schema.Row, found []Found, via []*schema.Index,
) error {
	var suspects []suspect
	for i := range found {
		if len(found[i]) == 0 {
			part := t.partOf(probes[i])
			suspects = append(suspects, suspect{part, probes[i], part.listings(probes[i], via)})
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	suspects, err := v.stillListed(ctx, suspects)
	if err != nil {
		return err
	}
	return v.confirmGone(ctx, suspects)
}

// stillListed returns the suspects that have an entry, by one pipeline of plain reads.
func (v *View) stillListed(ctx context.Context, suspects []suspect) (listed []suspect, _ error) {
	var cmds []rueidis.Completed
	var owners []*table
	for _, s := range suspects {
		for _, entry := range s.listings {
			cmds = append(cmds, entry.Read().asRead(v.conn))
		}
		if !slices.Contains(owners, s.part) {
			owners = append(owners, s.part)
		}
	}
	replies, err := v.read(ctx, owners, cmds...)
	if err != nil {
		return nil, err
	}
	for _, s := range suspects {
		if slices.ContainsFunc(replies[:len(s.listings)], showsEntry) {
			listed = append(listed, s)
		}
		replies = replies[len(s.listings):]
	}
	return listed, nil
}

// showsEntry reports whether the reply to an Entry's Read may mean that it exists.
func showsEntry(reply rueidis.RedisMessage) bool {
	if reply.IsInt64() {
		return statusOf(&reply) != 0
	}
	return !reply.IsNil()
}

// confirmGone reads the keys and the entries of each suspect at one moment.
func (v *View) confirmGone(ctx context.Context, suspects []suspect) error {
	looks := make([]*Inspection, len(suspects))
	byPart := map[*table][]*Inspection{}
	for i, s := range suspects {
		looks[i] = &Inspection{Reads: append(mapped(s.listings, Entry.Read),
			v.Upkeep().RowReads(s.part.Table, s.probe)...)}
		byPart[s.part] = append(byPart[s.part], looks[i])
	}
	for part, own := range byPart {
		if err := v.Upkeep().Look(conn.FromPrimary(ctx), part.Table, own); err != nil {
			return err
		}
	}
	for i, s := range suspects {
		if s.gone(looks[i].Seen) {
			return s.part.goneError(s.part.Table.Primary, s.part.Table.KeyOf(s.probe))
		}
	}
	return nil
}

// gone judges the readings of a suspect's listings, which those of RowReads follow.
func (s suspect) gone(seen []Reading) bool {
	listed := false
	for i, entry := range s.listings {
		listed = listed || entry.Found(seen[i])
	}
	own, life := s.part.cutLifetime(seen[len(s.listings):])
	// The last reading of the columns layout is that of ##rows, which is all that a row of NULLs has.
	if s.part.Table.Layout == schema.Columns && s.part.hasNotNullCell() {
		own = own[:len(own)-1]
	}
	present := func(r Reading) bool {
		return slices.ContainsFunc(r.Cells, func(c Cell) bool { return c.Present })
	}
	return listed && !life.standsIn() && !slices.ContainsFunc(own, present)
}

// SizeCheck compares the size of ##rows with that of an index that has one entry for
// each row. That shows the loss of either key, also after later writes have made it again.
type SizeCheck struct {
	part  *table
	index *schema.Index
}

// SizeCheckFor returns the check that guards reads of an index of a table or partition, if there is one.
func (v Reader) SizeCheckFor(t *schema.Table, ix *schema.Index) (SizeCheck, bool) {
	own := v.tables[t]
	// A hidden table's indexes are filled and moved apart from its rows.
	if own == nil || own.Hidden {
		return SizeCheck{}, false
	}
	if ix.Kind != schema.Primary {
		return SizeCheck{own, ix}, own.listsAll(ix)
	}
	for _, other := range t.Indexes {
		if own.listsAll(other) && other.Template == "" {
			return SizeCheck{own, other}, true
		}
	}
	return SizeCheck{}, false
}

// listsAll reports whether an index is one sorted set with an entry for every row.
func (t *table) listsAll(ix *schema.Index) bool {
	traits := ix.Traits()
	if ix.Kind == schema.Primary || traits.PerValue || ix.IsMirror() || !ix.Ready() {
		return false
	}
	return traits.HoldsNull || t.Table.Columns[ix.Columns[0]].NotNull
}

func (c SizeCheck) keys() (rows, index string) {
	return c.part.keys.Index(c.part.Table.Primary, nil), c.part.keys.Index(c.index, nil)
}

// passes allows more entries than rows in a key that another program has made, and may share.
func (c SizeCheck) passes(rows, entries int64) bool {
	return entries == rows || entries > rows && c.index.Template != ""
}

// ReadChecked is Read for the keys of several tables or partitions, which may lie in different hash
// slots, with size checks in the same pipeline. A table may be listed more than once.
func (v Reader) ReadChecked(
	ctx context.Context, tables []*schema.Table, checks []SizeCheck, cmds ...rueidis.Completed,
) ([]rueidis.RedisMessage, error) {
	asked := len(cmds)
	for _, c := range checks {
		rows, index := c.keys()
		cmds = append(cmds, v.conn.B().Zcard().Key(rows).Build(), v.conn.B().Zcard().Key(index).Build())
	}
	replies, err := v.readAcross(ctx, tables, cmds...)
	for i := 0; err == nil && i < len(checks); i++ {
		sizes := replies[asked+2*i:]
		if !checks[i].passes(statusOf(&sizes[0]), statusOf(&sizes[1])) {
			err = v.confirmSizes(ctx, checks[i])
		}
	}
	if err != nil {
		return nil, err
	}
	return replies[:asked:asked], nil
}

// sizes counts the members of ##rows and the entries of a check's index, at one moment.
func (v *View) sizes(ctx context.Context, c SizeCheck) (rows, entries int64, err error) {
	rowsKey, indexKey := c.keys()
	look := &Inspection{Reads: []Command{{"ZCARD", rowsKey}, {"ZCARD", indexKey}}}
	if err := v.Upkeep().Look(conn.FromPrimary(ctx), c.part.Table, []*Inspection{look}); err != nil {
		return 0, 0, err
	}
	return value.Text(look.Seen[0].First().Text).Int64(), value.Text(look.Seen[1].First().Text).Int64(), nil
}

// confirmSizes repeats a check at one moment, since a write may have come between its two reads.
func (v *View) confirmSizes(ctx context.Context, c SizeCheck) error {
	rows, entries, err := v.sizes(ctx, c)
	if err != nil || c.passes(rows, entries) {
		return err
	}
	rowsKey, indexKey := c.keys()
	return fault.New(fault.ErrDamaged, "key %q lists %d rows and key %q lists %d, so an entry has gone: %s",
		rowsKey, rows, indexKey, entries, lossAdvice).InIndex(c.part.Table.Name(), c.index.Name)
}

// readRows is Read for commands that read ##rows of a table or partition.
func (v *View) readRows(
	ctx context.Context, t *schema.Table, cmds ...rueidis.Completed,
) ([]rueidis.RedisMessage, error) {
	var checks []SizeCheck
	if check, ok := v.Reader().SizeCheckFor(t, t.Primary); ok {
		checks = append(checks, check)
	}
	return v.Reader().ReadChecked(ctx, []*schema.Table{t}, checks, cmds...)
}
