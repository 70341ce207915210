package schema

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// The conventions of other programs that an adopted table keeps up.

// Spelling is how another program writes a number column. Whatever it says, such a column
// reads true and false in any case as 1 and 0, and the empty text as NULL.
type Spelling struct {
	// True and False are written for 1 and 0, unless they are empty.
	True  string `json:"true,omitempty"`
	False string `json:"false,omitempty"`
	// Empty says that NULL is written as the empty text.
	Empty bool `json:"empty,omitempty"`
	// Quoted says that a new member of a JSON object is a string. Only strings take True and False there.
	Quoted bool `json:"quoted,omitempty"`
}

// MaySpell reports whether a column can have a Spelling.
func (t *Table) MaySpell(column int) bool {
	return t.Layout != Link && t.Columns[column].Type.Kind().IsNumber() && !slices.Contains(t.Key, column)
}

// Spelling returns that of a column, if it has one.
func (t *Table) Spelling(column int) (Spelling, bool) {
	s, ok := t.Def.Spellings[t.Columns[column].Stored]
	return s, ok && t.MaySpell(column)
}

// Unspell returns what a stored text of a column stands for, if it is one of those that
// a Spelling reads. That is "1", "0", or "" for NULL. The twin of unspell in spelling.lua.
func (t *Table) Unspell(column int, text string) (plain string, ok bool) {
	_, spelled := t.Spelling(column)
	switch {
	case !spelled || text == "":
		return "", spelled
	case strings.ToLower(text) == "true":
		return "1", true
	case strings.ToLower(text) == "false":
		return "0", true
	}
	return "", false
}

// SingleValued reports whether each row is one string, which holds its only column beside
// the primary key. That is the columns layout with no <column> in its template.
func (t *Table) SingleValued() bool {
	row := t.Def.Options.Row
	nullable := func(c Column) bool { return !c.NotNull }
	return t.Layout == Columns && row != "" && !strings.Contains(row, "<column>") &&
		len(t.Columns) == len(t.Key)+1 && !t.Keyless() && !slices.ContainsFunc(t.Columns, nullable)
}

// HasKeyPerRow reports whether each row is exactly one key.
func (t *Table) HasKeyPerRow() bool { return t.Layout == Hash || t.Layout == JSON || t.SingleValued() }

func (t *Table) checkHandMade(*Table) error {
	if t.Def.Options.RedisExpiry && !t.HasKeyPerRow() {
		return fault.New(fault.ErrInvalid, "expiry=redis needs rows that are one key each, such as hashes")
	}
	for _, column := range t.Key {
		if c := t.Columns[column]; t.SingleValued() && c.Type.Kind() == value.KindText && c.Type.Collation != value.Binary {
			return fault.New(fault.ErrInvalid, "only the key's name holds this column, so write <%s:raw> in the template",
				c.Name).InColumn("", c.Name)
		}
	}
	return nil
}
