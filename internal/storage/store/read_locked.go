package store

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/script"
)

// maxLockedReads is the most rows that ReadLocked takes.
const maxLockedReads = 32

// LockedRead is a row to lock and then read, by the exact values of its primary or a unique key.
type LockedRead struct {
	Table *schema.Table
	Index *schema.Index
	Key   schema.Row
	// Request is the lock of that key. A row that a unique key finds gets its own, in the same mode.
	Request lock.Request
}

// Locked is the result of ReadLocked.
type Locked struct {
	// Rows has a row or nil for each read, and IDs the result of each reservation.
	Rows []schema.Row
	IDs  []Result
	// Vacant says for each reservation that it has generated a primary key, which no row has, and locked it.
	Vacant []bool
	// Taken has the locks of rows and values that are new, by their hashes.
	Taken map[string][]lock.Request
	// Announced is the result of Announce for the arrival, or 0 if that lies in a locked range.
	Announced int
}

// CanReadLocked reports whether ReadLocked takes these reads and reservations.
func (v *View) CanReadLocked(reads []LockedRead, reserve []Op) bool {
	if len(reads)+len(reserve) > maxLockedReads || v.oldFormat || len(v.denied) > 0 {
		return false
	}
	tables, size := v.lockedTables(reads, reserve), 0
	// Locks hold back neither time nor a follower.
	unfit := func(t *table) bool {
		return t == nil || t.Busy || t.Frozen || t.parts != nil || t.guards[0] != tables[0].guards[0] ||
			t.Table.Layout == schema.Link || t.Table.Def.Options.Expires || t.Table.Def.Options.Follow != ""
	}
	if slices.ContainsFunc(tables, unfit) {
		return false
	}
	for _, r := range reads {
		size += v.tables[r.Table].widest
	}
	return len(reads) <= 1 || size <= pipelineBytes
}

