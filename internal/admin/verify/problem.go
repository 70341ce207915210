package verify

import (
	"fmt"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// The kinds of damage.
const (
	// Unlisted is a row that is missing from the list of all rows.
	Unlisted = "unlisted row"
	// Missing is an index entry that a row should have.
	Missing = "missing entry"
	// Dangling is an index entry that leads to no row.
	Dangling = "dangling entry"
	// Wrong is an index entry that disagrees with its row.
	Wrong = "wrong entry"
	// Duplicate is a unique value that two rows have.
	Duplicate = "duplicate value"
	// Orphan is a row whose foreign key finds no parent.
	Orphan = "broken foreign key"
	// BrokenCheck is a row that breaks a CHECK constraint.
	BrokenCheck = "broken check"
	// Outdated is a generated value that does not follow from its row.
	Outdated = "outdated value"
	// BadValue is a text that its column cannot hold, or none in a NOT NULL column.
	BadValue = "bad value"
	// BadFormat is a good value in a format that writes would misread.
	BadFormat = "misspelled value"
	// BadName is a key whose name encodes a value in another way than its template does.
	BadName = "misspelled key"
	// WrongType is a key of another Redis type.
	WrongType = "wrong type"
	// Expiring is a key that has a Redis TTL.
	Expiring = "expiring key"
	// Behind is an id counter below the highest id.
	Behind = "counter behind"
)

// Problem is one piece of damage. It held at one moment on the server.
type Problem struct {
	Kind string
	// Table, Index and Column are SQL names. Index also names a foreign key.
	Table, Index, Column string
	Key                  string
	Message              string
	// Repairable says that the rows tell what is right, and Repaired that it was put so.
	Repairable, Repaired bool
}

// String returns the problem on one line.
func (p Problem) String() string {
	place := []string{"table " + p.Table}
	if p.Index != "" {
		place = append(place, "index "+p.Index)
	}
	if p.Column != "" {
		place = append(place, "column "+p.Column)
	}
	return fmt.Sprintf("%s: %s: key %q: %s", strings.Join(place, ", "), p.Kind, p.Key, p.Message)
}

func newProblem(kind string, t *schema.Table, ix *schema.Index, key, format string, args ...any) Problem {
	p := Problem{Kind: kind, Table: t.Name(), Key: key, Message: fmt.Sprintf(format, args...)}
	if ix != nil {
		p.Index = ix.Name
	}
	return p
}

func formatValues(row schema.Row, columns []int) string {
	var texts []string
	for _, v := range schema.Pick(row, columns) {
		if !v.IsNull() {
			texts = append(texts, v.Brief())
		}
	}
	if len(texts) == 1 {
		return texts[0]
	}
	return "(" + strings.Join(texts, ", ") + ")"
}
