package store

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/script"
)

// newLog returns the change log of a table or partition. On one server all tables share a
// clock, and so a snapshot is one moment of them all.
func (v *View) newLog(t *table) *changelog.Log {
	l := &changelog.Log{
		Conn: v.conn, Keys: t.keys, Clock: v.space.Clock(), Field: t.field, Lineage: t.Lineage, Decode: t.decodeLogged,
	}
	if v.conn.Cluster() {
		l.Clock = t.keys.Space().Clock()
	}
	if t.Table.Part > 0 {
		l.Field += "#" + strconv.Itoa(t.Table.Part)
	}
	l.Read = func(ctx context.Context, cmds ...rueidis.Completed) ([]rueidis.RedisMessage, error) {
		return t.readLog(ctx, v.conn, cmds)
	}
	if !t.Hidden && !t.Table.Partitioned() {
		v.keeper.Add(l)
	}
	return l
}

func (t *table) decodeLogged(cells []changelog.Cell) (row schema.Row, err error) {
	row = make(schema.Row, len(cells))
	for column := 0; err == nil && column < len(cells); column++ {
		if cells[column].Present {
			row[column], err = t.parse(column, cells[column].Text)
		}
	}
	return row, err
}

// readLog is Reader.Read that takes no readings, and does not wait for a large write.
func (t *table) readLog(ctx context.Context, c *conn.Conn, cmds []rueidis.Completed) ([]rueidis.RedisMessage, error) {
	replies, check, err := t.reader.Checked(ctx, cmds, nil, nil)
	if conn.Code(err) == "WRONGTYPE" {
		return nil, fault.New(fault.ErrDamaged, "key %q is no sorted set", t.keys.Log()).InTable(t.Table.Name())
	} else if err != nil {
		return nil, err
	}
	switch revision, _ := readRevision(&check[0]); {
	case revision == t.Revision:
		return replies, nil
	case c.MayLag(ctx):
		return t.readLog(conn.FromPrimary(ctx), c, cmds)
	}
	return nil, ErrStale
}

// readRevision reads a field of ##version. While a large write has closed the table, its owner's token follows.
func readRevision(reply *rueidis.RedisMessage) (revision, closer string) {
	text, _ := reply.ToString()
	revision, closer, _ = strings.Cut(text, " ")
	return revision, closer
}

// ErrMoved fails a batch whose Verify is in doubt. The caller must look at the changes itself.
var ErrMoved = fault.New(fault.ErrConflict, "other writers keep changing rows near those that were read")

// Verify returns the operation that fails its batch with ErrMoved if a change of a table or
// partition after a head may have disturbed a footprint.
func Verify(part *schema.Table, head changelog.Position, f *index.Footprint) Op {
	return controlOp(part, script.OpVerify, head.String(), packOutline(part, f))
}

// RangeNote returns the note with which an owner locks a footprint of a table or partition.
func (v *View) RangeNote(part *schema.Table, f *index.Footprint) string {
	return v.tables[part].Revision + " " + packOutline(part, f)
}

func packOutline(part *schema.Table, f *index.Footprint) string {
	return strings.Join(mapped(f.Outline(part), changelog.Pack), "")
}

// Tidy trims the change logs, and clears away the locks and large writes of processes that have died.
// No read or write depends on it.
func (v Upkeep) Tidy(ctx context.Context) error {
	failures := []error{v.keeper.Trim(ctx)}
	contended := false
	for _, t := range v.tables {
		// What a dead owner has left can go only once its lease has run out.
		if t.lockedLately(3 * lock.Lease) {
			failures, contended = append(failures, lock.Sweep(ctx, v.conn, t.keys.Locks())), true
		}
	}
	if contended {
		failures = append(failures, lock.SweepWaits(ctx, v.conn, v.space))
	}
	closed, err := v.closedTables(ctx)
	for t, closer := range closed {
		failures = append(failures, v.undoLarge(ctx, t, closer, false))
	}
	return errors.Join(append(failures, err)...)
}
