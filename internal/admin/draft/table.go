package draft

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// lastByte bounds what is read of one string.
const lastByte = "262143"

// table is a table that is being drafted.
type table struct {
	// families has one for each column in the columns layout, and else one.
	families []*family
	layout   schema.Layout
	// single says that a row is one plain string.
	single bool
	// rows are by id, and nil for an id that has none.
	rows map[string]row
	def  schema.Definition
}

// row has the values of a row by field.
type row map[string]cell

var plainName = regexp.MustCompile(`^:[\pL_][\pL\d_.-]*$`)

// candidates returns the families that may hold rows, the likeliest first.
func candidates(all []*family) []*table {
	var whole, columns, singles []*table
	for _, f := range all {
		switch {
		case f.kind == "hash":
			whole = append(whole, &table{families: []*family{f}, layout: schema.Hash})
		case f.kind == jsonKind:
			whole = append(whole, &table{families: []*family{f}, layout: schema.JSON})
		case f.kind != "string":
		case f.expires() || f.numbered && f.suffix == "":
			singles = append(singles, &table{families: []*family{f}, layout: schema.Columns, single: true})
		case f.numbered && plainName.MatchString(f.suffix):
			at := slices.IndexFunc(columns, func(t *table) bool { return t.families[0].prefix == f.prefix })
			if at < 0 {
				at, columns = len(columns), append(columns, &table{layout: schema.Columns})
			}
			columns[at].families = append(columns[at].families, f)
		}
	}
	slices.SortStableFunc(columns, func(a, b *table) int { return cmp.Compare(len(b.families), len(a.families)) })
	return slices.Concat(whole, columns, singles)
}

func (d *drafter) draftTable(ctx context.Context, t *table) error {
	t.families = slices.DeleteFunc(t.families, (*family).claimed)
	if len(t.families) == 0 {
		return nil
	}
	var ids []string
	for _, f := range t.families {
		for _, k := range f.keys {
			ids = append(ids, f.id(k))
		}
	}
	t.rows = map[string]row{}
	if err := d.readRows(ctx, t, ids[:min(len(ids), 2*sampleSize)]); err != nil {
		return err
	}
	if !d.define(t) {
		return nil
	}
	d.claim(func(k *key) bool { return slices.ContainsFunc(t.families, func(f *family) bool { return f.has(k) }) })
	d.findCounter(t)
	err := cmp.Or(d.findLifetime(ctx, t), d.findIndexes(ctx, t))
	d.tables = append(d.tables, t.def)
	return err
}

// readRows reads those that it has not yet.
func (d *drafter) readRows(ctx context.Context, t *table, ids []string) error {
	var commands [][]string
	var wanted []string
	for _, id := range ids {
		if _, read := t.rows[id]; read {
			continue
		}
		t.rows[id], wanted = nil, append(wanted, id)
		for _, f := range t.families {
			if t.layout == schema.Hash {
				commands = append(commands, []string{"HSCAN", f.key(id), "0", "COUNT", "1000"})
			} else {
				commands = append(commands, []string{"GETRANGE", f.key(id), "0", lastByte})
			}
		}
	}
	return d.ask(ctx, commands, func(i int, reply rueidis.RedisMessage) {
		id, cells := wanted[i/len(t.families)], t.decode(t.families[i%len(t.families)], reply)
		if len(cells) > 0 && t.rows[id] == nil {
			t.rows[id] = row{}
		}
		maps.Copy(t.rows[id], cells)
	})
}

func (t *table) decode(f *family, reply rueidis.RedisMessage) row {
	cells := row{}
	if t.layout == schema.Hash {
		page, _ := reply.AsScanEntry() // It is no error.
		for pair := range slices.Chunk(page.Elements, 2) {
			cells[pair[0]] = cell{text: pair[len(pair)-1]}
		}
		return cells
	}
	text, _ := reply.ToString()
	switch {
	case text == "":
	case t.single:
		cells["value"] = cell{text: text}
	case t.layout == schema.Columns:
		cells[f.suffix[1:]] = cell{text: text}
	default:
		var members map[string]json.RawMessage
		_ = json.Unmarshal([]byte(text), &members) // What is no object has no members.
		for name, token := range members {
			if string(token) != "null" {
				cells[name] = jsonCell(token)
			}
		}
	}
	return cells
}

// mostFields is more than a row has, so that the hash is likelier a map.
const mostFields = 200

// define gives the table its columns, and reports whether it has any.
func (d *drafter) define(t *table) bool {
	fields := map[string][]cell{}
	for _, r := range t.rows {
		for name, c := range r {
			fields[name] = append(fields[name], c)
		}
	}
	if len(fields) == 0 || len(fields) > mostFields {
		return false
	}
	f := t.families[0]
	id := schema.Column{Name: t.keyName(fields), Type: shortText, NotNull: true}
	if f.numbered {
		id.Type = value.Type{Base: value.TypeBigInt}
	}
	names := f.pattern
	if t.layout == schema.Columns && !t.single {
		names.suffix = ""
	}
	t.def = schema.Definition{Name: d.tableName(names, false), Columns: []schema.Column{id}, PrimaryKey: []string{id.Name}}
	t.def.Options = schema.Options{Layout: t.layout, Row: names.template(id)}
	if t.layout == schema.Columns && !t.single {
		t.def.Options.Row += ":<column>"
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		taken := slices.ContainsFunc(t.def.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) })
		if !taken && name != "" && len(name) <= schema.MaxNameLength && utf8.ValidString(name) && !strings.Contains(name, "\x00") {
			t.def.Columns = append(t.def.Columns, schema.Column{Name: name, Type: typeOf(fields[name]), NotNull: t.single})
		}
	}
	return true
}

// keyName returns the field that repeats the id in the key's name, or a name that no field has.
func (t *table) keyName(fields map[string][]cell) string {
	names := slices.Sorted(maps.Keys(fields))
	for _, name := range names {
		repeats := t.layout != schema.Columns && fitsTemplate(name) && (!t.families[0].numbered || idName.MatchString(name))
		for id, r := range t.rows {
			c, has := r[name]
			repeats = repeats && (!has || c.text == id)
		}
		if repeats {
			return name
		}
	}
	return schema.FreeName("id", func(name string) bool {
		return slices.ContainsFunc(names, func(field string) bool { return strings.EqualFold(field, name) })
	})
}

// findLifetime gives new rows the longest time to live that a row has left.
func (d *drafter) findLifetime(ctx context.Context, t *table) error {
	var commands [][]string
	for _, k := range t.families[0].keys {
		if k.expires {
			commands = append(commands, []string{"PTTL", k.name})
		}
	}
	return d.ask(ctx, commands, func(_ int, reply rueidis.RedisMessage) {
		millis, _ := reply.AsInt64() // It is no error.
		left := (time.Duration(millis)*time.Millisecond + time.Minute - 1).Truncate(time.Minute)
		t.def.Options.TTL, t.def.Options.RedisExpiry = max(t.def.Options.TTL, left, time.Minute), true
	})
}
