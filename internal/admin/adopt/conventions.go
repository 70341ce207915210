package adopt

import (
	"maps"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/store"
)

// conventions are how the program that wrote a table's rows stores values. The survey
// allows all of them, and the table then keeps up those that were found.
type conventions struct {
	// spelled counts, by column, the texts such as True that it has in place of numbers.
	spelled map[int]map[string]int64
	// quoted counts, by column, its numbers that are JSON strings, and filled all its values.
	quoted, filled []int64
	// expiring says that a row's key has a Redis TTL.
	expiring bool
}

func newConventions(t *schema.Table) conventions {
	width := len(t.Columns)
	return conventions{spelled: map[int]map[string]int64{}, quoted: make([]int64, width), filled: make([]int64, width)}
}

// allowConventions returns the definition of t for the survey.
func allowConventions(def schema.Definition, t *schema.Table) schema.Definition {
	def.Spellings = map[string]schema.Spelling{}
	for column, c := range t.Columns {
		if t.MaySpell(column) {
			def.Spellings[c.Stored] = schema.Spelling{}
		}
	}
	def.Options.RedisExpiry = t.Def.Options.Expires && t.HasKeyPerRow()
	return def
}

func (c *conventions) note(s *store.Specimen) {
	c.expiring = c.expiring || s.Expiring
	for column, text := range s.Spelled {
		if c.spelled[column] == nil {
			c.spelled[column] = map[string]int64{}
		}
		c.spelled[column][strings.Clone(text)]++
	}
	for _, column := range s.Quoted {
		c.quoted[column]++
	}
	for column, v := range s.Row {
		if !v.IsNull() {
			c.filled[column]++
		}
	}
}

// keep returns the definition of t with the conventions that were found.
func (c *conventions) keep(def schema.Definition, t *schema.Table) schema.Definition {
	def.Options.RedisExpiry = def.Options.RedisExpiry || c.expiring
	for column := range t.Columns {
		quoted := 2*c.quoted[column] > c.filled[column]
		if !quoted && c.spelled[column] == nil {
			continue
		}
		if def.Spellings == nil {
			def.Spellings = map[string]schema.Spelling{}
		}
		spelling := usualSpelling(&t.Columns[column], c.spelled[column])
		spelling.Quoted = quoted
		def.Spellings[t.Columns[column].Stored] = spelling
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
