package index

import (
	"context"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
)

const (
	// PageSize is the most members that one command reads.
	PageSize = 1000
	// PipelineSize is the most commands in one round trip.
	PipelineSize = 4 * PageSize
	// RoundEntries bounds the index entries that are read ahead of their rows.
	RoundEntries = 32 * PageSize
	// EntryOverhead is the bytes of bookkeeping for one entry of a slice or a map.
	EntryOverhead = 48
)

// Source is a session's way to the server. Package read implements it.
type Source interface {
	Keys(t *schema.Table) *keys.Table
	// Send returns a reply for each request, once the tables have proved to be current and the indexes whole.
	Send(requests []Request) ([]rueidis.RedisMessage, error)
	// CountAtOnce sends counts of one partition so that they see just the changes that its History then has.
	CountAtOnce(requests []Request) ([]int, error)
	// Check makes the checks of Send alone, for some partitions. The index may be nil.
	Check(parts []*schema.Table, ix *schema.Index) error
	// History has the changes of a table or partition from the snapshot up to the latest reply, or is nil.
	History(part *schema.Table) *History
	// Footprint collects what is read of a table or partition. It is nil if no commit will depend on that.
	Footprint(part *schema.Table) *Footprint
}

// Memory is the memory limit of a statement.
type Memory interface {
	// Hold opens an account. The purpose completes "needs more memory to ...".
	Hold(purpose string) Budget
}

// Budget counts the bytes that one step keeps. Add fails once the limit is passed.
type Budget interface {
	Add(size int) error
	Release()
}

// RowSize returns the bytes that values take in memory.
func RowSize(row []value.Value) int {
	size := EntryOverhead
	for _, v := range row {
		size += v.Size()
	}
	return size
}

// Directed turns the result of a comparison round for a descending order.
func Directed(order int, desc bool) int {
	if desc {
		return -order
	}
	return order
}

// Session reads indexes for one statement. It is not safe for concurrent use.
type Session struct {
	Ctx    context.Context
	Conn   *conn.Conn
	Source Source
	Memory Memory
	// Arena gives the rows that are decoded from index entries.
	Arena   *schema.Arena
	entries schema.Slab[Item]
	texts   schema.Slab[string]
}

// Reset ends a statement, and keeps its buffers for the next.
func (r *Session) Reset() {
	r.entries.Reset()
	r.texts.Reset()
	*r = Session{entries: r.entries, texts: r.texts}
}

// Handle is one index of a table or partition, as a session reads it.
type Handle struct {
	table *schema.Table
	keys  *keys.Table
	*schema.Index
	session *Session
	// query is set if the entries lead to rows that are read too.
	query *Query
}

// Handle binds an index to the session.
func (r *Session) Handle(t *schema.Table, ix *schema.Index) Handle {
	return Handle{table: t, keys: r.Source.Keys(t), Index: ix, session: r}
}

// other returns another index of the same table.
func (x Handle) other(ix *schema.Index) Handle {
	x.Index = ix
	return x
}

func (x Handle) primary() Handle { return x.other(x.table.Primary) }

// keyFor returns the key that holds the entries for a tuple.
func (x Handle) keyFor(tuple schema.Row) string {
	return x.keys.IndexIn(x.session.Arena, x.Index, tuple)
}

// NameOf is equal for tuples that find the same entries. In the primary index it
// sorts as they do.
func (x Handle) NameOf(tuple schema.Row) string {
	if x.Kind == schema.Primary {
		return x.keys.Prefix(x.Index, tuple)
	}
	return x.keyFor(tuple)
}

func (x Handle) command(name string, tuple schema.Row, args ...string) Request {
	cmd := newRequest(x.table, name, x.keyFor(tuple), args...)
	cmd.Index = x.Index
	return cmd
}

func (x Handle) locate(tuple schema.Row, members []string) ([]Item, error) {
	entries := x.session.entries.Take(len(members))
	for i, member := range members {
		row, err := x.keys.LocateIn(x.session.Arena, x.Index, tuple, member)
		if err != nil {
			return nil, err
		}
		entries[i] = Item{Row: row, member: member}
	}
	return entries, nil
}
