package store

import (
	"embed"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/conn"
	"github.com/relkey/relkey/internal/keys"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/value"
)

//go:embed lua/fill/raise.lua
var fillFiles embed.FS

var raiseSource = conn.MustLua(fillFiles, "lua/fill/raise")

// plainBatch is new rows as ordinary commands.
type plainBatch struct {
	*table
	view *View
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
	kind  schema.Kind
	key   string
	words []string
}

func newPlainBatch(v *View, t *table, rows int) *plainBatch {
	keyed := rows * (1 + len(t.uniques))
	p := &plainBatch{
		table: t, view: v, claims: make([]string, 0, keyed), absent: make([]string, 0, keyed),
		collections: []collection{{schema.Primary, t.keys.Index(t.Table.Primary, nil), make([]string, 0, 2*rows)}},
		positions:   map[string]int{}, highest: map[int]value.Value{},
	}
	for i, c := range t.Table.Columns {
		if c.Auto || c.Hidden {
			p.highest[i] = value.Int(0)
		}
	}
	return p
}

// add reports false for a row that is refused, or that needs an id.
func (p *plainBatch) add(given schema.Row) bool {
	t := p.Table
	row, err := p.view.AdmitRow(t, given)
	if err != nil || CheckScores(t, row) != nil {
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
	p.claims, p.collections[0].words = append(p.claims, member), append(p.collections[0].words, "0", member)
	for _, ix := range t.Indexes {
		for _, entry := range p.keys.IndexEntries(ix, row) {
			p.addEntry(entry)
		}
	}
	p.addBody(row)
	return true
}

func (p *plainBatch) addEntry(entry keys.Entry) {
	kind := entry.Index.Kind
	if kind == schema.Unique {
		p.claims, p.absent, p.strings = append(p.claims, entry.Key), append(p.absent, entry.Key), append(p.strings, entry.Key, entry.Member)
		return
	}
	at, known := p.positions[entry.Key]
	if !known {
		at, p.positions[entry.Key] = len(p.collections), len(p.collections)
		p.collections = append(p.collections, collection{kind: kind, key: entry.Key})
	}
	switch c := &p.collections[at]; kind {
	case schema.Set:
		c.words = append(c.words, entry.Member)
	case schema.Score:
		c.words = append(c.words, entry.Score, entry.Member)
	default:
		c.words = append(c.words, "0", entry.Member)
	}
}

func (p *plainBatch) addBody(row schema.Row) {
	for _, cell := range p.keys.Cells() {
		key := cell.Pattern.Key(row)
		if p.absent = append(p.absent, key); !row[cell.Column].IsNull() {
			p.strings = append(p.strings, key, p.wire(cell.Column, row[cell.Column]))
		}
	}
	if p.Table.Layout != schema.Hash {
		return
	}
	key := p.keys.Row().Key(row)
	p.absent, p.scratch = append(p.absent, key), p.scratch[:0]
	for i, v := range row {
		if !v.IsNull() {
			p.scratch = append(p.scratch, p.fields[i], p.wire(i, v))
		}
	}
	p.hashes = append(p.hashes, p.command("HSET", key, p.scratch...))
}

// command builds a command whose keys all share the slot of the first.
func (p *plainBatch) command(name, key string, rest ...string) rueidis.Completed {
	return p.view.conn.B().Arbitrary(name).Keys(key).Args(rest...).Build()
}

func (p *plainBatch) transaction() conn.Transaction {
	version := p.guards[0]
	tx := conn.Transaction{Watch: version}
	// Each read comes with the test of its reply.
	var tests []func(*rueidis.RedisMessage) bool
	expect := func(read rueidis.Completed, test func(*rueidis.RedisMessage) bool) {
		tx.Reads, tests = append(tx.Reads, read), append(tests, test)
	}
	expect(p.command("HGET", version, p.field), isOneOf(p.Revision))
	if len(p.absent) > 0 {
		expect(p.command("EXISTS", p.absent[0], p.absent[1:]...), func(reply *rueidis.RedisMessage) bool {
			found, err := reply.AsInt64()
			return found == 0 && err == nil
		})
	}
	// A row with no hash of its own may show only in ##rows.
	if rows := p.collections[0]; p.Table.Layout != schema.Hash {
		var members []string
		for pair := range slices.Chunk(rows.words, 2) {
			members = append(members, pair[1])
		}
		expect(p.command("ZMSCORE", rows.key, members...), func(reply *rueidis.RedisMessage) bool {
			scores, err := reply.ToArray()
			return err == nil && !slices.ContainsFunc(scores, func(score rueidis.RedisMessage) bool { return !score.IsNil() })
		})
	}
	for _, c := range p.collections {
		name := "ZADD"
		if c.kind == schema.Set {
			name = "SADD"
		}
		expect(p.command("TYPE", c.key), isOneOf("none", keys.RedisType(c.kind)))
		tx.Writes = append(tx.Writes, p.command(name, c.key, c.words...))
	}
	if tx.Writes = append(tx.Writes, p.hashes...); len(p.strings) > 0 {
		tx.Writes = append(tx.Writes, p.command("MSET", p.strings[0], p.strings[1:]...))
	}
	for column, id := range p.highest {
		counter := p.keys.Seq()
		if p.Table.Columns[column].Hidden {
			counter = p.keys.RowIDs()
		}
		expect(p.command("TYPE", counter), isOneOf("none", "string"))
		tx.Writes = append(tx.Writes, p.view.conn.B().Eval().Script(raiseSource).Numkeys(1).Key(counter).Arg(id.String()).Build())
	}
	tx.Allows = func(replies []rueidis.RedisMessage) bool {
		for i, test := range tests {
			if !test(&replies[i]) {
				return false
			}
		}
		return true
	}
	return tx
}

func isOneOf(texts ...string) func(*rueidis.RedisMessage) bool {
	return func(reply *rueidis.RedisMessage) bool {
		text, err := reply.ToString()
		return err == nil && slices.Contains(texts, text)
	}
}
