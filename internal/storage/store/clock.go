package store

// A read at a snapshot has readings of ##clock around it: one in front if it starts the snapshot,
// and one behind. They travel in its own pipeline or script, so they cost no round trip.

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/script"
)

// errBehind means that a replica has answered which lacks what the snapshot has seen.
var errBehind = errors.New("the replica is behind the snapshot")

type snapshotKey struct{}

// withSnapshot returns a context whose reads take readings for a snapshot, which may be nil.
func withSnapshot(ctx context.Context, s *changelog.Snapshot) context.Context {
	return context.WithValue(ctx, snapshotKey{}, s)
}

// readings are those of one read. They are none outside a snapshot.
type readings struct {
	view     *View
	snapshot *changelog.Snapshot
	moments  []*changelog.Moment
	// pasts are those of the tables that are read.
	pasts []*changelog.Past
}

func (v *View) readingsFor(ctx context.Context, tables ...*table) (r readings) {
	r.view = v
	r.snapshot, _ = ctx.Value(snapshotKey{}).(*changelog.Snapshot)
	for i := 0; r.snapshot != nil && i < len(tables); i++ {
		moment, past := r.snapshot.Of(tables[i].log)
		r.pasts = append(r.pasts, past)
		if !slices.Contains(r.moments, moment) {
			r.moments = append(r.moments, moment)
		}
	}
	return r
}

func (r *readings) starting() bool {
	return slices.ContainsFunc(r.moments, (*changelog.Moment).Starting)
}

// needsTime reports whether the snapshot still lacks the time by which rows expire.
func (r *readings) needsTime() bool { return r.view.expires && r.starting() && r.snapshot.Time == 0 }

func (r *readings) command(m *changelog.Moment) rueidis.Completed {
	return r.view.conn.B().Hmget().Key(m.Clock).Field(m.Fields...).Build()
}

// before returns the commands that go in front of a pipeline.
func (r *readings) before() (cmds []rueidis.Completed) {
	if r.needsTime() {
		// A pipeline over several slots takes no command that has none.
		cmds = append(cmds, r.view.conn.B().Time().Build().SetSlot(r.moments[0].Clock))
	}
	for _, m := range r.moments {
		if m.Starting() {
			cmds = append(cmds, r.command(m))
		}
	}
	return cmds
}

// after returns the commands that go behind it.
func (r *readings) after() []rueidis.Completed { return mapped(r.moments, r.command) }

// take hands the replies of before and after to the snapshot.
func (r *readings) take(ctx context.Context, before, after []rueidis.RedisMessage) error {
	if r.needsTime() {
		time, err := before[0].AsIntSlice()
		if err != nil {
			return err
		}
		r.snapshot.Time, before = 1000*time[0]+time[1]/1000, before[1:]
	}
	for i, m := range r.moments {
		var start changelog.Reading
		if m.Starting() {
			start, _ = before[0].ToArray()
			before = before[1:]
		}
		end, _ := after[i].ToArray()
		if err := r.advance(ctx, m, start, end); err != nil {
			return err
		}
	}
	return r.failure()
}

func (r *readings) advance(ctx context.Context, m *changelog.Moment, start, end changelog.Reading) error {
	if r.view.conn.MayLag(ctx) && m.Behind(end) {
		return errBehind
	}
	if m.Starting() {
		if err := m.Start(ctx, start); err != nil {
			return err
		}
	}
	return m.Advance(ctx, end)
}

// failure returns why one of the tables cannot be read at the snapshot any more.
func (r *readings) failure() error {
	for _, past := range r.pasts {
		if past.Err() != nil {
			return past.Err()
		}
	}
	return nil
}

// words returns the arguments for the one reading that a script needs, as op_clock takes them.
func (r *readings) words() []string {
	time := ""
	if r.snapshot.Time != 0 {
		time = strconv.FormatInt(r.snapshot.Time, 10)
	}
	m := r.moments[0]
	return appendList([]string{time, m.Clock}, m.Fields)
}

// addTo begins a batch of reads with that reading.
func (r *readings) addTo(b *batch, t *table) {
	if r.snapshot != nil {
		b.begin(script.OpClock, t, 0)
		b.put(r.words()...)
	}
}

// takeFrom hands that reading, which is the first reply, to the snapshot. It returns the other replies.
func (r *readings) takeFrom(ctx context.Context, replies []rueidis.RedisMessage) ([]rueidis.RedisMessage, error) {
	if r.snapshot == nil {
		return replies, nil
	}
	parts, _ := replies[0].ToArray()
	if r.needsTime() {
		r.snapshot.Time, _ = parts[0].AsInt64()
	}
	reading, _ := parts[1].ToArray()
	if err := r.advance(ctx, r.moments[0], reading, reading); err != nil {
		return nil, err
	}
	return replies[1:], r.failure()
}

// betweenReadings is for reads that cannot carry their readings. Those get round trips of
// their own, and all go to the primary, so that they are sure to come in order.
func (v *View) betweenReadings(ctx context.Context, tables []*table, read func(context.Context) error) error {
	r := v.readingsFor(ctx, tables...)
	ctx = conn.FromPrimary(ctx)
	if r.starting() {
		if _, err := v.read(ctx, tables); err != nil {
			return err
		}
	}
	if err := read(withSnapshot(ctx, nil)); err != nil {
		return err
	}
	_, err := v.read(ctx, tables)
	return err
}

// Start gives the snapshot its moment for some tables or partitions now, unless it has one.
func (r SnapshotReader) Start(ctx context.Context, parts ...*schema.Table) error {
	tables := mapped(parts, func(part *schema.Table) *table { return r.view.tables[part] })
	own := r.view.readingsFor(withSnapshot(ctx, r.snapshot), tables...)
	if !own.starting() {
		return nil
	}
	return r.Sync(ctx, parts...)
}

// CountAtOnce sends commands that count keys of a table or partition. They see just the changes
// that its past then has.
func (r SnapshotReader) CountAtOnce(ctx context.Context, part *schema.Table, commands []Command) ([]int, error) {
	t := r.view.tables[part]
	own := r.view.readingsFor(withSnapshot(ctx, r.snapshot), t)
	b := r.view.newBatch(len(commands))
	own.addTo(b, t)
	for _, words := range commands {
		b.putCount(t, words)
	}
	replies, err := b.runOwn(ctx, nil)
	if err == nil {
		replies, err = own.takeFrom(ctx, replies)
	}
	if errors.Is(err, errBehind) {
		return r.CountAtOnce(conn.FromPrimary(ctx), part, commands)
	}
	return mapped(replies, func(reply rueidis.RedisMessage) int { return int(statusOf(&reply)) }), err
}

func (b *batch) putCount(t *table, words Command) {
	b.begin(script.OpCount, t, 0)
	b.putList(words)
}
