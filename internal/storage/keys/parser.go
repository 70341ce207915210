package keys

import (
	"regexp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Parser reads key names back: it finds the template that a key belongs to.
type Parser struct {
	matchers []matcher
	// parts has the matchers of partitions under their prefixes, since there may be thousands.
	parts map[string][]matcher
}

type matcher struct {
	claim        *Claim
	exact, loose *regexp.Regexp
}

// Match is a key, read under a template.
type Match struct {
	*Claim
	// Texts are the parts of the key in the place of the template's values.
	Texts []string
	// Values has the values that they encode in their columns, or is nil if they encode none.
	Values schema.Row
}

// NewParser returns the parser of the given tables.
func NewParser(tables []*Table) *Parser {
	r := &Parser{parts: map[string][]matcher{}}
	for _, k := range tables {
		r.matchers = k.addMatchers(r.matchers)
		for _, part := range k.parts {
			r.parts[part.space.prefix] = part.addMatchers(r.parts[part.space.prefix])
		}
	}
	return r
}

// addMatchers keeps the matchers in order of rank. The whole of a partitioned table has only its counter.
func (k *Table) addMatchers(matchers []matcher) []matcher {
	for _, claim := range k.Claims() {
		if k.parts == nil || !claim.Row && claim.Index == nil {
			matchers = append(matchers, matcher{&claim, claim.Pattern.Regexp(), claim.Pattern.looseRegexp()})
		}
	}
	slices.SortStableFunc(matchers, func(x, y matcher) int { return y.claim.rank() - x.claim.rank() })
	return matchers
}

// Find returns the template that owns a key.
func (r *Parser) Find(key string) (Match, bool) {
	return r.search(key, func(p matcher) *regexp.Regexp { return p.exact })
}

// Near returns a template that would fit a key if its values were escaped and
// its numbers had no padding.
func (r *Parser) Near(key string) (Match, bool) {
	return r.search(key, func(p matcher) *regexp.Regexp { return p.loose })
}

func (r *Parser) search(key string, pick func(matcher) *regexp.Regexp) (Match, bool) {
	matchers := r.parts[key[:min(strings.Index(key, "}:")+2, len(key))]]
	if matchers == nil {
		matchers = r.matchers
	}
	for _, p := range matchers {
		parts := p.claim.Pattern.parts
		if !strings.HasPrefix(key, parts[0].Literal) || !strings.HasSuffix(key, parts[len(parts)-1].Literal) {
			continue
		}
		if texts := pick(p).FindStringSubmatch(key); texts != nil {
			return Match{p.claim, texts[1:], p.claim.Pattern.read(texts[1:])}, true
		}
	}
	return Match{}, false
}

func (p Pattern) looseRegexp() *regexp.Regexp {
	return regexp.MustCompile("(?s)^" + p.render(regexp.QuoteMeta, func(part schema.Part) string {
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
		texts = texts[1:]
		if text == Null && !c.NotNull {
			continue
		}
		if plain, escaped := Unescape(text); escaped && !part.Raw {
			text = plain
		}
		var err error
		row[part.Column], err = c.Type.Parse(text)
		if err != nil {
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
		return c.Index.Traits().RedisType
	case c.Row && c.Table.Layout == schema.Hash:
		return "hash"
	case !c.Row && strings.HasSuffix(c.Pattern.parts[0].Literal, ":##expiry"):
		return "zset"
	case !c.Row && strings.HasSuffix(c.Pattern.parts[0].Literal, ":##copies"):
		return "hash"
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
