package store

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Read sends commands that read t's keys as one pipeline, with a check of t's
// revision behind them. Of a partitioned table, read each of its Parts. Other callers
// may get the same replies, so their slices and bytes must not be changed.
func (v Reader) Read(ctx context.Context, t *schema.Table, cmds ...rueidis.Completed) ([]rueidis.RedisMessage, error) {
	return v.readAcross(ctx, []*schema.Table{t}, cmds...)
}

// readAcross is Read for the keys of several tables or partitions.
func (v *View) readAcross(
	ctx context.Context, tables []*schema.Table, cmds ...rueidis.Completed,
) ([]rueidis.RedisMessage, error) {
	owners := make([]*table, 0, 4)
	for _, t := range tables {
		own, err := v.bound(t)
		switch {
		case err != nil:
			return nil, err
		case own.parts != nil:
			return nil, fault.New(fault.ErrUnsupported, "this cannot be done on a partitioned table").InTable(t.Name())
		case !slices.Contains(owners, own):
			owners = append(owners, own)
		}
	}
	return v.read(ctx, owners, cmds...)
}

func (v *View) revisionCommand(t *table) rueidis.Completed {
	return v.conn.B().Hget().Key(t.guards[0]).Field(t.field).Build()
}

// send returns the replies to cmds, rowKeys and after, and each owner's revision as it is behind them.
func (v *View) send(
	ctx context.Context, owners []*table, cmds []rueidis.Completed, rowKeys []string, after []rueidis.Completed,
) (replies, revisions []rueidis.RedisMessage, err error) {
	if len(owners) == 1 {
		return owners[0].reader.Checked(ctx, cmds, rowKeys, after)
	}
	cmds = slices.Grow(slices.Clip(cmds), len(rowKeys)+len(after)+len(owners))
	for _, key := range rowKeys {
		cmds = append(cmds, v.keyCommand(owners[0], key))
	}
	cmds = append(cmds, after...)
	n := len(cmds)
	for _, own := range owners {
		cmds = append(cmds, v.revisionCommand(own))
	}
	replies, err = v.conn.ReadMany(ctx, cmds...)
	return replies[:n], replies[n:], err
}

func (v *View) read(ctx context.Context, owners []*table, cmds ...rueidis.Completed) ([]rueidis.RedisMessage, error) {
	return v.readWithRows(ctx, owners, cmds, nil)
}

// readWithRows also reads rows that are one key each, if the owners are parts of one table.
func (v *View) readWithRows(
	ctx context.Context, owners []*table, cmds []rueidis.Completed, rowKeys []string,
) ([]rueidis.RedisMessage, error) {
	clock := v.readingsFor(ctx, owners...)
	before, after := clock.before(), clock.after()
	replies, revisions, err := v.send(ctx, owners, append(before, cmds...), rowKeys, after)
	if err != nil && conn.Code(err) != "WRONGTYPE" {
		return nil, err
	}
	for i, own := range owners {
		switch revision, closer := readRevision(&revisions[i]); {
		case revision != own.Revision && v.conn.MayLag(ctx):
			// The replica may be the one that is behind, and no reload would help.
			return v.readWithRows(conn.FromPrimary(ctx), owners, cmds, rowKeys)
		case revision != own.Revision:
			return nil, ErrStale
		case closer != "":
			if err := v.awaitOpen(ctx, own, closer); err != nil {
				return nil, err
			}
			return v.readWithRows(conn.FromPrimary(ctx), owners, cmds, rowKeys)
		}
	}
	if err != nil {
		return nil, wrongTypeError(owners, err)
	}
	end := len(replies) - len(after)
	err = clock.take(ctx, replies[:len(before)], replies[end:])
	if errors.Is(err, errBehind) {
		return v.readWithRows(conn.FromPrimary(ctx), owners, cmds, rowKeys)
	}
	return replies[len(before):end:end], err
}

func wrongTypeError(owners []*table, err error) error {
	damage := fault.New(fault.ErrDamaged, "%v", err)
	if slices.ContainsFunc(owners, func(own *table) bool { return own.field != owners[0].field }) {
		return damage
	}
	return damage.InTable(owners[0].Table.Name())
}

// plain reports whether one ordinary command reads a row and shows that it exists.
func (t *table) plain() bool {
	def := t.Table
	switch {
	case def.Def.Options.Expires || def.Layout == schema.Link:
		return false
	case def.Layout == schema.Columns:
		return t.hasNotNullCell()
	default:
		return true
	}
}

func (t *table) hasNotNullCell() bool {
	return slices.ContainsFunc(t.keys.Cells(),
		func(cell keys.Cell) bool { return t.Table.Columns[cell.Column].NotNull })
}

// keyCommand reads a row of the hash or the json layout.
func (v *View) keyCommand(t *table, key string) rueidis.Completed {
	if t.Table.Layout == schema.JSON {
		return v.conn.B().Get().Key(key).Build()
	}
	return v.conn.B().Hmget().Key(key).Field(t.fields...).Build()
}

// cellsCommand reads a row of the columns layout.
func (v *View) cellsCommand(t *table, probe schema.Row) rueidis.Completed {
	return v.conn.B().Mget().Key(t.cellKeys(probe)...).Build()
}

