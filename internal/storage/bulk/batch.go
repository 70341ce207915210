package bulk

import (
	"embed"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

//go:embed raise.lua
var fillFiles embed.FS

var raiseSource = conn.MustLua(fillFiles, "raise")

// plainBatch is new rows as ordinary commands.
type plainBatch struct {
	view  *store.View
	table *schema.Table
	keys  *keys.Table
	// claims are the rows' primary and unique keys, and absent the Redis keys that must not exist.
	claims, absent []string
	hashes         []rueidis.Completed
	// strings alternates keys and values.
	strings []string
	// collections starts with ##rows, and positions finds the others by key.
	collections []collection
	positions   map[string]int
	// highest holds the greatest value of each column that counts up.
	highest map[int]value.Value
	scratch []string
}

// collection is the arguments of one SADD or ZADD.
type collection struct {
	index *schema.Index
	key   string
	words []string
	// bits is set if the key is a bitmap's chunk, and the words are offsets in it.
	bits bool
}

// waits reports whether the entries go to a backlog.
func (c *collection) waits() bool {
	return c.index.Kind != schema.Primary && c.index.NamedColumns() == nil
}

func newPlainBatch(v *store.View, t *schema.Table, rows int) *plainBatch {
	keyed := rows * (1 + uniqueIndexes(t))
	p := &plainBatch{
		view: v, table: t, keys: v.Keys(t),
		claims: make([]string, 0, keyed), absent: make([]string, 0, keyed),
		collections: []collection{{t.Primary, v.Keys(t).Index(t.Primary, nil), make([]string, 0, 2*rows), false}},
		positions:   map[string]int{}, highest: map[int]value.Value{},
	}
	for i, c := range t.Columns {
		if c.Auto || c.Hidden {
			p.highest[i] = value.Int(0)
		}
	}
	return p
}

func uniqueIndexes(t *schema.Table) (count int) {
	for _, ix := range t.Indexes {
		if ix.Traits().Unique {
			count++
		}
	}
	return count
}

func (p *plainBatch) addAll(rows []schema.Row) bool {
	return !slices.ContainsFunc(rows, func(row schema.Row) bool { return !p.add(row) })
}

// add reports false for a row that is refused, or that needs an id.
func (p *plainBatch) add(given schema.Row) bool {
	t := p.table
	row, err := p.view.Writer().AdmitWhole(t, given)
	if err != nil {
		return false
	}
	for column, highest := range p.highest {
		if row[column].IsNull() {
			return false
		} else if value.Compare(row[column], highest, value.Binary) > 0 {
			p.highest[column] = row[column]
		}
	}
	member := p.keys.Member(t.Primary, row)
	p.claims = append(p.claims, member)
	p.collections[0].words = append(p.collections[0].words, "0", member)
	for _, ix := range t.Indexes {
		for _, entry := range index.Entries(p.keys, ix, row) {
			p.addEntry(entry)
		}
	}
	p.addBody(row)
	return true
}

func (p *plainBatch) addEntry(entry keys.Entry) {
	traits := entry.Index.Traits()
	if traits.Unique {
		p.claims = append(p.claims, entry.Key)
		p.absent = append(p.absent, entry.Key)
		p.strings = append(p.strings, entry.Key, entry.Member)
		return
	}
	at, known := p.positions[entry.Key]
	if !known {
		at, p.positions[entry.Key] = len(p.collections), len(p.collections)
		p.collections = append(p.collections, collection{index: entry.Index, key: entry.Key})
	}
	c := &p.collections[at]
	c.bits = entry.IsBit()
	switch {
	case entry.Type != "zset":
		c.words = append(c.words, entry.Member)
	case traits.Chunked && len(c.words) > 0 && c.words[len(c.words)-1] == entry.Member:
		// The last row has listed this chunk.
	default:
		c.words = append(c.words, entry.Score, entry.Member)
	}
}

func (p *plainBatch) addBody(row schema.Row) {
	for _, cell := range p.keys.Cells() {
		key := cell.Pattern.Key(row)
		p.absent = append(p.absent, key)
		if !row[cell.Column].IsNull() {
			p.strings = append(p.strings, key, p.table.Columns[cell.Column].Type.Format(row[cell.Column]))
		}
	}
	if p.table.Layout != schema.Hash {
		return
	}
	key := p.keys.Row().Key(row)
	p.absent, p.scratch = append(p.absent, key), p.scratch[:0]
	for i, v := range row {
		if !v.IsNull() {
			p.scratch = append(p.scratch, p.table.Columns[i].Stored, p.table.Columns[i].Type.Format(v))
		}
	}
	p.hashes = append(p.hashes, newCommand(p.view, "HSET", key, p.scratch...))
}

// write adds the batch to tx, but for the entries that wait.
func (p *plainBatch) write(tx *guarded) {
	tx.expectAbsent(p.absent)
	// A row with no hash of its own may show only in ##rows.
	if p.table.Layout != schema.Hash {
		rows := p.collections[0]
		var members []string
		for pair := range slices.Chunk(rows.words, 2) {
			members = append(members, pair[1])
		}
		tx.expect(func(reply *rueidis.RedisMessage) bool {
			scores, err := reply.ToArray()
			listed := func(score rueidis.RedisMessage) bool { return !score.IsNil() }
			return err == nil && !slices.ContainsFunc(scores, listed)
		}, "ZMSCORE", rows.key, members...)
	}
	for _, c := range p.collections {
		if c.bits {
			tx.expect(isOneOf("none", "string"), "TYPE", c.key)
			for _, offset := range c.words {
				tx.write("SETBIT", c.key, offset, "1")
			}
			continue
		}
		tx.expect(isOneOf("none", c.index.Traits().RedisType), "TYPE", c.key)
		if c.index.Traits().RedisType == "set" {
			tx.write("SADD", c.key, c.words...)
		} else if !c.waits() {
			tx.write("ZADD", c.key, c.words...)
		}
	}
	tx.Writes = append(tx.Writes, p.hashes...)
	if len(p.strings) > 0 {
		tx.write("MSET", p.strings[0], p.strings[1:]...)
	}
	for column, id := range p.highest {
		counter := p.keys.Seq()
		if p.table.Columns[column].Hidden {
			counter = p.keys.RowIDs()
		}
		tx.expect(isOneOf("none", "string"), "TYPE", counter)
		raise := p.view.Conn().B().Eval().Script(raiseSource).Numkeys(1).Key(counter).Arg(id.String())
		tx.Writes = append(tx.Writes, raise.Build())
	}
}
