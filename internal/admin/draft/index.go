package draft

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

const (
	// triesPerGroup is how many keys of a group a table may fail to explain, before it leaves the rest.
	triesPerGroup = 20
	// keysPerTest is how many keys a guess is held against.
	keysPerTest = 12
)

var (
	counterName = regexp.MustCompile(`(?i)id$|ids$|seq|next|counter`)
	everyone    = regexp.MustCompile(`(?i)^(all|ids?|set|index|keys|list|s|[-_:.])*$`)
)

// stem is what the names of a table's other keys are likely to contain.
func (t *table) stem() string { return strings.TrimSuffix(strings.ToLower(t.def.Name), "s") }

// findCounter looks for a number that is named like the table's counter, and that no id is above.
func (d *drafter) findCounter(t *table) {
	highest := int64(0)
	for id := range t.rows {
		n, _ := strconv.ParseInt(id, 10, 64) // Any other id counts as 0.
		highest = max(highest, n)
	}
	at := slices.IndexFunc(d.keys, func(k *key) bool {
		if k.kind != "string" || len(k.entries) == 0 || !fitsTemplate(k.name) {
			return false
		}
		last, err := strconv.ParseInt(k.entries[0].member, 10, 64)
		before, after, named := strings.Cut(strings.ToLower(k.name), t.stem())
		// user:ann:id holds a number too.
		return err == nil && last >= highest && named && strings.Count(after, ":") < 2 && counterName.MatchString(before+after)
	})
	if at >= 0 && t.families[0].numbered {
		t.def.Columns[0].Auto, t.def.Options.Seq = true, d.keys[at].name
		d.claim(func(k *key) bool { return k.name == t.def.Options.Seq })
	}
}

// guess is a way in which keys may index a table. Its columns are positions in the definition, or -1.
type guess struct {
	kinship
	// owner is the column whose value is in the key's name. Without one, the prefix is the whole name.
	owner int
	// beside is the column that is a hash's field or a sorted set's score.
	beside int
	// byName says that the members are the names of the rows' keys, and not their ids.
	byName bool
}

func (g guess) covers(k *key) bool {
	text, ok := g.cut(k.name)
	return ok && k.kind == g.kind && (g.owner >= 0 || text == "")
}

func (g guess) id(t *table, member string) string {
	if !g.byName {
		return member
	}
	id, _ := t.families[0].cut(member)
	return id
}

func (t *table) text(id string, column int) (string, bool) {
	if column == 0 {
		return id, t.rows[id] != nil
	}
	c, ok := t.rows[id][t.def.Columns[column].Name]
	return c.text, ok
}

// holds reports whether an entry of a key is as its row calls for.
func (g guess) holds(t *table, k *key, e entry) bool {
	id := g.id(t, e.member)
	if g.owner >= 0 {
		if text, ok := t.text(id, g.owner); !ok || g.key(text) != k.name {
			return false
		}
	}
	text, ok := t.text(id, max(g.beside, 0))
	if !ok || g.kind != "zset" {
		return ok && (g.beside < 0 || text == e.beside)
	}
	typ := t.def.Columns[g.beside].Type
	v, err := typ.Coerce(value.Text(text))
	if err != nil {
		return false
	}
	want, exact := keys.Score(typ, v)
	got, err := strconv.ParseFloat(e.beside, 64)
	return err == nil && exact && got == want
}

func (d *drafter) findIndexes(ctx context.Context, t *table) error {
	failures := map[string]int{}
	for _, k := range slices.Clone(d.keys) {
		if k.claimed || k.expires || failures[k.group] == triesPerGroup {
			continue
		}
		g, found, err := d.explain(ctx, t, k)
		if err != nil {
			return err
		}
		if !found {
			failures[k.group]++
			continue
		}
		t.def.Indexes = append(t.def.Indexes, g.index(t))
		d.claim(g.covers)
	}
	return nil
}

// explain returns the first guess that a key suggests and that most entries bear out.
func (d *drafter) explain(ctx context.Context, t *table, k *key) (guess, bool, error) {
	// The other kinds of index hold only ids.
	named := k.kind == "set" || k.kind == "zset" || k.kind == "hash"
	for _, byName := range []bool{false, true} {
		base := guess{kinship: kinship{pattern{prefix: k.name}, k.kind}, owner: -1, beside: -1, byName: byName}
		if byName && (!named || t.layout == schema.Columns) {
			break
		}
		if err := d.readIndexed(ctx, t, base, []*key{k}); err != nil {
			return base, false, err
		}
		for _, g := range t.guesses(base, k) {
			if good, err := d.test(ctx, t, g); good || err != nil {
				return g, good, err
			}
		}
	}
	return guess{}, false, nil
}

// readIndexed reads some entries of the keys, and the rows that they lead to.
func (d *drafter) readIndexed(ctx context.Context, t *table, g guess, indexes []*key) error {
	if err := d.readEntries(ctx, indexes); err != nil {
		return err
	}
	var ids []string
	for _, k := range indexes {
		for _, e := range k.entries {
			if id := g.id(t, e.member); id != "" && (!t.families[0].numbered || integer.MatchString(id)) {
				ids = append(ids, id)
			}
		}
	}
	return d.readRows(ctx, t, ids)
}

