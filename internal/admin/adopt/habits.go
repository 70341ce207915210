package adopt

import (
	"maps"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/store"
)

// habits are what a table's rows show of the program that wrote them. The survey allows
// every habit, and the table then keeps up those that were found.
type habits struct {
	// spelled counts, by column, the texts such as True that it has in place of numbers.
	spelled map[int]map[string]int64
	// expiring says that a row's key has a Redis TTL.
	expiring bool
}

// allowHabits returns the definition of t for the survey.
func allowHabits(def schema.Definition, t *schema.Table) schema.Definition {
	def.Spellings = map[string]schema.Spelling{}
	for column, c := range t.Columns {
		if t.MaySpell(column) {
			def.Spellings[c.Stored] = schema.Spelling{}
		}
	}
	def.Options.RedisExpiry = t.Def.Options.Expires && t.HasKeyPerRow()
	return def
}

func (h *habits) note(s *store.Specimen) {
	h.expiring = h.expiring || s.Expiring
	for column, text := range s.Spelled {
		if h.spelled[column] == nil {
			h.spelled[column] = map[string]int64{}
		}
		h.spelled[column][strings.Clone(text)]++
	}
}

// keep returns the definition of t with the habits that were found.
func (h *habits) keep(def schema.Definition, t *schema.Table) schema.Definition {
	def.Options.RedisExpiry = def.Options.RedisExpiry || h.expiring
	for column, counts := range h.spelled {
		if def.Spellings == nil {
			def.Spellings = map[string]schema.Spelling{}
		}
		def.Spellings[t.Columns[column].Stored] = usualSpelling(&t.Columns[column], counts)
	}
	return def
}

// usualSpelling gives a BOOL the case of its commonest word.
func usualSpelling(c *schema.Column, counts map[string]int64) schema.Spelling {
	s, usual := schema.Spelling{Empty: counts[""] > 0}, ""
	for _, text := range slices.Sorted(maps.Keys(counts)) {
		if text != "" && (usual == "" || counts[text] > counts[usual]) {
			usual = text
		}
	}
	switch {
	case usual == "" || c.Type.Base != value.TypeTinyInt || c.Type.Length != 1:
	case usual == strings.ToLower(usual):
		s.True, s.False = "true", "false"
	case usual == strings.ToUpper(usual):
		s.True, s.False = "TRUE", "FALSE"
	default:
		s.True, s.False = "True", "False"
	}
	return s
}
