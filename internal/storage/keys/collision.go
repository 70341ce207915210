package keys

import (
	"regexp"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Claim is one template of one table, with the keys that parse under it.
type Claim struct {
	Table *schema.Table
	// Index is nil for a row's own keys and for bookkeeping.
	Index   *schema.Index
	Pattern Pattern
	// Custom is set when the table overrides the usual name.
	Custom bool
	// Row is set for the keys that hold a row.
	Row bool
}

// Claims returns every template of the table.
func (k *Table) Claims() []Claim {
	t, live := k.table, k.table.Stage == ""
	var out []Claim
	if t.Layout == schema.Hash || t.Layout == schema.JSON {
		out = append(out, Claim{Table: t, Pattern: k.row, Custom: live && t.Def.Options.Row != "", Row: true})
	}
	for _, cell := range k.cells {
		out = append(out, Claim{Table: t, Pattern: cell.Pattern, Custom: live && t.Def.Options.Row != "", Row: true})
	}
	for _, ix := range slices.Concat(t.Indexes, []*schema.Index{t.Primary}) {
		out = append(out, Claim{Table: t, Index: ix, Pattern: k.Pattern(ix), Custom: live && ix.Template != ""})
		if ix.Traits().Chunked {
			out = append(out, Claim{Table: t, Index: ix, Pattern: k.Chunks(ix)})
		}
	}
	for _, entry := range k.Bookkeeping() {
		custom := live && entry.Key == k.seq && t.Def.Options.Seq != ""
		out = append(out, Claim{Table: t, Pattern: Pattern{table: t}.literal(entry.Key), Custom: custom})
	}
	return out
}

// Registry holds the templates of all tables, to keep two things off one key.
// The usual names cannot collide, so it only looks at pairs with a custom template.
type Registry struct {
	claims   []Claim
	matchers []*regexp.Regexp
}

// NewRegistry returns the registry of the given tables.
func NewRegistry(tables []*Table) *Registry {
	var claims []Claim
	for _, k := range tables {
		claims = append(claims, k.Claims()...)
	}
	if !slices.ContainsFunc(claims, func(c Claim) bool { return c.Custom }) {
		return &Registry{}
	}
	y := &Registry{claims: claims}
	for _, claim := range claims {
		y.matchers = append(y.matchers, claim.Pattern.Regexp())
	}
	return y
}

// rank orders templates that overlap: a fixed key wins over one with escaped
// values, and that over one with a raw value. The loser's value is refused.
func (c Claim) rank() int {
	switch parts := c.Pattern.parts; {
	case len(parts) == 1:
		return 2
	case parts[1].Raw:
		return 0
	default:
		return 1
	}
}

// rival returns another template that a key of claim i belongs to as well, or instead.
func (y *Registry) rival(i int, key string) (Claim, bool) {
	for j, other := range y.claims {
		own := y.claims[i]
		if j != i && (other.Custom || own.Custom) && other.rank() >= own.rank() && y.matchers[j].MatchString(key) {
			return other, true
		}
	}
	return Claim{}, false
}

// CheckTemplates refuses a template whose keys would all parse under another.
func (y *Registry) CheckTemplates() error {
	for i, claim := range y.claims {
		// No template has these samples in its fixed text, so they match only through placeholders.
		key := claim.Pattern.render(func(literal string) string { return literal }, func(part schema.Part) string {
			if ClassOf(claim.Table.Columns[part.Column].Type) == ClassInteger {
				return "918273645546372819"
			}
			return "\uFFFF"
		})
		if other, found := y.rival(i, key); found {
			return fault.New(fault.ErrInvalid, "key template %s collides with %s of table %s",
				claim.Pattern, other.Pattern, other.Table.Name()).InTable(claim.Table.Name())
		}
	}
	return nil
}

// CheckRow refuses values that would give a key which parses under another
// template. It looks only at keys whose values are all given, that is, not NULL.
func (y *Registry) CheckRow(t *schema.Table, row schema.Row) error {
	for i, claim := range y.claims {
		parts := claim.Pattern.parts
		missing := func(p schema.Part) bool { return p.IsValue() && row[p.Column].IsNull() }
		if claim.Table != t || len(parts) == 1 || slices.ContainsFunc(parts, missing) {
			continue
		}
		for _, key := range claim.keysOf(row) {
			if other, found := y.rival(i, key); found {
				return fault.New(fault.ErrInvalid,
					"the value would give the key %q, which belongs to template %s of table %s",
					key, other.Pattern, other.Table.Name()).InColumn(t.Name(), t.Columns[parts[1].Column].Name)
			}
		}
	}
	return nil
}

func (c Claim) keysOf(row schema.Row) []string {
	column := c.Pattern.parts[1].Column
	if c.Table.Columns[column].Type.Base != value.TypeList {
		return []string{c.Pattern.Key(row)}
	}
	elements, _ := row[column].Elements()
	row = slices.Clone(row)
	for i, element := range elements {
		row[column] = value.Text(element)
		elements[i] = c.Pattern.Key(row)
	}
	return elements
}

// Custom reports whether any table overrides a name, so that rows need checking.
func (y *Registry) Custom() bool { return len(y.claims) > 0 }
