package store

import (
	"context"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
)

// cacheAge bounds how long a cached row can outlive a lost invalidation.
const cacheAge = time.Minute

// Cached is Lookup through the connection's client-side cache, where there is one.
// It serves the hash and json layouts, whose rows are one key each, unless rows expire.
// The basis is empty if the answer did not come that way.
func (v Reader) Cached(
	ctx context.Context, t *schema.Table, ix *schema.Index, tuple schema.Row,
) (schema.Row, conn.Basis, error) {
	if own, err := v.bound(t); err == nil && v.conn.Caching() && own.plain() && t.Layout != schema.Columns {
		key, err := ExactKey(t, ix, tuple)
		if key == nil {
			return nil, conn.Basis{}, err
		}
		var basis conn.Basis
		row, sure := v.readCached(ctx, own.partFor(ix, key), ix, key, &basis)
		// The cache may have shown the table open just before a large write closed it, and changed the row.
		if sure && basis.Unchanged() {
			return row, basis, nil
		}
	}
	row, err := v.Lookup(ctx, t, ix, tuple)
	return row, conn.Basis{}, err
}

// readCached reports false whenever it cannot answer; the uncached read then finds the reason.
func (v *View) readCached(
	ctx context.Context, t *table, ix *schema.Index, key schema.Row, basis *conn.Basis,
) (schema.Row, bool) {
	get := func(cmd rueidis.Cacheable) (*rueidis.RedisMessage, bool) {
		replies, err := v.conn.ReadCached(ctx, cacheAge, basis, cmd,
			v.conn.B().Hget().Key(t.guards[0]).Field(t.field).Cache())
		if err != nil {
			return nil, false
		}
		revision, _ := replies[1].ToString()
		return &replies[0], revision == t.Revision
	}
	probe := t.keys.Spread(ix.Columns, key)
	name := ""
	if ix.Traits().PerValue {
		name = t.keys.Pattern(ix).Key(probe)
		holder, ok := get(v.conn.B().Get().Key(name).Cache())
		if !ok || holder.IsNil() {
			return nil, ok
		}
		id, _ := holder.ToString()
		var err error
		probe, err = t.keys.Locate(ix, key, id)
		if err != nil {
			return nil, false
		}
	}
	var cmd rueidis.Cacheable
	if rowKey := t.keys.Row().Key(probe); t.Table.Layout == schema.JSON {
		cmd = v.conn.B().Get().Key(rowKey).Cache()
	} else {
		cmd = v.conn.B().Hmget().Key(rowKey).Field(t.fields...).Cache()
	}
	reply, ok := get(cmd)
	if !ok {
		return nil, false
	}
	row, err := t.decodeRow(nil, reply, probe)
	switch {
	case err != nil:
		return nil, false
	case name != "":
		return row, row != nil && t.keys.Pattern(ix).Key(row) == name
	case row != nil:
		return row, true
	}
	// A row that is listed is not absent: its key has gone.
	score, ok := get(v.conn.B().Zscore().Key(t.keys.Index(ix, nil)).Member(t.keys.Member(ix, probe)).Cache())
	return nil, ok && score.IsNil()
}
