package draft

import (
	"context"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// draftPairs makes a table of each family of sets or sorted sets, in which each member is a row.
func (d *drafter) draftPairs(ctx context.Context) error {
	all := slices.DeleteFunc(families(d.keys), func(f *family) bool { return f.kind != "set" && f.kind != "zset" || f.expires() })
	for _, f := range all {
		if f.claimed() {
			continue
		}
		if err := d.readEntries(ctx, f.keys); err != nil {
			return err
		}
		d.claim(f.has)
		def, link := d.definePairs(f)
		sides := []*family{f}
		for _, other := range all {
			reversed, err := d.reverses(ctx, other, f)
			if err != nil {
				return err
			}
			if reversed {
				sides = append(sides, other)
				d.claim(other.has)
				break
			}
		}
		for side, f := range sides {
			def.Indexes = append(def.Indexes, pairIndex(def.Columns, side, f, link))
		}
		d.tables = append(d.tables, def)
	}
	return nil
}

// definePairs also reports whether the sets can be those of a link table, whose members are escaped.
func (d *drafter) definePairs(f *family) (def schema.Definition, link bool) {
	var scores []cell
	numbered, link := true, f.kind == "set"
	for _, k := range f.keys {
		for _, e := range k.entries {
			scores = append(scores, cell{text: e.beside})
			numbered = numbered && integer.MatchString(e.member)
			link = link && !strings.ContainsAny(e.member, ":,%#{}")
		}
	}
	column := func(name string, numbered bool) schema.Column {
		c := schema.Column{Name: name, Type: value.Type{Base: value.TypeBigInt}, NotNull: true}
		if !numbered {
			c.Type = shortText
			c.Type.Collation = value.Binary
		}
		return c
	}
	def = schema.Definition{
		Name: d.tableName(f.pattern, true), PrimaryKey: []string{"owner", "member"},
		Columns: []schema.Column{column("owner", f.numbered), column("member", numbered)},
	}
	if f.kind == "zset" {
		score := column("score", true)
		if !typeOf(scores).IsInteger() {
			score.Type = value.Type{Base: value.TypeDouble}
		}
		def.Columns = append(def.Columns, score)
	}
	return def, link
}

// reverses reports whether a family has the pairs of f the other way round, as following has those of followers.
func (d *drafter) reverses(ctx context.Context, other, f *family) (bool, error) {
	if other.claimed() || other.kind != f.kind {
		return false, nil
	}
	command := map[string]string{"set": "SISMEMBER", "zset": "ZSCORE"}[f.kind]
	var commands [][]string
	for _, k := range f.keys[:min(len(f.keys), keysPerTest)] {
		for _, e := range k.entries {
			commands = append(commands, []string{command, other.key(e.member), f.id(k)})
		}
	}
	return d.mostAnswer(ctx, commands)
}

func pairIndex(columns []schema.Column, side int, f *family, link bool) schema.IndexDef {
	names, template := []string{columns[side].Name}, f.template(columns[side])
	switch {
	case link:
		return schema.IndexDef{Kind: schema.Set, Columns: names, Template: template}
	case f.kind == "set":
		return schema.IndexDef{Kind: schema.Sorted, Columns: names, Mirror: schema.MirrorSet, MirrorKey: template}
	}
	return schema.IndexDef{Kind: schema.Sorted, Columns: append(names, "score"), Mirror: schema.MirrorZSet, MirrorKey: template}
}
