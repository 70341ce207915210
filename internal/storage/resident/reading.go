package resident

import (
	"context"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/changelog"
)

// quietAfter is the number of readings that bring a log's tail after one has found that it has grown.
const quietAfter = 16

// Reading is where some tables stood at one moment.
type Reading struct {
	// Origin has a head for each table, if Whole is set.
	changelog.Origin
	// Whole is not set if a table has another definition or is in a large write. The reading is then of no use.
	Whole bool

	marks []mark
	err   error
	// These save most readings two allocations.
	fewMarks [3]mark
	fewHeads [3]changelog.LogHead
}

// mark is where one table stood.
type mark struct {
	table *Table
	bound *binding
	// from is the table's latest version from before the call, or nil if there is none to go on from.
	from *Rows
	head changelog.Position
	// usable is set if the table had the same definition, and no write under way.
	usable bool
	// tail is the place of the reply with the log's tail, or 0.
	tail int
}

// Together reports whether two tables can be in one reading.
func (t *Table) Together(other *Table) bool { return t.sharer == other.sharer }

// Read asks the primary where some tables stand. They must be Together.
func Read(ctx context.Context, tables []*Table) (*Reading, error) {
	r := &Reading{}
	r.marks, r.Heads = r.fewMarks[:0], r.fewHeads[:0]
	for _, t := range tables {
		r.marks = append(r.marks, mark{table: t})
	}
	if err := tables[0].sharer.Ask(ctx, r); err != nil {
		return nil, err
	}
	return r, r.err
}

// Rows returns the i-th table at the reading's moment, or nil if it must be read from Redis.
func (r *Reading) Rows(ctx context.Context, i int) *Rows {
	m := r.marks[i]
	if !m.usable || m.from == nil {
		return nil
	}
	return m.table.advance(ctx, m.from, m.head)
}

// answer takes the readings of concurrent callers in one round trip.
func answer(ctx context.Context, readings []*Reading) {
	marks := make([]mark, 0, 4)
	place := func(t *Table) int { return slices.IndexFunc(marks, func(m mark) bool { return m.table == t }) }
	for _, r := range readings {
		for _, m := range r.marks {
			if place(m.table) < 0 {
				marks = append(marks, mark{table: m.table, bound: m.table.bound.Load(), from: m.table.current.Load()})
			}
		}
	}
	at, err := ask(ctx, marks)
	for _, r := range readings {
		r.Clock, r.At, r.Whole, r.err = marks[0].bound.Log.Clock, at, true, err
		for i := range r.marks {
			m := marks[place(r.marks[i].table)]
			r.marks[i], r.Whole = m, r.Whole && m.usable
			r.Heads = append(r.Heads, changelog.LogHead{Log: m.bound.Log, At: m.head})
		}
	}
}

// ask fills in some marks, and returns the position of their moment.
func ask(ctx context.Context, marks []mark) (changelog.Position, error) {
	cmds := commandsFor(marks)
	replies, err := marks[0].bound.view.Conn().ReadMany(ctx, cmds...)
	if conn.Code(err) == "NOPERM" || conn.Code(err) == "WRONGTYPE" {
		// Reading from Redis will tell whom that concerns.
		for _, m := range marks {
			m.table.drop(notRead)
		}
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	var clock changelog.Reading
	clock, _ = replies[0].ToArray()
	revisions, _ := replies[len(replies)-1].ToArray()
	for i := range marks {
		m := &marks[i]
		head, committed := clock.Head(i)
		same, open := m.bound.Check(&revisions[i])
		m.head, m.usable = head, same && open && committed
		if m.from == nil {
			continue
		}
		// The version is from before the call, so the server has lost writes if it is behind.
		if !same || head < m.from.head {
			m.table.drop(notRead)
			m.from = nil
			continue
		}
		m.takeTail(replies)
	}
	return clock.Latest(), nil
}

// commandsFor returns those that read the heads, then the tails of the logs that have grown lately, and last the revisions.
func commandsFor(marks []mark) []rueidis.Completed {
	first := marks[0].bound
	cmds, logs := make([]rueidis.Completed, 1, 4), make([]*changelog.Log, 0, 4)
	revisions := first.view.Conn().B().Hmget().Key(first.Guard).Field()
	for i := range marks {
		m, t := &marks[i], marks[i].table
		logs, revisions = append(logs, m.bound.Log), revisions.Field(m.bound.Field)
		if m.from != nil && t.quiet.Load() < quietAfter {
			m.tail = len(cmds)
			cmds = append(cmds, m.bound.Log.ReadTail(max(m.from.head, changelog.Position(t.fetched.Load()))))
		}
	}
	cmds[0] = changelog.ReadHeads(logs)
	return append(cmds, revisions.Build())
}

// takeTail keeps the entries that have come, and notes whether the next reading should ask for more.
func (m *mark) takeTail(replies []rueidis.RedisMessage) {
	t := m.table
	if m.head != m.from.head {
		t.quiet.Store(0)
	} else if m.tail > 0 {
		t.quiet.Add(1)
	}
	if m.tail == 0 {
		return
	}
	if last := m.bound.Log.TakeTail(&replies[m.tail]); last > 0 {
		t.fetched.Store(int64(last))
	}
}
