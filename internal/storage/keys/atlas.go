package keys

import (
	"regexp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Atlas reads key names back: it finds the template that a key belongs to.
type Atlas struct {
	pages []page
	// parts has the pages of partitions under their prefixes, since there may be thousands.
	parts map[string][]page
}

type page struct {
	claim        *Claim
	exact, loose *regexp.Regexp
}

// Sighting is a key, read under a template.
type Sighting struct {
	*Claim
	// Texts are the parts of the key in the place of the template's values.
	Texts []string
	// Values has the values that they spell in their columns, or is nil if they spell none.
	Values schema.Row
}

// NewAtlas returns the atlas of the given tables.
func NewAtlas(tables []*Table) *Atlas {
	a := &Atlas{parts: map[string][]page{}}
	for _, k := range tables {
		a.pages = k.addPages(a.pages)
		for _, part := range k.parts {
			a.parts[part.space.prefix] = part.addPages(a.parts[part.space.prefix])
		}
	}
	return a
}

// addPages keeps the pages in order of rank. The whole of a partitioned table has only its counter.
func (k *Table) addPages(pages []page) []page {
	for _, claim := range k.Claims() {
		if k.parts == nil || !claim.Row && claim.Index == nil {
			pages = append(pages, page{&claim, claim.Pattern.Regexp(), claim.Pattern.looseRegexp()})
		}
	}
	slices.SortStableFunc(pages, func(x, y page) int { return y.claim.rank() - x.claim.rank() })
	return pages
}

// Find returns the template that owns a key.
func (a *Atlas) Find(key string) (Sighting, bool) {
	return a.search(key, func(p page) *regexp.Regexp { return p.exact })
}

// Near returns a template that would fit a key if its values were escaped and
// its numbers had no padding.
func (a *Atlas) Near(key string) (Sighting, bool) {
	return a.search(key, func(p page) *regexp.Regexp { return p.loose })
}

func (a *Atlas) search(key string, matcher func(page) *regexp.Regexp) (Sighting, bool) {
	pages := a.parts[key[:min(strings.Index(key, "}:")+2, len(key))]]
	if pages == nil {
		pages = a.pages
	}
	for _, p := range pages {
		parts := p.claim.Pattern.parts
		if !strings.HasPrefix(key, parts[0].Literal) || !strings.HasSuffix(key, parts[len(parts)-1].Literal) {
			continue
		}
		if texts := matcher(p).FindStringSubmatch(key); texts != nil {
			return Sighting{p.claim, texts[1:], p.claim.Pattern.read(texts[1:])}, true
		}
	}
	return Sighting{}, false
}

func (p Pattern) looseRegexp() *regexp.Regexp {
	return regexp.MustCompile("(?s)^" + p.spell(regexp.QuoteMeta, func(part schema.Part) string {
		if ClassOf(p.table.Columns[part.Column].Type) == ClassInteger {
			return "([-+]?[0-9]+)"
		}
		return "(.*)"
	}) + "$")
}

func (p Pattern) read(texts []string) schema.Row {
	row := make(schema.Row, len(p.table.Columns))
	for _, part := range p.parts {
		if !part.IsValue() || part.Chunk {
			continue
		}
		c, text := &p.table.Columns[part.Column], texts[0]
		if texts = texts[1:]; text == Null && !c.NotNull {
			continue
		}
		if plain, escaped := Unescape(text); escaped && !part.Raw {
			text = plain
		}
		var err error
		if row[part.Column], err = c.Type.Parse(text); err != nil {
			return nil
		}
		// Any text parses as a UUID, and only a write checks it.
		if _, err := c.Type.Coerce(row[part.Column]); err != nil && c.Type.Base == value.TypeUUID {
			return nil
		}
	}
	return row
}

// Wide reports whether the template is a table's own and takes any text, so that
// other programs' keys may parse under it by chance.
func (c Claim) Wide() bool {
	return c.Custom && slices.ContainsFunc(c.Pattern.parts, func(part schema.Part) bool {
		return part.IsValue() && ClassOf(c.Table.Columns[part.Column].Type) != ClassInteger
	})
}

// Type returns the Redis type of the template's keys.
func (c Claim) Type() string {
	switch {
	case c.Index != nil && !c.IsChunk():
		return RedisType(c.Index.Kind)
	case c.Row && c.Table.Layout == schema.Hash:
		return "hash"
	case !c.Row && strings.HasSuffix(c.Pattern.parts[0].Literal, ":##expiry"):
		return "zset"
	default:
		return "string"
	}
}

// Stem returns the start of the template, up to the first colon after the namespace.
func (p Pattern) Stem() string {
	start := p.parts[0].Literal
	skip := 0
	if strings.HasPrefix(start, "{") {
		skip = strings.Index(start, "}:") + 2
	}
	if colon := strings.IndexByte(start[skip:], ':'); colon >= 0 {
		return start[:skip+colon+1]
	}
	return start
}

// QuoteGlob returns the SCAN pattern that matches just the given text.
func QuoteGlob(text string) string { return globQuoter.Replace(text) }

var globQuoter = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