func (t *table) cellKeys(probe schema.Row) []string {
	return mapped(t.keys.Cells(), func(cell keys.Cell) string { return cell.Pattern.Key(probe) })
}

// Get reads the row that each tuple identifies in the primary or a unique index,
// or nil. Each row is read whole at one moment. A row that is listed, and whose key
// has gone, is fault.ErrDamaged.
func (v Reader) Get(ctx context.Context, t *schema.Table, ix *schema.Index, tuples []schema.Row) ([]schema.Row, error) {
	return InFull(tuples, func(rest []schema.Row) ([]schema.Row, error) {
		return v.GetLeading(ctx, nil, t, ix, rest)
	})
}

// GetLeading is Get for as many leading tuples as have a few megabytes of rows, and at
// least one. The rows may be taken from an arena.
func (v Reader) GetLeading(
	ctx context.Context, arena *schema.Arena, t *schema.Table, ix *schema.Index, tuples []schema.Row,
) ([]schema.Row, error) {
	own, err := v.bound(t)
	if err != nil {
		return nil, err
	}
	tuples = tuples[:own.affordable(len(tuples))]
	exact := arena.Rows(len(tuples))[:0]
	// impossible lists the tuples that no row can have.
	var impossible []int
	for i, tuple := range tuples {
		tuple, err = ExactKey(t, ix, tuple)
		if err != nil {
			return nil, err
		}
		if tuple != nil {
			exact = append(exact, tuple)
		} else {
			impossible = append(impossible, i)
		}
	}
	found, err := v.getExact(ctx, arena, own, ix, exact)
	if err != nil {
		return nil, err
	}
	own.measure(found)
	for _, place := range impossible {
		if place <= len(found) {
			found = slices.Insert(found, place, nil)
		}
	}
	return found, nil
}

// getExact reads the leading rows for keys that ExactKey has made. It may overwrite the list.
func (v *View) getExact(
	ctx context.Context, arena *schema.Arena, t *table, ix *schema.Index, exact []schema.Row,
) ([]schema.Row, error) {
	if len(exact) == 1 {
		if hints := v.hintsFor(t, ix); hints != nil {
			return v.readHinted(ctx, arena, hints, t, ix, exact[0])
		}
	}
	if ix.Kind != schema.Primary || !t.plain() {
		partOf := func(key schema.Row) *table { return t.partFor(ix, key) }
		read := func(ctx context.Context, part *table, share []schema.Row) ([]schema.Row, error) {
			return v.readScripted(ctx, part, ix, share)
		}
		return t.readParts(ctx, exact, partOf, read)
	}
	for i, key := range exact {
		exact[i] = t.keys.SpreadIn(arena, t.Table.Key, key)
	}
	rows, err := v.readPlain(ctx, arena, t, exact, likely)
	if err != nil {
		return nil, err
	}
	return rows, checkMissing(ctx, v, t, exact, rows, nil)
}

// Lookup is Get for one row.
func (v Reader) Lookup(ctx context.Context, t *schema.Table, ix *schema.Index, tuple schema.Row) (schema.Row, error) {
	return v.LookupIn(ctx, nil, t, ix, tuple)
}

// LookupIn is Lookup with a row that may be taken from an arena.
func (v Reader) LookupIn(
	ctx context.Context, arena *schema.Arena, t *schema.Table, ix *schema.Index, tuple schema.Row,
) (schema.Row, error) {
	own := v.tables[t]
	if own != nil && own.parts != nil {
		key, err := ExactKey(t, ix, tuple)
		if key == nil {
			return nil, err
		}
		return v.LookupIn(ctx, arena, own.partFor(ix, key).Table, ix, key)
	}
	if own != nil && !own.Busy && ix.Kind == schema.Primary && own.plain() && t.Layout != schema.Columns {
		row, err := v.lookUpKey(ctx, arena, own, tuple)
		if !errors.Is(err, errUnkeyed) {
			return row, err
		}
	}
	rows, err := v.GetLeading(ctx, arena, t, ix, []schema.Row{tuple})
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

// lookUpKey is the commonest read, of a row that is one key, without the lists that many rows need.
func (v *View) lookUpKey(ctx context.Context, arena *schema.Arena, t *table, tuple schema.Row) (schema.Row, error) {
	key, err := ExactKey(t.Table, t.Table.Primary, tuple)
	if key == nil {
		return nil, err
	}
	probe := t.keys.SpreadIn(arena, t.Table.Key, key)
	name := t.keys.Row().Key(probe)
	replies, check, err := t.reader.CheckedKey(ctx, name)
	if conn.Code(err) == "WRONGTYPE" || err == nil && !t.isCurrent(&check[0]) {
		replies, err = v.readWithRows(ctx, []*table{t}, nil, []string{name})
	}
	if err != nil {
		return nil, err
	}
	row, err := t.decodeRow(arena, &replies[0], probe)
	if row == nil && err == nil {
		err = checkMissing(ctx, v, t, []schema.Row{probe}, []schema.Row{nil}, nil)
	}
	return row, err
}

// isCurrent reports whether a field of ##version shows the table open, and at the view's revision.
func (t *table) isCurrent(reply *rueidis.RedisMessage) bool {
	text, _ := reply.ToString()
	return text == t.Revision
}