// lockedTables returns the tables of some reads and reservations, each once.
func (v *View) lockedTables(reads []LockedRead, reserve []Op) (tables []*table) {
	add := func(def *schema.Table) {
		if t := v.tables[def]; !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	for i := range reserve {
		add(reserve[i].Table)
	}
	for i := range reads {
		add(reads[i].Table)
	}
	return tables
}

// ReadLocked takes locks for the writer's owner, reads the rows as they then are, and applies
// some Reserve operations. It also announces the arrival, if any, of the one insert that these are for.
// That is one round trip, and mostly another after a wait.
func (v Writer) ReadLocked(ctx context.Context, reads []LockedRead, reserve []Op, arrival *Arrivals) (*Locked, error) {
	c := &lockedCall{Writer: v, reads: reads, reserve: reserve, arrival: arrival}
	err := v.owner.Await(ctx, func() ([]string, error) { return c.try(ctx) })
	if err == nil && c.inherited != nil {
		return c.inherited, nil
	} else if err == nil {
		return c.result()
	}
	if w := c.waiting; w != nil && !v.owner.Holds(w.key, w.request) {
		// Others would go on waiting behind it. If this fails, Close or the lease sees to it.
		_ = v.owner.Release(ctx, w.key, w.request)
	}
	return nil, err
}

// lockedCall is the state of one ReadLocked.
type lockedCall struct {
	Writer
	reads   []LockedRead
	reserve []Op
	arrival *Arrivals
	// asked has the requests of the latest attempt for each of its tables, and replies what it got behind those.
	tables  []*table
	asked   [][]lock.Request
	replies []rueidis.RedisMessage
	// waiting is the latest request that was not granted.
	waiting *lockedError
	// before is the owner that it waits right behind, if that is in this process.
	before *lock.Owner
	// inherited is set if that has handed on the row.
	inherited *Locked
}

// try makes one attempt. It returns the owners to wait for.
func (c *lockedCall) try(ctx context.Context) (blockers []string, _ error) {
	if c.inherit() {
		return nil, nil
	}
	b, err := c.encode()
	if err != nil {
		return nil, err
	}
	// Sending it again does no harm but to skip some ids.
	replies, err := b.runRepeatably(ctx)
	if waiting, ok := errors.AsType[*lockedError](err); ok {
		c.waiting, c.before = waiting, lock.Local(waiting.blockers[len(waiting.blockers)-1])
		c.owner.Queued(waiting.key, waiting.request)
		return waiting.blockers, nil
	} else if err != nil {
		return nil, err
	}
	c.replies = replies[len(c.tables):]
	return nil, nil
}

// runRepeatably is runOwn for a batch that takes locks, and may be sent again if its reply is lost.
func (b *batch) runRepeatably(ctx context.Context) ([]rueidis.RedisMessage, error) {
	const attempts = 3
	for range attempts {
		replies, err := b.runOwn(ctx, nil)
		if !errors.Is(err, fault.ErrOutcomeUnknown) {
			return replies, err
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return nil, lock.ErrLost
}

// inherit saves a lone read by primary key its last round trip. Once the owner right before it has
// committed a write of the row, the lock is granted, and the row is as that has left it.
func (c *lockedCall) inherit() bool {
	if c.before == nil || len(c.reads) != 1 || len(c.reserve) > 0 {
		return false
	}
	r, t, legacy := c.reads[0], c.tables[0], c.before.Inherit()
	if legacy == nil || r.Index.Kind != schema.Primary || r.Request != c.waiting.request {
		return false
	}
	row, written := legacy(r.Table, t.keys.ID(t.keys.Spread(r.Index.Columns, r.Key)))
	if written {
		c.owner.Granted(c.waiting.key, c.asked[0]...)
		taken := map[string][]lock.Request{c.waiting.key: {r.Request}}
		c.inherited = &Locked{Rows: []schema.Row{slices.Clone(row)}, Taken: taken}
	}
	return written
}

// encode puts the locks that are known first, and the reservations last, so that a wait wastes little.
func (c *lockedCall) encode() (*batch, error) {
	b := c.newBatch(len(c.reads) + len(c.reserve) + 1)
	c.tables, c.asked = c.lockedTables(c.reads, c.reserve), nil
	for _, t := range c.tables {
		args, asked := c.owner.Ask(t.keys.Locks(), c.requestsIn(t.Table)...)
		c.asked = append(c.asked, asked)
		b.begin(script.OpLock, t, 0)
		b.put(args...)
	}
	for _, r := range c.reads {
		t := c.View.tables[r.Table]
		b.begin(script.OpRead, t, script.FlagReturn)
		b.putTarget(t, r.Index, r.Key)
		if r.Index.Kind != schema.Primary {
			b.begin(script.OpLockFound, t, 0)
			b.put(string(r.Request.Mode))
		}
	}
	reserved := 0
	for i := range c.reserve {
		op := &c.reserve[i]
		if err := b.add(i, op); err != nil {
			return nil, err
		}
		reserved = b.ops
		if op.generatesKey() {
			b.begin(script.OpLockFound, c.View.tables[op.Table], script.FlagReserved)
			b.put(string(lock.Exclusive))
		}
	}
	if c.arrival != nil && !slices.Contains(c.tables, c.View.tables[c.arrival.Part]) {
		// The owner may have no lease in its table.
		c.arrival = nil
	}
	if c.arrival != nil {
		b.putArrivals(*c.arrival, reserved)
	}
	return b, nil
}

func (c *lockedCall) requestsIn(t *schema.Table) (requests []lock.Request) {
	if slices.ContainsFunc(c.reserve, func(op Op) bool { return op.Table == t }) {
		requests = append(requests, lock.Request{Name: lock.Whole, Mode: lock.IntendExclusive})
	}
	for _, r := range c.reads {
		if r.Table == t {
			requests = append(requests, r.Request)
		}
	}
	return requests
}

// generatesKey reports whether a Reserve makes up the whole primary key.
func (op *Op) generatesKey() bool {
	key := op.Table.Key
	return len(key) == 1 && op.Row[key[0]].IsNull()
}

// result tells the owner of its locks, and decodes the replies.
func (c *lockedCall) result() (*Locked, error) {
	out := &Locked{Taken: map[string][]lock.Request{}}
	grant := func(t *table, r lock.Request) {
		key := t.keys.Locks()
		if r.Name != lock.Whole && !c.owner.Holds(key, r) {
			out.Taken[key] = append(out.Taken[key], r)
		}
		c.owner.Granted(key, r)
	}
	for i, t := range c.tables {
		for _, r := range c.asked[i] {
			grant(t, r)
		}
	}
	for _, r := range c.reads {
		t := c.View.tables[r.Table]
		row, err := t.decodeLookup(c.next(), r.Index, r.Key)
		if err != nil {
			return nil, err
		}
		out.Rows = append(out.Rows, row)
		if r.Index.Kind != schema.Primary && Outcome(statusOf(c.next())) != Missing {
			grant(t, lock.Row(t.keys.ID(row), r.Request.Mode))
		}
	}
	for i := range c.reserve {
		t, vacant := c.View.tables[c.reserve[i].Table], false
		ids, err := t.result(c.next())
		if err != nil {
			return nil, err
		}
		if c.reserve[i].generatesKey() {
			vacant = Outcome(statusOf(c.next())) == Missing
			grant(t, lock.Row(t.keys.ID(ids.Row), lock.Exclusive))
		}
		out.IDs, out.Vacant = append(out.IDs, ids), append(out.Vacant, vacant)
	}
	if c.arrival != nil {
		out.Announced, _ = readTurn(c.next())
	}
	return out, nil
}

func (c *lockedCall) next() *rueidis.RedisMessage {
	reply := &c.replies[0]
	c.replies = c.replies[1:]
	return reply
}