// guesses returns those that hold for some entry of a key.
func (t *table) guesses(base guess, k *key) (all []guess) {
	for _, e := range k.entries {
		for _, g := range t.namings(base, k, base.id(t, e.member)) {
			for _, beside := range t.besides(g) {
				g.beside = beside
				if g.holds(t, k, e) && fitsTemplate(g.key("")) && !slices.Contains(all, g) {
					all = append(all, g)
				}
			}
		}
	}
	return all
}

// namings returns a guess for each column whose value in a row is a segment of the key's name, and then one with none.
func (t *table) namings(base guess, k *key, id string) (all []guess) {
	for column := 1; column < len(t.def.Columns) && k.kind != "hash"; column++ {
		text, _ := t.text(id, column)
		c := t.def.Columns[column]
		at := strings.LastIndex(k.name+":", ":"+text+":")
		if at > 0 && text != "" && fitsTemplate(c.Name) && (c.Type.IsInteger() || c.Type.Base == value.TypeVarChar) {
			g := base
			g.pattern, g.owner = pattern{k.name[:at+1], k.name[at+1+len(text):]}, column
			all = append(all, g)
		}
	}
	if k.kind != "string" {
		all = append(all, base)
	}
	return all
}

// besides returns the columns that may be the field or the score.
func (t *table) besides(g guess) (columns []int) {
	if g.kind != "hash" && g.kind != "zset" {
		return []int{-1}
	}
	for column, c := range t.def.Columns {
		text := c.Type.Kind().IsString()
		if column != g.owner && (g.kind == "zset" && !text || g.kind == "hash" && (!text || c.Type.Base == value.TypeVarChar)) {
			columns = append(columns, column)
		}
	}
	return columns
}

func (d *drafter) test(ctx context.Context, t *table, g guess) (bool, error) {
	if g.kind == "set" && g.owner < 0 {
		return d.hasAll(ctx, t, g)
	}
	covered := slices.DeleteFunc(slices.Clone(d.keys), func(k *key) bool { return !g.covers(k) })
	covered = covered[:min(len(covered), keysPerTest)]
	err := d.readIndexed(ctx, t, g, covered)
	lead := 0
	for _, k := range covered {
		for _, e := range k.entries {
			lead--
			if g.holds(t, k, e) {
				lead += 2
			}
		}
	}
	return lead > 0, err
}

// hasAll reports whether a set is that of all ids. An adoption would add every row to
// it, so a set such as user:admins must not pass, even while it has them all.
func (d *drafter) hasAll(ctx context.Context, t *table, g guess) (bool, error) {
	before, after, named := strings.Cut(strings.ToLower(g.prefix), t.stem())
	// The name may start as those of the rows do.
	shared, _, _ := strings.Cut(strings.ToLower(t.families[0].prefix), t.stem())
	before = strings.TrimPrefix(before, shared)
	if !named || !everyone.MatchString(before+after) {
		return false, nil
	}
	var commands [][]string
	for id, r := range t.rows {
		if g.byName {
			id = t.families[0].key(id)
		}
		if r != nil {
			commands = append(commands, []string{"SISMEMBER", g.prefix, id})
		}
	}
	return d.mostAnswer(ctx, commands)
}

// mostAnswer reports whether most of some commands find what they ask for.
func (d *drafter) mostAnswer(ctx context.Context, commands [][]string) (bool, error) {
	found := 0
	err := d.ask(ctx, commands, func(_ int, reply rueidis.RedisMessage) {
		if n, _ := reply.AsInt64(); n == 1 || !reply.IsInt64() {
			found++
		}
	})
	return 2*found > len(commands), err
}

// index returns the declaration of a guess.
func (g guess) index(t *table) schema.IndexDef {
	ix, template := schema.IndexDef{Kind: schema.Sorted}, g.prefix
	for _, column := range []int{g.owner, g.beside} {
		if column >= 0 {
			ix.Columns = append(ix.Columns, t.def.Columns[column].Name)
		}
	}
	if g.owner >= 0 {
		template = g.template(t.def.Columns[g.owner])
	}
	if g.byName {
		ix.Member = t.def.Options.Row
	}
	// Only a mirror keeps a member that is text as it is.
	plain := t.families[0].numbered
	switch {
	case g.kind == "string":
		ix.Kind, ix.Template = schema.Unique, template
	case g.kind == "hash":
		ix.Kind, ix.Mirror, ix.MirrorKey = schema.Unique, schema.MirrorHash, template
	case g.kind == "set" && g.owner >= 0 && plain && !g.byName:
		ix.Kind, ix.Template = schema.Set, template
	case g.kind == "set":
		ix.Mirror, ix.MirrorKey = schema.MirrorSet, template
	case g.owner < 0 && plain:
		ix.Kind, ix.Template = schema.Score, template
	default:
		ix.Mirror, ix.MirrorKey = schema.MirrorZSet, template
	}
	if ix.Columns == nil {
		ix.Columns = t.def.PrimaryKey
	}
	return ix
}
